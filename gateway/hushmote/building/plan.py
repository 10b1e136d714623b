"""Buildings, storeys and rooms, and how far apart they are. Each is known by its IRI."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from hushmote.building.naming import folded


class Form(StrEnum):
    BUILDING = "building"
    STOREY = "storey"
    ROOM = "room"
    LIFT = "lift"


@dataclass(frozen=True)
class Zone:
    iri: str
    form: Form
    names: tuple[str, ...]  # the best first
    within: str = ""  # a room's storey, or else the building
    level: int | None = None  # of a storey
    serves: tuple[str, ...] = ()  # a lift's storeys

    @property
    def name(self) -> str:
        return self.names[0]


@dataclass(frozen=True)
class Fitting:
    """A sensor or other element of an imported file. A node of its name is taken to be it."""

    iri: str
    zone: str
    names: tuple[str, ...]
    quantity: str
    is_sensor: bool


@dataclass
class Plan:
    zones: dict[str, Zone] = field(default_factory=dict)
    neighbours: dict[str, set[str]] = field(default_factory=dict)
    fitted: list[Fitting] = field(default_factory=list)
    fittings: dict[str, Fitting] = field(default_factory=dict)  # by each name that only one has
    listed: dict[str, str] = field(default_factory=dict)  # each node's zone, where the owner gives one
    moves: dict[str, dict[int, str]] = field(default_factory=dict)  # a node's zone from each time
    types: dict[str, str] = field(default_factory=dict)  # by node
    _named: dict[str, set[str]] = field(default_factory=dict)
    _of_form: dict[Form, dict[str, Zone]] = field(default_factory=dict)
    _last_hops: tuple[str, Mapping[str, int]] = ("", {})  # to keep all would take the square of the rooms

    def add(self, zone: Zone) -> Zone:
        if before := self.zones.get(zone.iri):
            del self._of_form[before.form][zone.iri]
        self.zones[zone.iri] = self._of_form.setdefault(zone.form, {})[zone.iri] = zone
        for name in zone.names:
            self._named.setdefault(folded(name), set()).add(zone.iri)
        return zone

    def copy(self) -> "Plan":
        """One that can be added to. Fittings never are."""
        plan = Plan(fitted=self.fitted, fittings=self.fittings)
        plan.neighbours = {room: set(others) for room, others in self.neighbours.items()}
        for zone in self.zones.values():
            plan.add(zone)
        return plan

    def join(self, one: str, other: str) -> None:
        if one != other:
            self.neighbours.setdefault(one, set()).add(other)
            self.neighbours.setdefault(other, set()).add(one)

    def named(self, name: str, *forms: Form) -> list[Zone]:
        iris = [name] if name in self.zones else sorted(self._named.get(folded(name), ()))
        return [zone for each in iris if (zone := self.zones[each]).form in forms]

    def of_form(self, *forms: Form) -> list[Zone]:
        return [zone for form in forms for zone in self._of_form.get(form, {}).values()]

    def around(self, zone: str, form: Form) -> Zone | None:
        """The storey or the building that a zone is, or is in."""
        found = self.zones.get(zone)
        return found if found is None or found.form is form else self.around(found.within, form)

    def hops(self, start: str, end: str) -> int | None:
        """Steps from room to neighbouring room. None where no way is known."""
        if start not in self.zones:
            return None
        last_start, reached = self._last_hops
        if start != last_start:
            self._last_hops = start, (reached := self.hops_from(start))
        return reached.get(end)

    def hops_from(self, start: str, most: float = math.inf) -> dict[str, int]:
        reached, edge = {start: 0}, [start]
        for room in edge:
            if reached[room] >= most:
                break
            for other in self.neighbours.get(room, ()):
                if other not in reached:
                    reached[other] = reached[room] + 1
                    edge.append(other)
        return reached

    def floors(self, start: str, end: str) -> int | None:
        """Storeys to climb or descend. None for a lift, between buildings, or where a level is unknown."""
        one, other = self.around(start, Form.STOREY), self.around(end, Form.STOREY)
        if one is None or other is None or one.within != other.within:
            return None
        if one == other:
            return 0
        if one.level is None or other.level is None:
            return None
        # Where the ground floor is 1, the floor under it is -1.
        skips_zero = one.level * other.level < 0 and 0 not in self._levels(one.within)
        return abs(one.level - other.level) - skips_zero

    def _levels(self, building: str) -> Iterable[int | None]:
        return (storey.level for storey in self.of_form(Form.STOREY) if storey.within == building)
