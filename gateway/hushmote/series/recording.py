"""Stores exact samples. This is where files enter."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushmote.config.settings import Kind
from hushmote.series.calibrating import RAW, stored
from hushmote.series.points import POINTS_IN_A_CHUNK, encode_points
from hushmote.series.reader import Reader
from hushmote.series.samples import Samples
from hushmote.store.chunks import UTC, Chunk, Form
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


def record_points(store: Store, points: Points) -> Recorded:
    series = _series_for(store, points)
    time_ms, values = points.time_ms, points.values
    held = _held_at(Reader(store), series, time_ms)
    if np.array_equal(held.time_ms, time_ms) and np.array_equal(held.value, values, equal_nan=True):
        return Recorded(known=len(time_ms))
    conflicting = 0
    if held:
        # Counted, not just looked up: a door can really go on, off and on again within one second.
        copies = Counter(zip(held.time_ms.tolist(), held.value.tolist(), strict=True))
        if stored(store, series.node):  # the file may be an export from before the calibration, or a raw one
            raw = _held_at(Reader(store, RAW), series, time_ms)
            copies |= Counter(zip(raw.time_ms.tolist(), raw.value.tolist(), strict=True))
        fresh = ~(np.isnan(values) & np.isin(time_ms, held.time_ms))
        for at, sample in enumerate(zip(time_ms.tolist(), values.tolist(), strict=True)):
            if copies[sample]:
                copies[sample] -= 1
                fresh[at] = False
        time_ms, values = time_ms[fresh], values[fresh]
        conflicting = int(np.isin(time_ms, held.time_ms[~np.isnan(held.value)]).sum())

    for start in range(0, len(time_ms), POINTS_IN_A_CHUNK):
        times, part = time_ms[start : start + POINTS_IN_A_CHUNK], values[start : start + POINTS_IN_A_CHUNK]
        readings, data = int(np.count_nonzero(~np.isnan(part))), encode_points(times, part)
        store.chunks.add(
            Chunk(series.id, UTC, int(times[0]), int(times[-1]), Form.POINTS, None, readings, data)
        )
    return Recorded(len(time_ms), len(points.time_ms) - len(time_ms), conflicting)


def _held_at(reader: Reader, series: Series, time_ms: NDArray[np.int64]) -> Samples:
    """Page by page, since hourly rows may lie over years of samples that are seconds apart."""
    pages = reader.pages(series.id, int(time_ms[0]), int(time_ms[-1]) + 1)
    return Samples.merged(
        [page[time_ms[time_ms.searchsorted(page.time_ms)] == page.time_ms] for page in pages]
    )


def _series_for(store: Store, points: Points) -> Series:
    """A file cannot say that its numbers are totals or states. A series of that name can."""
    kind: str = points.kind
    if kind == Kind.ANALOGUE:
        named = store.series.named(points.node, points.channel)
        kind = next((series.kind for series in reversed(named) if series.kind != Kind.BINARY), kind)
    return store.series.ensure(points.node, points.channel, kind, points.unit)
