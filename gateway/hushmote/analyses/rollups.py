"""Keeps the hourly roll-ups in step with the history, its calibration and its dates."""

from collections.abc import Iterator, Sequence
from functools import partial

from hushmote.analyses.base import Change, Context, Findings
from hushmote.series.bins import ROLLUPS, calibration_stamp, rolled_up
from hushmote.series.reader import ALWAYS, Reader
from hushmote.series.silences import affected_by
from hushmote.store.events import EventKind
from hushmote.store.recent_activity import RecentActivity
from hushmote.store.rollups import Rollups
from hushmote.store.store import Store
from hushmote.times import DAY_MS

_CATCHING_UP_PAUSE_MS = 1000
_RANGES_FOR_A_READER = 64  # which remembers every boot of each series that it has read

Range = tuple[int, int, int]  # a series, a start and an end


class RollingUp:
    name = ROLLUPS
    pause_s = 3600.0  # seldom, since each step reads a day and writes a page for every series

    def __init__(self) -> None:
        self._last_event: int | None = None
        self._dated: dict[int, tuple[int, int]] = {}  # what this run's clock has dated, by series

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        store, findings = context.store, Findings()
        rollups = store.table(Rollups)
        ranges = [*self._moved(store), *((each.series.id, each.start_ms, each.end_ms) for each in changes)]
        for change in changes:
            if change.is_live:
                start_ms, end_ms = self._dated.get(change.series.id, (change.start_ms, change.end_ms))
                self._dated[change.series.id] = min(start_ms, change.start_ms), max(end_ms, change.end_ms)

        changed, recalibrated = {series for series, _, _ in ranges}, []
        for series in store.series.all():
            made_under, stamp = rollups.stamp(series.id), calibration_stamp(store, series)
            if made_under is None and series.id in changed:
                findings.writes.append(partial(_stamp, series.id, stamp))
            elif made_under not in (None, stamp):
                recalibrated.append((series.id, stamp))
        for number, stamp in recalibrated[:1]:  # all its years, so one at a time
            ranges.append((number, *ALWAYS))
            findings.writes.append(partial(_stamp, number, stamp))
        if recalibrated and context.now_ms is not None:
            findings.due_ms = context.now_ms + _CATCHING_UP_PAUSE_MS

        for at in range(0, len(ranges), _RANGES_FOR_A_READER):
            reader = Reader(store)
            for number, start_ms, end_ms in ranges[at : at + _RANGES_FOR_A_READER]:
                series = store.series.get(number)
                span_ms = affected_by(reader, series, start_ms, end_ms)
                days = list(rolled_up(reader, series, *span_ms))
                findings.writes.append(partial(_replace, (number, *span_ms), days))
        return findings

    def _moved(self, store: Store) -> Iterator[Range]:
        """A jump of the clock gives stored samples new dates, and no change tells of that."""
        if self._last_event is None:
            self._last_event = store.table(RecentActivity).last_event_id()
        for self._last_event, event in store.events.after(self._last_event):  # noqa: B020
            if event.kind == EventKind.CLOCK_JUMP:
                by_ms = round(float(str(event.details["by_s"])) * 1000)
                for series, (start_ms, end_ms) in self._dated.items():
                    self._dated[series] = start_ms + min(by_ms, 0), end_ms + max(by_ms, 0)
                    yield series, *self._dated[series]


def _replace(redone: Range, days: list[tuple[int, bytes]], store: Store) -> None:
    series, start_ms, end_ms = redone
    store.table(Rollups).replace(series, start_ms // DAY_MS, (end_ms - 1) // DAY_MS, days)


def _stamp(series: int, stamp: int, store: Store) -> None:
    store.table(Rollups).set_stamp(series, stamp)
