"""Splits a datasheet at its headings, and gives each section a role, such as specification or tutorial."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from hushmote.building.datasheets.reader.document import BOLD_LEVEL, Block, Document, Form
from hushmote.building.datasheets.reader.lines import CAPTION
from hushmote.building.datasheets.reader.tables import roles_of
from hushmote.building.datasheets.reader.words import HEADINGS, words_of
from hushmote_models.datasheets.model import WordCounts, look_up


class Role(StrEnum):
    FUNCTION = "function"
    FEATURES = "features"
    SPECIFICATION = "specification"
    PINS = "pins"
    ABSOLUTE_MAXIMUM = "absolute_maximum"
    TUTORIAL = "tutorial"
    OTHER = "other"


ABOUT_THE_DEVICE = (Role.SPECIFICATION, Role.FEATURES, Role.FUNCTION, Role.PINS)  # the most trusted first
OPENING_PAGES = 3  # of a PDF, which say what the device is. Later ones say how to use it
ABSOLUTE = re.compile(
    r"\babs(?:olute|\.)? ?(?:min|max|rating|limit)|limiting values|^maximum ratings", re.IGNORECASE
)
_USUAL = {frozenset(words_of(phrase)): Role(role) for role, phrase in HEADINGS}
_BARE = re.compile(r"[\d. ]*[A-Z][A-Za-z &/]*(?:\(\d\))? ?:?")
_OF_SPECIFICATIONS = re.compile(r"(?i)(?<!typical )characteristics|specification|operating (?:cond|range)")
_TEXT_FOOTNOTE = re.compile(r"(?:\d{1,2}|\(\d{1,2}\)|Note ?\d{1,2}:|[†‡]) [A-Z][a-z]*(?: \S+){5}")
_CAPTION_LEVEL = BOLD_LEVEL + 1
_IMPLIED_LEVEL = 7  # the level of a heading that only its words give away


@dataclass
class Section:
    heading: str
    role: Role
    blocks: list[Block] = field(default_factory=list)


def split_into_sections(document: Document, title: str, dictionary: WordCounts) -> list[Section]:
    sections = [Section("", Role.FUNCTION)]
    above: list[tuple[int, Role]] = []
    in_tutorial, title_words = False, frozenset(words_of(title))
    for block in _with_implied_headings(_without_footnotes(document.blocks)):
        if block.form is not Form.HEADING:
            sections[-1].blocks.append(block)
            continue
        words = frozenset(words_of(block.text))
        if document.is_pdf and sections[-1].role is Role.FEATURES and _is_bold_feature(block, words):
            sections[-1].blocks.append(replace(block, form=Form.ITEM))
            continue
        above = [each for each in above if each[0] < block.level]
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
    return _of_a_pdf(sections) if document.is_pdf else sections


def _is_bold_feature(heading: Block, words: frozenset[str]) -> bool:
    """Whether what looks like a heading is an item, as some makers list features in bold with no bullets."""
    is_usual = words in _USUAL or ABSOLUTE.search(heading.text) or _OF_SPECIFICATIONS.search(heading.text)
    return heading.level == BOLD_LEVEL and not is_usual and not heading.text.isupper()


def _of_a_pdf(sections: list[Section]) -> list[Section]:
    """Corrects roles by a section's page and tables, since a long sheet has many unusual headings."""
    for section in sections:
        usual = _USUAL.get(frozenset(words_of(section.heading)))
        headers = (roles_of(block.cells) or () for block in section.blocks if block.form is Form.ROW)
        if section.role is Role.ABSOLUTE_MAXIMUM or usual in (Role.TUTORIAL, Role.OTHER):
            continue
        if any({"low", "high", "unit"} <= {*roles} for roles in headers):
            section.role = Role.SPECIFICATION
        elif section.role in (Role.FUNCTION, Role.FEATURES):
            last_page = OPENING_PAGES * (3 if usual else 1)
            section.blocks = [block for block in section.blocks if block.page <= last_page]
    return sections


def _without_footnotes(blocks: Sequence[Block]) -> list[Block]:
    """Drops footnotes, which only qualify figures. In text, one is a numbered sentence under a table."""
    kept: list[Block] = []
    for block in blocks:
        is_under_table = kept and kept[-1].form is Form.ROW and block.form is Form.TEXT
        if block.form is not Form.NOTE and not (is_under_table and _TEXT_FOOTNOTE.match(block.text)):
            kept.append(block)
    return kept


def _has_prose(section: Section) -> bool:
    return section.role is Role.FUNCTION and any(block.text.endswith(".") for block in section.blocks)


def _role(
    heading: str, words: frozenset[str], dictionary: WordCounts, parent: Role | None, in_tutorial: bool
) -> Role:
    if ABSOLUTE.search(heading):
        return Role.ABSOLUTE_MAXIMUM
    heading = re.sub(r"(?<=\w) \(.*unless.*", "", CAPTION.sub("", heading))
    usual = _USUAL.get(frozenset(words_of(heading))) or _USUAL.get(words)
    if parent is Role.ABSOLUTE_MAXIMUM and _OF_SPECIFICATIONS.search(heading):
        return Role.SPECIFICATION
    if parent in (Role.ABSOLUTE_MAXIMUM, Role.TUTORIAL):
        return usual if usual in (Role.SPECIFICATION, Role.ABSOLUTE_MAXIMUM) else parent
    if usual:
        return Role.TUTORIAL if in_tutorial and usual is Role.FUNCTION else usual
    if parent in (Role.SPECIFICATION, Role.FEATURES, Role.OTHER):
        return parent
    if 2 * len(dictionary.known(words)) >= len(words) and (found := look_up(dictionary, words)):
        return Role(found) if found != Role.ABSOLUTE_MAXIMUM or "rating" in words else Role.SPECIFICATION
    return parent or (Role.TUTORIAL if in_tutorial else Role.FUNCTION)


def _with_implied_headings(blocks: Sequence[Block]) -> Iterator[Block]:
    """Finds headings that are not set as headings: a line that says just "Specifications", or a caption."""
    level = _IMPLIED_LEVEL
    for at, block in enumerate(blocks):
        if CAPTION.match(block.text) and block.form is not Form.ROW:
            # A caption may be under its table, and must not then name what follows.
            if any(below.form is Form.ROW and roles_of(below.cells) for below in blocks[at + 1 : at + 3]):
                yield Block(Form.HEADING, block.cells, block.page, max(level, _CAPTION_LEVEL))
            continue
        ends_in_number = len(block.cells) == 2 and block.cells[1].isdigit()
        if ends_in_number and (block.page > 1 or ABSOLUTE.search(block.text)):
            continue  # a line of the table of contents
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
