"""Reads a PDF by where its words stand, since the order in which they are drawn means little."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import groupby, pairwise
from statistics import median
from typing import Any, NamedTuple

import pypdfium2  # type: ignore[import-untyped]

from hushmote.building.datasheets.reader.document import BOLD_LEVEL, MAX_LINE, Block, Document, Form, tidy
from hushmote.building.datasheets.reader.lines import BULLET, CAPTION, dotted_row, unwrapped
from hushmote.building.datasheets.reader.pdf_page import (
    FOOTNOTE_MARK,
    SOFT_HYPHEN,
    Page,
    lines_of,
    without_marks,
)
from hushmote.building.datasheets.reader.tables import (
    Line,
    Rules,
    Span,
    header_at,
    read_table,
    role_of,
    spans_in,
)
from hushmote.building.datasheets.reader.values import values_in
from hushmote.errors import UserError

MAX_PAGES = 500
_MAX_CHARACTERS = 3_000_000
_MAX_ON_A_PAGE = 100_000
_LEAST_CHARACTERS = 40  # a page, on average. A scan may still have a stamp or a page number as text
_CELL_GAP = 1.0  # times the font size, outside a table with a header
_MARGIN = 0.12  # of the page's height, at the top and at the bottom
_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.? +(?=[A-Z])")
_FOOTNOTE = re.compile(
    rf"{FOOTNOTE_MARK}|‡|(?i:notes?) ?\d{{0,2}} ?[:.]|(?:[(\[]\d{{1,2}}[)\]]|\d{{1,2}}[:)]) (?=[A-Za-z])"
)


class _PageLines(NamedTuple):
    """A page's lines, before their order and their form are known."""

    number: int
    lines: list[Line]
    height: float


def read_pdf(data: bytes) -> Document:
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            return _read(pdf)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise UserError("it is encrypted. Save a copy without the password, and give that") from None
        raise UserError("this PDF is damaged or cut short. Download it again") from None


def _read(pdf: Any) -> Document:
    if len(pdf) > MAX_PAGES:
        raise UserError(f"it has {len(pdf)} pages, and the limit is {MAX_PAGES}. Give its first chapters")
    title, author = (_property(pdf, name) for name in ("Title", "Author"))
    document, pages = Document([], title, author, is_pdf=True), list(_pages(pdf))
    usual_size = median([word.size for page in pages for line in page.lines for word in line] or [0])
    repeats = Counter(key for page in pages for key in {_margin_key(it, page) for it in page.lines})
    for page in pages:
        body = []
        for line in page.lines:
            if (key := _margin_key(line, page)) is not None and repeats[key] >= max(2, len(pages) / 5):
                document.margins.append(Block(Form.ROW, _texts(line), page.number))
            else:
                body.append(line)
        sizes = [word.size for line in body for word in line]
        text_size = max(usual_size, median(sizes) if len(sizes) > 100 else 0)  # a cover has no running text
        if not document.blocks:
            document.display = _display_lines(page.lines, text_size)
        document.blocks += unwrapped(_Layout(pdf, page.number, text_size).blocks(body), 45)
    return document


def _property(pdf: Any, name: str) -> str:
    try:
        return tidy(pdf.get_metadata_value(name))[:MAX_LINE]
    except UnicodeError:
        return ""


def _pages(pdf: Any) -> Iterator[_PageLines]:
    characters = 0
    for at in range(len(pdf)):
        with closing(pdf[at]) as shown, closing(shown.get_textpage()) as text:
            characters += (count := text.count_chars())
            if characters > _MAX_CHARACTERS or count > _MAX_ON_A_PAGE:
                raise UserError("it has too much text for a datasheet. Give its first chapters")
            page = Page(shown)
            lines = map(without_marks, lines_of(list(page.words(text))))
            yield _PageLines(at + 1, list(filter(None, lines)), page.height)
    if characters < _LEAST_CHARACTERS * len(pdf):
        raise UserError("it has no text, so it is probably a scan. Run it through OCR, such as ocrmypdf")


