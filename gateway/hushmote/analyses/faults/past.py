"""Stored history in the forms that the fault model takes."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hushmote.series.reader import Reader
from hushmote.series.samples import Samples
from hushmote.site.config import Kind
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote_models.faults.hours import summarise
from hushmote_models.faults.natures import quantity_of
from hushmote_models.faults.trace import HOUR_MS, LONGEST_STEP_MS, Floats, Nature, Trace

_HOURS_AHEAD = 6  # so that the turn of an hour does not make every quiet series be read again


def by_quantity(every: Iterable[Series]) -> dict[tuple[str, Nature], list[Series]]:
    """Leaves out what cannot be faulty in the model's sense: states, counters and setpoints."""
    groups = defaultdict(list)
    for series in every:
        if series.kind == Kind.ANALOGUE and (found := quantity_of(series.node, series.channel, series.unit)):
            groups[found].append(series)
    return groups


def reach_ms(store: Store, every: Iterable[Series]) -> tuple[int, int]:
    """From the first sample of any of them to just after the last."""
    reader = Reader(store)
    spans = [reader.in_utc(span) for series in every for span in store.chunks.spans(series.id)]
    return min((first for first, _ in spans), default=0), max((last + 1 for _, last in spans), default=0)


def trace_of(samples: Samples) -> Trace:
    trace, present = (
        Trace(samples.time_ms, samples.value, samples.bound, samples.steady),
        np.isfinite(samples.value),
    )
    return trace if present.all() else trace[present]


def _read_hours(reader: Reader, series: int, start_hour: int, end_hour: int) -> Floats:
    samples = reader.read(series, start_hour * HOUR_MS - LONGEST_STEP_MS, end_hour * HOUR_MS)
    return summarise(trace_of(samples), start_hour, end_hour - start_hour)


class Summaries:
    """Remembers each series' hourly summary for the days last asked about, so that a step reads little."""

    def __init__(self) -> None:
        self._held: dict[int, tuple[int, Floats]] = {}  # the first hour, and a row for each from there

    def changed(self, series: int, start_ms: int) -> None:
        if series in self._held:
            first, rows = self._held[series]
            self._held[series] = first, rows[: max(start_ms // HOUR_MS - first, 0)]

    def hours(self, reader: Reader, series: int, start_hour: int, end_hour: int) -> Floats:
        first, rows = self._held.get(series, (start_hour, None))
        if rows is None or not first <= start_hour <= first + len(rows):
            first, rows = start_hour, _read_hours(reader, series, start_hour, end_hour + _HOURS_AHEAD)
        elif first + len(rows) < end_hour:
            more = _read_hours(reader, series, first + len(rows), end_hour + _HOURS_AHEAD)
            rows = np.concatenate([rows, more])
        spare = max(start_hour - 24 - first, 0)  # a day, for history that comes just after midnight
        self._held[series] = first + spare, rows[spare:]
        return rows[start_hour - first : end_hour - first]
