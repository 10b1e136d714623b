"""Corrections to one datasheet's facts, and lessons that add labels and concepts to the ontology."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from hushmote.building.datasheets.description import KINDS, Description, Fact, Part
from hushmote.building.datasheets.ontology import CONCEPTS, INTERFACES, MEASURANDS, NETWORKS
from hushmote.building.datasheets.reader.document import tidy
from hushmote.building.datasheets.reader.matching import Matcher, label_words
from hushmote.building.datasheets.reader.values import plain_numbers, values_in
from hushmote.building.datasheets.reader.words import words_of
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.store.descriptions import Lesson
from hushmote_models.datasheets.model import similarity

NOTHING = "none"
_CHOICES: dict[str, tuple[Part, Collection[str]]] = {
    "kind": (Part.FUNCTION, KINDS),
    "measures": (Part.FUNCTION, MEASURANDS),
    "interface": (Part.INTERFACE, INTERFACES),
    "network": (Part.INTERFACE, NETWORKS),
}
_RANGES = ("supply_voltage", "operating_temperature", "operating_humidity")
_OF_A_QUANTITY = ("measuring_range", "accuracy", "resolution")
FIELDS = ("maker", "model", *_CHOICES, *_RANGES, *(f"QUANTITY.{name}" for name in _OF_A_QUANTITY))


def corrected_facts(field: str, value: str) -> list[Fact]:
    """The facts of `--set FIELD=VALUE`. Raises UserError if the value does not suit the field."""
    quantity, _, concept = field.rpartition(".")
    if (f"QUANTITY.{concept}" if quantity else concept) not in FIELDS or quantity not in ("", *MEASURANDS):
        raise UserError(f'"{field}" cannot be set. The fields are {", ".join(FIELDS)}.')
    if value == NOTHING:
        return []
    part, choices = _CHOICES.get(concept) or (Part(CONCEPTS[concept].part), ())
    fact = Fact(concept, part, f"{field}={value}", None, "the owner", quantity=quantity)
    if choices:
        names = [value.lower()] if concept == "kind" else value.lower().replace(",", " ").split()
        for name in names:
            if name not in choices:
                raise UserError(f'{field} cannot be "{name}". {suggestion(name, list(choices))}')
        return [replace(fact, text=name) for name in names]
    if part is Part.IDENTIFICATION:
        return [replace(fact, text=tidy(value))]
    wanted = MEASURANDS[quantity].unit if quantity else CONCEPTS[concept].units[0]
    is_range = concept not in ("accuracy", "resolution")
    if len(found := list(values_in(plain_numbers(tidy(value)), wanted))) == 1:
        low, typical, high, unit = found[0].kept(not is_range)
        has_ends = (low is not None and high is not None) or (concept == "supply_voltage" and typical)
        if wanted in ("", unit) and (has_ends or not is_range):
            return [replace(fact, low=low, typical=typical, high=high, unit=unit)]
    raise UserError(
        f'{field} cannot be "{value}". Write it like "{"2 to 5" if is_range else "0.5"} {wanted}".'
    )


def with_corrections(facts: Sequence[Fact], corrections: Mapping[str, str]) -> tuple[Fact, ...]:
    replaced = {*corrections, *(["input_voltage"] if "supply_voltage" in corrections else [])}
    kept = [
        fact
        for fact in facts
        if fact.is_absolute_maximum or not {fact.concept, f"{fact.quantity}.{fact.concept}"} & replaced
    ]
    return (*(fact for field, value in corrections.items() for fact in corrected_facts(field, value)), *kept)


_ROW_PARTS = (Part.PERFORMANCE, Part.INTERFACE, Part.WORKING_CONDITION)
_LONGEST_NAME = 4  # words


def lessons_from(description: Description, matcher: Matcher) -> Iterator[Lesson]:
    """Makes concepts of unmatched labels. Each section is a subtree, with its heading as the root.

    The labels go under the concept or part that is like the root. Failing that, they go beside one that
    one of the section's other rows matched. Failing that, they go under the top.
    """
    sections: dict[str, list[Fact]] = {}
    for fact in description.facts:
        if fact.label and not fact.is_absolute_maximum:
            sections.setdefault(fact.section, []).append(fact)
    for heading, facts in sections.items():
        root, root_part = _most_similar(heading, matcher)
        for fact in facts:
            words = words_of(re.sub(r"\(.*", "", fact.label))
            name = "_".join(words)
            if fact.concept or not 0 < len(words) <= _LONGEST_NAME or _is_taken(name, matcher):
                continue
            matched = [each for each in facts if each.concept and each.part in _ROW_PARTS]
            companion = next((each for each in matched if each.part == fact.part), next(iter(matched), None))
            if root:
                yield Lesson(fact.label, name, root_part, root)
            elif companion:
                part = companion.part if fact.part == Part.UNSORTED else fact.part
                yield Lesson(fact.label, name, part, part, companion.concept)
            else:
                yield Lesson(fact.label, name, fact.part)


def _most_similar(heading: str, matcher: Matcher) -> tuple[str, str]:
    """The part or the concept that a heading is like, and its part."""
    for part in _ROW_PARTS:
        if similarity(label_words(heading), label_words(part.replace("_", " "))) >= matcher.threshold:
            return part, part
    concept = matcher.match(heading).concept
    return (concept.name, concept.part) if concept else ("", "")


def _is_taken(name: str, matcher: Matcher) -> bool:
    return name in (*matcher.concepts, *Part, "title", "kind", "measures", "network", "property")


def lesson_from_owner(label: str, meaning: str, matcher: Matcher) -> Lesson:
    """The lesson of `--teach`. `meaning` is a concept, PART/NAME for a new one, or NOTHING."""
    if not label_words(label):
        raise UserError(f'"{label}" has no word to know it by')
    if meaning == NOTHING:
        return Lesson(label, "", Part.UNSORTED, by_owner=True)
    part, _, name = meaning.rpartition("/")
    if known := matcher.concepts.get(name):
        return Lesson(label, name, known.part, known.parent, by_owner=True)
    if part in _ROW_PARTS and re.fullmatch(r"[a-z][a-z0-9_]{0,60}", name) and not _is_taken(name, matcher):
        return Lesson(label, name, part, part, by_owner=True)
    raise UserError(
        f'there is no concept "{meaning}". For a new one, write PART/new_name, where PART is one of '
        f"{', '.join(_ROW_PARTS)}. {suggestion(name, list(matcher.concepts))}"
    )
