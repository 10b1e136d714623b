"""Questions that only a running gateway can answer. They change nothing."""

import time
from typing import Any

from hushmote.actions.context import Context, Health
from hushmote.state.present import State


async def ask(context: Context, fields: dict[str, Any]) -> dict[str, Any]:
    return await context.running().ask(fields)


async def health(context: Context) -> Health:
    return context.running().health()


async def state(context: Context) -> State:
    return context.pipeline.state(time.time_ns() // 1_000_000)


QUERIES = ask, health, state
