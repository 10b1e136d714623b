"""A device's description: facts, each with the words that it came from. Nodes have them attached."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self

from hushmote.building.datasheets.ontology import MEASURANDS
from hushmote.building.naming import words
from hushmote.config.applications import measure_in
from hushmote.store.descriptions import Descriptions, Plausible
from hushmote.store.store import Store

KINDS = ("sensor", "actuator", "processor")
Span = tuple[float, float]


class Part(StrEnum):
    IDENTIFICATION = "identification"
    FUNCTION = "function"
    PERFORMANCE = "performance"
    INTERFACE = "interface"
    WORKING_CONDITION = "working_condition"
    UNSORTED = "unsorted"  # the dictionary knows none of its words


@dataclass(frozen=True)
class Fact:
    concept: str  # empty if nothing in the ontology is like its label
    part: str
    words: str  # as the datasheet has them
    page: int | None  # None for the owner's correction
    section: str = ""
    label: str = ""
    text: str = ""  # the value, if it is not a number
    low: float | None = None
    typical: float | None = None
    high: float | None = None
    unit: str = ""
    quantity: str = ""  # the measured one that it is about
    in_passing: bool = False  # from a sentence or a list of pins, not from a specification
    is_absolute_maximum: bool = False  # what the device survives, not what it works in

    @property
    def numbers(self) -> list[float]:
        return [number for number in (self.low, self.typical, self.high) if number is not None]

    @property
    def span(self) -> Span | None:
        """The lowest and highest numbers. None if one end is open, as in "up to 5 V"."""
        is_open = self.typical is None and len(self.numbers) < 2
        return None if is_open else (min(self.numbers), max(self.numbers))


@dataclass(frozen=True)
class Description:
    digest: str  # of the file
    facts: tuple[Fact, ...] = ()  # of one concept, the most trusted comes first
    note: str = ""  # why nothing is known

    def about(self, concept: str, quantity: str = "") -> list[Fact]:
        return [
            fact
            for fact in self.facts
            if fact.concept == concept and not fact.is_absolute_maximum and quantity in ("", fact.quantity)
        ]

    def texts(self, concept: str) -> list[str]:
        return list(dict.fromkeys(fact.text for fact in self.about(concept) if fact.text))

    def text(self, concept: str) -> str:
        return next(iter(self.texts(concept)), "")

    @property
    def name(self) -> str:
        return self.text("model") or self.text("title") or self.digest[:8]

    def working_range(self, concept: str) -> Fact | None:
        """Gives the most trusted fact for a working condition.

        A supply may be one voltage. Other conditions need both ends, since 25 °C alone is a test condition.
        """
        if concept == "supply_voltage":
            facts = sorted(
                self.about(concept) + self.about("input_voltage"), key=lambda fact: fact.in_passing
            )
            return next((fact for fact in facts if fact.unit == "V" and fact.span and fact.span[0] > 0), None)
        return next((fact for fact in self.about(concept) if fact.span and fact.span[0] < fact.span[1]), None)

    def span(self, concept: str) -> Span | None:
        return fact.span if (fact := self.working_range(concept)) else None

    def as_dict(self) -> dict[str, Any]:
        return {
            **{concept: self.text(concept) or None for concept in ("title", "maker", "model", "kind")},
            "measures": self.texts("measures"),
            **{concept: self.span(concept) for concept in ("supply_voltage", "operating_temperature")},
            "interfaces": self.texts("interface"),
            "networks": self.texts("network"),
            **asdict(self),
        }

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(fields["digest"], tuple(Fact(**fact) for fact in fields["facts"]), fields["note"])


@dataclass(frozen=True)
class Attached:
    node: str
    attached_ms: int
    description: Description
    plausible: Mapping[str, Plausible]  # by channel


def attached_in(store: Store) -> list[Attached]:
    rows = store.table(Descriptions).attachments()
    fields = {row.description["digest"]: row.description for row in rows}
    sheets = {digest: Description.from_dict(each) for digest, each in fields.items()}
    return [
        Attached(row.node, row.attached_ms, sheets[row.description["digest"]], row.plausible) for row in rows
    ]


def described_quantity(channel: str, description: Description, is_alone: bool = False) -> str:
    """The measured quantity that a channel holds, or empty, as for "battery" or "cpu_temperature"."""
    measures = description.texts("measures")
    if channel in measures:
        return channel
    if (usual := measure_in(channel)) in measures:
        return usual
    if is_alone and len(measures) == 1 and channel.casefold() in ("value", "reading", "level"):
        return measures[0]
    name = words(channel)
    named = (each for each in measures if each not in ("temperature", "humidity", "pressure", "light"))
    is_the_nodes = name.startswith(("battery", "supply"))
    return next((each for each in named if MEASURANDS[each].pattern.search(name) and not is_the_nodes), "")
