"""Turns specification rows into facts: sorts each with the dictionary, and matches it to a concept."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hushmote.building.datasheets.description import Fact, Part
from hushmote.building.datasheets.ontology import MEASURANDS, Concept
from hushmote.building.datasheets.reader.document import Form
from hushmote.building.datasheets.reader.matching import QUALIFIERS, Match, Matcher, label_words
from hushmote.building.datasheets.reader.rows import SUPPLY_PIN, Row, rows_in
from hushmote.building.datasheets.reader.sections import (
    ABOUT_THE_DEVICE,
    ABSOLUTE,
    OPENING_PAGES,
    Role,
    Section,
)
from hushmote.building.datasheets.reader.values import Value, kept_unit
from hushmote_models.datasheets.model import WordCounts, look_up

MAX_ROWS = 2000
_DIFFERENCES = ("accuracy", "resolution", "repeatability", "drift", "hysteresis")
_OF_A_QUANTITY = (*_DIFFERENCES, "measuring_range", "response_time")
_AMBIENT = {"°C": ("temperature", "operating_temperature"), "%": ("humidity", "operating_humidity")}
_END = re.compile(r"\b(min|max)(?:imum)?\b", re.IGNORECASE)
_OF_AN_ERROR = re.compile(r"(?i)accura|\berror|repeatab|precision")
_NOT_ALL_CONDITIONS = re.compile(r"(?i)accura|performance")  # as in "0 to 65 °C, full accuracy"
_ROLES = (*ABOUT_THE_DEVICE, Role.ABSOLUTE_MAXIMUM)


def specification_facts(sections: Sequence[Section], dictionary: WordCounts, matcher: Matcher) -> list[Fact]:
    """Gives the facts, most trusted first: specifications before features, tables before sentences."""
    rows = [(row, section) for section in sections if section.role in _ROLES for row in rows_in(section)]
    rows = [(row, section) for row, section in rows if _is_reliable(row, section)]
    rows.sort(key=lambda each: (bool(each[0].sentence), _ROLES.index(each[1].role)))
    facts: dict[object, Fact] = {}
    for row, section in rows[:MAX_ROWS]:
        for fact in _facts(row, section, dictionary, matcher):
            facts.setdefault((fact.concept or fact.label, fact.page, row.block, *fact.numbers), fact)
    return list(facts.values())


def _is_reliable(row: Row, section: Section) -> bool:
    """Whether to read a row. Past a PDF's opening, registers and labels in drawings look like rows too."""
    if row.block.page <= OPENING_PAGES or row.is_tabulated:
        return row.block.page == 1 or section.role is not Role.PINS
    is_address = re.fullmatch(r"0x[\dA-Fa-f]{2}", row.text) and "address" in row.block.text.lower()
    is_figure = any(value.unit for value in row.values)
    return bool(is_address) or (is_figure and section.role in (Role.SPECIFICATION, Role.ABSOLUTE_MAXIMUM))


def _labels(row: Row) -> list[str]:
    """Gives a row's labels. One that has only conditions, such as "0 to 70 °C", takes its group's name."""
    labels = [label for label in row.labels if re.search("[A-Za-z]{2}", label)]
    named = [label for label in labels if not re.search(r"=|^[-+]?\d", label)]
    return named or ([row.group] if row.is_tabulated and row.group and row.labels else labels[:1])


def _errors(values: Sequence[Value]) -> list[Value]:
    """Those of an accuracy's values that are errors. A range is the conditions in which the error holds."""
    if tolerances := [value for value in values if value.is_tolerance]:
        is_in_celsius = not tolerances[0].unit and {kept_unit(it.unit) for it in values} == {"", "°C"}
        return [replace(tolerances[0], unit="°C")] if is_in_celsius else tolerances
    errors = []
    for value in values[:1]:
        if value.low is None or value.high is None:
            errors += [] if value.is_condition else [value]
        elif value.low == -value.high or (value.is_tabulated and 0.5 <= -value.low / (value.high or 1) <= 2):
            errors.append(replace(value, low=None, high=max(-value.low, value.high)))
    return errors


def _facts(row: Row, section: Section, dictionary: WordCounts, matcher: Matcher) -> Iterator[Fact]:
    if not (labels := _labels(row)):
        return
    stated: Sequence[Value] = row.values
    if stated and _OF_AN_ERROR.search(" ".join(labels)) and not (stated := _errors(stated)):
        return
    by_unit: dict[str, Value] = {}  # a row may give temperature and humidity; °F after °C only repeats it
    for each in stated:
        if kept_unit(each.unit) == "°" and "temperature" in label_words(labels[-1]):
            each = replace(each, unit="°C")
        by_unit.setdefault(kept_unit(each.unit) or each.unit, each)
    if len(by_unit) > 1:
        by_unit.pop("", None)
    values: list[tuple[str, Value | None]] = [*by_unit.items()] or [("", None)]
    group = "Operating" if "operating" in label_words(section.heading) and not row.group else row.group
    for at, (unit, value) in enumerate(values[:2]):
        if at and {unit, values[0][0]} != _AMBIENT.keys():
            return
        part = look_up(dictionary, label_words(" ".join(labels))) or Part.UNSORTED
        label, (concept, _) = _best(labels, group, unit, part, matcher)
        if not concept and not (
            section.role in (Role.SPECIFICATION, Role.ABSOLUTE_MAXIMUM) and _is_complete(row, label)
        ):
            return
        if concept and value and not _fits(value, concept, row):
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
        elif concept and concept.name == "model" and not re.search(r"\d", row.text):
            return  # the heading of the next column
        elif not (concept and concept.units and section.role is not Role.SPECIFICATION):
            yield replace(fact, text=row.text)


