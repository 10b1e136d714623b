"""The steps of the routines analysis."""

from collections.abc import Sequence

from hushmote.analyses.base import Change, Context, Findings
from hushmote.analyses.routines.knowledge import Knowledge
from hushmote.analyses.routines.learner import Learner
from hushmote.analyses.routines.live_events import LiveEvents
from hushmote.store.chunks import UTC, Span

_WATCHING_PAUSE_S, _IDLE_PAUSE_S = 0.05, 0.5


class Routines:
    name = "routines"
    pause_s = _IDLE_PAUSE_S

    def __init__(self) -> None:
        self._learner = Learner()
        self._watch: LiveEvents | None = None

    def choose(self, context: Context, spans: list[Span]) -> list[Span]:
        """A node's history is no reason to learn again, so it matters only where events are watched."""
        is_idle = context.now_ms is None or (self._watch and not self._watch.knows_anything)
        return [span for span in spans if span.boot <= UTC] if is_idle else spans

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        findings = Findings()
        if context.now_ms is not None:
            if not self._watch:
                self._watch = LiveEvents(Knowledge.load(context.store), context.now_ms)
            self._watch.look(context, context.now_ms, changes, findings)
        # Second, since an event that learning has stored as past would no longer be announced.
        if (knowledge := self._learner.step(context, changes, findings)) and self._watch:
            self._watch.know(knowledge)
        findings.is_eager = bool(self._watch and self._watch.knows_anything)
        self.pause_s = _WATCHING_PAUSE_S if findings.is_eager else _IDLE_PAUSE_S
        times_ms = self._learner.due_ms(context.now_ms or 0), self._watch.due_ms() if self._watch else None
        findings.due_ms = min(filter(None, times_ms), default=None)
        return findings
