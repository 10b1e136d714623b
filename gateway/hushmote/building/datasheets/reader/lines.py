"""Finds the structure in lines of text: bullets, headings, and tables drawn with bars or spaces."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from hushmote.building.datasheets.reader.document import MAX_LINE, Block, Form, tidy
from hushmote.building.datasheets.reader.tables import Cell, Columns

BULLET = re.compile(r"(?:[•●▪■◆►➢‣·✓]\s*|[-*+–]\s+(?=\S))")
_HEADING = re.compile(r"(#{1,6}|={2,6})\s*(\w.*)")
_RULE = re.compile(r"[-=_*|:+\s]*")
_WRAPPED = 55  # characters. A shorter line was ended on purpose


def blocks_in(lines: Iterable[str], form: Form = Form.TEXT, level: int = 0) -> Iterator[Block]:
    """The lines are one paragraph, or one item."""
    return unwrapped(_each_line(lines, form, level))


def _each_line(lines: Iterable[str], form: Form, level: int) -> Iterator[Block]:
    columns: Columns | None = None
    for line in lines:
        text = line.strip()
        if _RULE.fullmatch(text):
            continue
        if found := _HEADING.fullmatch(text):
            yield Block(Form.HEADING, (tidy(found[2].rstrip("#= ")),), level=len(found[1]))
        elif len(text) > MAX_LINE:
            yield from (Block(Form.TEXT, (piece,)) for piece in textwrap.wrap(tidy(text), MAX_LINE))
        elif found := BULLET.match(text):
            yield Block(Form.ITEM, (tidy(text[found.end() :]),), level=level + 1 + line[0].isspace())
        elif "|" in text or ("\t" in text and form is Form.TEXT):
            cells = text.removeprefix("|").removesuffix("|").split("|") if "|" in text else line.split("\t")
            yield Block(Form.ROW, tuple(map(tidy, cells)))
        else:
            spaced = [Cell(tidy(each[0]), *each.span()) for each in re.finditer(r"\S+(?: \S+)*", line)]
            columns = Columns.under(spaced) or columns
            if columns and len(spaced) > 1:
                yield Block(Form.ROW, columns.aligned(spaced))
            elif len(spaced) > 1 and spaced[1].left - spaced[0].right > 2 and ":" not in text:
                yield Block(Form.ROW, tuple(cell.text for cell in spaced))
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
            held = Block(held.form, (f"{held.text} {text}",), held.page, held.level)
        else:
            yield from [held] if held else []
            held = block
        last = text
    yield from [held] if held else []