def _fits(value: Value, concept: Concept, row: Row) -> bool:
    """Whether a value can be one of this concept. What is unsure is left out."""
    if row.is_tabulated and not value.unit and row.block.page > 1:
        return False  # its unit was not found
    if concept.name == "accuracy":
        return bool(_errors([value]))
    if concept.name == "resolution":
        return value.low is None or value.high is None or 0 < value.low < value.high
    return concept.name not in ("operating_temperature", "operating_humidity") or not (
        _NOT_ALL_CONDITIONS.search(row.conditions)
    )


def _is_complete(row: Row, label: str) -> bool:
    """Whether an unmatched row is worth keeping: it is no line of a wrapped cell, and no test condition."""
    is_listed = row.block.form is not Form.TEXT or ":" in row.block.text or " | " in row.block.text
    if row.block.page > 1 and not (row.is_tabulated and any(value.unit for value in row.values)):
        return False  # it may be from a drawing
    return bool(row.text) and is_listed and not re.search("[=@]", label) and label.count(" ") < 7


def _best(labels: Sequence[str], group: str, unit: str, part: str, matcher: Matcher) -> tuple[str, Match]:
    """Matches a row's labels, together and apart. One too short to match is tried with its group's name."""
    whole = " ".join(labels)
    parts = [each for each in reversed(labels[:4]) if label_words(whole) & QUALIFIERS <= label_words(each)]
    tried = dict.fromkeys([*filter(SUPPLY_PIN.fullmatch, parts), whole, *parts])
    label, best = max(
        ((each, matcher.match(each, unit, part)) for each in tried), key=lambda each: each[1].similarity
    )
    if group and not best.concept and len(label_words(label)) < 2 and not matcher.is_taught(label):
        borrowed = matcher.match(f"{group} {label}", unit, part)
        return (f"{group} {label}", borrowed) if borrowed.similarity > 0.95 else (label, best)
    return (label if best.concept else labels[0]), best


def _is_a_number(value: Value, concept: Concept | None, row: Row) -> bool:
    """Whether the number is the row's value, unlike the 2 of "2 ports" or of "2.0 mm pitch header"."""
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
            for name, each in MEASURANDS.items()
            if each.pattern.search(text)
        )
        in_label = (name for name, each in MEASURANDS.items() if each.pattern.search(fact.label))
        quantity = next((name for name in named if unit == MEASURANDS[name].unit), "") or next(in_label, "")
        quantity = "humidity" if "rh" in value.unit.lower() else quantity
    return replace(fact, low=low, typical=typical, high=high, unit=unit, quantity=quantity)


def resolved(facts: Sequence[Fact], measures: Sequence[str]) -> list[Fact]:
    """Gives each fact its quantity, now that the measured ones are known, and orders the ranges."""
    facts = _narrowest_first([_with_quantity(fact, measures) for fact in _ends_joined(facts)])
    return [*facts, *_operating_among_ratings(facts)]


def _operating_among_ratings(facts: Sequence[Fact]) -> list[Fact]:
    """Takes the operating temperature and humidity from the maximum ratings, if only those give them."""
    found = []
    for _, concept in _AMBIENT.values():
        ranges = [it for it in facts if it.concept == concept and it.low is not None and it.high is not None]
        if all(fact.is_absolute_maximum for fact in ranges):
            named = [fact for fact in ranges if "operating" in label_words(fact.label)]
            found += [replace(fact, is_absolute_maximum=False) for fact in named[:1]]
    return found


def _ends_joined(facts: Sequence[Fact]) -> list[Fact]:
    """Joins a minimum on one row and its maximum on the next into one range."""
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


def _with_quantity(fact: Fact, measures: Sequence[str]) -> Fact:
    quantity, concept = _AMBIENT.get(fact.unit, ("", ""))
    is_bare = label_words(fact.label) - {"range"} == {quantity}
    if is_bare and fact.concept in ("measuring_range", concept, "") and fact.low is not None:
        # "Temperature range" is what a thermometer measures, and what anything else works in.
        if quantity in measures:
            return replace(fact, concept="measuring_range", part=Part.PERFORMANCE, quantity=quantity)
        return replace(fact, concept=concept, part=Part.WORKING_CONDITION, quantity="")
    if (
        fact.unit == "g"
        and fact.concept in _OF_A_QUANTITY
        and "acceleration" in measures
        and "weight" not in measures
    ):
        fact = replace(fact, unit="g₀")
    fitting = [name for name in measures if fact.unit and MEASURANDS[name].unit == fact.unit]
    if (
        not fact.concept
        and fact.span
        and label_words(fact.label) - {*fitting} == {"operating", "range"}
        and fitting
    ):
        fact = replace(fact, concept="measuring_range", part=Part.PERFORMANCE)
    if fact.concept not in _OF_A_QUANTITY or not fact.numbers:
        return fact
    if fact.unit == "%" and not {*measures} <= {"humidity", "temperature"}:
        fitting = []  # it may be a share of any other reading
    elif fitting and fact.quantity not in fitting and fact.unit != "%":
        return replace(fact, quantity=fitting[0])  # "accuracy over temperature", in hPa, is of pressure
    return replace(fact, quantity=fact.quantity or next(iter(fitting or measures[: len(measures) == 1]), ""))


def _narrowest_first(facts: list[Fact]) -> list[Fact]:
    """Puts first the narrowest of a table's operating temperatures, in which the whole device works."""
    ranges = [f for f in facts if f.concept == "operating_temperature" and not f.is_absolute_maximum]
    ranges = [fact for fact in ranges if fact.low is not None and fact.high is not None]
    if rivals := [fact for fact in ranges if fact.section == ranges[0].section]:
        narrowest = min(rivals, key=lambda fact: max(fact.numbers) - min(fact.numbers))
        facts.remove(narrowest)
        facts.insert(0, narrowest)
    return facts
