"""Turns what is known of a channel into threshold alerts, so that each excursion is raised once.

There are three witnesses. A node's own verdict is exact and prompt, but needs the link to be up. Its
history comes late and has a bound, but covers outages, restarts and nodes that lack the threshold. The
values of states and of other makers' sensors are timed here as they arrive.
"""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hushmote.alerts.engine import AlertEngine
from hushmote.alerts.timer import Timer, Zone, zones
from hushmote.alerts.wording import condition, reading_in_words
from hushmote.config.settings import Kind
from hushmote.config.thresholds import Threshold
from hushmote.series.clock import clock_map, utc_at
from hushmote.series.reader import Reader
from hushmote.store.alerts import Subject, Timers
from hushmote.store.store import Store
from hushmote.units import base_unit, convert

# A backlog comes in a burst of frames. For so long after one, the rest of an excursion may be on its way.
SETTLING_MS = 5000
_RESTING_MS = 60_000  # where the rest is known to exist. A node pauses for 30 s between bursts
_LONGEST_WAIT_MS = 300_000  # in all, since a node with a short heartbeat never stops sending history
_GUESS_S = 900  # a boot that never reached the gateway can be dated no better than between its neighbours


class Moment(NamedTuple):
    """On a node's own clock, which no drift or jump of the gateway's can put out of order."""

    boot: int
    node_ms: int


_FIRST, _LAST = Moment(0, 0), Moment(1 << 62, 0)
_EARLIER = -1  # in place of a time in a stretch before this one, which may be of another boot
Span = tuple[Moment, Moment]


class Stretch(NamedTuple):
    """The samples of one record of a node's history."""

    boot: int
    node_ms: NDArray[np.int64]
    value: NDArray[np.float64]
    bound: float
    start: int  # this is the last one's `stop`, unless some history is missing between them
    stop: int
    holds: bool = False  # each value until the next, as a state's does


@dataclass
class _State:
    level: str = ""  # what the timers have counted against
    is_binary: bool = False
    reading: str = ""  # the latest live value, unless it was back
    live: Timer = field(default_factory=Timer)  # in UTC
    history: Timer = field(default_factory=Timer)  # in node time
    began: Moment | None = None  # of the excursion that the history is in
    reached: Moment = _FIRST  # by the history
    stop: int = 0  # of its latest stretch
    heard: Moment = _FIRST  # the node's latest frame with this channel in it
    verdict: Zone | None = None  # in that frame
    raised: list[Span] = field(default_factory=list)  # the one in force ends at _LAST
    reported: list[Span] = field(default_factory=list)  # over, and not raised yet

    @classmethod
    def from_text(cls, text: str) -> Self:
        it = asdict(cls()) | json.loads(text)
        it |= {key: Timer(**it[key]) for key in ("live", "history")}
        it |= {
            key: [(Moment(*one), Moment(*other)) for one, other in it[key]] for key in ("raised", "reported")
        }
        return cls(**it | {key: it[key] and Moment(*it[key]) for key in ("began", "reached", "heard")})

    def is_idle(self) -> bool:
        return self.live.began_ms is None and not (self.began or self.raised or self.reported)


