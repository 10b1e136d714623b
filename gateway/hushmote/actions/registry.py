"""Actions by name. Each is a function in a module of that name, and checks before it changes anything."""

import inspect
import time
from collections.abc import Awaitable
from importlib import import_module
from typing import Any

from hushmote.actions.context import Context
from hushmote.site.audit_log import log_action

ACTIONS = (
    "acknowledge",
    "adopt",
    "carry",
    "describe",
    "furnish",
    "mark",
    "pair",
    "provision",
    "record",
    "relate",
    "revoke",
    "test_alert",
    "update",
)
_UNLOGGED = ("carry",)  # a node's own frame


def perform(context: Context, action: str, arguments: dict[str, Any]) -> Any:
    """What succeeds goes in the owner's log, in the same transaction."""
    if action not in ACTIONS:
        raise KeyError(action)

    def logged(result: Any) -> Any:
        if action not in _UNLOGGED:
            log_action(context.pipeline.store, action, arguments, time.time_ns() // 1_000_000)
        return result

    async def logged_later(result: Awaitable[Any]) -> Any:
        return logged(await result)

    result = getattr(import_module(f"hushmote.actions.{action}"), action)(context, **arguments)
    return logged_later(result) if inspect.isawaitable(result) else logged(result)
