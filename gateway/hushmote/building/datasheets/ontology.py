"""The concepts that labels are matched to, and the quantities and interfaces that can be named."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files

from hushmote.quantities import QUANTITIES
from hushmote.store.descriptions import Lesson


@dataclass(frozen=True)
class Concept:
    name: str
    part: str
    labels: tuple[str, ...]
    units: tuple[str, ...] = ()  # any, if empty
    is_a: str = ""  # a class of SSN-System
    parent: str = ""  # a part or a concept, or empty at the top level
    companion: str = ""  # the known concept that a learnt one was listed with


@dataclass(frozen=True)
class Measurand:
    """How datasheets speak of something that a device can measure. ontology.toml explains the fields."""

    words: str
    instruments: str = "(?!)"
    qudt: str = ""
    unit: str = ""
    hides: Iterable[str] = ()
    by_way_of: Iterable[str] = ()

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return _whole_word(f"(?P<instrument>{self.instruments})|{self.words}")


def _whole_word(pattern: str) -> re.Pattern[str]:
    verbose = "x" * pattern.startswith("(?x)")
    return re.compile(rf"(?:\b|(?<=\dx))(?i{verbose}:{pattern.removeprefix('(?x)')})(?![a-zA-Z])")


_FILE = tomllib.loads((files(__package__) / "ontology.toml").read_text("utf-8"))
CONCEPTS = {
    name: Concept(
        name,
        entry["part"],
        tuple(label.strip() for label in entry["labels"].split(",")),
        tuple(entry.get("units", ())),
        entry.get("is_a", ""),
        entry["part"],
    )
    for name, entry in _FILE["concepts"].items()
}
QUDT_UNITS: dict[str, str] = _FILE["units"]
MEASURANDS = {
    name: Measurand(**{"unit": QUANTITIES[name].unit if name in QUANTITIES else "", **entry})
    for name, entry in _FILE["quantities"].items()
}
INTERFACES = {name: _whole_word(pattern) for name, pattern in _FILE["interfaces"].items()}
NETWORKS = {name: _whole_word(pattern) for name, pattern in _FILE["networks"].items()}


def concepts_with(lessons: Iterable[Lesson]) -> Mapping[str, Concept]:
    """Gives the shipped concepts, with those and the labels that a site has learnt."""
    concepts = dict(CONCEPTS)
    for lesson in lessons:
        if lesson.concept:
            new = Concept(lesson.concept, lesson.part, (), parent=lesson.parent, companion=lesson.companion)
            known = concepts.get(lesson.concept, new)
            concepts[lesson.concept] = replace(known, labels=(*known.labels, lesson.label))
    return concepts
