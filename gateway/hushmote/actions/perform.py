"""Runs an action, and writes it in the audit log in the same transaction."""

import inspect

from hushmote.actions.context import Action, Arguments, Context, Result
from hushmote.actions.queries import QUERIES
from hushmote.site.audit_log import log_action
from hushmote.times import wall_clock_ms

_UNLOGGED = (
    "carry",  # a node's own frame
    *("begin_import", "end_import"),  # what is stored between them is logged
    *("rename", "delete", "undo_import"),  # each writes its own entry, together with its first change
    *(query.__name__ for query in QUERIES),
)


async def perform(
    context: Context, action: Action[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    result = await action(context, *args, **kwargs)
    if action.__name__ not in _UNLOGGED:
        _, *arguments = inspect.signature(action).bind(context, *args, **kwargs).arguments.items()
        log_action(context.pipeline.store, action.__name__, dict(arguments), wall_clock_ms())
    return result
