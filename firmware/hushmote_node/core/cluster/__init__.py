"""M-LEACH: what heads and members decide and say. clustered.py gives them a radio and a clock.

No packet here is authenticated. Each decision that lasts rests on a sealed receipt, and each cost has
a limit. docs/internals/protocol.md describes the protocol.
"""
