"""Divides a datasheet by its headings. This takes the place of cleaning it up by hand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from hushmote.building.datasheets.reader.document import Block, Document, Form
from hushmote.building.datasheets.reader.examples import HEADINGS
from hushmote.building.datasheets.reader.words import words_of
from hushmote_models.datasheets.dictionary import look_up
from hushmote_models.datasheets.naive_bayes import WordCounts


class Role(StrEnum):
    FUNCTION = "function"
    FEATURES = "features"
    SPECIFICATION = "specification"
    PINS = "pins"
    ABSOLUTE_MAXIMUM = "absolute_maximum"
    TUTORIAL = "tutorial"
    OTHER = "other"


OF_THE_DEVICE = (Role.SPECIFICATION, Role.FEATURES, Role.FUNCTION, Role.PINS)  # the most trusted first
ABSOLUTE = re.compile(r"\babs(?:olute|\.)? ?(?:min|max|rating|limit)|limiting values", re.IGNORECASE)
_USUAL = {frozenset(words_of(phrase)): Role(role) for role, phrase in HEADINGS}
_BARE = re.compile(r"[\d. ]*[A-Z][A-Za-z &/]*(?:\(\d\))? ?:?")
_UNDRAWN = 7  # the level of a heading that only its words give away


@dataclass
class Section:
    heading: str
    role: Role
    blocks: list[Block] = field(default_factory=list)


def divide(document: Document, title: str, dictionary: WordCounts) -> list[Section]:
    sections = [Section("", Role.FUNCTION)]
    above: list[tuple[int, Role]] = []
    in_tutorial, title_words = False, frozenset(words_of(title))
    for block in _with_undrawn_headings(document):
        if block.form is not Form.HEADING:
            sections[-1].blocks.append(block)
            continue
        above = [each for each in above if each[0] < block.level]
        words = frozenset(words_of(block.text))
        is_first = len(sections) == 1 and block.level == 1
        is_title = is_first or (words <= title_words and len(words) > len(title_words) / 2)
        if is_title and words not in _USUAL and not ABSOLUTE.search(block.text):
            # The title, or a running head, which must not end the ratings that go on beneath it.
            role = sections[-1].role if block.page > 1 else Role.FUNCTION
            sections.append(Section(block.text, role))
            continue
        if _USUAL.get(words) is Role.FUNCTION and not any(map(_has_prose, sections[:20])):
            in_tutorial = False  # a page of two columns may come to its description last
        role = _role(
            block.text, words - title_words, dictionary, above[-1][1] if above else None, in_tutorial
        )
        in_tutorial = role is Role.TUTORIAL or (in_tutorial and role is not Role.SPECIFICATION)
        above.append((block.level, role))
        sections.append(Section(block.text, role))
    return sections


def _has_prose(section: Section) -> bool:
    return section.role is Role.FUNCTION and any(block.text.endswith(".") for block in section.blocks)


def _role(
    heading: str, words: frozenset[str], dictionary: WordCounts, parent: Role | None, in_tutorial: bool
) -> Role:
    if ABSOLUTE.search(heading):
        return Role.ABSOLUTE_MAXIMUM
    usual = _USUAL.get(frozenset(words_of(heading))) or _USUAL.get(words)
    if parent in (Role.ABSOLUTE_MAXIMUM, Role.TUTORIAL):
        return usual if usual in (Role.SPECIFICATION, Role.ABSOLUTE_MAXIMUM) else parent
    if usual:
        return Role.TUTORIAL if in_tutorial and usual is Role.FUNCTION else usual
    if parent in (Role.SPECIFICATION, Role.FEATURES, Role.OTHER):
        return parent
    if 2 * len(dictionary.known(words)) >= len(words) and (found := look_up(dictionary, words)):
        return Role(found) if found != Role.ABSOLUTE_MAXIMUM or "rating" in words else Role.SPECIFICATION
    return parent or (Role.TUTORIAL if in_tutorial else Role.FUNCTION)


def _with_undrawn_headings(document: Document) -> Iterator[Block]:
    """A line of plain or bold text, or a table's first cell, may say no more than "Specifications"."""
    level = _UNDRAWN
    for block in document.blocks:
        first = block.cells[0]
        level = block.level if block.form is Form.HEADING else level
        is_short = block.form is not Form.HEADING and len(first) < 60
        is_alone = is_short and block.form is not Form.ITEM and {*block.cells} <= {first, ""}
        role = _USUAL.get(frozenset(words_of(first))) if is_alone and _BARE.fullmatch(first) else None
        if block.form is Form.ROW and role is not Role.SPECIFICATION:
            role = None  # such as "Software", over a few rows of a table
        is_ratings = is_short and ABSOLUTE.search(first) and not re.search(r"\d ?(?:V|°)", block.text)
        if is_ratings or (role and first.lower().strip(": ") not in ("interface", "function", "connection")):
            yield Block(Form.HEADING, (first,), block.page, level)
            if is_alone:
                continue
        yield block
