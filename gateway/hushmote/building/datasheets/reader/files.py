"""Detects a datasheet's format from its content, and loads only that format's parser."""

import hashlib
import re
from pathlib import Path

from hushmote.building.datasheets.reader.document import Document
from hushmote.errors import UserError

MAX_PDF_BYTES = 50_000_000
MAX_HTML_BYTES = 10_000_000
MAX_TEXT_BYTES = 1_000_000
_HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--.{0,500}?-->\s*){0,5}<(?:!doctype html|html|head|body)\b", re.I | re.S
)


def read_file(path: Path) -> tuple[Document, str]:
    """Gives the document, and the digest that identifies the file."""
    with path.open("rb") as file:
        data = file.read(MAX_PDF_BYTES + 1)
    return _read(data, path.suffix.lower() in (".html", ".htm")), hashlib.sha256(data).hexdigest()[:32]


def _read(data: bytes, named_html: bool) -> Document:
    if b"%PDF-" in data[:1024]:
        _check_size(data, MAX_PDF_BYTES, "a PDF")
        from hushmote.building.datasheets.reader.pdf import read_pdf

        return read_pdf(data)
    _check_size(data, MAX_HTML_BYTES, "a web page")
    from bs4.dammit import UnicodeDammit

    from hushmote.building.datasheets.reader.markup import read_html, read_markdown

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if not text.strip():
        raise UserError("it is empty")
    if "\0" in text.rstrip("\0") or text.startswith("{\\rtf"):
        raise UserError(
            "it has NUL bytes or RTF codes, so it is not a PDF, HTML, Markdown or text. Save it as one"
        )
    if named_html or _HTML.match(text):
        return read_html(text)
    _check_size(data, MAX_TEXT_BYTES, "text")
    return read_markdown(text)


def _check_size(data: bytes, limit: int, what: str) -> None:
    if len(data) > limit:
        raise UserError(f"it is over {limit // 10**6} MB, the limit for {what}. Give just the device's pages")
