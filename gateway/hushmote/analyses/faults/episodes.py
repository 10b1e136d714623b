"""Turns verdicts on samples into marks and events, and stored marks into episodes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hushmote.analyses.faults.history import conversion_of
from hushmote.series.reader import ALWAYS
from hushmote.store.events import Event, EventKind
from hushmote.store.marks import Mark, Marks, faults_among
from hushmote.store.series import Series
from hushmote.times import iso
from hushmote.units import SAME, tidy
from hushmote_models.faults.classifier import DRIFT, KINDS, NOISE, OFFSET, SPIKE, STUCK, Kinds
from hushmote_models.faults.trace import AHEAD_MS, HOUR_MS, LONGEST_STEP_MS, Trace

AUTHOR = "faults"
_QUALITIES = [f"fault:{kind}" for kind in KINDS]
_MARGIN_MS = 15_000  # a node's times move a little when its clock map is corrected
_LULL_MS = HOUR_MS  # ends an episode

_REASONS = {
    SPIKE: "leapt to {value} for a moment",
    NOISE: "began to scatter far more than is usual for it, reading {value}",
    STUCK: "stuck at exactly {value}, though it usually varies",
    OFFSET: "shifted to {value}, more suddenly than a real change would",
    DRIFT: "drifted to {value}, far from its own past or from the sensors that it used to follow",
}


@dataclass(frozen=True)
class Episode:
    """A series' faulty stretches with no more than an hour between them."""

    series: Series
    start_ms: int
    end_ms: int
    kinds: tuple[str, ...]  # in order of first appearance
    marked_by: tuple[str, ...]


def episodes(marks: Marks, series: Series, start_ms: int, end_ms: int) -> list[Episode]:
    """Those that overlap a range, each in its whole length. What the owner has marked good is left out."""
    runs: list[list[Mark]] = []
    for mark in faults_among(marks.within(series.id, *ALWAYS)):
        if not runs or mark.start_ms - runs[-1][-1].end_ms > _LULL_MS:
            runs.append([])
        runs[-1].append(mark)
    return [
        Episode(
            series,
            run[0].start_ms,
            run[-1].end_ms,
            tuple(dict.fromkeys(mark.quality.removeprefix("fault:") for mark in run)),
            tuple(dict.fromkeys("model" if mark.author == AUTHOR else mark.author for mark in run)),
        )
        for run in runs
        if run[0].start_ms < end_ms and run[-1].end_ms > start_ms
    ]


def as_kinds(trace: Trace, marks: Iterable[Mark]) -> Kinds:
    """The model's stored verdicts."""
    kinds = np.zeros(len(trace), np.int8)
    for mark in marks:
        if mark.author == AUTHOR:
            covered = slice(*trace.time_ms.searchsorted([mark.start_ms, mark.end_ms]))
            kinds[covered] = _QUALITIES.index(mark.quality)
    return kinds


def as_marks(series: int, trace: Trace, kinds: Kinds, start_ms: int, end_ms: int) -> list[Mark]:
    """The parts of them that lie in a range."""
    if not kinds.any():
        return []
    spacing_ms = np.diff(trace.time_ms)
    starts = np.flatnonzero(np.append(True, (np.diff(kinds) != 0) | (spacing_ms > LONGEST_STEP_MS)))
    lasts = np.append(starts[1:], len(kinds)) - 1
    starts, lasts = starts[kinds[starts] > 0], lasts[kinds[starts] > 0]
    margin_ms = np.pad(np.clip((spacing_ms - 1) // 2, 0, _MARGIN_MS), 1, constant_values=_MARGIN_MS)
    spans = zip(
        np.maximum(trace.time_ms[starts] - margin_ms[starts], start_ms).tolist(),
        np.minimum(trace.time_ms[lasts] + margin_ms[lasts + 1] + 1, end_ms).tolist(),
        kinds[starts].tolist(),
        strict=True,
    )
    return [Mark(series, start, end, _QUALITIES[kind], AUTHOR) for start, end, kind in spans if start < end]


def as_events(series: Series, trace: Trace, kinds: Kinds, seen_from_ms: int) -> Iterator[Event]:
    """One for each episode that begins in sight. It rests on its first hour alone, so it never changes."""
    marked = np.flatnonzero(kinds)
    times_ms = trace.time_ms[marked]
    follows = np.append(False, np.diff(marked) == 1) & (np.diff(times_ms, prepend=0) <= LONGEST_STEP_MS)
    begins = (np.diff(times_ms, prepend=seen_from_ms) > _LULL_MS) & ~follows
    for at in marked[begins & (times_ms > seen_from_ms + LONGEST_STEP_MS)].tolist():
        time_ms, value = int(trace.time_ms[at]), _as_read(trace.value[at], series)
        reason = _REASONS[int(kinds[at])].format(value=_shown(value, series))
        message = f"{series.node} {series.channel} {reason}, at {iso(time_ms // 1000 * 1000)}."
        if np.isfinite(trace.step[at]) and trace.step[at]:
            message += f" Just before, it read {_shown(_as_read(trace.value[at - 1], series), series)}."
        details = {"fault": KINDS[kinds[at]], "value": value}
        yield Event(
            EventKind.FAULT, time_ms, message, series.node, series.channel, time_ms + AHEAD_MS, details
        )


def _as_read(value: float, series: Series) -> float:
    """Back in the series' own unit."""
    way = conversion_of(series)
    return float(value) if way == SAME else tidy(way.reversed().value(float(value)))


def _shown(value: float, series: Series) -> str:
    return f"{value:.6g} {series.unit}".rstrip()