def _margin_key(line: Line, page: _PageLines) -> frozenset[str] | None:
    """What a running head or foot has in common with those of other pages. None for any other line."""
    if _MARGIN * page.height < line[0].y < (1 - _MARGIN) * page.height or header_at([line], 0):
        return None
    return frozenset(re.findall("[A-Za-z]+", " ".join(word.text for word in line)))


def _display_lines(lines: Sequence[Line], usual_size: float) -> list[str]:
    """What a first page has in large type, the largest first. Its title is among them."""
    runs: list[Span] = []
    for span in (span for line in lines[:100] for span in spans_in(line, _CELL_GAP)[:5]):
        if span.size < 1.15 * usual_size:
            continue
        for at, run in enumerate(runs):
            is_next_line = abs(run.size - span.size) < 0.3 and 0.5 < (span.y - run.y) / span.size < 1.6
            if is_next_line and span.left < run.right and run.left < span.right:
                runs[at] = span._replace(text=f"{run.text} {span.text}")
                break
        else:
            runs.append(span)
    return [run.text for run in sorted(runs, key=lambda run: -round(run.size))]


def _texts(line: Line) -> tuple[str, ...]:
    """Splits a line into cells. The words of justified text stand as far apart, but evenly."""
    spans = spans_in(line, _CELL_GAP)
    if len(spans) > 2:
        words = spans_in(line, 0.15)
        gaps = [after.left - word.right for word, after in pairwise(words)]
        if max(gaps) - min(gaps) < 0.15 * line[0].size and sum(it.text.islower() for it in words) > 1:
            return (" ".join(word.text for word in words),)
    return tuple(span.text[:MAX_LINE] for span in spans)


