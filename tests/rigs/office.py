"""An office building like the smart-building paper's: 5 storeys, 43 spaces, one lift, and people's days.

The time from a room's light to the lift, and back, comes from the paper's two regressions.
"""

from collections import defaultdict
from dataclasses import dataclass
from random import Random

import numpy as np

from hushmote.config.settings import Kind
from hushmote.series.recording import Points

START_MS = 1_704_067_200_000  # a Monday's midnight, UTC
TO_LIFT_S, FROM_LIFT_S = (49.36, 12.86, 2.94), (29.81, 14.74, 7.29)

_ROOMS_BY_LEVEL = {-2: 7, -1: 7, 1: 7, 2: 8, 3: 8}  # with a hall on each, and the lift: 43 spaces
_GROUND, _HOUR_S, _DAY_S = 1, 3600, 86_400
_SPREAD_S, _ROOM_SPREAD_S = 9, 3


@dataclass(frozen=True)
class Room:
    name: str
    level: int
    hops: int  # to the lift
    towards_lift: str
    rides: float  # how often its people take the lift rather than the stairs
    arrives_h: float
    detour_s: tuple[float, float]  # what hops and floors do not explain: to the lift, and from it

    def walk_s(self, to_lift: bool) -> float:
        fixed_s, hop_s, floor_s = TO_LIFT_S if to_lift else FROM_LIFT_S
        return fixed_s + hop_s * self.hops + floor_s * self.level + self.detour_s[not to_lift]


class Office:
    def __init__(self, seed: int, days: int = 78, rare: int = 0) -> None:
        """The last `rare` rooms of each storey are used only once in 26 days."""
        self._chance = chance = Random(seed)
        self._changes: dict[str, list[tuple[float, int]]] = defaultdict(list)
        self.rooms, self.rare_rooms = list[Room](), list[Room]()
        for level, count in _ROOMS_BY_LEVEL.items():
            for number in range(count):  # two wings, each a row of rooms that lead into one another
                towards = self.rooms[-2].name if number >= 2 else _hall(level)
                habits = chance.uniform(0.35, 0.85), chance.uniform(8, 11)
                detour_s = chance.gauss(0, _ROOM_SPREAD_S), chance.gauss(0, _ROOM_SPREAD_S)
                name = f"{'A' if level > 0 else 'B'}{abs(level)}0{number + 1}"
                self.rooms.append(Room(name, level, 2 + number // 2, towards, *habits, detour_s))
            self.rare_rooms += self.rooms[len(self.rooms) - rare :]
        self.first_in: dict[int, tuple[float, Room, bool]] = {}  # by day: when, who, and whether by lift
        for day in range(days):
            for at, room in enumerate(self.rooms):
                if (day + at) % 26 == 0 if room in self.rare_rooms else day % 7 < 5:
                    self._work(room, day)

    def site_toml(self) -> str:
        halls = [_hall(level) for level in _ROOMS_BY_LEVEL]
        lines = ['[local]\ntime_zone = "UTC"\n[building]']
        lines.append(f"lifts.lift = {{ storeys = {list(_ROOMS_BY_LEVEL)}, next_to = {halls} }}")
        lines += (f"rooms.{_hall(level)} = {{ storey = {level} }}" for level in _ROOMS_BY_LEVEL)
        lines += (
            f'rooms.{room.name} = {{ storey = {room.level}, next_to = "{room.towards_lift}" }}'
            for room in self.rooms
        )
        return "\n".join(lines) + "\n"

    def points(self) -> list[Points]:
        found = []
        for node, changes in self._changes.items():
            time_s, values = np.array([(0, _GROUND if node == "lift" else 0), *sorted(changes)]).T
            channel, kind = ("floor", Kind.STATE) if node == "lift" else ("state", Kind.BINARY)
            found.append(Points(node, channel, kind, "", START_MS + (time_s * 1000).astype(np.int64), values))
        return found

    def _work(self, room: Room, day: int) -> None:
        gauss = self._chance.gauss
        arrives_h, lunch_h = gauss(room.arrives_h, 0.5), gauss(13, 0.4)
        for start_h, end_h in ((arrives_h, lunch_h), (lunch_h + gauss(1, 0.15), gauss(18.5, 1))):
            if end_h - start_h > 0.5:
                self._come(room, day, day * _DAY_S + start_h * _HOUR_S)
                self._go(room, day * _DAY_S + end_h * _HOUR_S)

    def _come(self, room: Room, day: int, at_s: float) -> None:
        chance = self._chance
        rides = chance.random() < room.rides or room in self.rare_rooms
        if day not in self.first_in or at_s < self.first_in[day][0]:
            self.first_in[day] = at_s, room, rides
        self._changes["entrance"] += [(at_s, 1), (at_s + 4, 0)]
        if rides:
            at_s = self._ride(at_s + chance.gauss(30, 4), _GROUND, room.level)
            at_s += chance.gauss(room.walk_s(to_lift=False), _SPREAD_S)
        else:
            at_s += chance.uniform(120, 900)
        self._changes[f"{room.name} light"].append((at_s, 1))

    def _go(self, room: Room, at_s: float) -> None:
        chance = self._chance
        self._changes[f"{room.name} light"].append((at_s, 0))
        if chance.random() < room.rides or room in self.rare_rooms:
            self._ride(at_s + chance.gauss(room.walk_s(to_lift=True), _SPREAD_S), room.level, _GROUND)

    def _ride(self, at_s: float, start: int, end: int) -> float:
        """The lift reports each floor where it opens its doors, and 0 once it has shut them."""
        self._changes["lift"] += [(at_s, start), (at_s + 5, 0)]
        if end != start:
            at_s += self._chance.gauss(12 + 4 * abs(end - start), 1)
            self._changes["lift"] += [(at_s, end), (at_s + 5, 0)]
        return at_s


def _hall(level: int) -> str:
    return f"hall{'A' if level > 0 else 'B'}{abs(level)}"
