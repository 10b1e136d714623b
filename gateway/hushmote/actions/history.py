"""Adds to the stored history: exact samples, and the owner's marks."""

import re

from hushmote.actions.context import Context
from hushmote.errors import UserError
from hushmote.series.recording import Points, Recorded
from hushmote.site.terms import keep_terms
from hushmote.store.imports import Import, Imports, ImportState
from hushmote.store.marks import OWNER, Mark
from hushmote.times import wall_clock_ms


async def begin_import(context: Context, files: list[str]) -> int:
    """Gives the id under which `record` notes what it stores, so that the import can be undone."""
    return context.pipeline.store.table(Imports).begin(files, wall_clock_ms())


async def record(context: Context, points: Points, import_id: int | None = None) -> Recorded:
    if import_id is not None:
        _still_wanted(context, import_id)
    pipeline, added = context.pipeline, context.pipeline.store.series.added
    recorded = pipeline.record(points, import_id)
    if pipeline.store.series.added != added and pipeline.config.table:
        channel = points.node, points.channel, points.unit
        keep_terms(pipeline.store, pipeline.config, wall_clock_ms(), [channel])
    return recorded


async def end_import(context: Context, import_id: int, building: list[str]) -> None:
    done = _still_wanted(context, import_id)._replace(building=building, state=ImportState.STORED)
    context.pipeline.store.table(Imports).save(done)


def _still_wanted(context: Context, import_id: int) -> Import:
    found = context.pipeline.store.table(Imports).get(import_id)
    if not found or found.state is ImportState.UNDONE:
        raise UserError(f"import {import_id} has been undone meanwhile")
    return found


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


async def unmark(context: Context, node: str, channel: str, start_ms: int) -> None:
    """Takes back the owner's latest mark that starts at a time."""
    store = context.pipeline.store
    for series in store.series.named(node, channel):
        store.marks.withdraw(series.id, start_ms)
