"""Finds the plan in statements of BOT or Brick: the zones, which adjoin, and what is fitted in each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path

from pyoxigraph import Literal

from hushmote.building.namespaces import PREFIXES
from hushmote.building.naming import level_in, local_name, words
from hushmote.building.plan import Fitting, Form, Plan, Zone
from hushmote.building.turtle import Statement, read_statements

# What more rooms than this touch is a facade or a slab, and makes none of them neighbours.
MOST_ROOMS_AT_A_WALL = 50
_MOST_AROUND = 100  # zones around a zone, or classes above a class, that are looked at

_VOCABULARIES = ("w3id.org/bot#", "brickschema.org/schema/", "w3id.org/rec#", "www.w3.org/", PREFIXES["hm"])
# Each verb as one of a few links, and whether it points the other way.
_LINKS = {
    **dict.fromkeys(("hasBuilding", "hasStorey", "hasSpace", "containsZone", "hasPart"), ("in", True)),
    **dict.fromkeys(("containsElement", "hasElement", "isLocationOf"), ("at", True)),
    **dict.fromkeys(("hasLocation", "locatedIn"), ("at", False)),
    **dict.fromkeys(("hasPoint", "hosts"), ("of", True)),
    **dict.fromkeys(("isPointOf", "isHostedBy"), ("of", False)),
    "isPartOf": ("in", False),
    "isFedBy": ("feeds", True),
    **{
        verb: (verb, False)
        for verb in (
            "type",
            "subClassOf",
            "feeds",
            "adjacentZone",
            "adjacentElement",
            "intersectsZone",
            "interfaceOf",
        )
    },
}
_RANGES = {"hasBuilding": "Building", "hasStorey": "Storey", "hasSpace": "Space"}
_FORMS = {
    Form.LIFT: "Lift|Elevator_?(Shaft|Space)",
    Form.BUILDING: "Building",
    Form.STOREY: "Storey|Floor|Level|Basement|Rooftop|Parking_Level",
    Form.ROOM: r"Space|\w*Room|(\w+_)?(Office|Laboratory|Lobby|Kitchen)|Restroom|Hallway|Staircase|Atrium",
}
_NAMING_VERBS = ("label", "prefLabel", "name", "identityDataName", "identityDataNumber")
_POINT = re.compile(r"(?:(?:zone|room) (?:air )?|air (?=temperature|humidity))?(.+?)(?: sensor)?")


def read_plan(paths: Sequence[Path]) -> Plan:
    return _PlanReader(read_statements(paths)).plan


class _PlanReader:
    def __init__(self, statements: Iterable[Statement]) -> None:
        self._links: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._labels: dict[str, list[tuple[int, bool, str]]] = defaultdict(list)
        self._term = cache(_term)
        self._lineage = cache(lambda kind: [kind, *self._reach("subClassOf", kind)])
        self._class_form = cache(self._find_class_form)
        self._index(statements)
        self.plan = Plan()
        self._add_zones()
        self._add_neighbours()
        self._add_fittings()

    def _index(self, statements: Iterable[Statement]) -> None:
        name_of = cache(local_name)
        for subject, verb, value in statements:
            if isinstance(value, Literal):
                if (name := name_of(verb.value)) in _NAMING_VERBS and value.value.strip():
                    foreign = not (value.language or "en").startswith("en")
                    self._labels[subject.value].append((_NAMING_VERBS.index(name), foreign, value.value))
            elif (term := self._term(verb.value)) in _LINKS:
                link, backwards = _LINKS[term]
                start, end = (value, subject) if backwards else (subject, value)
                self._links[link][start.value].append(end.value)
                if term in _RANGES:
                    self._links["type"][value.value].append(PREFIXES["bot"] + _RANGES[term])

    def _add_zones(self) -> None:
        forms = {thing: form for thing in self._links["type"] if (form := self._form(thing))}
        for thing in self._links["in"].keys() - forms.keys():
            # Brick has a hundred kinds of room. Any other part of a floor is a zone or a wing.
            kinds = [self._term(kind) for kind in self._linked("type", thing) if _is_brick(kind)]
            on_floor = any(forms.get(whole) is Form.STOREY for whole in self._linked("in", thing))
            if on_floor and kinds and not re.search("Zone|Wing", " ".join(kinds)):
                forms[thing] = Form.ROOM
        crossed = _both_ways(self._links["intersectsZone"])
        serves = {
            thing: tuple(sorted({each for each in others if forms.get(each) is Form.STOREY}))
            for thing, others in crossed.items()
        }
        for thing, storeys in serves.items():
            called = " ".join(
                map(words, (*self._names(thing), *map(local_name, self._linked("type", thing))))
            )
            if len(storeys) > 1 and re.search(r"\b(lift|elevator)\d*\b", called):
                forms[thing] = Form.LIFT

        wholes = {Form.ROOM: (Form.STOREY, Form.BUILDING), Form.BUILDING: ()}
        for thing, form in sorted(forms.items()):
            around = self._reach("in", thing) + [
                building for storey in serves.get(thing, ()) for building in self._reach("in", storey)
            ]
            within = (
                each
                for whole in wholes.get(form, [Form.BUILDING])
                for each in around
                if forms.get(each) is whole
            )
            names = self._names(thing)
            # "Level2", labelled "First floor", is level 2 to whoever asks.
            levels = (level for name in reversed(names) if (level := level_in(name)) is not None)
            level = next(levels, None) if form is Form.STOREY else None
            lift_to = serves.get(thing, ()) if form is Form.LIFT else ()
            self.plan.add(Zone(thing, form, names, next(within, ""), level, lift_to))

    def _add_neighbours(self) -> None:
        rooms = {room.iri for room in self.plan.of_form(Form.ROOM, Form.LIFT)}
        sides: dict[str, set[str]] = defaultdict(set)
        for room in rooms:
            for other in rooms.intersection(self._linked("adjacentZone", room)):
                self.plan.join(room, other)
            for wall in self._linked("adjacentElement", room):
                sides[wall].add(room)
        for interface, parts in self._links["interfaceOf"].items():
            if len(met := rooms.intersection(parts)) <= MOST_ROOMS_AT_A_WALL:
                for wall in {interface, *parts} - self.plan.zones.keys():
                    sides[wall] |= met
        for met in sides.values():
            if len(met) <= MOST_ROOMS_AT_A_WALL:
                for pair in combinations(met, 2):
                    self.plan.join(*pair)

    def _add_fittings(self) -> None:
        parts = _both_ways(self._links["in"], forwards=False)

        @cache
        def served(zone: str) -> str:
            return zone if zone in self.plan.zones else self._smallest_around(parts.get(zone, ()))

        @cache
        def place_of_points(owner: str) -> str:
            """A terminal unit may hang in the corridor, but its points are about the room that it feeds."""
            fed = self._smallest_around([served(zone) for zone in self._linked("feeds", owner)])
            return served(owner) or fed or located(owner)

        def located(thing: str) -> str:
            zones = [self.plan.zones[zone] for each in self._linked("at", thing) if (zone := served(each))]
            # Files that spell out BOT's inferences put a thing in its room, its storey and its building.
            return max(zones, key=lambda zone: list(Form).index(zone.form)).iri if zones else ""

        for thing in sorted((self._links["at"].keys() | self._links["of"].keys()) - self.plan.zones.keys()):
            owned = (place for owner in self._linked("of", thing) if (place := place_of_points(owner)))
            if zone := located(thing) or next(owned, ""):
                kinds = [words(local_name(kind)) for kind in self._linked("type", thing)]
                is_sensor = any(kind.endswith("sensor") for kind in kinds)
                self.plan.fitted.append(
                    Fitting(thing, zone, self._names(thing), self._quantity(thing), is_sensor)
                )
        uses = Counter(name for fitting in self.plan.fitted for name in fitting.names)
        self.plan.fittings = {
            name: each for each in self.plan.fitted for name in each.names if uses[name] == 1
        }

    def _quantity(self, thing: str) -> str:
        for kind in self._linked("type", thing):
            name = words(local_name(kind))
            if re.search(r". (sensor|setpoint)$", name) and (found := _POINT.fullmatch(name)):
                return found[1]
        return ""

    def _smallest_around(self, zones: Sequence[str]) -> str:
        """The one room, or else the one storey, that holds them all."""
        for form in (Form.ROOM, Form.STOREY):
            found = {self.plan.around(zone, form) for zone in zones}
            if len(found) == 1 and (zone := found.pop()):
                return zone.iri
        return ""

    def _form(self, thing: str) -> Form | None:
        found = {self._class_form(kind) for kind in self._linked("type", thing)}
        return next((form for form in _FORMS if form in found), None)

    def _find_class_form(self, kind: str) -> Form | None:
        terms = [self._term(each) for each in self._lineage(kind)]
        return next(
            (form for form, names in _FORMS.items() for term in terms if re.fullmatch(names, term)), None
        )

    def _names(self, thing: str) -> tuple[str, ...]:
        labels = (label for *_, label in sorted(self._labels.get(thing, ())))
        return tuple(dict.fromkeys((*labels, local_name(thing))))

    def _linked(self, link: str, thing: str) -> Sequence[str]:
        return self._links[link].get(thing, ())

    def _reach(self, link: str, start: str) -> list[str]:
        """The nearest first. Files have loops."""
        found, seen = [start], {start}
        for thing in found:
            fresh = sorted(set(self._linked(link, thing)) - seen)
            seen.update(fresh)
            found += fresh
            if len(found) > _MOST_AROUND:
                break
        return found[1:]


def _term(text: str) -> str:
    """Brick's terms keep their names from one version's namespace to the next, and in RealEstateCore's."""
    return local_name(text) if text.split("://")[-1].startswith(_VOCABULARIES) else ""


def _is_brick(text: str) -> bool:
    return text.split("://")[-1].startswith(_VOCABULARIES[1:3])


def _both_ways(links: Mapping[str, Sequence[str]], forwards: bool = True) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for start, ends in links.items():
        for end in ends:
            found[end].append(start)
            if forwards:
                found[start].append(end)
    return found
