"""Parses a search such as "an I²C humidity sensor that works at −20 °C", and matches descriptions."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hushmote.building.datasheets.description import KINDS, Description
from hushmote.building.datasheets.ontology import INTERFACES, MEASURANDS, NETWORKS
from hushmote.building.datasheets.reader.document import MAX_LINE, tidy
from hushmote.building.datasheets.reader.values import plain_numbers, values_in
from hushmote.building.datasheets.reader.words import words_of
from hushmote.errors import UserError

_CONDITIONS = {"V": "supply_voltage", "°C": "operating_temperature", "%": "operating_humidity"}
_VOCABULARIES = {
    "interface": INTERFACES,
    "network": NETWORKS,
    "measures": {name: quantity.pattern for name, quantity in MEASURANDS.items()},
    "kind": {kind: re.compile(rf"(?i)\b{kind}s?\b") for kind in KINDS},
}
_SMALL_WORDS = frozenset(
    words_of(
        "any all some every device node module works runs running operates measures senses "
        "detects reads supply powered power interface bus over via using uses between down up "
        "still also made relative level find me"
    )
)
_ACCURATE = re.compile(r"(?i)(?:accura(?:te|cy)(?: (?:to|of|within))*|within) ?$")


@dataclass(frozen=True)
class SearchQuery:
    named: tuple[tuple[str, str], ...]  # a concept, and one of its values
    conditions: tuple[tuple[str, float], ...]  # a working range, and what must be inside it
    accuracies: tuple[tuple[str, float], ...]  # a unit, and the largest error
    words: frozenset[str]  # of its maker, model or title

    def matches(self, description: Description) -> bool:
        """Whether it meets every term. A term on which the datasheet is silent is not met."""
        spans = [(description.span(concept), number) for concept, number in self.conditions]
        errors = [
            (fact.unit, max(map(abs, fact.numbers))) for fact in description.about("accuracy") if fact.numbers
        ]
        worst = {unit: max(error for each, error in errors if each == unit) for unit, _ in errors}
        return (
            all(value in description.texts(concept) for concept, value in self.named)
            and all(span and span[0] <= number <= span[1] for span, number in spans)
            and all(unit in worst and worst[unit] <= error for unit, error in self.accuracies)
            and self.words <= device_words([description])
        )


def device_words(descriptions: Sequence[Description]) -> set[str]:
    return {
        word
        for each in descriptions
        for name in ("maker", "model", "title")
        for word in words_of(each.text(name))
    }


def parse_query(text: str, names: Collection[str]) -> SearchQuery:
    """Refuses a word that is neither understood nor in `names`: ignoring "not" would answer wrongly."""
    rest = plain_numbers(re.sub(r"(?i)\bminus ", "-", tidy(text[:MAX_LINE])))
    conditions: list[tuple[str, float]] = []
    accuracies: list[tuple[str, float]] = []
    for value in reversed([each for each in values_in(rest) if each.unit]):
        accurate = _ACCURATE.search(rest[: value.start])
        *ends, unit = value.kept(is_difference := bool(accurate or value.is_tolerance))
        numbers = [end for end in ends if isinstance(end, float)]
        if is_difference:
            accuracies.append((str(unit), max(numbers)))
        elif unit in _CONDITIONS:
            conditions += [(_CONDITIONS[str(unit)], number) for number in numbers]
        else:
            continue
        rest = f"{rest[: accurate.start() if accurate else value.start]} {rest[value.end :]}"
    named = []
    for concept, patterns in _VOCABULARIES.items():
        named += [(concept, name) for name, pattern in patterns.items() if pattern.search(rest)]
        for pattern in patterns.values():
            rest = pattern.sub(" ", rest)
    rest, analog = re.subn(r"(?i)\banalog(?:ue)?\b", " ", rest)
    words = frozenset(words_of(rest)) - _SMALL_WORDS - {"accuracy"}
    strange = [
        *sorted(words - set(names)),
        *re.findall(r"(?i)\bor\b|(?<!\w)[-+]?\d[\d.]*|[^\W\da-z_]+", rest),
    ]
    if strange:
        raise UserError(
            f'"{strange[0]}" is not understood, and no attached datasheet has that name. Ask for quantities, '
            'interfaces, makers, and conditions with their units, as in "an I2C humidity sensor that '
            'works at -20 °C and 3.3 V". For anything else, use `hushmote query`.'
        )
    return SearchQuery(
        (*named, *[("interface", "analog")] * bool(analog)), tuple(conditions), tuple(accuracies), words
    )
