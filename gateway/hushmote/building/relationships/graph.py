"""Who is related to whom, and who may answer whom. Nothing is kept by pair, so a move costs nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.naming import folded
from hushmote.building.places import Places, locate
from hushmote.building.plan import Plan
from hushmote.building.relationships.positions import Position, tracked
from hushmote.building.relationships.profiles import Profile, site_profiles
from hushmote.building.relationships.readings import Readings
from hushmote.building.relationships.rules import (
    DIFFERENT,
    UNKNOWN,
    UNKNOWN_PROTOCOLS,
    Bits,
    Codes,
    Facts,
    Rules,
    load_rules,
    protocol_bits,
)
from hushmote.config.profiles import ProfilesConfig
from hushmote.config.settings import SiteConfig
from hushmote.state.present import State
from hushmote.store.building import Decisions, Verdict
from hushmote.store.store import Store

Numbers = NDArray[np.intp]  # of devices, as in `RelationshipGraph.profiles`
_CELLS = 1 << 19  # pairs that are looked at in one go
_VERDICTS = {Verdict.ACCEPTED: 1, Verdict.REJECTED: 2, Verdict.BLOCKED: 3}
NOWHERE = -1


class RoomDistances:
    """One room's width within a room, and one more for each step."""

    def __init__(self, plan: Plan, rooms: Sequence[str], room_m: float) -> None:
        self._plan, self._rooms, self._room_m = plan, rooms, np.float32(room_m)
        self._rows_m = np.empty((len(rooms) + 1, len(rooms) + 1), np.float32)
        self._rows_m[NOWHERE] = np.nan
        self._unknown = np.arange(len(rooms) + 1) < len(rooms)

    def between_m(self, a: NDArray[np.int32], b: NDArray[np.int32]) -> NDArray[np.float32]:
        """By the rooms' numbers. NaN for NOWHERE, and where no way is known."""
        if self._unknown[a].any():
            lacking_a, lacking_b = (np.unique(each[self._unknown[each]]).tolist() for each in (a, b))
            if len(lacking_b) < len(lacking_a):  # the way back is as long
                a, b, lacking_a = b, a, lacking_b
            for room in lacking_a:
                self._find(room)
        return self._rows_m[a, b]

    def _find(self, room: int) -> None:
        reached = self._plan.hops_from(self._rooms[room])
        steps = np.array([*map(reached.get, self._rooms), None], np.float32)
        self._rows_m[room], self._unknown[room] = (steps + 1) * self._room_m, False


class Relationship(NamedTuple):
    other: str
    kinds: tuple[str, ...]  # the first leads
    distance_m: float | None


