"""Questions that only a running gateway can answer. They change nothing."""

from typing import Any

from hushmote.actions.context import Context, Health


async def ask(context: Context, fields: dict[str, Any]) -> dict[str, Any]:
    return await context.running().ask(fields)


async def health(context: Context) -> Health:
    return context.running().health()


QUERIES = ask, health
