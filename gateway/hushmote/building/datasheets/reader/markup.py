"""Reads HTML, and Markdown or plain text by way of HTML."""

import re
from collections.abc import Mapping
from functools import cache

from lxml import etree  # type: ignore[import-untyped]
from markdown_it import MarkdownIt

from hushmote.building.datasheets.reader.document import MAX_LINE, Block, Document, Form, tidy
from hushmote.building.datasheets.reader.lines import blocks_in

_UNREAD = {"script", "style", "nav", "noscript", "svg", "select", "button", "template", "aside", "del", "s"}
_BREAKS = {"p", "div", "li", "ul", "ol", "dl", "dt", "dd", "pre", "section", "blockquote", "caption", "body"}
_BREAKS |= {"table", "footer", "header", "summary", "article", "main", "figcaption"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_WIDEST_SPAN = 12
_FRONT_MATTER = re.compile(r"\s*(?:---|\+\+\+) *\n((?:\w[\w -]* ?[:=].*\n)(?:.*\n){0,80}?)(?:---|\+\+\+) *\n")


def read_html(html: str) -> Document:
    parser = etree.HTMLParser(target=(reader := _Reader()), huge_tree=True)
    parser.feed(html or " ")
    parser.close()
    return reader.document


def read_markdown(text: str) -> Document:
    text = re.sub(r"\r\n?", "\n", text)
    front = _FRONT_MATTER.match(text)
    document = read_html(_markdown().render(text[front.end() :] if front else text))
    for key, value in re.findall(
        r"(?im)^(title|manufacturer|vendor|brand) ?[:=](.*)", front[1] if front else ""
    ):
        setattr(document, "title" if key.lower() == "title" else "author", tidy(value).strip("\"'"))
    return document


@cache
def _markdown() -> MarkdownIt:
    # Indents and tables are left to `lines`: people indent prose, and miscount their tables' columns.
    parser = MarkdownIt("commonmark").disable(["code", "newline"])
    parser.add_render_rule("fence", lambda *_: "")
    return parser


class _Reader:
    """Builds a document from the HTML parser's events, which needs no recursion however deep the page."""

    def __init__(self) -> None:
        self.document = Document()
        self._text: list[str] = []
        self._unread = self._lists = 0
        self._row: list[str] | None = None
        self._spans = 1, 1
        self._from_above: dict[int, tuple[str, int]] = {}  # by column: a cell, and the rows it still covers

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in _UNREAD or self._unread:
            self._unread += 1
        elif tag == "a":
            self.document.links.append(attributes.get("href", ""))
        elif tag == "meta" and attributes.get("property") in ("og:site_name", "product:brand"):
            self.document.author = tidy(attributes.get("content", ""))
        elif tag == "br":
            self._text.append("\n")
        elif tag == "sup" and self._text and self._text[-1][-1:].isdigit():
            self._text.append("^")  # or a footnote's number would become a digit of the value
        elif tag in ("td", "th"):
            self._flush()
            self._row = self._row or []
            self._spans = _span(attributes.get("colspan")), _span(attributes.get("rowspan"))
        elif tag in _HEADINGS or tag in ("table", "tr", "title"):
            self._flush()
            self._end_row()
        elif tag in _BREAKS:
            self._break()
        self._lists += tag in ("ul", "ol")

    def data(self, text: str) -> None:
        if not self._unread:
            self._text.append(text)

    def end(self, tag: str) -> None:
        if self._unread:
            self._unread -= 1
        elif tag == "title":
            self.document.title = self._take()
        elif tag in _HEADINGS:
            self._end_heading(_HEADINGS[tag])
        elif tag in ("td", "th") and self._row is not None:
            self._end_cell(self._row)
        elif tag in ("tr", "table"):
            self._end_row()
            if tag == "table":
                self._from_above = {}
        elif tag in _BREAKS:
            self._break()
        self._lists -= tag in ("ul", "ol")

    def close(self) -> None:
        self._flush()

    def _end_heading(self, level: int) -> None:
        # To Markdown, a whole paragraph above a rule is a heading.
        *above, last = "".join(self._text).strip().split("\n")
        if re.search(r":.*\d|\|", last) and level > 1:
            self._flush()
            return
        self._text = ["\n".join(above)]
        self._flush()
        if text := tidy(last)[:MAX_LINE]:
            self.document.blocks.append(Block(Form.HEADING, (text,), level=level))

    def _break(self) -> None:
        # A cell with a list in it lays a page out, and is no cell of a table.
        if self._row is None or self._lists:
            self._flush()
        else:
            self._text.append("\n")

    def _take(self) -> str:
        text, self._text = "".join(self._text), []
        return tidy(text)[:MAX_LINE]

    def _flush(self) -> None:
        text, self._text = "".join(self._text), []
        form = Form.ITEM if self._lists else Form.TEXT
        for paragraph in re.split(r"\n\n+", text):
            self.document.blocks += blocks_in(paragraph.splitlines(), form, self._lists)

    def _fill(self, row: list[str]) -> None:
        while above := self._from_above.pop(len(row), None):
            if above[1] > 1:
                self._from_above[len(row)] = above[0], above[1] - 1
            row.append(above[0])

    def _end_cell(self, row: list[str]) -> None:
        self._fill(row)
        text, (columns, rows) = self._take(), self._spans
        if rows > 1:
            self._from_above[len(row)] = text, rows - 1
        row += [text] * columns

    def _end_row(self) -> None:
        if self._row and any(self._row):
            self._fill(self._row)
            self.document.blocks.append(Block(Form.ROW, tuple(self._row)))
        self._row = None


def _span(text: str | None) -> int:
    return min(max(int(text), 1), _WIDEST_SPAN) if text and text.isdecimal() and len(text) < 4 else 1
