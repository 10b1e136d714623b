"""The concepts that labels are matched to, and the quantities and interfaces that can be named."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files

from hushmote.store.descriptions import Lesson


@dataclass(frozen=True)
class Concept:
    name: str
    part: str
    labels: tuple[str, ...]
    units: tuple[str, ...] = ()  # any, if empty
    is_a: str = ""  # a class of SSN-System
    parent: str = ""  # a part or a concept. Empty: the top
    companion: str = ""  # the known concept that a learnt one was listed with


@dataclass(frozen=True)
class Quantity:
    words: str
    instruments: str = "(?!)"
    qudt: str = ""
    unit: str = ""
    hides: Iterable[str] = ()
    by_way_of: Iterable[str] = ()

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return _whole(f"(?P<instrument>{self.instruments})|{self.words}")


def _whole(pattern: str) -> re.Pattern[str]:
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
QUANTITIES = {name: Quantity(**entry) for name, entry in _FILE["quantities"].items()}
INTERFACES = {name: _whole(pattern) for name, pattern in _FILE["interfaces"].items()}
NETWORKS = {name: _whole(pattern) for name, pattern in _FILE["networks"].items()}


def grown(lessons: Iterable[Lesson]) -> Mapping[str, Concept]:
    """With the concepts and labels that a site has learnt."""
    concepts = dict(CONCEPTS)
    for lesson in lessons:
        if lesson.concept:
            new = Concept(lesson.concept, lesson.part, (), parent=lesson.parent, companion=lesson.companion)
            known = concepts.get(lesson.concept, new)
            concepts[lesson.concept] = replace(known, labels=(*known.labels, lesson.label))
    return concepts
