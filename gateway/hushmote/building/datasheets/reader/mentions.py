"""Finds what a device measures, and how it connects, in what its datasheet says of it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from hushmote.building.datasheets.description import Fact, Part
from hushmote.building.datasheets.ontology import INTERFACES, NETWORKS, QUANTITIES
from hushmote.building.datasheets.reader.document import Form
from hushmote.building.datasheets.reader.sections import OF_THE_DEVICE, Role, Section
from hushmote.building.datasheets.reader.words import sentences

_MOST_SENTENCES = 400
_OPENING = 4  # sentences, in which a datasheet says what the device is
_SENSES = r"measur|detect|sens(?:e|ing|ors? (?:for|of))|monitor|read(?:s|ing)?\b|report|track|record"
_VERB_BEFORE = re.compile(rf"\b(?:{_SENSES})[^.;]{{0,45}}$", re.IGNORECASE)
_NOUN_AFTER = re.compile(
    r"\W{0,2}(?:[\w()-]+ ){0,2}?(?:sens[oi]|detect|measurement|monitor|meter|probe|reading)", re.I
)
_LISTED = re.compile(
    r"(?:[ -]?[\w()-]+){0,2}? ?(?:(?:[,&/+]|\band\b|\bor\b|as well as|\bwith\b) ?(?:[\w.()-]+ ?){0,3}?){1,2}",
    re.I,
)
_NOT_MEASURED_BEFORE = re.compile(
    r"\b(?:(?:operating|working|storage|no|not|without)[- ]\w|colou?r temp"
    r"|(?:supply|input|output|low|wide|analog"
    r"|logic|sleep|standby|quiescent|battery|reference)[- ](?:volt|curr))\w*$",
    re.IGNORECASE,
)
_NOT_MEASURED_AFTER = re.compile(
    r"[- ](?:compensat|regulat|consumption|output|signal|drift|coefficient"
    r"|stab|source|proof|resist|suppl|draw)",
    re.I,
)
_DENIED = re.compile(
    r"\b(?:no|not|without|unlike|different from|compared (?:to|with)|instead of|rather than|n't)\b"
    r"(?: [\w/]+){0,3} $",
    re.IGNORECASE,
)
_CONVERTER = re.compile(r"\bADCs?\b|\b[Aa]nalog\b(?![- ](?:to|supply|Devices))")
_OF_THE_HOST = re.compile(r"(?i)\b(?:connect|plug|wire|attach|solder)\b|\byour\b")


class Sentence(NamedTuple):
    text: str
    page: int
    section: Section
    is_prose: bool

    def fact(self, concept: str, part: Part, value: str) -> Fact:
        return Fact(concept, part, self.text, self.page, self.section.heading, text=value)


class _Mention(NamedTuple):
    start: int
    end: int
    quantity: str
    is_instrument: bool


def sentences_in(sections: Sequence[Section]) -> list[Sentence]:
    found = (
        Sentence(text, block.page, section, block.form is Form.TEXT)
        for section in sections
        if section.role in OF_THE_DEVICE
        for block in section.blocks
        for text in ([block.text] if block.form is Form.ROW else sentences(block.text))
    )
    return list(islice(found, _MOST_SENTENCES))


def function_sentences(said: Sequence[Sentence]) -> list[Sentence]:
    """The function description. Labels in drawings and captions are too short to be part of it."""
    prose = [each for each in said if each.section.role is Role.FUNCTION and " | " not in each.text]
    return [each for each in prose if each.text.count(" ") >= 4 and not each.text.isupper()][:20]


def quantities_named(text: str) -> list[str]:
    return _unhidden([mention.quantity for mention in _mentions(text)])


def measured(title: Fact | None, said: Sequence[Sentence], rows: Sequence[Fact]) -> list[Fact]:
    """What the title names, what is said to be measured along with that, and what has an accuracy.

    Prose also names what disturbs a sensor, and what it could be used for, so a mention alone is not enough.
    """
    found: dict[str, Fact] = {}
    if title:
        found = {
            name: replace(title, concept="measures", part=Part.FUNCTION, text=name)
            for name in quantities_named(title.text)
        }
    opening = function_sentences(said)
    features = [each for each in said if each.section.role is Role.FEATURES][:20]
    in_title = set(found)
    for at, sentence in enumerate(opening + features):
        for names in _measured_lists(sentence.text):
            is_more_exact = any(in_title & set(QUANTITIES[name].hides) for name in names)
            is_early = at < min(_OPENING, len(opening))
            if not found or found.keys() & names or (is_early and (is_more_exact or not in_title)):
                found = found | {
                    name: sentence.fact("measures", Part.FUNCTION, name)
                    for name in names
                    if name not in found
                }
    for row in rows:
        if (
            row.concept in ("accuracy", "resolution")
            and row.quantity
            and row.unit == QUANTITIES[row.quantity].unit
        ):
            found.setdefault(
                row.quantity,
                Fact("measures", Part.FUNCTION, row.words, row.page, row.section, text=row.quantity),
            )
    means = {each for name in in_title for each in QUANTITIES[name].by_way_of} - in_title
    return [found[name] for name in _unhidden(list(found)) if name not in means]


def _unhidden(names: Sequence[str]) -> list[str]:
    hidden = {each for name in names for each in QUANTITIES[name].hides}
    return [name for name in dict.fromkeys(names) if name not in hidden]


def _mentions(text: str) -> list[_Mention]:
    return sorted(
        _Mention(found.start(), found.end(), name, bool(found["instrument"]))
        for name, quantity in QUANTITIES.items()
        for found in quantity.pattern.finditer(text)
        if found["instrument"]
        or not _NOT_MEASURED_BEFORE.search(text[max(found.start() - 12, 0) : found.end()])
        if not _NOT_MEASURED_AFTER.match(text, found.end())
    )


def _measured_lists(text: str) -> Iterator[list[str]]:
    """As in "measures temperature, pressure and humidity", or "a humidity and temperature sensor"."""
    lists: list[list[_Mention]] = []
    for mention in _mentions(text):
        gap = text[lists[-1][-1].end : mention.start] if lists else None
        if gap is not None and len(gap) < 32 and (not gap.strip() or _LISTED.fullmatch(gap)):
            lists[-1].append(mention)
        else:
            lists.append([mention])
    for each in lists:
        before = text[max(each[0].start - 60, 0) : each[0].start]
        is_sensed = _VERB_BEFORE.search(before) or any(
            _NOUN_AFTER.match(text, m.end, m.end + 50) for m in each
        )
        if (is_sensed or any(mention.is_instrument for mention in each)) and not _DENIED.search(before):
            yield [mention.quantity for mention in each]


def connections(title: Fact | None, said: Sequence[Sentence], kind: str) -> Iterator[Fact]:
    heading = [Sentence(title.text, 1, Section("", Role.FEATURES), False)] if title else []
    ordered = sorted([*heading, *said], key=lambda each: each.section.role is not Role.FEATURES)
    # A board's converter takes analogue inputs. A sensor's is inside it.
    interfaces = INTERFACES | ({"analog": _CONVERTER} if kind == "processor" else {})
    yield from _named("interface", interfaces, ordered, kind)
    yield from _named("network", NETWORKS, ordered, kind)


def _named(
    concept: str, patterns: Mapping[str, re.Pattern[str]], said: Sequence[Sentence], kind: str
) -> Iterator[Fact]:
    for name, pattern in patterns.items():
        for sentence in said:
            if not (found := pattern.search(sentence.text)):
                continue
            before, after = (
                sentence.text[max(found.start() - 40, 0) : found.start()],
                sentence.text[found.end() :],
            )
            is_denied = _DENIED.search(before) or re.fullmatch(r"(?i) ?[:|] ?(?:no|none|0|n/a|-)", after)
            # A sensor's page speaks of the USB port and the radio of the board that it is plugged into.
            is_the_hosts = (
                kind != "processor"
                and (name == "usb" or concept == "network")
                and (sentence.is_prose and _OF_THE_HOST.search(sentence.text))
            )
            if not is_denied and not is_the_hosts:
                yield sentence.fact(concept, Part.INTERFACE, name)
                break
