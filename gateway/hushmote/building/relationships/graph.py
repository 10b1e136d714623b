"""Who is related to whom, and who may answer whom. Nothing is kept by pair, so a move costs nothing."""

import math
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
Pairs = tuple[Numbers, Numbers, Bits]  # with the relationships that each holds
_CELLS = 1 << 19  # pairs that are looked at in one go
_VERDICTS = {Verdict.ACCEPTED: 1, Verdict.REJECTED: 2, Verdict.BLOCKED: 3}


class RoomDistances:
    """One room's width within a room, and one more for each step. Ways are sought only as far as is asked."""

    def __init__(self, plan: Plan, rooms: Mapping[str, int], room_m: float) -> None:
        self._plan, self._rooms, self._numbers, self.room_m = plan, list(rooms), rooms, np.float32(room_m)
        self._rows_m = np.full((len(rooms) + 1, len(rooms) + 1), np.nan, np.float32)
        self._sought_m = np.append(np.zeros(len(rooms)), np.inf)  # from each room. The last is no room

    def between_m(self, a: NDArray[np.int32], b: NDArray[np.int32]) -> NDArray[np.float32]:
        """By the rooms' numbers. NaN for -1, which is no room, and where no way is known."""
        if not (lacking := np.isnan(found_m := self._rows_m[a, b])).any():
            return found_m
        lacking &= np.isfinite(self._sought_m[a]) & np.isfinite(self._sought_m[b])
        self._seek(min(np.unique(a[lacking]), np.unique(b[lacking]), key=len), math.inf)
        return self._rows_m[a, b]

    def within(self, rooms: NDArray[np.int32], most_m: float) -> NDArray[np.bool_]:
        """For each of these rooms, a row with all others. A room is always within reach of itself."""
        self._seek(np.unique(rooms), most_m := max(most_m, float(self.room_m)))
        return self._rows_m[rooms] <= most_m

    def _seek(self, rooms: NDArray[np.int32], most_m: float) -> None:
        for room in rooms[self._sought_m[rooms] < most_m].tolist():
            reached = self._plan.hops_from(self._rooms[room], float(most_m / self.room_m) - 1)
            hops = {self._numbers[each]: count for each, count in reached.items() if each in self._numbers}
            others, apart_m = list(hops), (np.array(list(hops.values()), np.float32) + 1) * self.room_m
            self._rows_m[room, others] = self._rows_m[others, room] = apart_m
            self._sought_m[room] = most_m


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
        self._room_distances = RoomDistances(plan or Plan(), rooms, declared.room_m)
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

    def close_pairs(self, devices: Numbers | None = None, within_m: float = math.inf) -> Iterator[Pairs]:
        """In batches: each of these devices (or all), one that it is close to, and all that they hold.

        Close is accepted, or related by a rule that limits distance or needs one room. Of the pairs
        that are not `within_m`, some may be left out, but no accepted one.
        """
        devices = np.arange(len(self.profiles)) if devices is None else devices
        x, y = self.xyz[:2].astype(np.float32)
        within_m = min(within_m, self.rules.reach_m)
        reach_m, rows = within_m + 2, _CELLS // (len(x) + 1) + 1  # on the globe, 32 bits are good to 0.5 m
        for start in range(0, len(devices), rows):
            some = devices[start : start + rows]
            near = (np.abs(x[some, None] - x) <= reach_m) & (np.abs(y[some, None] - y) <= reach_m)
            if self._has_rooms:
                near |= self._room_distances.within(self._rooms[some], within_m).take(self._rooms, axis=1)
            for row, device in enumerate(some.tolist() if self._verdicts.partners else ()):
                near[row, self._verdicts.partners.get(device, [])] = True
            at, b = np.divmod(np.flatnonzero(near), len(x))
            bits = self.held(a := some[at], b, self.facts(a, b))
            close = np.flatnonzero(bits & self.rules.close)
            yield a[close], b[close], bits[close]

    def nearest_pairs(self, most: int) -> Iterator[Pairs]:
        """So many of each device's close pairs, accepted ones first. The search widens until it has them."""
        lacking, within_m = np.ones(len(self.profiles), bool), 4 * float(self._room_distances.room_m)
        while lacking.any():
            is_last = within_m >= self.rules.reach_m
            for a, b, bits in self.close_pairs(np.flatnonzero(lacking), within_m):
                apart_m = self.apart_m(a, b)
                lacking &= np.bincount(a[apart_m <= within_m], minlength=len(lacking)) < most
                done = np.flatnonzero(is_last | ~lacking[a])
                order = done[np.lexsort([key[done] for key in (bits & -bits, apart_m, bits & 1 == 0, a)])]
                kept = order[np.arange(len(order)) - np.searchsorted(a[order], a[order]) < most]
                yield a[kept], b[kept], bits[kept]
            lacking, within_m = lacking & (not is_last), 2 * within_m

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
        if np.isnan(self.xyz[0, a]).all():
            return self._room_distances.between_m(self._rooms[a], self._rooms[b]).astype(np.float64)
        apart_m = np.sqrt(sum(np.square(axis[a] - axis[b]) for axis in self.xyz)).round(3)
        rest = np.flatnonzero(np.isnan(apart_m) | (self.on_globe[a] != self.on_globe[b]))
        apart_m[rest] = self._room_distances.between_m(self._rooms[a[rest]], self._rooms[b[rest]])
        return np.asarray(apart_m)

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
