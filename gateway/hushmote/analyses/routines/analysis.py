"""The steps of the routines analysis."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from threading import Thread

from hushmote.analyses.base import Change, Context, Findings
from hushmote.analyses.routines.knowledge import Knowledge
from hushmote.analyses.routines.learning import Lesson, learn
from hushmote.analyses.routines.live_events import LiveEvents
from hushmote.config.settings import SiteConfig
from hushmote.store.chunks import UTC, Span
from hushmote.store.routine_queries import RoutineQueries
from hushmote.store.store import Store

_WATCHING_PAUSE_S, _IDLE_PAUSE_S = 0.05, 0.5

_EVERY_MS = 3_600_000
_LOOK_MS = 500  # whether the work is done
_SETTLE_MS = 2000  # an import comes in many pieces
_RESTS_FOR_EACH_WORK = 200  # so a large site spends half a percent of a core on it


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


class Learner:
    """Decides when to learn again. In the daemon that runs beside the steps, so that it delays no event."""

    def __init__(self) -> None:
        self._config: SiteConfig | None = None
        self._due_ms = self._stepped_ms = 0
        self._work: Future[tuple[Lesson | None, float]] | None = None
        self._is_prompted = False  # by an edit or an import, since the work began

    def step(self, context: Context, changes: Sequence[Change], findings: Findings) -> Knowledge | None:
        """What was learnt, if anything. Storing it is added to the findings."""
        if context.now_ms is None:
            lesson = learn(context.store, context.config)
        else:
            lesson = self._in_turn(context, context.now_ms, changes)
        if not lesson:
            return None
        findings.events += lesson.events
        findings.writes.append(lesson.write)
        return lesson.knowledge

    def due_ms(self, now_ms: int) -> int | None:
        """When time alone calls for a step. With no prompt, new history brings the next round."""
        return now_ms + _LOOK_MS if self._work else self._due_ms if self._is_prompted else None

    def _in_turn(self, context: Context, now_ms: int, changes: Sequence[Change]) -> Lesson | None:
        self._due_ms -= max(self._stepped_ms - now_ms, 0)  # the clock was set back
        self._stepped_ms = now_ms
        if context.config is not self._config or not all(change.is_live for change in changes):
            self._config, self._due_ms, self._is_prompted = context.config, now_ms + _SETTLE_MS, True
        if not self._work and now_ms >= self._due_ms:
            self._due_ms, self._is_prompted = now_ms + _EVERY_MS, False
            if not (file := context.store.table(RoutineQueries).file()):
                return learn(context.store, context.config, now_ms)
            self._work = Future()
            # It only reads, so the gateway may stop without waiting for it.
            Thread(
                target=partial(_work, file, context.config, now_ms, self._work), name="routines", daemon=True
            ).start()
        if not self._work or not self._work.done():
            return None
        work, self._work = self._work, None
        lesson, cpu_s = work.result()
        if not self._is_prompted:
            self._due_ms = now_ms + max(_EVERY_MS, round(cpu_s * 1000 * _RESTS_FOR_EACH_WORK))
        return lesson


def _work(file: Path, config: SiteConfig, now_ms: int, result: Future[tuple[Lesson | None, float]]) -> None:
    try:
        with Store.for_reading(file) as store:
            store.begin()
            result.set_result((learn(store, config, now_ms), time.thread_time()))
    except Exception as error:  # the next step raises it, and the daemon logs it
        result.set_exception(error)
