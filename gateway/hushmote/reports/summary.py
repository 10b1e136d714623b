"""Sums up one series over a period, a page at a time. Marked readings count like any others.

A reading counts for as long as it holds, which is until the next sample or gap.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.alerts.timer import Timer, holding, zones
from hushmote.config.settings import Kind
from hushmote.config.thresholds import Threshold
from hushmote.series.reader import ALWAYS, PAGE_MS, Reader
from hushmote.series.samples import Samples
from hushmote.series.silences import pages_with_gaps
from hushmote.store.marks import GOOD
from hushmote.store.series import Series
from hushmote.units import conversion, convert

_LONGEST_EDGE_MS = 2 * 3_600_000  # history comes up to a heartbeat late, which is no gap
_LOOKS_BACK_MS = (3_600_000, 86_400_000, 31 * 86_400_000)
_ACTIVATION_K = 10_000  # the customary activation energy, 83.144 kJ/mol, over the gas constant

Times = NDArray[np.int64]
Values = NDArray[np.float64]


class Span(NamedTuple):
    start_ms: int
    end_ms: int


class Limit(NamedTuple):
    """A threshold, in the series' unit, and when it was in force."""

    threshold: Threshold
    start_ms: int = ALWAYS[0]
    end_ms: int = ALWAYS[1]


class Excursion(NamedTuple):
    threshold: str
    start_ms: int  # of the first sample past the level
    end_ms: int | None  # None if it was not seen to end in the period
    worst: float | None
    note: str = ""


@dataclass
class Figures:
    """Of a day, or of the whole period."""

    readings: int = 0
    minimum: float | None = None
    maximum: float | None = None
    held_ms: int = 0
    watched_ms: int = 0  # of that, while a threshold was in force
    above_ms: int = 0  # past a limit, however briefly
    below_ms: int = 0
    total: float = 0  # of each value times how long it held
    plain_total: float = 0  # of the readings
    arrhenius: float = 0  # likewise by time, of exp(-ΔH/RT)

    @property
    def mean(self) -> float | None:
        """Over time, so a burst of reports weighs no more than a quiet hour."""
        if self.held_ms:
            return self.total / self.held_ms
        return self.plain_total / self.readings if self.readings else None

    def kinetic_temperature(self, unit: str) -> float | None:
        """The steady temperature that would have aged a medicine as much."""
        if not self.arrhenius:
            return None
        return convert(-_ACTIVATION_K / log(self.arrhenius / self.held_ms), "K", unit)

    def add(self, other: "Figures") -> None:
        for name, value in vars(other).items():
            own = getattr(self, name)
            if own is not None and value is not None:
                value = (
                    min(own, value)
                    if name == "minimum"
                    else max(own, value)
                    if name == "maximum"
                    else own + value
                )
            setattr(self, name, own if value is None else value)


@dataclass
class Summary:
    series: Series
    span: Span  # the period, from the series' very first sample on
    limits: Sequence[Limit]
    figures: Figures = field(default_factory=Figures)
    days: dict[date, Figures] = field(default_factory=dict)
    marked: int = 0  # readings, as faulty
    bound: float = 0
    gaps: list[Span] = field(default_factory=list)
    excursions: list[Excursion] = field(default_factory=list)


def sum_up(
    reader: Reader,
    series: Series,
    period: Span,
    limits: Sequence[Limit],
    heard_ms: int | None = None,
    zone: tzinfo | None = None,
    pages: Iterable[Samples] | None = None,
) -> Summary | None:
    """None if the series began after the period. A state holds until its node was last heard.

    With a time zone, each day is summed up too.
    """
    summing, first_end_ms = _Summing(Summary(series, period, limits), zone), period.start_ms + PAGE_MS
    # With the edges, which are each looked at several times.
    reader.read_ahead(
        series.id, period.start_ms - _LONGEST_EDGE_MS, min(period.end_ms, first_end_ms) + _LONGEST_EDGE_MS
    )
    for page in pages or pages_with_gaps(
        reader, series, lead_ms(reader, series, period, limits), period.end_ms
    ):
        summing.take(page)
    if not summing.last:
        return None
    until_ms = max(int(summing.last.time_ms[0]), (heard_ms or 0) if summing.is_state else 0)
    return summing.finish(period.end_ms if _goes_on(reader, series, period.end_ms) else until_ms)


