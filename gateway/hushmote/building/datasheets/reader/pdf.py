"""Reads a PDF by where its words stand, since the order in which they are drawn means little."""

import ctypes
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from statistics import median
from typing import Any, NamedTuple

import pypdfium2  # type: ignore[import-untyped]

from hushmote.building.datasheets.reader.document import Block, Document, Form, tidy
from hushmote.building.datasheets.reader.lines import BULLET, unwrapped
from hushmote.building.datasheets.reader.tables import Cell, Columns
from hushmote.building.datasheets.reader.values import values_in
from hushmote.errors import UserError

MAX_PAGES = 500
_MAX_CHARACTERS = 3_000_000
_LEAST_CHARACTERS = 40  # a page, on average. A scan may still have a stamp or a page number as text
_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.? +(?=[A-Z])")
_raw = pypdfium2.raw


class _Word(NamedTuple):
    text: str
    left: float
    right: float
    y: float  # of its middle, downwards
    height: float
    is_bold: bool


_Line = list[_Word]


def read_pdf(data: bytes) -> Document:
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            return _read(pdf)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (_raw.FPDF_ERR_PASSWORD, _raw.FPDF_ERR_SECURITY):
            raise UserError("it is encrypted. Save a copy without the password, and give that") from None
        raise UserError("this PDF is damaged or cut short. Download it again") from None


def _read(pdf: Any) -> Document:
    if len(pdf) > MAX_PAGES:
        raise UserError(f"it has {len(pdf)} pages, and the limit is {MAX_PAGES}. Give its first chapters")
    document = Document([], tidy(pdf.get_metadata_value("Title")), tidy(pdf.get_metadata_value("Author")))
    characters = 0
    for number in range(len(pdf)):
        with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
            if (characters := characters + text.count_chars()) > _MAX_CHARACTERS:
                raise UserError("it has too much text for a datasheet. Give its first chapters")
            if words := list(_words(text)):
                lines = _in_reading_order(words, page.get_width())
                document.blocks += unwrapped(_blocks(lines, number + 1, median(w.height for w in words)), 45)
    if characters < _LEAST_CHARACTERS * len(pdf):
        raise UserError("it has no text, so it is probably a scan. Run it through OCR, such as ocrmypdf")
    return document


def _words(text: Any) -> Iterator[_Word]:
    first, last, font = _raw.FS_RECTF(), _raw.FS_RECTF(), ctypes.create_string_buffer(128)
    for found in re.finditer(r"[^\s\ufffe]+", text.get_text_range()):
        start, end = (
            _raw.FPDFText_GetCharIndexFromTextIndex(text.raw, at) for at in (found.start(), found.end() - 1)
        )
        _raw.FPDFText_GetLooseCharBox(text.raw, start, first)
        _raw.FPDFText_GetLooseCharBox(text.raw, end, last)
        _raw.FPDFText_GetFontInfo(text.raw, start, font, len(font), None)
        if (height := first.top - first.bottom) > 0:
            middle = -(first.top + first.bottom) / 2
            yield _Word(found[0], first.left, last.right, middle, height, b"bold" in font.value.lower())


def _lines(words: Sequence[_Word]) -> list[_Line]:
    lines: list[_Line] = []
    anchor = None  # the line's tallest word, which subscripts and superscripts stay close to
    for word in sorted(words, key=lambda word: word.y):
        if anchor and word.y - anchor.y < 0.5 * max(anchor.height, word.height):
            lines[-1].append(word)
            anchor = max(anchor, word, key=lambda word: word.height)
        else:
            lines.append([anchor := word])
    return [sorted(line, key=lambda word: word.left) for line in lines]


def _cells(line: _Line) -> list[Cell]:
    cells: list[Cell] = []
    for word in line:
        gap = (word.left - cells[-1].right) / word.height if cells else 1e9
        if gap < 0.9 or (cells and BULLET.fullmatch(cells[-1].text + " ")):
            before = cells.pop()
            cells.append(Cell(before.text + " " * (gap > 0.12) + word.text, before.left, word.right))
        else:
            cells.append(Cell(word.text, word.left, word.right))
    return [cell._replace(text=tidy(cell.text)) for cell in cells]


def _in_reading_order(words: Sequence[_Word], width: float) -> list[_Line]:
    """On a page of two columns, each is read down to the next line that runs across both."""
    lines = _lines(words)
    starts = [[cell.left for cell in _cells(line) if _opens_column(cell, width)] for line in lines]
    if sum(map(bool, starts)) < 4:
        return lines
    gutter = median(start for each in starts for start in each) - 4
    ordered: list[_Line] = []
    band: list[_Word] = []

    def close_band() -> None:
        for side in (True, False):
            ordered.extend(_lines([word for word in band if (word.left < gutter) is side]))
        band.clear()

    in_wide_table = False
    for line, start in zip(lines, starts, strict=True):
        cells = _cells(line)
        if (columns := Columns.under(cells)) and not start:
            in_wide_table = cells[0].left < gutter < columns.header[0].right
        in_wide_table &= not start
        if in_wide_table or any(cell.left < gutter - 2 and cell.right > gutter + 2 for cell in cells):
            close_band()
            ordered.append(line)
        else:
            band.extend(line)
    close_band()
    return ordered


def _opens_column(cell: Cell, width: float) -> bool:
    return 0.47 * width < cell.left < 0.56 * width and cell.right - cell.left > 0.3 * width


def _could_head(text: str) -> bool:
    """Test conditions and features are often bold too."""
    has_value = "=" in text or any(value.unit for value in values_in(text))
    return (
        text.count(" ") < 15
        and not text[0].islower()
        and not has_value
        and bool(re.search("[A-Za-z]{4}", text))
    )


def _blocks(lines: Sequence[_Line], page: int, usual_height: float) -> Iterator[Block]:
    columns, table_height = None, 0.0
    for line in lines:
        cells, height = _cells(line), median(word.height for word in line)
        text = " ".join(cell.text for cell in cells)
        numbered = _NUMBERED.match(text)
        is_larger = height > 1.12 * (table_height if columns else usual_height)
        stands_out = is_larger or (line[0].is_bold and line[-1].is_bold and (numbered or not columns))
        text = re.sub(r"^[\d ]{1,4}(?=•)", "", text)  # the marks of a page's footnotes
        if found := BULLET.match(text):
            yield Block(Form.ITEM, (text[found.end() :],), page, 1 + (text[0] == "-"))
        elif header := Columns.under(cells):
            columns, table_height = header, height
            yield Block(Form.ROW, header.aligned(cells), page)
        elif stands_out and len(cells) <= 1 + bool(numbered) and _could_head(text):
            columns = None
            level = 1 + numbered[1].count(".") if numbered else 1 if is_larger else 4
            yield Block(Form.HEADING, (text,), page, level)
        elif len(cells) > 1:
            yield Block(Form.ROW, columns.aligned(cells) if columns else tuple(c.text for c in cells), page)
        else:
            yield Block(Form.TEXT, (text,), page)