class RelationshipGraph:
    """Methods that take numbers take two arrays of one length: a pair at each index."""

    def __init__(
        self,
        profiles: Sequence[Profile],
        rules: Rules,
        declared: ProfilesConfig | None = None,
        decisions: Mapping[tuple[str, str], Verdict] | None = None,
        plan: Plan | None = None,
    ) -> None:
        declared = declared or ProfilesConfig()
        self.profiles, self.rules = profiles, rules
        self.numbers = {profile.name: at for at, profile in enumerate(profiles)}
        self.public = np.array([profile.public for profile in profiles], np.uint8)
        self.protocols = np.array([protocol_bits(profile.protocols) for profile in profiles], np.uint8)
        self.owners, owners = _coded(profile.owner for profile in profiles)
        self.mobile = np.array([bool(profile.tracked_by) for profile in profiles], bool)
        self.measures, _ = _coded("+".join(sorted(set(each.channels.values()))) for each in profiles)
        self._types, _ = _coded(folded(profile.type) for profile in profiles)
        self._brands, _ = _coded(folded(profile.brand) for profile in profiles)
        self._rooms, rooms = _coded(each.place.room.iri if each.place.room else "" for each in profiles)
        self._has_rooms = bool(rooms)
        self._room_distances = RoomDistances(plan or Plan(), list(rooms), declared.room_m)
        self.xyz = np.full((3, len(profiles)), np.nan)
        self.on_globe = np.zeros(len(profiles), bool)
        for at, profile in enumerate(profiles):
            self.move(at, profile.position)

        trusted = {(other, one): 1 for one, others in declared.trusts.items() for other in others}
        self._trusted_by = _PairTable(trusted, owners)
        verdicts = {pair: _VERDICTS[verdict] for pair, verdict in (decisions or {}).items()}
        self._verdicts = _PairTable(verdicts | {(b, a): it for (a, b), it in verdicts.items()}, self.numbers)
        # What each verdict keeps of the rules' findings, and what it adds.
        self._kept, self._added = np.array([-1, -1, ~rules.close, 0]), np.array([0, 1, 0, 0])

    def move(self, device: int, position: Position | None) -> None:
        self.xyz[:, device] = position[:3] if position else np.nan
        self.on_globe[device] = bool(position and position.on_globe)

    def position(self, device: int) -> Position | None:
        x, y, z = self.xyz[:, device].tolist()
        return None if np.isnan(x) else Position(x, y, z, bool(self.on_globe[device]))

    def between(self, one: str, other: str) -> tuple[str, ...]:
        """The relationships that certainly hold. The first leads."""
        a, b = (np.array([self.numbers[name]]) for name in (one, other))
        return self.rules.named(int(self.held(a, b, self.facts(a, b))[0]))

    def may_answer(self, responder: str, requester: str) -> bool:
        a, b = (np.array([self.numbers[name]]) for name in (responder, requester))
        return bool(self.permitted(a, b, self.held(a, b, self.facts(a, b)))[0])

    def related(self, name: str) -> list[Relationship]:
        """The nearest first, and then by the relationship that leads."""
        others = np.arange(len(self.profiles))
        device = np.full_like(others, self.numbers[name])
        bits = self.held(device, others, facts := self.facts(device, others))
        order = np.lexsort((bits & -bits, facts.distance_m))
        return [
            Relationship(self.profiles[at].name, self.rules.named(bits[at]), known(facts.distance_m[at]))
            for at in order[bits[order] != 0]
        ]

    def close_pairs(self, devices: Numbers | None = None) -> Iterator[tuple[Numbers, Numbers, Bits]]:
        """In batches: each of these devices (or all), one that it is close to, and all that they hold.

        Close is accepted, or related by a rule that limits distance or needs one room.
        """
        devices = np.arange(len(self.profiles)) if devices is None else devices
        x, y = self.xyz[:2].astype(np.float32)
        reach_m = self.rules.reach_m + 2  # on the globe, 32 bits are good to half a metre
        roomed, rows = self._rooms >= 0, _CELLS // (len(x) + 1) + 1
        for start in range(0, len(devices), rows):
            some = devices[start : start + rows]
            near = (np.abs(x[some, None] - x) <= reach_m) & (np.abs(y[some, None] - y) <= reach_m)
            near[roomed[some]] |= roomed
            for row, device in enumerate(some.tolist() if self._verdicts.partners else ()):
                near[row, self._verdicts.partners.get(device, [])] = True
            at, b = np.divmod(np.flatnonzero(near), len(x))
            bits = self.held(a := some[at], b, self.facts(a, b))
            close = np.flatnonzero(bits & self.rules.close)
            yield a[close], b[close], bits[close]

    def facts(self, a: Numbers, b: Numbers) -> Facts:
        one, other = self.protocols[a], self.protocols[b]
        either = one | other
        hoped = np.where(either, either, np.uint8(UNKNOWN_PROTOCOLS - 1)) | UNKNOWN_PROTOCOLS
        columns = self._types, self._brands, self.owners, self._rooms
        kind, brand, owner, room = (_likeness(column[a], column[b]) for column in columns)
        protocols = np.where((one != 0) & (other != 0), one & other, hoped)
        return Facts(kind, brand, owner, room, self.public[a] + self.public[b], protocols, self.apart_m(a, b))

    def apart_m(self, a: Numbers, b: Numbers) -> NDArray[np.float64]:
        """By position, or else by rooms. To the millimetre, so that rounding never decides a rule."""
        by_rooms = self._room_distances.between_m(self._rooms[a], self._rooms[b])
        if np.isnan(self.xyz[0, a]).all():
            return by_rooms.astype(np.float64)
        straight = np.sqrt(sum(np.square(axis[a] - axis[b]) for axis in self.xyz)).round(3)
        usable = ~np.isnan(straight) & (self.on_globe[a] == self.on_globe[b])
        return np.where(usable, straight, by_rooms)

    def held(self, a: Numbers, b: Numbers, facts: Facts) -> Bits:
        return self._decided(a, b, self.rules.certain(facts))

    def possible(self, a: Numbers, b: Numbers, facts: Facts) -> Bits:
        """A room is in doubt only where the site has rooms, and no position has taken their place."""
        settled = (facts.room == UNKNOWN) & (~np.isnan(facts.distance_m) | (not self._has_rooms))
        facts = facts._replace(room=np.where(settled, np.uint8(DIFFERENT), facts.room))
        return self._decided(a, b, self.rules.possible(facts))

    def permitted(self, responders: Numbers, requesters: Numbers, held: Bits) -> NDArray[np.bool_]:
        """The only place where access is decided. It takes what certainly holds, and never a guess."""
        own, asking = self.owners[responders], self.owners[requesters]
        no_stranger = (own >= 0) & ((own == asking) | (self._trusted_by.at(asking, own) != 0))
        shared = no_stranger & (held & self.rules.sharing != 0)
        verdict = self._verdicts.at(responders, requesters)
        allowed = (self.public[responders] != 0) | shared | (verdict == _VERDICTS[Verdict.ACCEPTED])
        return np.asarray(allowed & (verdict != _VERDICTS[Verdict.BLOCKED]) & (responders != requesters))

    def have_verdict(self, a: Numbers, b: Numbers, verdict: Verdict) -> NDArray[np.bool_]:
        return np.asarray(self._verdicts.at(a, b) == _VERDICTS[verdict])

    def is_open_to(self, devices: Numbers, requester: int) -> NDArray[np.bool_]:
        """A quick sieve for `permitted`, which lets through all that it would and some more."""
        owner = int(self.owners[requester])
        friends = np.isin(self.owners, [owner, *self._trusted_by.partners.get(owner, ())], kind="table")
        friends[self._verdicts.partners.get(requester, [])] = True
        return np.asarray(friends[devices] | (self.public[devices] != 0))

    def _decided(self, a: Numbers, b: Numbers, bits: Bits) -> Bits:
        if self._verdicts.partners:
            verdict = self._verdicts.at(a, b)
            bits = bits & self._kept[verdict] | self._added[verdict]
        return np.where(a == b, 0, bits)


