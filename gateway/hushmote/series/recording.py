"""Stores exact samples. This is where files enter."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hushmote.config.settings import Kind
from hushmote.series.calibrating import RAW, stored
from hushmote.series.chunk_formats import POINTS_IN_A_CHUNK, encode_points
from hushmote.series.reader import Reader
from hushmote.series.samples import Samples
from hushmote.store.chunks import UTC, Chunk, Form
from hushmote.store.imports import Imports, Piece
from hushmote.store.series import Series
from hushmote.store.store import Store


@dataclass(frozen=True)
class Points:
    node: str
    channel: str
    kind: Kind
    unit: str
    time_ms: NDArray[np.int64]  # in order
    values: NDArray[np.float64]  # NaN where there was no reading


@dataclass(frozen=True)
class Recorded:
    stored: int = 0
    known: int = 0  # already there, so not stored again
    conflicting: int = 0  # of those stored, how many share their moment with another value


def record_points(store: Store, points: Points, import_id: int | None = None) -> Recorded:
    """With the id of an import, it notes what that has stored."""
    series = store.series.ensure(points.node, points.channel, _kind(store, points), points.unit)
    (fresh, counts), first_chunk = fresh_points(store, series, points), store.chunks.last_id() + 1
    for start in range(0, counts.stored, POINTS_IN_A_CHUNK):
        within = slice(start, start + POINTS_IN_A_CHUNK)
        times, part = fresh.time_ms[within], fresh.values[within]
        readings, data = int(np.count_nonzero(~np.isnan(part))), encode_points(times, part)
        store.chunks.add(
            Chunk(series.id, UTC, int(times[0]), int(times[-1]), Form.POINTS, None, readings, data)
        )
    if import_id is not None:
        first_ms, last_ms = points.time_ms[[0, -1]].tolist()
        where = series.id, first_chunk, store.chunks.last_id(), first_ms, last_ms
        store.table(Imports).add_piece(import_id, Piece(*where, counts.stored, counts.known))
    return counts


def fresh_points(
    store: Store, series: Series | None, points: Points, unstored: Sequence[Samples] = ()
) -> tuple[Points, Recorded]:
    """Those that neither the series nor `unstored` has."""
    time_ms, values = points.time_ms, points.values
    parts = [_held_at(Reader(store), series, time_ms)] if series else []
    held = Samples.merged([*parts, *(each[np.isin(each.time_ms, time_ms)] for each in unstored)])
    if not held:
        return points, Recorded(len(time_ms))
    fresh = ~(np.isnan(values) & np.isin(time_ms, held.time_ms))
    if np.array_equal(held.time_ms, time_ms) and np.array_equal(held.value, values, equal_nan=True):
        fresh[:] = False
    else:
        # Counted, not just looked up: a door can really go on, off and on again within one second.
        copies = Counter(zip(held.time_ms.tolist(), held.value.tolist(), strict=True))
        # The file may be an export from before the calibration, or a raw one.
        if series and stored(store, series.node):
            raw = _held_at(Reader(store, RAW), series, time_ms)
            copies |= Counter(zip(raw.time_ms.tolist(), raw.value.tolist(), strict=True))
        for at, sample in enumerate(zip(time_ms.tolist(), values.tolist(), strict=True)):
            if copies[sample]:
                copies[sample] -= 1
                fresh[at] = False
    left = replace(points, time_ms=time_ms[fresh], values=values[fresh])
    conflicting = int(np.isin(left.time_ms, held.time_ms[~np.isnan(held.value)]).sum())
    return left, Recorded(len(left.time_ms), len(time_ms) - len(left.time_ms), conflicting)


def stored_series(store: Store, points: Points) -> Series | None:
    """The one that they would go to, if it exists."""
    return store.series.find(points.node, points.channel, _kind(store, points), points.unit)


def _held_at(reader: Reader, series: Series, time_ms: NDArray[np.int64]) -> Samples:
    """Page by page, since hourly rows may lie over years of samples that are seconds apart."""
    pages = reader.pages(series.id, int(time_ms[0]), int(time_ms[-1]) + 1)
    return Samples.merged(
        [page[time_ms[time_ms.searchsorted(page.time_ms)] == page.time_ms] for page in pages]
    )


def _kind(store: Store, points: Points) -> str:
    """A file cannot say that its numbers are totals or states. A series of that name can."""
    kind: str = points.kind
    if kind == Kind.ANALOGUE:
        named = store.series.named(points.node, points.channel)
        kind = next((series.kind for series in reversed(named) if series.kind != Kind.BINARY), kind)
    return kind
