"""Learns habits and routines from the store, which it only reads."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np

from hushmote.analyses.routines.event_history import Gathered, digest, gather
from hushmote.analyses.routines.knowledge import (
    VISIT_MS,
    Habit,
    Knowledge,
    Routine,
    Unusual,
)
from hushmote.analyses.routines.sources import EventSource, What, sources_of
from hushmote.analyses.routines.wall_time import wall_times_ms
from hushmote.analyses.routines.ways import Ways
from hushmote.building.places import Places, locate
from hushmote.config.settings import Kind, SiteConfig
from hushmote.series.calibrating import current
from hushmote.store.events import Event, EventKind
from hushmote.store.routine_queries import RoutineQueries, Week
from hushmote.store.store import Store
from hushmote_models.routines.habits import UNUSUAL, judge
from hushmote_models.routines.mining import Pair, mine
from hushmote_models.routines.stream import Stream

_MOST_STATES = 200  # of one channel: the commonest
_AHEAD_MS = 60_000  # a sample that is dated later than this from now has come from a wrong clock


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
    known, sources = Knowledge.load(store), sources_of(store.series.all(), config)
    if not sources and not known.settings:
        return None
    zone, places = config.time_zone, locate(config, store)
    settings = _settings(sources, zone, places)
    until_ms = (time.time_ns() // 1_000_000 if now_ms is None else now_ms) + _AHEAD_MS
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
    settings = _settings(sources_of(store.series.all(), config), config.time_zone, locate(config, store))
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
    # A channel that changed its unit or kind has several series. The newest of them stands for it.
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