def lead_ms(reader: Reader, series: Series, period: Span, limits: Sequence[Limit]) -> int:
    """From where to read: a value may hold, and an excursion may have begun, from before the period."""
    thresholds = [it.threshold for it in limits if it.start_ms < period.start_ms]
    for back_ms in _LOOKS_BACK_MS if thresholds else _LOOKS_BACK_MS[:1]:
        before = reader.read(series.id, from_ms := period.start_ms - back_ms, period.start_ms)
        clear = [each.is_back(before.value) for each in thresholds] or [~np.isnan(before.value)]
        backs_ms = [before.time_ms[each] for each in clear]
        if all(map(len, backs_ms)):
            return min(int(each[-1]) for each in backs_ms)
    earlier_ms = reader.last_reading_ms(series.id, from_ms)
    return ALWAYS[0] if earlier_ms is None else earlier_ms


def _goes_on(reader: Reader, series: Series, end_ms: int) -> bool:
    if all(last_ms < end_ms for _, _, last_ms in reader.reach(series.id)):
        return False
    is_soon = reader.read(series.id, end_ms, end_ms + _LONGEST_EDGE_MS)
    return bool(is_soon or next(reader.pages(series.id, end_ms), None))


class _Summing:
    """Each page's last sample waits for the next page, which says how long it held."""

    def __init__(self, summary: Summary, zone: tzinfo | None) -> None:
        self._summary = summary
        self._zone = zone
        self._followers = [_Follower(limit) for limit in summary.limits]
        self._changes_ms = sorted({ms for limit in summary.limits for ms in limit[1:]})
        self._to_kelvin = conversion(summary.series.unit, "K") if zone or summary.limits else None
        self.is_state = summary.series.kind in (Kind.STATE, Kind.BINARY)
        self.last: Samples | None = None

    def take(self, page: Samples) -> None:
        summary = self._summary
        own = page[int(page.time_ms.searchsorted(summary.span.start_ms)) :]
        is_read = ~np.isnan(own.value)
        summary.marked += int(np.count_nonzero((own.quality != GOOD) & is_read))
        summary.bound = float(own.bound.max(initial=summary.bound, where=is_read))
        if self.last:
            self._count(self.last, int(page.time_ms[0]))
        else:  # time before it was installed is no gap
            summary.span = summary.span._replace(start_ms=max(summary.span.start_ms, int(page.time_ms[0])))
        if len(page) > 1:
            self._count(page[:-1], int(page.time_ms[-1]))
        self.last = page[[-1]]

    def finish(self, until_ms: int) -> Summary:
        summary, (start_ms, end_ms) = self._summary, self._summary.span
        assert self.last
        self._count(self.last, until_ms := min(until_ms, end_ms))
        is_silent = np.isnan(self.last.value[0]) or until_ms < start_ms
        if is_silent or end_ms - until_ms > _LONGEST_EDGE_MS:
            self._add_gap(until_ms, end_ms)
        for day, _ in _days(Span(max(until_ms, start_ms), end_ms), self._zone):
            if day:  # after the last sample
                summary.days.setdefault(day, Figures())
        found = (each for follower in self._followers for each in follower.finish(until_ms))
        current = (each for each in found if (each.end_ms or until_ms + 1) > start_ms)
        summary.excursions = sorted(current, key=lambda each: each.start_ms)
        return summary

    def _count(self, samples: Samples, until_ms: int) -> None:
        time_ms, value = samples.time_ms, samples.value
        edges_ms = np.append(time_ms, until_ms)
        if (is_gap := np.isnan(value)).any():
            turns = np.flatnonzero(np.diff(is_gap, prepend=False, append=False))
            for start_ms, end_ms in edges_ms[turns].reshape(-1, 2).tolist():
                self._add_gap(start_ms, end_ms)
        for follower in self._followers:
            follower.take(time_ms, value, until_ms if self.is_state or not samples.bound[0] else None)
        start_ms, end_ms = max(int(time_ms[0]), self._summary.span.start_ms), self._summary.span.end_ms
        for day, part in self._parts(start_ms, min(until_ms + 1, end_ms)):
            figures = self._figures(edges_ms, value, part)
            self._summary.figures.add(figures)
            if day:
                self._summary.days.setdefault(day, Figures()).add(figures)

    def _parts(self, start_ms: int, end_ms: int) -> Iterator[tuple[date | None, Span]]:
        """Cut at each midnight, and wherever a limit changes."""
        for day, (from_ms, to_ms) in _days(Span(start_ms, end_ms), self._zone):
            changes_ms = self._changes_ms
            inner_ms = changes_ms[bisect_right(changes_ms, from_ms) : bisect_left(changes_ms, to_ms)]
            yield from ((day, Span(*pair)) for pair in pairwise([from_ms, *inner_ms, to_ms]))

    def _figures(self, edges_ms: Times, value: Values, part: Span) -> Figures:
        """Value `n` holds from edge `n` to the next."""
        own, stop = edges_ms[:-1].searchsorted(part).tolist()
        first = max(own - 1, 0)
        held_ms, value = np.diff(edges_ms[first : stop + 1].clip(*part)).astype(float), value[first:stop]
        readings = value[own - first :]
        if (is_gap := np.isnan(value)).any():
            readings, value, held_ms = readings[~is_gap[own - first :]], value[~is_gap], held_ms[~is_gap]
        figures = Figures(len(readings), held_ms=int(held_ms.sum()), plain_total=float(readings.sum()))
        seen = np.append(readings, value[held_ms > 0]) if self.is_state else readings
        if len(seen):
            figures.minimum, figures.maximum = float(seen.min()), float(seen.max())
        figures.total = float((value * held_ms).sum())
        if self._to_kelvin:
            kelvin = np.maximum(value * self._to_kelvin.factor + self._to_kelvin.value(0), 1)
            figures.arrhenius = float((np.exp(-_ACTIVATION_K / kelvin) * held_ms).sum())
        in_force = [it.threshold for it in self._summary.limits if it.start_ms <= part.start_ms < it.end_ms]
        figures.watched_ms = figures.held_ms if in_force else 0
        if highs := [it.level for it in in_force if it.above]:
            figures.above_ms = int(held_ms[value > min(highs)].sum())
        if lows := [it.level for it in in_force if not it.above]:
            figures.below_ms = int(held_ms[value < max(lows)].sum())
        return figures

    def _add_gap(self, start_ms: int, end_ms: int) -> None:
        gaps, span = self._summary.gaps, self._summary.span
        start_ms, end_ms = max(start_ms, span.start_ms), min(end_ms, span.end_ms)
        if start_ms < end_ms:
            gaps.append(
                Span(gaps.pop().start_ms if gaps and gaps[-1].end_ms >= start_ms else start_ms, end_ms)
            )