class _PairTable:
    """A small number for a few ordered pairs, and 0 for the rest."""

    def __init__(self, values: Mapping[tuple[str, str], int], numbers: Mapping[str, int]) -> None:
        self.partners: dict[int, list[int]] = {}
        keyed = {np.iinfo(np.int64).max: 0}
        for (one, other), value in values.items():
            if one in numbers and other in numbers:
                keyed[(numbers[one] << 32) + numbers[other]] = value
                self.partners.setdefault(numbers[one], []).append(numbers[other])
        self._keys, self._values = np.array(sorted(keyed.items())).T.copy()

    def at(self, a: NDArray[np.integer], b: NDArray[np.integer]) -> NDArray[np.int64]:
        keys = (a.astype(np.int64) << 32) + b
        found = np.searchsorted(self._keys, keys)
        return np.where(self._keys[found] == keys, self._values[found], 0)


def known(distance_m: float) -> float | None:
    return None if np.isnan(distance_m) else round(float(distance_m), 1)


def _coded(words: Iterable[str]) -> tuple[NDArray[np.int32], dict[str, int]]:
    """A number for each word, and -1 for an empty one."""
    numbers: dict[str, int] = {}
    codes = [numbers.setdefault(word, len(numbers)) if word else -1 for word in words]
    return np.array(codes, np.int32), numbers


def _likeness(one: NDArray[np.int32], other: NDArray[np.int32]) -> Codes:
    return np.where((one | other) < 0, np.uint8(UNKNOWN), one == other)


def gather(config: SiteConfig, store: Store, now_ms: int, places: Places | None = None) -> RelationshipGraph:
    """Only reads. Raises UserError for a mistake in the site's rules."""
    places = places or locate(config, store, now_ms)
    profiles, decisions = site_profiles(config, store, places, now_ms), store.table(Decisions).all()
    social_graph = RelationshipGraph(
        profiles, load_rules(config.folder), config.profiles, decisions, places.plan
    )
    follow(social_graph, social_graph.numbers, Readings(store, State(now_ms)))
    return social_graph


def follow(social_graph: RelationshipGraph, names: Iterable[str], readings: Readings) -> bool:
    """Moves those that report a position, and says if there were any. One that has gone quiet is lost."""
    any_moved = False
    for name in names:
        if (
            name in social_graph.numbers
            and (profile := social_graph.profiles[social_graph.numbers[name]]).tracked_by
        ):
            found = (readings.of(name, channel) for channel in profile.tracked_by)
            values = [each.value for each in found if each and each.is_usable and each.value is not None]
            level = profile.place.storey.level if profile.place.storey else None
            position = tracked(profile.tracked_by, values[0], values[1], level) if len(values) == 2 else None
            social_graph.move(social_graph.numbers[name], position or profile.position)
            any_moved = True
    return any_moved
