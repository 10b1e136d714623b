"""Judges each event as it happens, and says what should follow it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo

from hushmote.alerts.timer import Timer, Zone, zones
from hushmote.analyses.base import Change, Context, Findings
from hushmote.analyses.routines.knowledge import LIKELY, Knowledge, Routine, Unusual, wall_ms
from hushmote.analyses.routines.sources import EventSource, What, sources_of
from hushmote.config.settings import SiteConfig
from hushmote.state.present import DerivedValue, LiveValue, Origin, State
from hushmote.store.marks import GOOD
from hushmote.store.routine_queries import RoutineQueries
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_models.routines.habits import UNUSUAL
from hushmote_models.routines.stream import BURST_MS, cell_of

# An older event is history. A retry or two should not cost an alarm, but by then a lift is no use.
_NEWS_MS, _EXPECTS_MS = 60_000, 10_000


class LiveEvents:
    def __init__(self, knowledge: Knowledge, now_ms: int) -> None:
        self._since_ms = self._looked_ms = now_ms  # what came before this run may have been told already
        self._told_ms: dict[tuple[int, str], int] = {}
        self._last_ms: dict[What, int] = {}
        self._recent_cursor = 0
        self._config: SiteConfig | None = None
        self._sources: dict[int, list[EventSource]] = {}
        self._crossings = LiveCrossings()
        self.know(knowledge)

    def know(self, knowledge: Knowledge) -> None:
        self._habits = {habit.what: habit for habit in knowledge.habits}
        self._routines: dict[What, list[Routine]] = {}
        for routine in knowledge.routines:
            if routine.probability >= LIKELY:
                self._routines.setdefault(routine.first, []).append(routine)
        self.knows_anything = bool(self._habits or self._routines)
        self._config = None

    def look(self, context: Context, now_ms: int, changes: Sequence[Change], findings: Findings) -> None:
        if now_ms < self._looked_ms:  # the clock was set back
            self._since_ms, self._told_ms, self._last_ms = now_ms, {}, {}
        self._looked_ms = now_ms
        if any(change.source is Origin.DEVICE for change in changes):
            self._recent_cursor = 0  # they have gone into chunks, and the count starts again
        if not self.knows_anything:
            return
        if context.config is not self._config:
            self._configure(context)
        assert context.state
        events = [
            *self._stored(context, now_ms, changes),
            *self._crossings.look(context.store, context.state),
        ]
        for what, time_ms in events:
            self.judge(what, time_ms, now_ms, context.config.time_zone, findings)

    def due_ms(self) -> int | None:
        return self._crossings.due_ms()

    def judge(self, what: What, time_ms: int, now_ms: int, zone: tzinfo, findings: Findings) -> None:
        if (habit := self._habits.get(what)) and habit.until_ms <= time_ms:
            probability = habit.probabilities[cell_of(wall_ms(zone, time_ms))]
            if probability < UNUSUAL:
                findings.events.append(Unusual(what, time_ms, probability).event(zone, announce=True))
        starts_a_burst = time_ms - self._last_ms.get(what, time_ms - BURST_MS) >= BURST_MS
        self._last_ms[what] = time_ms
        if starts_a_burst and now_ms - time_ms <= _EXPECTS_MS:
            still_open = (e for e in self._routines.get(what, ()) if time_ms + e.window_s[1] * 1000 > now_ms)
            findings.values += (_expectation(routine, time_ms) for routine in still_open)

    def _configure(self, context: Context) -> None:
        self._config, self._sources = context.config, {}
        sources = sources_of(context.store.series.all(), context.config)
        self._crossings.follow(sources, context.config)
        for source in sources:
            if not self._crossings.follows(source):
                self._sources.setdefault(source.series.id, []).append(source)

    def _stored(self, context: Context, now_ms: int, changes: Sequence[Change]) -> Iterator[tuple[What, int]]:
        ranges = [(each.series.id, each.start_ms, each.end_ms) for each in changes if each.is_live]
        recent = context.store.table(RoutineQueries).recent_after(self._recent_cursor)
        ranges += ((series, first_ms, last_ms + 1) for series, first_ms, last_ms, _ in recent)
        self._recent_cursor = max((row[3] for row in recent), default=self._recent_cursor)
        for series, start_ms, end_ms in sorted(ranges):
            if series not in self._sources:  # a new series may go on from an imported one
                self._sources[series] = sources_of([context.store.series.get(series)], context.config)
            for source in self._sources[series]:
                told_ms = self._told_ms.get(source.key, self._since_ms - 1)
                from_ms = max(start_ms, told_ms + 1, now_ms - _NEWS_MS)
                to_ms = min(end_ms, now_ms + _NEWS_MS)  # a later date would mute the source until then
                if from_ms < to_ms and not self._crossings.follows(source):
                    times_ms, values = source.events(context.reader, from_ms, to_ms)
                    for time_ms, value in zip(times_ms.tolist(), values.tolist(), strict=True):
                        self._told_ms[source.key] = time_ms
                        yield source.what(value), time_ms


def _expectation(routine: Routine, time_ms: int) -> DerivedValue:
    opens, closes = (iso(time_ms + lag_s * 1000) for lag_s in routine.window_s)
    fields = routine.then.fields() | {
        "from": opens,
        "to": closes,
        "likeliest": iso(time_ms + round(routine.typical_s) * 1000),
        "probability": routine.probability,
        "after": routine.first.fields() | {"time": iso(time_ms)},
    }
    return DerivedValue("expected", routine.then.node, routine.then.channel, fields)


class _Follower:
    def __init__(self, source: EventSource) -> None:
        assert source.threshold
        self.source = source
        self.threshold = source.threshold
        self.timer: Timer | None = None  # None while nothing is known of the moment before
        self._live: LiveValue | None = None
        self._zone = Zone.PAST

    def has_crossed(self, live: LiveValue | None, now_ms: int) -> bool:
        if not (live and live.is_current and live.unit == self.source.series.unit):
            self.timer = None
            return False
        if live is not self._live:
            self._live, self._zone = live, Zone(int(zones(self.threshold, float(live.value or 0))))
        self.timer = self.timer or Timer(is_held=self._zone is Zone.PAST)
        return bool(self.timer.take(now_ms, self._zone, self.threshold.duration_s))


class LiveCrossings:
    """Crossings of a node's live value. Its history comes up to a heartbeat later, which is too late."""

    def __init__(self) -> None:
        self._followers: dict[tuple[int, str], _Follower] = {}

    def follow(self, sources: Iterable[EventSource], config: SiteConfig) -> None:
        earlier, self._followers = self._followers, {}
        for source in sources:
            series, kept = source.series, earlier.get(source.key)
            channels = config.nodes[series.node].channels if series.node in config.nodes else ()
            if source.threshold and any(
                (it.name, it.unit) == (series.channel, series.unit) for it in channels
            ):
                is_same = kept and kept.threshold == source.threshold
                self._followers[source.key] = kept if kept and is_same else _Follower(source)

    def follows(self, source: EventSource) -> bool:
        return source.key in self._followers

    def due_ms(self) -> int | None:
        """When a value will have been past its threshold for long enough."""
        times_ms = (it.timer.due_ms(it.threshold.duration_s) for it in self._followers.values() if it.timer)
        return min(filter(None, times_ms), default=None)

    def look(self, store: Store, state: State) -> Iterator[tuple[What, int]]:
        now_ms = state.now_ms
        for follower in self._followers.values():
            series = follower.source.series
            if follower.has_crossed(state.value(series.node, series.channel), now_ms):
                marks = store.marks.within(series.id, now_ms, now_ms + 1)
                if not marks or marks[-1].quality == GOOD:
                    yield follower.source.what(bool(follower.timer and follower.timer.is_held)), now_ms
