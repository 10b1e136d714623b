"""Finds the measured quantities, interfaces and networks that a datasheet's sentences name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from hushmote.building.datasheets.description import Fact, Part
from hushmote.building.datasheets.ontology import INTERFACES, MEASURANDS, NETWORKS
from hushmote.building.datasheets.reader.document import Form
from hushmote.building.datasheets.reader.sections import ABOUT_THE_DEVICE, OPENING_PAGES, Role, Section
from hushmote.building.datasheets.reader.words import split_sentences

_MOST_SENTENCES = 400
_OPENING = 4  # sentences, in which a datasheet says what the device is
_SENSES = r"measur|detect|sens(?:e|ing|ors? (?:for|of))|monitor|read(?:s|ing)?\b|report|track|record"
_VERB_BEFORE = re.compile(rf"\b(?:{_SENSES})[^.;]{{0,45}}$", re.IGNORECASE)
_NOUN_AFTER = re.compile(
    r"\W{0,2}(?:[\w()-]+ ){0,2}?(?:sens[oi]|detect|measurement|monitor|meter|probe|reading"
    r"|transmitter|transducer|logger)",
    re.I,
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
_HAS_SENSOR = re.compile(
    r"(?i)\b(?:has|contains?|includes?|features?|featuring|consists of|equipped|comes with|packed with"
    r"|integrate[sd]|built-?in|embedded|on-?board|combines?)\b(?:(?!\b(?:for|to|can)\b)[^.;]){0,90}$"
)
_SENSORS_LISTED = re.compile(r"(?i)(?:\bsensors?,? (?:such as|including|like)|\bsensors:|\bmeasur\w+) ")
# Words that I2C and SPI sheets use of their own buses too.
_LOOSE_NAME = re.compile(r"(?i)serial[- ]ports?|single[- ]bus|baud ?(?:rate)?|.*[:|] ?serial")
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
        if section.role in ABOUT_THE_DEVICE
        for block in section.blocks
        for text in ([block.text] if block.form is Form.ROW else split_sentences(block.text))
    )
    return list(islice(found, _MOST_SENTENCES))


def function_sentences(sentences: Sequence[Sentence]) -> list[Sentence]:
    """The sentences that say what the device does, without the short labels of drawings."""
    prose = [each for each in sentences if each.section.role is Role.FUNCTION and " | " not in each.text]
    return [each for each in prose if each.text.count(" ") >= 4 and not each.text.isupper()][:20]


def quantities_named(text: str) -> list[str]:
    return _without_hidden([mention.quantity for mention in _mentions(text)])


def measured_quantities(
    title: Fact | None, sentences: Sequence[Sentence], rows: Sequence[Fact]
) -> list[Fact]:
    """Finds the quantities that the title names, that prose says are sensed, or that have an accuracy.

    Prose also names what disturbs a sensor, and what it could be used for, so a mention alone is not enough.
    """
    found: dict[str, Fact] = {}
    if title:
        found = {
            name: replace(title, concept="measures", part=Part.FUNCTION, text=name)
            for name in quantities_named(title.text)
        }
    # Failing all else, the first sentence may be a subtitle.
    opening = function_sentences(sentences) or [each for each in sentences[:1] if not found]
    features = [each for each in sentences if each.section.role is Role.FEATURES][:20]
    in_title = set(found)
    for at, sentence in enumerate(opening + features):
        for names, is_built_in in _measured_lists(sentence.text):
            is_more_exact = any(in_title & set(MEASURANDS[name].hides) for name in names)
            is_early = at < min(_OPENING, len(opening)) and (is_more_exact or not in_title)
            if not found or found.keys() & names or is_early or is_built_in:
                for name in names:
                    found.setdefault(name, sentence.fact("measures", Part.FUNCTION, name))
    for row in rows:
        if (
            row.concept in ("accuracy", "resolution")
            and row.quantity
            and row.unit == MEASURANDS[row.quantity].unit
        ):
            found.setdefault(
                row.quantity,
                Fact("measures", Part.FUNCTION, row.words, row.page, row.section, text=row.quantity),
            )
    means = {each for name in in_title for each in MEASURANDS[name].by_way_of} - in_title
    return [found[name] for name in _without_hidden(list(found)) if name not in means]


def _without_hidden(names: Sequence[str]) -> list[str]:
    hidden = {each for name in names for each in MEASURANDS[name].hides}
    return [name for name in dict.fromkeys(names) if name not in hidden]


def _mentions(text: str) -> list[_Mention]:
    return sorted(
        _Mention(found.start(), found.end(), name, bool(found["instrument"]))
        for name, quantity in MEASURANDS.items()
        for found in quantity.pattern.finditer(text)
        if found["instrument"]
        or not _NOT_MEASURED_BEFORE.search(text[max(found.start() - 12, 0) : found.end()])
        if not _NOT_MEASURED_AFTER.match(text, found.end())
    )


def _measured_lists(text: str) -> Iterator[tuple[list[str], bool]]:
    """Lists as in "measures temperature and humidity", each with whether the device is said to have it."""
    lists: list[list[_Mention]] = []
    for mention in _mentions(text):
        gap = text[lists[-1][-1].end : mention.start] if lists else None
        if gap is not None and (_is_a_list(gap) or (len(gap) < 32 and _LISTED.fullmatch(gap))):
            lists[-1].append(mention)
        else:
            lists.append([mention])
    for each in lists:
        before = text[max(each[0].start - 100, 0) : each[0].start]
        is_named = any(it.is_instrument or _NOUN_AFTER.match(text, it.end, it.end + 50) for it in each)
        if noun := re.search(r" sensors\b", text[each[-1].end : each[-1].end + 80]):
            is_named = is_named or _is_a_list(noun.string[: noun.start()])
        is_listed = any(_is_a_list(f",{before[it.end() :]},") for it in _SENSORS_LISTED.finditer(before))
        if (is_named or is_listed or _VERB_BEFORE.search(before[-60:])) and not _DENIED.search(before):
            yield [mention.quantity for mention in each], bool(is_named and _HAS_SENSOR.search(before))


def _is_a_list(gap: str) -> bool:
    """Whether the text between two items is only more short items, such as ", wind speed, and "."""
    items = re.split(r"[,()]|\band\b", gap)
    return not gap.strip() or (len(items) > 2 and all(len(item.split()) <= 2 for item in items))


def interfaces_and_networks(
    title: Fact | None, sentences: Sequence[Sentence], kind: str, is_pdf: bool
) -> list[Fact]:
    """The interfaces to a host, and the networks that the device can join."""
    heading = [Sentence(title.text, 1, Section("", Role.FEATURES), False)] if title else []
    ordered = sorted([*heading, *sentences], key=lambda each: each.section.role is not Role.FEATURES)
    # A board's converter takes analogue inputs. A sensor's is inside it.
    patterns = INTERFACES | ({"analog": _CONVERTER} if kind == "processor" else {})
    opening = [each for each in ordered if each.page <= OPENING_PAGES or not is_pdf]
    found = list(_named("interface", patterns, opening, kind)) or list(
        _named("interface", patterns, ordered, kind)
    )
    if kind == "sensor" and any(fact.text in ("i2c", "spi") for fact in found):
        found = (
            list(_named("interface", patterns, opening if is_pdf else ordered, kind, _LOOSE_NAME)) or found
        )
        if is_pdf:  # a chip's sheet also describes the analogue signals inside it
            found = [
                it
                for it in found
                if it.text != "analog" or re.search(r"(?i)analog\S* (?:\w+ )?out", it.words)
            ]
    return [*found, *_named("network", NETWORKS, opening, kind)]


def _named(
    concept: str,
    patterns: Mapping[str, re.Pattern[str]],
    sentences: Sequence[Sentence],
    kind: str,
    ignored: re.Pattern[str] | None = None,
) -> Iterator[Fact]:
    for name, pattern in patterns.items():
        for sentence in sentences:
            matches = (
                it for it in pattern.finditer(sentence.text) if not ignored or not ignored.fullmatch(it[0])
            )
            if not (found := next(matches, None)):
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
