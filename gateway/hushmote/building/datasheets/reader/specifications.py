"""Makes facts of the specification rows: sorts each with the dictionary, and matches it to a concept."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hushmote.building.datasheets.description import Fact, Part
from hushmote.building.datasheets.ontology import QUANTITIES, Concept
from hushmote.building.datasheets.reader.document import Form
from hushmote.building.datasheets.reader.matching import Match, Matcher, label_words
from hushmote.building.datasheets.reader.rows import Row, rows_in
from hushmote.building.datasheets.reader.sections import ABSOLUTE, OF_THE_DEVICE, Role, Section
from hushmote.building.datasheets.reader.values import Value, kept_unit
from hushmote_models.datasheets.dictionary import look_up
from hushmote_models.datasheets.naive_bayes import WordCounts

MAX_ROWS = 2000
_DIFFERENCES = ("accuracy", "resolution", "repeatability", "drift", "hysteresis")
_OF_A_QUANTITY = (*_DIFFERENCES, "measuring_range", "response_time")
_SURROUNDINGS = {"°C": ("temperature", "operating_temperature"), "%": ("humidity", "operating_humidity")}
_END = re.compile(r"\b(min|max)(?:imum)?\b", re.IGNORECASE)
_ROLES = (*OF_THE_DEVICE, Role.ABSOLUTE_MAXIMUM)


def specification_facts(sections: Sequence[Section], dictionary: WordCounts, matcher: Matcher) -> list[Fact]:
    """The most trusted come first: specifications before features, and tables before sentences."""
    rows = [(row, section) for section in sections if section.role in _ROLES for row in rows_in(section)]
    rows.sort(key=lambda each: (bool(each[0].sentence), _ROLES.index(each[1].role)))
    facts: dict[object, Fact] = {}
    for row, section in rows[:MAX_ROWS]:
        for fact in _facts(row, section, dictionary, matcher):
            facts.setdefault((fact.concept or fact.label, fact.page, row.block, *fact.numbers), fact)
    return list(facts.values())


def _facts(row: Row, section: Section, dictionary: WordCounts, matcher: Matcher) -> Iterator[Fact]:
    labels = [label for label in row.labels if re.search("[A-Za-z]{2}", label)]
    if not labels:
        return
    labels = [label for label in labels if "=" not in label and not label[0].isdigit()] or labels[:1]
    by_unit: dict[str, Value] = {}  # a row may give temperature and humidity; °F after °C only repeats it
    for each in row.values:
        if kept_unit(each.unit) == "°" and "temperature" in label_words(labels[-1]):
            each = replace(each, unit="°C")
        by_unit.setdefault(kept_unit(each.unit) or each.unit, each)
    if len(by_unit) > 1:
        by_unit.pop("", None)
    values: list[tuple[str, Value | None]] = [*by_unit.items()] or [("", None)]
    for at, (unit, value) in enumerate(values[:2]):
        if at and {unit, values[0][0]} != _SURROUNDINGS.keys():
            return
        part = look_up(dictionary, label_words(" ".join(labels))) or Part.UNSORTED
        label, (concept, _) = _best(labels, row.group, unit, part, matcher)
        if not concept and not (
            section.role in (Role.SPECIFICATION, Role.ABSOLUTE_MAXIMUM) and _is_whole(row, label)
        ):
            return
        is_limit = section.role is Role.ABSOLUTE_MAXIMUM or ABSOLUTE.search(row.sentence or row.block.text)
        is_limit = is_limit or re.search(r"(?i)\(limits?\)", label)
        fact = Fact(
            concept.name if concept else "",
            concept.part if concept else str(part),
            row.sentence or row.block.text,
            row.block.page,
            section.heading,
            label,
            in_passing=bool(row.sentence) or section.role is Role.PINS,
            is_absolute_maximum=bool(is_limit),
        )
        if at and ("@" in row.text or not concept or not (concept.units or concept.name in _DIFFERENCES)):
            return  # the second value is only a condition of the first
        if value and not value.unit and section.role is Role.PINS:
            return  # a pin's number
        if value and _is_a_number(value, concept, row):
            yield _with_numbers(fact, value, concept, f"{label} | {row.group} | {section.heading}")
        elif not (concept and concept.units and section.role is not Role.SPECIFICATION):
            yield replace(fact, text=row.text)


def _is_whole(row: Row, label: str) -> bool:
    """Not a line of a wrapped cell, nor a test condition that goes on from the row above."""
    is_listed = row.block.form is not Form.TEXT or ":" in row.block.text or " | " in row.block.text
    if row.block.page > 1 and not any(value.unit for value in row.values):
        return False  # a page's head or foot
    return bool(row.text) and is_listed and not re.search("[=@]", label) and label.count(" ") < 7


def _best(labels: Sequence[str], group: str, unit: str, part: str, matcher: Matcher) -> tuple[str, Match]:
    """Cells are tried together and apart. A label too short to match borrows from the line above it."""
    tried = dict.fromkeys([" ".join(labels), *reversed(labels[:3])])
    label, best = max(
        ((each, matcher.match(each, unit, part)) for each in tried), key=lambda each: each[1].similarity
    )
    if group and not best.concept and len(label_words(label)) < 2 and not matcher.is_taught(label):
        borrowed = matcher.match(f"{group} {label}", unit, part)
        return (f"{group} {label}", borrowed) if borrowed.similarity > 0.95 else (label, best)
    return (label if best.concept else labels[0]), best


def _is_a_number(value: Value, concept: Concept | None, row: Row) -> bool:
    """Not the 2 of "2 ports", nor of "2.0 mm pitch header"."""
    if concept and concept.part == Part.IDENTIFICATION:
        return False
    if concept and (concept.units or concept.is_a):
        return bool(value.unit) or (len(row.values) == 1 and not re.search(r"[A-Za-z]{3}", row.text))
    return (
        not re.search(r"[A-Za-z]{3}|\d ?[x×*X]", row.text[: value.start] + row.text[value.end :])
        or not value.end
    )


def _with_numbers(fact: Fact, value: Value, concept: Concept | None, context: str) -> Fact:
    low, typical, high, unit = value.kept(fact.concept in _DIFFERENCES)
    if value.is_tolerance and fact.concept not in _DIFFERENCES:
        high = high or typical
        low, typical = -(high or 0), None
    if typical is not None and (low, high) == (None, None) and (end := _END.search(fact.label)):
        low, typical, high = (typical, None, None) if end[1].lower() == "min" else (None, None, typical)
    if not unit and concept and concept.units in (("V",), ("°C",)):
        unit = concept.units[0]
    quantity = ""
    if fact.concept in _OF_A_QUANTITY:
        named = (
            name
            for text in context.split(" | ")
            for name, each in QUANTITIES.items()
            if each.pattern.search(text)
        )
        in_label = (name for name, each in QUANTITIES.items() if each.pattern.search(fact.label))
        quantity = next((name for name in named if unit == QUANTITIES[name].unit), "") or next(in_label, "")
        quantity = "humidity" if "rh" in value.unit.lower() else quantity
    return replace(fact, low=low, typical=typical, high=high, unit=unit, quantity=quantity)


def settled(facts: Sequence[Fact], measures: Sequence[str]) -> list[Fact]:
    """What depends on knowing what the device measures."""
    return _narrowest_first([_settled(fact, measures) for fact in _ends_joined(facts)])


def _ends_joined(facts: Sequence[Fact]) -> list[Fact]:
    """A minimum on one row and its maximum on the next are one range."""
    joined: list[Fact] = []
    for fact in facts:
        last = joined[-1] if joined else fact
        is_same = (label_words(last.label), last.unit, last.section) == (
            label_words(fact.label),
            fact.unit,
            fact.section,
        )
        lower, upper = (last, fact) if last.low is not None else (fact, last)
        if joined and is_same and lower.numbers == [lower.low] and upper.numbers == [upper.high]:
            joined[-1] = replace(last, low=lower.low, high=upper.high, words=f"{last.words} | {fact.words}")
        else:
            joined.append(fact)
    return joined


def _settled(fact: Fact, measures: Sequence[str]) -> Fact:
    quantity, concept = _SURROUNDINGS.get(fact.unit, ("", ""))
    is_bare = label_words(fact.label) - {"range"} == {quantity}
    if is_bare and fact.concept in ("measuring_range", concept, "") and fact.low is not None:
        # "Temperature range" is what a thermometer measures, and what anything else works in.
        if quantity in measures:
            return replace(fact, concept="measuring_range", part=Part.PERFORMANCE, quantity=quantity)
        return replace(fact, concept=concept, part=Part.WORKING_CONDITION, quantity="")
    if fact.concept not in _OF_A_QUANTITY or not fact.numbers:
        return fact
    if fact.unit == "g" and "acceleration" in measures and "weight" not in measures:
        fact = replace(fact, unit="g₀")
    fitting = [name for name in measures if fact.unit and QUANTITIES[name].unit == fact.unit]
    return replace(fact, quantity=fact.quantity or next(iter(fitting or measures[: len(measures) == 1]), ""))


def _narrowest_first(facts: list[Fact]) -> list[Fact]:
    """Where one table gives several operating temperatures, the whole device works in the narrowest."""
    ranges = [f for f in facts if f.concept == "operating_temperature" and not f.is_absolute_maximum]
    ranges = [fact for fact in ranges if fact.low is not None and fact.high is not None]
    if rivals := [fact for fact in ranges if fact.section == ranges[0].section]:
        narrowest = min(rivals, key=lambda fact: max(fact.numbers) - min(fact.numbers))
        facts.remove(narrowest)
        facts.insert(0, narrowest)
    return facts
