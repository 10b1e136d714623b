"""Adds to the stored history: exact samples, and the owner's marks."""

import re

from hushmote.actions.context import Context
from hushmote.errors import UserError
from hushmote.series.recording import Points, Recorded
from hushmote.store.marks import OWNER, Mark


async def record(context: Context, points: Points) -> Recorded:
    return context.pipeline.record(points)


async def mark(context: Context, node: str, channel: str, start_ms: int, end_ms: int, quality: str) -> None:
    """Sets the quality of a stretch of history. It overrules any analysis."""
    if not re.fullmatch(r"good|fault:[a-z_]{1,32}", quality):
        raise UserError(f'"{quality}" is not a quality. Give `good`, or a fault such as `fault:stuck`.')
    if end_ms <= start_ms:
        raise UserError("the range ends before it starts")
    store = context.pipeline.store
    if not (named := store.series.named(node, channel)):
        raise UserError(f'nothing is stored for channel "{channel}" of node "{node}"')
    for series in named:
        store.marks.add(Mark(series.id, start_ms, end_ms, quality, OWNER))
