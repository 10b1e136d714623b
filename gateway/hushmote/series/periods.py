"""Finds the latest periods in which some series were recorded, for whatever works on recent history.

The first and last sample will not do. A row may be dated 2099, and an imported file may be years older than
the rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from hushmote.series.reader import ALWAYS, Reader
from hushmote.store.series import Series
from hushmote.times import DAY_MS, HOUR_MS, wall_clock_ms

_LONGEST_SILENCE_MS = 3 * DAY_MS  # within a period, so that a weekend does not end one
_SHORTEST_MS = HOUR_MS  # a shorter period is taken for stray rows


class Period(NamedTuple):
    start_ms: int
    end_ms: int  # just after its last reading


def latest_periods(reader: Reader, series: Sequence[Series], least_ms: int, most_ms: int) -> list[Period]:
    """In order of time: the latest that add up to `least_ms` within `most_ms`, or else the very latest.

    Stray rows, and periods that have yet to start, count only where there is nothing else.
    """
    ids, now_ms = [each.id for each in series], wall_clock_ms()
    for until_ms, shortest_ms in product((now_ms, ALWAYS[1]), (_SHORTEST_MS, 0)):
        periods = (
            each
            for each in _periods(reader, ids, most_ms)
            if each.start_ms <= until_ms and length_ms([each]) >= shortest_ms
        )
        if found := _first_enough(periods, least_ms, most_ms):
            return found
    return []


def recorded_until_ms(reader: Reader, series: Sequence[Series]) -> int | None:
    """The end of the latest period."""
    return next((each.end_ms for each in latest_periods(reader, series, 0, _SHORTEST_MS)[-1:]), None)


def length_ms(periods: Iterable[Period]) -> int:
    return sum(end_ms - start_ms for start_ms, end_ms in periods)


def clipped(periods: Iterable[Period], start_ms: int, end_ms: int) -> list[Period]:
    parts = (Period(max(first_ms, start_ms), min(last_ms, end_ms)) for first_ms, last_ms in periods)
    return [part for part in parts if part.start_ms < part.end_ms]


def time_at(periods: Sequence[Period], share: float) -> int:
    """By when that share of their length has passed."""
    left_ms = int(length_ms(periods) * share)
    for start_ms, end_ms in periods:
        if left_ms < end_ms - start_ms:
            return start_ms + left_ms
        left_ms -= end_ms - start_ms
    return periods[-1].end_ms


def _first_enough(newest_first: Iterable[Period], least_ms: int, most_ms: int) -> list[Period]:
    waiting: list[Period] = []
    latest: list[Period] = []
    for period in chain(newest_first, [Period(ALWAYS[0], ALWAYS[0])]):
        while waiting and period.end_ms <= (from_ms := waiting[-1].end_ms - most_ms):
            found = clipped(waiting, from_ms, ALWAYS[1])
            if length_ms(found) >= least_ms:
                return found
            latest = latest or found
            waiting.pop()
        waiting.insert(0, period)
        if period.start_ms <= (from_ms := waiting[-1].end_ms - most_ms):  # so no earlier one need be sought
            found = clipped(waiting, from_ms, ALWAYS[1])
            if found and length_ms(found) >= least_ms:
                return found
    return latest


def _periods(reader: Reader, ids: list[int], most_ms: int) -> Iterator[Period]:
    """Newest first. One that is much longer than `most_ms` comes in parts, so that little need be read."""
    start_ms = ALWAYS[1]
    while ends_ms := [it for each in ids if (it := _last_ms(reader, each, start_ms)) is not None]:
        start_ms = last_ms = max(ends_ms)
        while last_ms - start_ms < most_ms and (earlier_ms := _step_back(reader, ids, start_ms)) is not None:
            start_ms = earlier_ms
        yield Period(start_ms, last_ms + 1)


def _step_back(reader: Reader, ids: Sequence[int], from_ms: int) -> int | None:
    """To a reading that is as early as one silence allows, in the first series that has one."""
    found = (_times_ms(reader, each, from_ms - _LONGEST_SILENCE_MS, from_ms) for each in ids)
    return next((times_ms[0] for times_ms in found if times_ms), None)


def _last_ms(reader: Reader, series: int, before_ms: int) -> int | None:
    """That reading may be in a chunk which goes on past the time."""
    ended_ms = reader.last_reading_ms(series, before_ms)
    later_ms = _times_ms(reader, series, ALWAYS[0] if ended_ms is None else ended_ms + 1, before_ms)
    return later_ms[-1] if later_ms else ended_ms


def _times_ms(reader: Reader, series: int, start_ms: int, end_ms: int) -> list[int]:
    pages = reader.pages(series, start_ms, end_ms)
    return [time_ms for page in pages for time_ms in page.time_ms[~np.isnan(page.value)].tolist()]
