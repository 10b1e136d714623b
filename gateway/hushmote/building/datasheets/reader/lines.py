"""Finds the structure in lines of text: bullets, headings, and tables drawn with bars or spaces."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from hushmote.building.datasheets.reader.document import MAX_LINE, Block, Form, tidy
from hushmote.building.datasheets.reader.tables import Line, Rules, Span, header_at, read_table

BULLET = re.compile(r"(?:[•●▪■◆►➢‣·✓]\s*|[-*+–]\s+(?=\S))")
CAPTION = re.compile(r"(?i:table|figure|fig\.) ?\d+(?:[.-]\d+)*[.:]?(?: -)? (?=[A-Z])")
_HEADING = re.compile(r"(#{1,6}|={2,6})\s*(\w.*)")
_RULE = re.compile(r"[-=_*|:+\s]*")
_MOST_ROWS = 200
_WRAPPED = 55  # characters. A shorter line was ended on purpose


def blocks_in(lines: Sequence[str], form: Form = Form.TEXT, level: int = 0) -> Iterator[Block]:
    """Turns the lines of one paragraph, or of one item, into blocks."""
    return unwrapped(_each_line(lines, form, level))


def dotted_row(text: str) -> tuple[str, ...]:
    """The label and the value of "Supply voltage.......6 V". Empty for any other line."""
    label, dots, value = (each.strip() for each in re.sub(r"\.(?: ?\.){3,}", "\0", text).partition("\0"))
    return (label, value.replace("\0", " ")) if label and dots and value else ()


def _each_line(lines: Sequence[str], form: Form, level: int) -> Iterator[Block]:
    lines = [line for line in lines if not _RULE.fullmatch(line)]
    is_spaced = any("  " in line.strip() for line in lines)
    placed = [_placed(line, at) if is_spaced else [] for at, line in enumerate(lines)]
    at = 0
    while at < len(lines):
        if header := header_at(placed, at):
            at += header.line_count
            rows, count = read_table(header, placed[at : at + _MOST_ROWS], Rules(), _ends_table)
            yield from rows
            at += count
        else:
            yield from _line(lines[at], form, level)
            at += 1


def _placed(line: str, number: int) -> Line:
    """Its words, as if set in a fixed-width font. None of a line that has other means of marking cells."""
    if "|" in line or "\t" in line or len(line) > MAX_LINE:
        return []
    return [Span(it[0], it.start() / 2, it.end() / 2, 1.2 * number) for it in re.finditer(r"\S+", line)]


def _ends_table(line: Line) -> bool:
    return not line or bool(BULLET.match(f"{line[0].text} ")) or line[0].text.startswith("#")


def _line(line: str, form: Form, level: int) -> Iterator[Block]:
    text = line.strip()
    if found := _HEADING.fullmatch(text):
        yield Block(Form.HEADING, (tidy(found[2].rstrip("#= ")),), level=len(found[1]))
    elif len(text) > MAX_LINE:
        yield from (Block(Form.TEXT, (piece,)) for piece in textwrap.wrap(tidy(text), MAX_LINE))
    elif found := BULLET.match(text):
        yield Block(Form.ITEM, (tidy(text[found.end() :]),), level=level + 1 + line[0].isspace())
    elif "|" in text or ("\t" in text and form is Form.TEXT):
        cells = text.removeprefix("|").removesuffix("|").split("|") if "|" in text else line.split("\t")
        yield Block(Form.ROW, tuple(map(tidy, cells)))
    elif dotted := dotted_row(tidy(text)):
        yield Block(Form.ROW, dotted)
    elif re.match(r"\S+(?: \S+)*\s{3}", text) and ":" not in text:
        yield Block(Form.ROW, tuple(map(tidy, re.split(r"\s{2,}", text))))
    else:
        yield Block(form, (tidy(text),), level=level)


def unwrapped(blocks: Iterable[Block], width: int = _WRAPPED) -> Iterator[Block]:
    """Joins the lines of a sentence, but not a list of "label: value" lines."""
    held, last = None, ""
    for block in blocks:
        text = block.text
        if (
            held
            and held.form in (Form.TEXT, Form.ITEM)
            and (
                block.form is Form.TEXT
                or ((block.form, block.level) == (held.form, held.level) and text[:1].islower())
            )
            and len(held.text) < MAX_LINE
            and not (last.endswith((".", "!", "?")) and text[:1].isupper())
            and ":" not in text[:40]
            and (len(last) >= width or text[:1].islower() or last.endswith((" to", ",")))
            and (last.count(" ") > 5 or text[:1].islower() or last.endswith((" to", ",")))
            and (":" not in last[:40] or not text[:1].isupper())
        ):
            is_broken = re.search("[a-z]-$", last) and text[:1].islower()
            joined = held.text[:-1] + text if is_broken else f"{held.text} {text}"
            held = Block(held.form, (joined,), held.page, held.level)
        else:
            yield from [held] if held else []
            held = block
        last = text
    yield from [held] if held else []
