"""A whole network in virtual time: the real firmware on each node, and the real gateway.

`scenario.load_scenario` and `run.simulate` are the way in. docs/guide/battery.md says what is modelled.
"""
