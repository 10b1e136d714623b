"""The last year of each source's events. Only weeks whose history, marks or settings changed are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2s
from itertools import groupby

import numpy as np

from hushmote.analyses.routines.sources import EventSource
from hushmote.series.calibrating import Calibrations, calibration_of
from hushmote.series.chunk_formats import decode_points, encode_points
from hushmote.series.reader import ALWAYS, Reader
from hushmote.store.routine_queries import RoutineQueries, Week
from hushmote.store.store import Store
from hushmote_models.routines.stream import DAY_MS, Floats, Times

_WEEK_MS = 7 * DAY_MS
_WEEKS_KEPT = 54
_STATE_WEEKS_AT_ONCE = 18


@dataclass(frozen=True)
class Gathered:
    source: EventSource
    weeks: list[Week]
    fresh: list[Week]  # those that the store lacks

    def events(self) -> tuple[Times, Floats]:
        times, values = zip(*(decode_points(week.data) for week in self.weeks), strict=True)
        return np.concatenate(times), np.concatenate(values)


def digest(*parts: object) -> str:
    return blake2s(repr(parts).encode(), digest_size=8).hexdigest()


def gather(
    store: Store, sources: Sequence[EventSource], calibrations: Calibrations, cursor: int, until_ms: int
) -> list[Gathered]:
    """`cursor` is the last chunk that the stored weeks know of. Events from `until_ms` on must wait."""
    reader = Reader(store, calibrations)
    changed_ms = {source.series.id: ALWAYS[1] for source in sources}
    for span in store.chunks.changed(cursor, -1)[1]:
        if span.series in changed_ms:
            changed_ms[span.series] = min(changed_ms[span.series], reader.in_utc(span)[0])
    found = (
        _gather(store, reader, each, calibrations, changed_ms[each.series.id], until_ms) for each in sources
    )
    return [each for each in found if each]


def _gather(
    store: Store,
    reader: Reader,
    source: EventSource,
    calibrations: Calibrations,
    changed_ms: int,
    until_ms: int,
) -> Gathered | None:
    reach_ms = [at for span in store.chunks.spans(source.series.id) for at in reader.in_utc(span)]
    if not reach_ms:
        return None
    if is_cut := max(reach_ms) >= until_ms:  # one date from a wrong clock must not push the true year out
        from_ms = reader.last_reading_ms(source.series.id, until_ms) or ALWAYS[0]
        if not (latest := reader.read(source.series.id, from_ms, until_ms)):
            return None
        reach_ms = [min(reach_ms), int(latest.time_ms[-1])]
    last = max(reach_ms) // _WEEK_MS
    numbers = range(max(min(reach_ms) // _WEEK_MS, last - _WEEKS_KEPT + 1), last + 1)
    settings = digest(source.threshold, calibration_of(source.series, calibrations))
    marks = store.marks.within(source.series.id, numbers[0] * _WEEK_MS, ALWAYS[1])
    bases = {
        week: digest(settings, [each for each in marks if _touches(each.start_ms, each.end_ms, week)])
        for week in numbers
    }
    if is_cut:  # so that it is read again when more of it has come to pass
        bases[last] = digest(bases[last], max(reach_ms))
    kept = store.table(RoutineQueries).weeks(*source.key)
    stale = [
        week
        for week in numbers
        if week >= changed_ms // _WEEK_MS or week not in kept or kept[week].basis != bases[week]
    ]
    fresh, at_once = [], 1 if source.threshold else _STATE_WEEKS_AT_ONCE
    for _, together in groupby(stale, lambda week: week // at_once):
        weeks = list(together)
        time_ms, values = source.events(
            reader, weeks[0] * _WEEK_MS, min((weeks[-1] + 1) * _WEEK_MS, until_ms)
        )
        for week in weeks:
            inside = slice(*np.searchsorted(time_ms, [week * _WEEK_MS, (week + 1) * _WEEK_MS]))
            fresh.append(Week(*source.key, week, bases[week], encode_points(time_ms[inside], values[inside])))
    whole = kept | {each.week: each for each in fresh}
    return Gathered(source, [whole[week] for week in numbers], [e for e in fresh if e != kept.get(e.week)])


def _touches(start_ms: int, end_ms: int, week: int) -> bool:
    return start_ms < (week + 1) * _WEEK_MS and end_ms > week * _WEEK_MS
