"""Reads history for the routes: a page at a time, summed up in buckets, or streamed as CSV."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from aiohttp import web

from hushmote.series.bins import binned, hourly, merged
from hushmote.series.clock import clock_map
from hushmote.series.export import as_csv, csv_cells
from hushmote.series.reader import Reader
from hushmote.series.samples import Samples
from hushmote.series.silences import pages_with_gaps
from hushmote.series.text import iso_times
from hushmote.store.chunks import UTC
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import HOUR_MS
from hushmote.web.catalogue import Fields
from hushmote.web.route import BACKEND

_VALUES = "mean", "low", "high", "last"

CSV = "text/csv"

_ROWS_AT_A_TIME = 50_000
_PATIENCE_S = 30  # for the client to take them


class Position(NamedTuple):
    """Names a moment and not a row, so history that arrives meanwhile shifts no page."""

    series: int
    time_ms: int
    given: int  # how many samples of that very moment were on earlier pages


class Page(NamedTuple):
    parts: list[tuple[Series, Samples]]
    next: Position | None


def read_page(
    store: Store, chosen: Sequence[Series], start_ms: int, end_ms: int, limit: int, at: Position | None
) -> Page:
    """Takes the series in the order of their ids, so that a new one comes last.

    A page costs the same however long the history is.
    """
    reader, page, room = Reader(store), [], limit
    for series in sorted(chosen, key=lambda each: each.id):
        if at and series.id < at.series:
            continue
        first = Position(series.id, start_ms, 0)
        if at and at.series == series.id:
            first = max(first, at)
        given = first.given and min(
            first.given, len(reader.read(series.id, first.time_ms, first.time_ms + 1))
        )
        found = Samples.merged(
            list(_at_least(store, reader, series, first.time_ms, end_ms, given + room + 1))
        )
        if taken := found[given : given + room]:
            page.append((series, taken))
        if len(found) > given + room:
            return Page(page, _position_before(found, given + room, series.id) if taken else first)
        room -= len(taken)
    return Page(page, None)


def _position_before(samples: Samples, index: int, series: int) -> Position:
    """Halfway between two samples, since a node's next frame may still move their times a little."""
    last_ms, next_ms = samples.time_ms[index - 1 : index + 1].tolist()
    given = index - int(np.searchsorted(samples.time_ms, next_ms))
    return Position(series, (last_ms + next_ms + 1) // 2, given)


def _at_least(
    store: Store, reader: Reader, series: Series, start_ms: int, end_ms: int, wanted: int
) -> Iterator[Samples]:
    """So many samples if there are, and not many more. Years with none take no time."""
    boots = sorted((*reader.in_utc(span), span.boot) for span in store.chunks.spans(series.id))
    while wanted > 0 and start_ms < end_ms:
        stop_ms = end_ms
        for first_ms, last_ms, boot in boots:
            if first_ms < stop_ms and last_ms >= start_ms:
                reach_ms = _reach_ms(store, series.id, boot, max(start_ms, first_ms), wanted)
                stop_ms = min(stop_ms, max(start_ms, last_ms if reach_ms is None else reach_ms) + 1)
        yield (samples := Samples.merged(list(pages_with_gaps(reader, series, start_ms, stop_ms))))
        start_ms, wanted = stop_ms, wanted - len(samples)


def _reach_ms(store: Store, series: int, boot: int, from_ms: int, readings: int) -> int | None:
    if boot <= UTC:
        return store.chunks.reach_ms(series, boot, from_ms, readings)
    from_node_ms = int(clock_map(store, boot, "utc_ms", from_ms, from_ms).to_node(from_ms))
    if (node_ms := store.chunks.reach_ms(series, boot, from_node_ms, readings)) is None:
        return None
    return int(clock_map(store, boot, "node_ms", node_ms, node_ms).to_utc(node_ms))


def bucket_rows(
    store: Store, series: Series, range_ms: tuple[int, int], every_ms: int, now_ms: int
) -> Iterator[Fields]:
    """Only those that hold a sample. Whole hours come from the roll-ups, whose values have 7 digits."""
    if every_ms % HOUR_MS:
        bins, digits = binned(Reader(store), series, *range_ms, every_ms), 12
    else:
        bins, digits = merged(hourly(store, Reader(store), series, *range_ms, now_ms), every_ms), 7
    times = iso_times(bins["time_ms"] // every_ms * every_ms)
    for time, (readings, missing, *values) in zip(
        times, bins[["readings", "missing", *_VALUES]].tolist(), strict=True
    ):
        shown = (float(f"{each:.{digits}g}") if math.isfinite(each) else None for each in values)
        yield {
            "channel": series.channel,
            "time": time,
            "readings": readings,
            **dict(zip(_VALUES, shown, strict=True)),
            "gap": missing,
            "unit": series.unit,
        }


def buckets_csv(node: str, rows: Sequence[Fields]) -> bytes:
    lines = ["time,node,channel,readings,mean,low,high,last,gap,unit"]
    for row in rows:
        numbers = ("" if row[key] is None else str(row[key]).lower() for key in ("readings", *_VALUES, "gap"))
        names, unit = csv_cells(node, str(row["channel"])), csv_cells(str(row["unit"]))
        lines.append(",".join([str(row["time"]), names, *numbers, unit]))
    return "\n".join([*lines, ""]).encode()


async def stream_csv(
    request: web.Request, chosen: Sequence[Series], first_ms: int, end_ms: int
) -> web.StreamResponse:
    """Sends the CSV of `hushmote export` a piece at a time, since a node's year is hundreds of megabytes."""
    response = web.StreamResponse(headers={"Content-Type": f"{CSV}; charset=utf-8"})
    await response.prepare(request)
    try:
        await response.write(next(as_csv([])).encode())
        for series in chosen:
            start_ms = first_ms
            while start_ms < end_ms:
                rows, start_ms = await request.app[BACKEND].read(partial(_rows, series, start_ms, end_ms))
                await asyncio.wait_for(response.write(rows), _PATIENCE_S)
    except (TimeoutError, ConnectionError):
        request.protocol.force_close()
    except Exception:
        request.protocol.force_close()  # so that a part cannot pass for the whole
        raise
    return response


def _rows(series: Series, start_ms: int, end_ms: int, store: Store) -> tuple[bytes, int]:
    """The next rows, and the time from which to go on."""
    if not (page := next(pages_with_gaps(Reader(store), series, start_ms, end_ms), None)):
        return b"", end_ms
    page = page[: page.time_ms.searchsorted(page.time_ms[:_ROWS_AT_A_TIME][-1], "right")]
    _, *rows = as_csv([(series, page)])
    return "".join(rows).encode(), int(page.time_ms[-1]) + 1
