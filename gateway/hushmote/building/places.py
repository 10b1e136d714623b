"""Where each node is, and was. Nodes, adopted devices and imported series are all known by name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hushmote.building.files import load_plan
from hushmote.building.naming import local_name, ucode
from hushmote.building.plan import Form, Plan, Zone
from hushmote.config.settings import SiteConfig
from hushmote.config.thresholds import Thresholds
from hushmote.errors import UserError
from hushmote.series.reader import ALWAYS
from hushmote.store.building import Arrival, Stays
from hushmote.store.events import Event, EventKind
from hushmote.store.names import Names
from hushmote.store.store import Store

_SINCE_EVER_MS, _FOR_EVER_MS = ALWAYS
Arrivals = dict[str, list[Arrival]]


class Stay(NamedTuple):
    zone: str
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class Place:
    room: Zone | None = None  # or a lift
    storey: Zone | None = None


@dataclass(frozen=True)
class Places:
    plan: Plan
    nodes: frozenset[str]
    arrivals: Mapping[str, Sequence[Arrival]]
    problem: str = ""  # why the building could not be read. No place is known then
    ids: Mapping[str, str] = field(default_factory=dict)  # of the names that a rename has touched

    def ucode(self, node: str, channel: str = "") -> str:
        """It outlasts a new board and a new name."""
        return ucode(self.ids.get(node, node), channel)

    def stays(self, node: str) -> Iterator[Stay]:
        arrivals = self.arrivals.get(node, ())
        ends = [*(each.from_ms for each in arrivals[1:]), _FOR_EVER_MS]
        return (Stay(zone, start, end) for (start, zone), end in zip(arrivals, ends, strict=False) if zone)

    def at(self, node: str, time_ms: int) -> Place:
        for stay in self.stays(node):
            if stay.start_ms <= time_ms < stay.end_ms:
                # A room that has been removed is still where the node was.
                zone = self.plan.zones.get(stay.zone) or Zone(stay.zone, Form.ROOM, (local_name(stay.zone),))
                room = zone if zone.form in (Form.ROOM, Form.LIFT) else None
                return Place(room, self.plan.around(zone.iri, Form.STOREY))
        return Place()

    def rooms(self, time_ms: int) -> dict[str, Zone]:
        """Of each node that is in one."""
        return {node: room for node in self.arrivals if (room := self.at(node, time_ms).room)}

    def next_move_ms(self, time_ms: int) -> int | None:
        times = (each.from_ms for arrivals in self.arrivals.values() for each in arrivals)
        return min((each for each in times if time_ms < each < _FOR_EVER_MS), default=None)

    def hops(self, start: Zone | None, end: Zone | None) -> int | None:
        return self.plan.hops(start.iri, end.iri) if start and end else None

    def floors(self, start: Zone | None, end: Zone | None) -> int | None:
        return self.plan.floors(start.iri, end.iri) if start and end else None


def locate(config: SiteConfig, store: Store, now_ms: int | None = None) -> Places:
    """Only reads. An edit that no gateway has seen yet counts as a move at `now_ms`, or else as none."""
    try:
        plan = load_plan(config)
    except (UserError, OSError) as problem:
        return Places(Plan(), _nodes(config, store, Plan()), {}, str(problem), store.table(Names).ids())
    nodes = _nodes(config, store, plan)
    arrivals = _with_edits(plan, nodes, store.table(Stays), _FOR_EVER_MS if now_ms is None else now_ms)
    return replace(_places(plan, nodes, arrivals), ids=store.table(Names).ids())


def with_rooms(config: SiteConfig, places: Places | Store, time_ms: int) -> SiteConfig:
    """Gives the thresholds and routes that name a room the nodes that are in it at this time."""
    scopes = [it.scope for it in config.thresholds] + [it.scope for it in config.alerts.routes]
    if not any(scope.has_rooms for scope in scopes):
        return config
    places = places if isinstance(places, Places) else locate(config, places, time_ms)
    if places.problem:
        return config
    by_room = defaultdict(set)
    for node, room in places.rooms(time_ms).items():
        by_room[room.iri].add(node)

    def occupants(name: str) -> frozenset[str]:
        return frozenset().union(*(by_room[it.iri] for it in places.plan.named(name, Form.ROOM, Form.LIFT)))

    thresholds = Thresholds(replace(it, scope=it.scope.with_rooms(occupants)) for it in config.thresholds)
    routes = tuple(replace(it, scope=it.scope.with_rooms(occupants)) for it in config.alerts.routes)
    return replace(config, thresholds=thresholds, alerts=replace(config.alerts, routes=routes))


def keep_places(store: Store, config: SiteConfig, now_ms: int) -> Places:
    """Notes the moves that the owner has made by editing, since only the present can be read from a file."""
    try:
        plan = load_plan(config)
    except (UserError, OSError) as problem:
        store.events.add(Event(EventKind.BAD_SETTINGS, now_ms, str(problem)))
        return Places(Plan(), _nodes(config, store, Plan()), {}, str(problem))
    stays, nodes = store.table(Stays), _nodes(config, store, plan)
    arrivals = _with_edits(plan, nodes, stays, now_ms)
    # A building that is taken away for a while is neither forgotten nor, on its return, new.
    zones = set(plan.zones) or stays.zones()
    if (arrivals, zones) != (stays.all(), stays.zones()):
        stays.replace(arrivals, zones)
    return _places(plan, nodes, arrivals)


def room_in_name(plan: Plan, node: str) -> tuple[str, str]:
    """The room that a name such as "Kitchen_Temperature" starts with, and the rest of the name."""
    name = re.sub(r"^(binary_)?sensor\.", "", node)  # as in Home Assistant's exports
    for end in reversed([*(found.start() for found in re.finditer(r"[-_ ./:]", name)), len(name)]):
        if rooms := plan.named(name[:end], Form.ROOM, Form.LIFT):
            return (rooms[0].iri, name[end + 1 :]) if len(rooms) == 1 else ("", name)
    return "", name


def _places(plan: Plan, nodes: frozenset[str], edits: Arrivals) -> Places:
    moved = {node: _with_moves(edits.get(node, []), moves) for node, moves in plan.moves.items()}
    return Places(plan, nodes, edits | moved)


def _nodes(config: SiteConfig, store: Store, plan: Plan) -> frozenset[str]:
    stored = (series.node for series in store.series.all())
    return frozenset((*config.names, *stored, *plan.listed, *plan.moves))


def declared_zone(plan: Plan, node: str) -> str:
    if node in plan.listed:
        return plan.listed[node]
    return plan.fittings[node].zone if node in plan.fittings else room_in_name(plan, node)[0]


def _with_edits(plan: Plan, nodes: frozenset[str], stays: Stays, now_ms: int) -> Arrivals:
    stored, zones = stays.all(), stays.zones()
    declared = {node: declared_zone(plan, node) for node in sorted(nodes | stored.keys())}
    renamed = {
        old: new
        for node, arrivals in stored.items()
        if (old := arrivals[-1].zone) and old not in plan.zones
        if (new := declared[node]) and new not in zones
    }
    found: Arrivals = {}
    for node, zone in declared.items():
        past = [Arrival(from_ms, renamed.get(old, old)) for from_ms, old in stored.get(node, ())]
        if not past:
            past = [Arrival(_SINCE_EVER_MS, zone)] if zone else []
        elif zone != past[-1].zone:
            # A gateway's clock may start in the past.
            past.append(Arrival(max(now_ms, past[-1].from_ms + 1), zone))
        if past:
            found[node] = past
    return found


def _with_moves(edits: Sequence[Arrival], moves: Mapping[int, str]) -> list[Arrival]:
    """An edit next to a move to the same room is that move, and the owner knows its time best."""
    merged = [Arrival(*each) for each in sorted((dict(edits) | dict(moves)).items())]
    return [
        arrival
        for at, arrival in enumerate(merged)
        if not at
        or arrival.from_ms in moves
        or all(moves.get(near.from_ms) != arrival.zone for near in merged[at - 1 : at + 2])
    ]
