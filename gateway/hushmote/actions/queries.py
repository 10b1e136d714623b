"""Questions that only a running gateway can answer. They change nothing."""

from typing import Any

from hushmote.actions.context import Context, Health
from hushmote.state.present import State
from hushmote.times import wall_clock_ms


async def ask(context: Context, fields: dict[str, Any]) -> dict[str, Any]:
    return await context.running().ask(fields)


async def derived(context: Context, kind: str) -> list[tuple[str, str, str]]:
    """Each node and channel, with the JSON that an analysis last published for it."""
    return context.running().derived(kind)


async def health(context: Context) -> Health:
    return context.running().health()


async def state(context: Context) -> State:
    return context.pipeline.state(wall_clock_ms())


QUERIES = ask, derived, health, state
