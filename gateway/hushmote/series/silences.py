"""Adds a gap wherever a series falls silent without saying so, as a file does by leaving rows out.

Export, HTTP, charts, roll-ups and the event `gap` all read through `pages_with_gaps`, so they agree. A
silence is judged only by the samples next to it, so the verdict is the same in any range and at any period.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hushmote.config.settings import Kind
from hushmote.series.reader import ALWAYS, RECENT, Reader
from hushmote.series.samples import Samples
from hushmote.store.chunks import LIVE
from hushmote.store.series import Series

_NEIGHBOURS = 8  # spacings on each side. The third longest is the usual one, so two may be silences too
_SHORTEST_MS, _LONG_MS = 60_000, 600_000
_USUAL_IN_A_LONG, _USUAL_IN_A_SHORT = 5, 20  # usual spacings that make a silence
_FIRST_LOOK_MS, _FURTHER = 60_000, 8  # for neighbours. Each look goes so many times as far as the last

Times = NDArray[np.int64]


def pages_with_gaps(
    reader: Reader, series: Series, start_ms: int = ALWAYS[0], end_ms: int = ALWAYS[1]
) -> Iterator[Samples]:
    """`Reader.pages`, with one empty sample in each silence, at the time when the next was due."""
    if not _can_fall_silent(reader, series):
        yield from reader.pages(series.id, start_ms, end_ms)
        return
    known = _before(reader, series.id, start_ms)
    for page in chain(reader.pages(series.id, start_ms, end_ms), [None]):
        known = Samples.merged([known, page or _after(reader, series.id, end_ms)])
        if page and len(known) <= _NEIGHBOURS + 2:
            continue
        # The last few wait for the next page, which may show that the period has changed.
        until_ms = max(int(known.time_ms[-_NEIGHBOURS - 2]), start_ms) if page else end_ms
        if settled := _with_gaps(reader, series.id, known).between(start_ms, until_ms):
            yield settled
        start_ms = until_ms
        known = known[max(int(known.time_ms.searchsorted(start_ms)) - _NEIGHBOURS - 1, 0) :]


def affected_by(reader: Reader, series: Series, start_ms: int, end_ms: int) -> tuple[int, int]:
    """The range in which new samples between these times can make or end a silence."""
    if not _can_fall_silent(reader, series):
        return start_ms, end_ms
    before, after = _before(reader, series.id, start_ms), _after(reader, series.id, end_ms)
    return int(before.time_ms.min(initial=start_ms)), int(after.time_ms.max(initial=end_ms - 1)) + 1


def _can_fall_silent(reader: Reader, series: Series) -> bool:
    """A state holds until it changes, and another maker's sensor speaks only when it has news."""
    is_sampled = series.kind in (Kind.ANALOGUE, Kind.COUNTER)
    return is_sampled and any(boot not in (LIVE, RECENT) for boot, _, _ in reader.reach(series.id))


def _with_gaps(reader: Reader, series: int, samples: Samples) -> Samples:
    at, usual_ms = _silences(samples.time_ms)
    kept = ~np.isnan(samples.value[at])
    if device_ms := [ms for boot, *ends in reader.reach(series) if boot in (LIVE, RECENT) for ms in ends]:
        kept &= (samples.time_ms[at] < min(device_ms)) | (samples.time_ms[at] >= max(device_ms))
    due_ms = (samples.time_ms[at] + usual_ms)[kept]
    return (
        Samples.merged([samples, Samples.of(due_ms, np.full(len(due_ms), np.nan))]) if kept.any() else samples
    )


def _silences(time_ms: Times) -> tuple[NDArray[np.intp], Times]:
    """The samples that a silence follows, and the usual spacing at each."""
    spacing_ms = np.diff(time_ms)
    least_ms = _USUAL_IN_A_LONG * int(spacing_ms.min()) if len(spacing_ms) else 0
    at = np.flatnonzero(spacing_ms > max(least_ms, _SHORTEST_MS))
    if not len(at):
        return at, spacing_ms[at]
    padded, steps = np.pad(spacing_ms, _NEIGHBOURS, constant_values=-1), np.arange(1, _NEIGHBOURS + 1)
    before_ms, after_ms = (_usual_ms(padded[at[:, None] + _NEIGHBOURS + way * steps]) for way in (-1, 1))
    usual_ms = np.maximum(before_ms, after_ms)
    limit_ms = np.clip(_LONG_MS - 1, _USUAL_IN_A_LONG * usual_ms, _USUAL_IN_A_SHORT * usual_ms)
    is_silence = (usual_ms > 0) & (spacing_ms[at] > limit_ms)
    return at[is_silence], np.where(before_ms > 0, before_ms, after_ms)[is_silence]


def _usual_ms(neighbours_ms: Times) -> Times:
    """Each row's third longest, or its shortest if it has fewer. -1 stands for none."""
    longest_first, counts = -np.sort(-neighbours_ms), (neighbours_ms >= 0).sum(axis=1)
    usual_ms: Times = longest_first[np.arange(len(counts)), np.clip(counts - 1, 0, 2)]
    return usual_ms


def _before(reader: Reader, series: int, time_ms: int) -> Samples:
    first_ms = min(first for _, first, _ in reader.reach(series))
    time_ms = min(time_ms, max(last for _, _, last in reader.reach(series)) + 1)
    found, look_ms = Samples.of([], []), _FIRST_LOOK_MS
    while len(found) <= _NEIGHBOURS and time_ms > first_ms:
        ends = [page[-_NEIGHBOURS - 1 :] for page in reader.pages(series, time_ms - look_ms, time_ms)]
        found, time_ms, look_ms = Samples.merged([*ends, found]), time_ms - look_ms, _FURTHER * look_ms
    return found[-_NEIGHBOURS - 1 :]


def _after(reader: Reader, series: int, time_ms: int) -> Samples:
    last_ms = max(last for _, _, last in reader.reach(series))
    found, look_ms = Samples.of([], []), _FIRST_LOOK_MS
    while len(found) <= _NEIGHBOURS and time_ms <= last_ms:
        for page in reader.pages(series, time_ms, time_ms + look_ms):
            if len(found := Samples.merged([found, page[: _NEIGHBOURS + 1]])) > _NEIGHBOURS:
                break
        time_ms, look_ms = time_ms + look_ms, _FURTHER * look_ms
    return found[: _NEIGHBOURS + 1]
