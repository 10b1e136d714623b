"""Each change that the owner can make, as a typed coroutine that takes a `Context` first.

An action checks before it changes anything. A command calls one through `daemon.session`.
"""
