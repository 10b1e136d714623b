"""Learns habits and routines from the store, which it only reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hushmote.analyses.routines.event_history import Gathered, digest, gather
from hushmote.analyses.routines.knowledge import (
    VISIT_MS,
    Habit,
    Knowledge,
    Routine,
    Unusual,
    wall_times_ms,
)
from hushmote.analyses.routines.sources import EventSource, What, sources_of
from hushmote.building.places import Places, locate
from hushmote.building.plan import Form, Zone
from hushmote.config.settings import Kind, SiteConfig
from hushmote.series.calibrating import current
from hushmote.store.events import Event, EventKind
from hushmote.store.routine_queries import RoutineQueries, Week
from hushmote.store.store import Store
from hushmote.times import wall_clock_ms
from hushmote_models.routines.habits import UNUSUAL, judge
from hushmote_models.routines.mining import Pair, mine
from hushmote_models.routines.stream import Stream
from hushmote_models.routines.walks import FROM_LIFT, ON_FOOT, TO_LIFT, Way

_MOST_STATES = 200  # of one channel: the commonest
_AHEAD_MS = 60_000  # a sample that is dated later than this from now has come from a wrong clock

_SPOTS_KEPT = 8


@dataclass(frozen=True)
class Lesson:
    knowledge: Knowledge
    document: str
    weeks: list[Week]
    oldest: dict[tuple[int, str], int]
    events: list[Event]

    def write(self, store: Store) -> None:
        store.table(RoutineQueries).keep(self.weeks, self.oldest)
        store.learnt.routines.set(self.document)


def learn(store: Store, config: SiteConfig, now_ms: int | None = None) -> Lesson | None:
    """None if there is nothing new to learn from."""
    known, sources = Knowledge.load(store), sources_of(store.series.by_last_use(), config)
    if not sources and not known.settings:
        return None
    zone, places = config.time_zone, locate(config, store)
    settings = _settings(sources, zone, places)
    until_ms = (wall_clock_ms() if now_ms is None else now_ms) + _AHEAD_MS
    gathered = gather(store, sources, current(store, config), known.cursor, until_ms)
    weeks = [week for each in gathered for week in each.fresh]
    is_news, cursor = bool(weeks) or settings != known.settings, store.chunks.last_id()
    if not is_news and cursor == known.cursor:
        return None
    found = _knowledge(gathered, zone, places) if is_news else known
    found = replace(found, settings=settings, cursor=cursor)
    stored = {each[:2] for each in known.unusual}
    events = [each.event(zone, announce=False) for each in found.unusual if each[:2] not in stored]
    oldest = {each.source.key: each.weeks[0].week for each in gathered}
    return Lesson(found, found.as_json(), weeks, oldest, events)


def present_knowledge(store: Store, config: SiteConfig) -> Knowledge:
    """For a command, which should not wait for the gateway to notice an import or an edit."""
    known, table = Knowledge.load(store), store.table(RoutineQueries)
    settings = _settings(
        sources_of(store.series.by_last_use(), config), config.time_zone, locate(config, store)
    )
    is_behind = settings != known.settings or table.has_imports_after(known.cursor)
    if is_behind and (lesson := learn(store, config)):
        known = lesson.knowledge
    until_ms = {habit.what: habit.until_ms for habit in known.habits}
    announced = [
        Unusual(What(node, channel, more["state"], more.get("threshold", "")), time_ms, more["probability"])
        for node, channel, time_ms, more in table.announced(EventKind.UNUSUAL)
    ]
    since = [each for each in announced if each.time_ms > until_ms.get(each.what, each.time_ms)]
    return replace(known, unusual=known.unusual + since)


def _settings(sources: Sequence[EventSource], zone: tzinfo, places: Places) -> str:
    neighbours = sorted((room, sorted(others)) for room, others in places.plan.neighbours.items())
    stays = [list(places.stays(source.series.node)) for source in sources]
    return digest(sources, str(zone), list(places.plan.zones.values()), neighbours, stays)


def _knowledge(gathered: Sequence[Gathered], zone: tzinfo, places: Places) -> Knowledge:
    # A channel that changed its unit or kind has several series. The one in use stands for it.
    streams = dict(_streams(gathered, zone, places))
    habits, unusual = [], []
    for what, stream in streams.items():
        past, future = judge(stream.wall_ms)
        if future is not None:
            habits.append(Habit(what, int(stream.time_ms[-1]), [_rounded(each) for each in future.tolist()]))
        free_ms = None
        for at in np.flatnonzero(past < UNUSUAL):
            if free_ms is None or stream.time_ms[at] >= free_ms:
                unusual.append(Unusual(what, int(stream.time_ms[at]), _rounded(past[at])))
                free_ms = stream.time_ms[at] + VISIT_MS
    unusual.sort(key=lambda each: each.time_ms)

    ways = Ways(places, [(what, int(stream.time_ms[-1])) for what, stream in streams.items()])
    pairs, regressions = mine(list(streams.values()), ways)
    pairs.sort(key=lambda pair: pair.chance - pair.probability)
    whats = list(streams)
    return Knowledge([_routine(pair, whats) for pair in pairs], habits, unusual, regressions)


def _streams(gathered: Sequence[Gathered], zone: tzinfo, places: Places) -> Iterator[tuple[What, Stream]]:
    groups: dict[object, int] = {}
    for each in gathered:
        source, (time_ms, values) = each.source, each.events()
        if not len(time_ms):
            continue
        # What a node saw in another room says nothing of this one.
        arrivals_ms = [stay.start_ms for stay in places.stays(source.series.node)][1:]
        here = time_ms >= max((at for at in arrivals_ms if at <= time_ms[-1]), default=time_ms[0])
        time_ms, values = time_ms[here], values[here]
        wall_ms = wall_times_ms(zone, time_ms)
        recorded_ms = int(time_ms[0]), int(time_ms[-1])
        states, counts = np.unique(values, return_counts=True)
        # That a door shuts after it opens is no routine. Where a lift goes next is one.
        has_floors = not source.threshold and source.series.kind != Kind.BINARY
        for state in states[np.argsort(-counts)[:_MOST_STATES]].tolist():
            group = groups.setdefault((source.series.id, state if has_floors else None), len(groups))
            its = values == state
            yield source.what(state), Stream(time_ms[its], wall_ms[its], recorded_ms, group)


def _routine(pair: Pair, whats: Sequence[What]) -> Routine:
    return Routine(
        whats[pair.first],
        whats[pair.then],
        (pair.window_ms[0] // 1000, pair.window_ms[1] // 1000),
        round(pair.lag.mean_s, 1),
        round(pair.probability, 3),
        round(pair.chance, 4),
        pair.hits,
        pair.occasions,
        pair.has_prior,
    )


def _rounded(probability: float) -> float:
    return float(f"{probability:.3g}")


class _Spot(NamedTuple):
    room: Zone
    level: int | None  # for a lift, the floor that it reports, if it does


class Ways:
    """Finds the way between two events' places, as the regression needs it."""

    def __init__(self, places: Places, events: Sequence[tuple[What, int]]) -> None:
        """Each kind of event comes with the time at which to look up its place."""
        self._places = places
        self._spots = [self._spot(what, time_ms) for what, time_ms in events]
        self._at: dict[_Spot, list[int]] = {}
        for index, spot in enumerate(self._spots):
            if spot:
                self._at.setdefault(spot, []).append(index)
        self._from = lru_cache(_SPOTS_KEPT)(self._find_from)  # a room's events mostly come together

    def __call__(self, first: int) -> dict[int, Way]:
        return self._from(start) if (start := self._spots[first]) else {}

    def _find_from(self, start: _Spot) -> dict[int, Way]:
        found = ((self._way(start, end), there) for end, there in self._at.items())
        return {then: way for way, there in found if way for then in there}

    def _spot(self, what: What, time_ms: int) -> _Spot | None:
        place = self._places.at(what.node, time_ms)
        if not place.room:
            return None
        if place.room.form is Form.LIFT:
            return _Spot(place.room, what.state if type(what.state) is int else None)
        return _Spot(place.room, place.storey.level if place.storey else None)

    def _way(self, start: _Spot, end: _Spot) -> Way | None:
        if not (hops := self._places.hops(start.room, end.room)):
            return None
        if Form.LIFT not in (start.room.form, end.room.form):
            floors = self._places.floors(start.room, end.room)
            # Without storeys, neighbours are taken to be on one level.
            return Way(ON_FOOT, hops, floors or 0)
        kind, room, lift = (TO_LIFT, start, end) if end.room.form is Form.LIFT else (FROM_LIFT, end, start)
        # Where the lift goes after it has fetched somebody is a ride, not a walk.
        if room.room.form is Form.LIFT or room.level is None or lift.level not in (None, room.level):
            return None
        return Way(kind, hops, room.level)
