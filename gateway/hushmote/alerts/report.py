"""Sums up one series over a period. Marked readings count like any others."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.alerts.timer import crossings, holding
from hushmote.config.settings import Kind
from hushmote.config.thresholds import Threshold
from hushmote.series.reader import ALWAYS, Reader
from hushmote.series.samples import GOOD
from hushmote.store.series import Series

_LONGEST_EDGE_MS = 2 * 3_600_000  # history comes up to a heartbeat late, which is no gap
_LOOKS_BACK_MS = (3_600_000, 86_400_000, 31 * 86_400_000)


class Gap(NamedTuple):
    start_ms: int
    end_ms: int


class Excursion(NamedTuple):
    threshold: str
    start_ms: int  # of the first sample past the level
    end_ms: int | None  # None if it was not seen to end in the period
    worst: float


@dataclass(frozen=True)
class Summary:
    series: Series
    readings: int
    marked: int  # of them, as faulty
    minimum: float | None
    maximum: float | None
    mean: float | None  # over time, so a burst of reports weighs no more than a quiet hour
    bound: float
    gaps: Sequence[Gap]
    excursions: Sequence[Excursion]


def sum_up(
    reader: Reader,
    series: Series,
    period: tuple[int, int],
    thresholds: Sequence[Threshold],
    silences: Sequence[Gap],
    heard_ms: int | None,
) -> Summary:
    """`silences` are gaps that no sample marks, as in a file. A state holds until its node was last heard."""
    start_ms, end_ms = period
    lead_ms = min((_known_from_ms(reader, series, each, start_ms) for each in thresholds), default=start_ms)
    earlier_ms = reader.last_reading_ms(series.id, lead_ms)
    times, values, marked, bound = [np.empty(0, np.int64)], [np.empty(0)], 0, 0.0
    for page in reader.pages(series.id, ALWAYS[0] if earlier_ms is None else earlier_ms, end_ms):
        times.append(page.time_ms)
        values.append(page.value)
        own = (page.time_ms >= start_ms) & ~np.isnan(page.value)
        marked += int((page.quality[own] != GOOD).sum())
        bound = max(bound, float(page.bound[own].max(initial=0)))
    time_ms, value = np.concatenate(times), np.concatenate(values)

    # Each reading holds until the next sample, unless a gap follows it.
    is_state = series.kind in (Kind.STATE, Kind.BINARY)
    until_ms = np.append(time_ms[1:], np.maximum(time_ms[-1:], (heard_ms or 0) if is_state else 0))
    silent = np.isnan(value) | np.isin(time_ms, [gap.start_ms for gap in silences])
    from_ms, until_ms = np.clip(time_ms, *period), np.clip(until_ms, *period)
    held_ms = np.where(silent, 0, until_ms - from_ms)
    own = ~np.isnan(value) & (time_ms >= start_ms)
    counted = own | ((held_ms > 0) & is_state)

    figures: Sequence[float | None] = None, None, None
    if counted.any():
        seen, weights = value[counted], held_ms[counted]
        mean = np.average(seen, weights=weights if weights.any() else None)
        figures = float(seen.min()), float(seen.max()), float(mean)
    # Where a value holds, as it does for a live alert, it counts until the next. A silence pauses the count.
    if thresholds and len(time_ms):
        holds = is_state or not bound
        paired_ms = holding(time_ms, int(until_ms[-1]) if holds else 0)
        paired_ms[1::2] = np.where(holds & ~silent, paired_ms[1::2], time_ms)
        time_ms, value = paired_ms, np.column_stack([value, np.where(silent, np.nan, value)]).ravel()
    excursions = [
        excursion
        for threshold in thresholds
        for excursion in _excursions(threshold, time_ms, value)
        if (excursion.end_ms or int(until_ms[-1])) > start_ms
    ]
    gaps = _gaps(from_ms[held_ms > 0], until_ms[held_ms > 0], period)
    return Summary(
        series, int(own.sum()), marked, figures[0], figures[1], figures[2], bound, gaps, excursions
    )


def _gaps(from_ms: NDArray[np.int64], until_ms: NDArray[np.int64], period: tuple[int, int]) -> list[Gap]:
    if not len(from_ms):
        return [Gap(*period)]
    starts, ends = np.append(period[0], until_ms), np.append(from_ms, period[1])
    is_gap = ends > starts
    is_gap[-1] = ends[-1] - starts[-1] > _LONGEST_EDGE_MS
    return [Gap(*pair) for pair in zip(starts[is_gap].tolist(), ends[is_gap].tolist(), strict=True)]


def _known_from_ms(reader: Reader, series: Series, threshold: Threshold, start_ms: int) -> int:
    """An excursion may have begun long before. This finds a time from which its count can be followed."""
    for back_ms in _LOOKS_BACK_MS:
        before = reader.read(series.id, start_ms - back_ms, start_ms)
        if (back := before.time_ms[threshold.is_back(before.value)]).size:
            return int(back[-1])
    return start_ms - back_ms


def _excursions(
    threshold: Threshold, time_ms: NDArray[np.int64], value: NDArray[np.float64]
) -> list[Excursion]:
    found, excess, excursions = crossings(threshold, time_ms, value), threshold.excess(value), []
    for held, back in zip_longest(found[::2], found[1::2]):
        end_ms = back and back.time_ms
        first = int(time_ms.searchsorted(held.began_ms))
        last = len(time_ms) if end_ms is None else int(time_ms.searchsorted(end_ms, "right"))
        worst = value[first + np.nanargmax(excess[first:last])]
        excursions.append(Excursion(threshold.name, held.began_ms, end_ms, float(worst)))
    return excursions
