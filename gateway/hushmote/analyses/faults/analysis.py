"""Runs the fault model on new history, and stores its marks and events.

Every hour whose verdict the new history can change is judged again, so the order of arrival does not matter.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from hushmote.analyses.base import Change, Context, Findings
from hushmote.analyses.faults.episodes import AUTHOR, as_events, as_kinds, as_marks
from hushmote.analyses.faults.history import Summaries, by_quantity, trace_of
from hushmote.config.settings import SiteConfig
from hushmote.site.model_loader import ModelLoader
from hushmote.store.events import Event
from hushmote.store.marks import OWNER, Mark
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote_models.faults import LAYOUT
from hushmote_models.faults.candidates import Case, Group
from hushmote_models.faults.classifier import GOOD, Model, classify
from hushmote_models.faults.neighbours import PAST_HOURS
from hushmote_models.faults.trace import (
    AHEAD_MS,
    BEHIND_HOURS,
    COUNT,
    HOUR_MS,
    LONGEST_STEP_MS,
    Floats,
    Prior,
)

_HOURS_AT_ONCE, _MOST_HOURS = 14 * 24, 112 * 24
_MOST_SENSOR_HOURS, _FEW_SAMPLES = 100_000, 20_000
_PATIENCE_MS = 6 * HOUR_MS  # for the hour of samples that would settle an episode
_NEWS_MS = 24 * HOUR_MS


@dataclass(frozen=True)
class _Step:
    context: Context
    model: Model
    findings: Findings
    live: set[int]  # series whose episodes are announced
    unwritten: dict[int, tuple[int, list[Mark]]] = field(default_factory=dict)  # marks from a time, by series


class Faults:
    name = "faults"
    pause_s = 30.0

    def __init__(self) -> None:
        self._loader = ModelLoader(self.name, LAYOUT)
        self._summaries = Summaries()
        self._config: SiteConfig | None = None
        self._unsettled: dict[int, Event] = {}  # by series

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        if context.config is not self._config:  # a calibration may have changed the past
            self._config, self._summaries = context.config, Summaries()
        findings = Findings()
        for change in changes:
            self._summaries.changed(change.series.id, change.start_ms)
        if by_quantity(change.series for change in changes):
            model, findings.events = self._loader.take(context.config.folder, context.now_ms)
            if model:
                live = {series.id for series in context.store.series.ever_live()}
                live -= {change.series.id for change in changes if not change.is_live}
                live |= {change.series.id for change in changes if change.is_live}
                step = _Step(context, lambda rows: model.run(rows), findings, live)
                for (_, prior), members in by_quantity(context.store.series.all()).items():
                    self._review(step, prior, members, changes)
        for series, event in list(self._unsettled.items()):
            if context.now_ms is None or context.now_ms > event.time_ms + _PATIENCE_MS:
                findings.events.append(self._unsettled.pop(series))
        findings.due_ms = min(
            (it.time_ms + _PATIENCE_MS + 1 for it in self._unsettled.values()), default=None
        )
        return findings

    def _review(self, step: _Step, prior: Prior, members: list[Series], changes: Sequence[Change]) -> None:
        context, rows = step.context, {series.id: row for row, series in enumerate(members)}
        # New samples bear on the hour before them, and on what is usual in the week after.
        stale: dict[int, tuple[int, int]] = {}
        for change in changes:
            if (row := rows.get(change.series.id)) is not None:
                start, end = (change.start_ms - AHEAD_MS) // HOUR_MS, change.end_ms // HOUR_MS + 1
                reach = end + PAST_HOURS + 24
                end = reach if context.now_ms is None else min(reach, max(end, context.now_ms // HOUR_MS + 1))
                known = stale.get(row, (start, end))
                stale[row] = min(start, known[0]), max(end, known[1])
        if not stale:
            return
        settings = context.config.models
        related = [not settings.is_independent(series.node, series.channel) for series in members]

        start = min(start for start, _ in stale.values())
        while left := [span for span in stale.values() if span[1] > start]:
            start = max(start, min(first for first, _ in left))
            midnight = start // 24 * 24
            end, hours = self._stretch(context, members, midnight, max(last for _, last in left))
            filled = np.flatnonzero((hours[:, PAST_HOURS:, COUNT] > 0).any(axis=0))
            if len(filled) and (until := min(end, midnight + int(filled[-1]) + 1)) > start:
                group = Group.of(prior, midnight, hours[:, : PAST_HOURS + until - midnight + 1], related)
                self._judge_group(step, group, members, stale, start, until)
                context.unload(step.findings)
            start = end

    def _stretch(
        self, context: Context, members: list[Series], midnight: int, last: int
    ) -> tuple[int, Floats]:
        """The end of the hours to judge at once, and their summaries. Few samples allow more hours."""
        length = _HOURS_AT_ONCE
        while True:
            end = min(midnight + length, last)
            span = midnight - PAST_HOURS, end + 1
            hours = np.array([self._summaries.hours(context.reader, series, *span) for series in members])
            samples = np.nansum(hours[..., COUNT], axis=1).max()
            longest = min(_MOST_HOURS, _MOST_SENSOR_HOURS // len(members))
            if end == last or length * 2 > longest or samples > _FEW_SAMPLES:
                return end, hours
            # Each read has a cost of its own, so a sparse file's hours come in two reads and not in four.
            length *= 8 if 0 < samples * 8 <= _FEW_SAMPLES and length * 8 <= longest else 2

    def _judge_group(
        self,
        step: _Step,
        group: Group,
        members: list[Series],
        stale: dict[int, tuple[int, int]],
        start: int,
        end: int,
    ) -> None:
        dependent = group.dependent_on_others(start)
        alike = defaultdict(list)
        for row, series in enumerate(members):
            own_start, own_end = stale.get(row, (end, end))
            # A neighbour's new history can add a sensor's marks, or withdraw them.
            if own_start > start or own_end < end:
                marks = step.context.store.marks.within(series.id, start * HOUR_MS, end * HOUR_MS)
                if row in dependent or (marks and len(members) > 2 and group.prior.abruptness < 1):
                    own_start, own_end = start, end
            if max(own_start, start) < min(own_end, end):
                alike[max(own_start, start), min(own_end, end)].append(row)
        for span, rows in alike.items():
            for row, case in zip(rows, group.cases(rows, *span), strict=True):
                self._judge(step, members[row], case)

    def _judge(self, step: _Step, series: Series, case: Case) -> None:
        context = step.context
        start_ms, end_ms = case.first_hour * HOUR_MS, (case.first_hour + len(case.summary)) * HOUR_MS
        sight_ms = start_ms - BEHIND_HOURS * HOUR_MS, end_ms + LONGEST_STEP_MS
        stored = context.store.marks.within(series.id, *sight_ms)
        revised_ms, revised = step.unwritten.pop(series.id, (sight_ms[1], []))
        if not (stored or revised or case.active.any()):
            return
        case = replace(case, trace=(trace := trace_of(series, context.reader.read(series.id, *sight_ms))))
        judged, kinds = case.judged, as_kinds(trace, stored)
        earlier = slice(int(trace.time_ms.searchsorted(revised_ms)), judged.start)
        kinds[earlier] = as_kinds(trace[earlier], revised)
        if judged.start == judged.stop:
            return
        kinds[judged] = classify(case, step.model, kinds[judged.start - 1] if judged.start else GOOD)

        # From the sample before to the one after, so that a mark joins up with those that stand.
        from_ms = int(trace.time_ms[judged.start - 1]) if judged.start else start_ms - LONGEST_STEP_MS
        to_ms = int(trace.time_ms[judged.stop]) + 1 if judged.stop < len(trace) else end_ms + AHEAD_MS
        marks = as_marks(series.id, trace, kinds, from_ms, to_ms)
        step.unwritten[series.id] = from_ms, marks
        if marks or stored or revised:
            step.findings.writes.append(partial(_revise, series.id, from_ms, to_ms, marks))

        if (waiting := self._unsettled.get(series.id)) and start_ms <= waiting.time_ms < end_ms:
            del self._unsettled[series.id]
        for event in as_events(series, trace[: judged.stop], kinds[: judged.stop], sight_ms[0]):
            if any(mark.author == OWNER and mark.start_ms <= event.time_ms < mark.end_ms for mark in stored):
                continue
            is_news = context.now_ms is None or context.now_ms - event.time_ms < _NEWS_MS
            event = replace(event, announce=series.id in step.live and is_news)
            if event.announce and trace.time_ms[-1] < event.time_ms + AHEAD_MS:
                self._unsettled[series.id] = event
            else:
                step.findings.events.append(event)


def _revise(series: int, start_ms: int, end_ms: int, marks: list[Mark], store: Store) -> None:
    store.marks.revise(series, start_ms, end_ms, AUTHOR, marks)