class Excursions:
    """Of one channel, past one threshold."""

    def __init__(self, store: Store, engine: AlertEngine, subject: Subject, stored: str | None) -> None:
        self._store = store
        self._engine = engine
        self.subject = subject
        self._stored = stored
        self._state = _State.from_text(stored) if stored else _State()
        self._settled_ms: int | None = None
        self._waited_ms = 0  # by how much that has been put off
        if subject in engine.in_force and not any(ended == _LAST for _, ended in self._state.raised):
            self._state.raised.append((_FIRST, _LAST))

    def configure(self, threshold: Threshold) -> None:
        """A new level starts the count again. The same level in another unit does not."""
        self.threshold, state = threshold, self._state
        level = convert(threshold.level, threshold.unit, base_unit(threshold.unit) or threshold.unit)
        if state.level not in ("", declared := f"{'above' if threshold.above else 'below'} {level:.9g}"):
            state.live, state.history = Timer(), Timer()
        state.level = declared

    @property
    def due_ms(self) -> int | None:
        """When to call `advance`."""
        times = self._state.live.due_ms(self.threshold.duration_s), self._settled_ms
        return min((each for each in times if each is not None), default=None)

    def take_verdict(self, zone: Zone | None, value: float, bound: float, at: Moment, now_ms: int) -> None:
        """What a frame says: past the level for the duration, back, neither, or nothing at all."""
        self._state.heard, self._state.verdict = at, zone
        self._state.reading = "" if zone is Zone.BACK else self._in_words(value, bound)
        if zone is Zone.PAST:
            self._begin(at, now_ms, now_ms - self.threshold.duration_s * 1000)
        elif zone is Zone.BACK:
            self._end(at, now_ms)

    def take_report(self, span: Span, now_ms: int) -> None:
        """A node, or its history, tells of an excursion that is over."""
        state = self._state
        if not self._was_raised(span):
            same = [span, *(each for each in state.reported if _overlap(each, span))]
            state.reported = [each for each in state.reported if each not in same]
            state.reported.append((min(began for began, _ in same), max(ended for _, ended in same)))
            self._settle_at(now_ms + SETTLING_MS)

    def take_value(
        self, value: float, kind: Kind, time_ms: int, now_ms: int, at: Moment | None = None
    ) -> None:
        """A value that holds until the next. `at` is given for a node's."""
        zone, timer = Zone(int(zones(self.threshold, value))), self._state.live
        if timer.past_ms is not None and zone is not Zone.PAST:
            self._hold(time_ms - 1, now_ms)
        self._state.is_binary = kind is Kind.BINARY
        self._state.reading = "" if zone is Zone.BACK else self._in_words(value)
        if timer.past_ms is None or zone is not Zone.PAST:
            timer.take(time_ms, zone, self.threshold.duration_s)
        if at:
            self._state.heard, self._state.verdict = at, zone
        if zone is Zone.BACK:
            self._end(at, now_ms)
        elif timer.is_held:
            self._begin(at, now_ms, timer.began_ms)

    def pause(self, time_ms: int) -> None:
        """The latest value cannot be taken to hold past this time."""
        self._state.live.pause(time_ms)

    def ignores(self, extremes: Iterable[float]) -> bool:
        """Would history that stays within these values change nothing?"""
        level = self.threshold.level
        is_past = (
            max(extremes, default=level) > level
            if self.threshold.above
            else min(extremes, default=level) < level
        )
        return self._state.is_idle() and not is_past

    def take_history(self, stretch: Stretch, now_ms: int) -> None:
        """Only what its bound leaves in no doubt counts."""
        state, timer = self._state, self._state.history
        boot, node_ms, value, bound, start, stop, holds = stretch
        if (boot, start) != (state.reached.boot, state.stop):
            timer.pause()
        sides = zones(self.threshold, value, bound)
        if holds:
            before = Zone.PAUSED if timer.past_ms is None else Zone.PAST
            node_ms = np.column_stack([node_ms - 1, node_ms]).ravel()
            sides = np.column_stack([np.append(before, sides[:-1]), sides]).ravel()

        def beginning(began_ms: int) -> Moment:
            return state.began if state.began and began_ms == _EARLIER else Moment(boot, began_ms)

        for crossing in timer.follow(node_ms, sides, self.threshold.duration_s):
            if not crossing.is_past:
                self.take_report((beginning(crossing.began_ms), Moment(boot, crossing.time_ms)), now_ms)
        state.began = None if timer.began_ms is None else beginning(timer.began_ms)
        timer.began_ms = state.began and _EARLIER
        state.reached, state.stop = Moment(boot, int(node_ms[-1])), stop

        if state.reported or (state.began and not self._was_raised((state.began, state.reached))):
            is_unfinished = timer.is_held and state.verdict == Zone.BACK
            self._settle_at(now_ms + (_RESTING_MS if is_unfinished else SETTLING_MS))
        is_back = self.threshold.is_back([value[-1] - bound, value[-1] + bound]).all()
        is_in_force = any(first < state.reached and ended == _LAST for first, ended in state.raised)
        if is_back and is_in_force and state.verdict is None:  # a node's verdict would be newer
            self._end(state.reached, now_ms)

    def forget(self) -> None:
        """Drops the record of alerts that no witness can bring up again."""
        oldest = self._state.began or self._state.reached
        self._state.raised = [span for span in self._state.raised if span[1] >= oldest]

    def advance(self, now_ms: int) -> None:
        if self._settled_ms is not None and self._settled_ms <= now_ms:
            self._settle(now_ms)
        self._hold(now_ms, now_ms)

    def shift(self, by_ms: int) -> None:
        """Follows a jump of the gateway's clock."""
        timer = self._state.live
        timer.past_ms, timer.began_ms, self._settled_ms = (
            each and each + by_ms for each in (timer.past_ms, timer.began_ms, self._settled_ms)
        )

    def resume(self, now_ms: int) -> None:
        """After a restart of the gateway, which may have cut a wait short."""
        if self._state.reported or self._state.history.is_held:
            self._settled_ms = now_ms + SETTLING_MS

    def save(self) -> None:
        text = None if self._state.is_idle() else json.dumps(asdict(self._state))
        if text != self._stored:
            self._store.table(Timers).set(self.subject, text)
            self._stored = text

    def _hold(self, time_ms: int, now_ms: int) -> None:
        timer, duration_s = self._state.live, self.threshold.duration_s
        if (due_ms := timer.due_ms(duration_s)) is not None and due_ms <= time_ms:
            timer.take(time_ms, Zone.PAST, duration_s)
            self._begin(None if self._state.heard == _FIRST else self._state.heard, now_ms, timer.began_ms)

    def _settle_at(self, time_ms: int) -> None:
        self._waited_ms = 0 if self._settled_ms is None else self._waited_ms + time_ms - self._settled_ms
        if self._waited_ms <= _LONGEST_WAIT_MS:
            self._settled_ms = time_ms

    def _settle(self, now_ms: int) -> None:
        """No more history is coming for now, so what is known of an excursion will have to do."""
        state, began, self._settled_ms = self._state, self._state.began, None
        reported, state.reported = sorted(state.reported), []
        for first, ended in reported:
            is_the_same = began and _overlap((first, ended), (began, state.reached))
            self._record((min(first, began) if began and is_the_same else first, ended), now_ms)
        if not began or self._was_raised((began, state.reached)):
            return
        if state.history.is_held and state.verdict == Zone.BACK and state.heard > began:
            self._record((began, state.reached), now_ms, state.heard)
        elif state.history.is_held:
            if self.subject not in self._engine.in_force:
                self._begin(began, now_ms, began_ms := self._utc(began))
                self._engine.backdate(self.subject, began_ms, began)  # so that it follows the node's clock
        elif state.history.past_ms is not None and state.heard.boot == state.reached.boot:
            # A state that changed while its node was out of reach has held since then.
            held = Timer(state.history.counted_ms, self._utc(state.reached), self._utc(began))
            due_ms, live_due_ms = (each.due_ms(self.threshold.duration_s) for each in (held, state.live))
            if due_ms and live_due_ms and due_ms < live_due_ms:
                state.live = held

    def _begin(self, at: Moment | None, now_ms: int, began_ms: int | None) -> None:
        if self.subject not in self._engine.in_force:
            self._state.raised += [(at, _LAST)] if at else []
            self._engine.begin(self.subject, self._message("is"), now_ms, began_ms, self._state.reading)

    def _end(self, at: Moment | None, now_ms: int) -> None:
        if self.subject in self._engine.in_force:
            spans = self._state.raised if at else []
            self._state.raised = [(began, min(ended, at or ended)) for began, ended in spans]
            _, node, channel, name = self.subject
            self._engine.end(self.subject, now_ms, f'{node} {channel} is no longer past "{name}"')

    def _record(self, span: Span, now_ms: int, over_by: Moment | None = None) -> None:
        """`over_by` is for one whose end has yet to arrive."""
        if not self._was_raised(span):
            self._state.raised.append(span)
            boot, node_ms = span[0]
            error_s = clock_map(self._store, boot, "node_ms", node_ms, node_ms).time_error_s(node_ms)
            began_ms, ended_ms = self._utc(span[0]), self._utc(over_by or span[1])
            times_ms = min(began_ms, ended_ms), ended_ms
            reading = self._worst(*times_ms)
            doubt = ", at a time that is only a guess" if error_s > _GUESS_S else ""
            message, moments = self._message("was") + doubt, (span[0], over_by or span[1])
            self._engine.record(self.subject, message, now_ms, *times_ms, reading, moments)

    def _was_raised(self, span: Span) -> bool:
        """If it was, this may tell that it began earlier than was known."""
        for at, (began, ended) in enumerate(self._state.raised):
            if _overlap((began, ended), span):
                self._state.raised[at] = min(span[0], began), ended
                if ended == _LAST and span[0] < began:
                    self._engine.backdate(self.subject, self._utc(span[0]), span[0])
                return True
        return False

    def _utc(self, moment: Moment) -> int:
        return utc_at(self._store, *moment)

    def _worst(self, start_ms: int, end_ms: int) -> str:
        """The reading that is furthest past the level, among the history that has arrived."""
        for series in self._store.series.named(self.subject.node, self.subject.channel)[-1:]:
            samples = Reader(self._store).read(series.id, start_ms, end_ms)
            excess = np.nan_to_num(self.threshold.excess(samples.value))
            if series.unit == self.threshold.unit and excess.max(initial=0) > 0:
                return self._in_words(samples.value[at := excess.argmax()], samples.bound[at])
        return ""

    def _in_words(self, value: float, bound: float = 0) -> str:
        is_wordless = math.isnan(value) or self._state.is_binary
        return "" if is_wordless else reading_in_words(value, self.threshold.unit, bound)

    def _message(self, verb: str) -> str:
        return condition(self.subject.node, self.threshold, verb, self._state.is_binary)


def _overlap(one: Span, other: Span) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]