class _Layout:
    """Puts one page's lines in reading order, and tells headings, items, rows and footnotes apart."""

    def __init__(self, pdf: Any, number: int, usual_size: float) -> None:
        self._pdf, self._number, self._usual_size = pdf, number, usual_size
        self._width = pdf.get_page_size(number - 1)[0]

    @cached_property
    def _rules(self) -> Rules:
        """The page's ruling lines, found only if it has a table, since graphs are slow to search."""
        with closing(self._pdf[self._number - 1]) as page:
            return Page(page).rules()

    def blocks(self, lines: Sequence[Line], is_one_column: bool = False) -> Iterator[Block]:
        """Gives the blocks. Tables of the page's width are found first, so that none is cut in two."""
        at = start = 0
        while at < len(lines):
            header = header_at(lines, at)
            if not header or not (is_one_column or self._is_wide(header.cells)):
                at += 1
                continue
            yield from self._text(lines[start:at]) if is_one_column else self._columns(lines[start:at])
            at += header.line_count
            size = max(cell.size for cell in header.cells)
            is_past = partial(_ends_table, size=size)
            rows, count = read_table(header, lines[at:], self._rules, is_past, self._number)
            yield from rows
            start = at = at + count
        yield from self._text(lines[start:]) if is_one_column else self._columns(lines[start:])

    def _is_wide(self, header: Sequence[Span]) -> bool:
        is_two = sum(role_of(cell.text) == "label" for cell in header) > 1  # tables side by side
        is_left_empty = (
            role_of(header[0].text) not in ("label", "symbol") and header[-1].right > 0.8 * self._width
        )
        is_across = header[0].left < 0.4 * self._width and header[-1].right > 0.6 * self._width
        return not is_two and (is_across or is_left_empty)

    def _columns(self, lines: Sequence[Line]) -> Iterator[Block]:
        """On a page of two columns, each is read down to the next line that runs across both."""
        spans = [spans_in(line, _CELL_GAP) for line in lines]
        if (gutter := self._gutter(spans)) is None:
            yield from self.blocks(lines, True)
            return
        is_across = (any(it.left < gutter - 2 and it.right > gutter + 2 for it in each) for each in spans)
        for across, pairs in groupby(zip(is_across, lines, strict=True), lambda pair: pair[0]):
            band = [line for _, line in pairs]
            if across:
                yield from self.blocks(band, True)
                continue
            left, right = (
                lines_of([word for line in band for word in line if (word.left < gutter) is is_left])
                for is_left in (True, False)
            )
            # A heading beneath both columns comes after both, though it is too short to run across.
            bottom = right[-1][0].y + right[-1][0].size if right else 0
            headings = (at for at, line in enumerate(left) if line[0].y > bottom and self._is_heading(line))
            end = next(headings, len(left))
            for part in (left[:end], right, left[end:]):
                yield from self.blocks(part, True)

    def _is_heading(self, line: Line) -> bool:
        return any(block.form is Form.HEADING for block in self._text([line]))

    def _gutter(self, lines: Sequence[Sequence[Span]]) -> float | None:
        """The x between two columns: just left of where several long lines start, near the middle."""
        starts = [
            span.left
            for line in lines
            for span in line
            if 0.42 * self._width < span.left < 0.6 * self._width
            for _ in range(self._weight(span))
        ]
        if len(starts) < 3:
            return None
        gutter = min(x for x in starts if x > median(starts) - 20) - 4
        on_the_left = sum(self._weight(span) for line in lines for span in line if span.right < gutter)
        has_headings = any(word.is_bold for line in lines for word in line if word.right < gutter)
        return gutter if on_the_left >= 2 or has_headings else None

    def _weight(self, span: Span) -> int:
        """How strongly it suggests a column of its own."""
        if role_of(span.text) == "label" or dotted_row(span.text):
            return 3
        return span.right - span.left > 0.27 * self._width or bool(re.match("[•●▪■]", span.text))

    def _text(self, lines: Sequence[Line]) -> Iterator[Block]:
        note: Span | None = None  # in the last line of a footnote
        for line in lines:
            if not (cells := _texts(line)):
                continue
            text, size = " ".join(cells), median(word.size for word in line)
            goes_on = note and size < note.size + 0.3 and line[0].y - note.y < 1.5 * size
            if (_FOOTNOTE.match(text) and size < 1.12 * self._usual_size and "•" not in text[:4]) or goes_on:
                note = line[-1]._replace(size=size)
                yield Block(Form.NOTE, (text,), self._number)
            else:
                note = None
                yield from self._block(line, cells, size)

    def _block(self, line: Line, cells: tuple[str, ...], size: float) -> Iterator[Block]:
        text, page = " ".join(cells).removeprefix(FOOTNOTE_MARK).strip(), self._number
        numbered, is_larger = _NUMBERED.match(text), size > 1.12 * self._usual_size
        is_alone = len(cells) <= 1 + bool(numbered or CAPTION.match(text))
        if dotted := dotted_row(text):
            yield Block(Form.ROW, dotted, page)
        elif found := BULLET.match(text):
            yield Block(Form.ITEM, (text[found.end() :],), page, 1 + (text[0] == "-"))
        elif (is_larger or (line[0].is_bold and line[-1].is_bold)) and is_alone and _could_head(text):
            level = 1 + numbered[1].count(".") if numbered else 1 if is_larger else BOLD_LEVEL
            yield Block(Form.HEADING, (text,), page, level)
        elif not is_alone:
            yield Block(Form.ROW, cells, page)
        elif text:
            yield Block(Form.TEXT, (text + "-" * line[-1].text.endswith(SOFT_HYPHEN),), page)


def _ends_table(line: Line, size: float) -> bool:
    """Whether a line is a heading, a caption or a footnote, any of which ends a table."""
    cells = _texts(line)
    text = " ".join(cells)
    is_numbered = line[0].is_bold and _NUMBERED.match(text) and _could_head(text)
    is_larger = median(word.size for word in line) > 1.15 * size and _could_head(text)
    return len(cells) < 4 and bool(is_numbered or is_larger or CAPTION.match(text) or _FOOTNOTE.match(text))


def _could_head(text: str) -> bool:
    """Whether the words suit a heading. Test conditions and features are often bold too."""
    text = re.sub(r"(?<=[A-Za-z]{4}) \(.*", "", text)
    return (
        text.count(" ") < 15
        and bool(re.search("[A-Za-z]{4}", text))
        and not text[0].islower()
        and "=" not in text
        and not any(value.unit for value in values_in(text))
    )