def _days(span: Span, zone: tzinfo | None) -> Iterator[tuple[date | None, Span]]:
    start_ms, end_ms = span
    while start_ms < end_ms:
        day = datetime.fromtimestamp(start_ms // 1000, zone).date() if zone else None
        until_ms = min(midnight_ms(day + timedelta(1), zone), end_ms) if day and zone else end_ms
        yield day, Span(start_ms, until_ms)
        start_ms = until_ms


def midnight_ms(day: date, zone: tzinfo) -> int:
    """At the start of the day."""
    return round(datetime.combine(day, time(), zone).timestamp() * 1000)


class _Follower:
    """Finds the excursions past one limit, by the rule that raises alerts."""

    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._timer = Timer()
        self._worst = np.nan  # of the excursion that the timer is in
        self._found: list[Excursion] = []

    def take(self, time_ms: Times, value: Values, holds_until_ms: int | None) -> None:
        """An exact value counts until the next, as it does for a live alert."""
        threshold, start_ms, end_ms = self._limit
        if self._timer.began_ms is None and not (threshold.excess(value) > 0).any():
            return
        first, stop = time_ms.searchsorted([start_ms, end_ms]).tolist()
        if holds_until_ms is not None and holds_until_ms > start_ms and time_ms[0] < end_ms:
            first = max(int(time_ms.searchsorted(start_ms, "right")) - 1, 0)
            time_ms = holding(time_ms, holds_until_ms - 1)[2 * first : 2 * stop].clip(start_ms, end_ms)
            value = value[first:stop].repeat(2)
        else:
            time_ms, value = time_ms[first:stop], value[first:stop]
        if not len(value):
            return
        worse = np.fmax if threshold.above else np.fmin

        def worst(began_ms: int, until_ms: int) -> float:
            during = value[time_ms.searchsorted(began_ms) : time_ms.searchsorted(until_ms, "right")]
            return float(worse.reduce(during, initial=self._worst if began_ms <= time_ms[0] else np.nan))

        for crossing in self._timer.follow(time_ms, zones(threshold, value), threshold.duration_s):
            if not crossing.is_past:
                span = crossing.began_ms, crossing.time_ms
                self._found.append(Excursion(threshold.name, *span, worst(*span)))
        began_ms = self._timer.began_ms
        self._worst = np.nan if began_ms is None else worst(began_ms, ALWAYS[1])

    def finish(self, until_ms: int) -> list[Excursion]:
        threshold, _, end_ms = self._limit
        if not self._timer.is_held or self._timer.began_ms is None:
            return self._found
        last = Excursion(threshold.name, self._timer.began_ms, None, self._worst)
        if end_ms <= until_ms:
            last = last._replace(end_ms=end_ms, note="not over when this threshold was changed")
        return [*self._found, last]
