"""A datasheet without its format: headings, lines of text and rows of cells."""

import re
import unicodedata
from dataclasses import dataclass, field
from enum import Enum

MAX_LINE = 4000  # characters. A longer paragraph is read in pieces
BOLD_LEVEL = 4  # of a PDF's heading that is bold, but neither larger nor numbered

# What the Symbol font draws for a character, where that matters. PDFs often give the code, not the sign.
SYMBOL_FONT = {"m": "μ", "W": "Ω", "D": "Δ", "£": "≤", "³": "≥", "´": "×", "Ó": "©", "ã": "©", "¼": "..."}
_PRIVATE_USE = {chr(0xF000 + ord(sign)): sign for sign in " %()+,-./0123456789:<=>~°±"} | {
    chr(0xF000 + ord(code)): sign
    for code, sign in (SYMBOL_FONT | dict.fromkeys("·§¨Øüqnl", "•") | dict.fromkeys("ÒÔâä", "")).items()
}
_LOOKALIKES = str.maketrans(
    dict.fromkeys("‐‑‒–—―−﹣", "-")
    | dict.fromkeys("º˚⁰◦", "°")
    | dict.fromkeys("〜∼˜", "~")
    | dict.fromkeys("®™\u200b\u200e\u200f\u00ad\ufeff\ufffe", "")
    | {"、": ",", "≦": "≤", "≧": "≥", "Ⓒ": "©", "ⓒ": "©"}
    | _PRIVATE_USE
)
_NEEDS_TIDYING = re.compile(r"[^ -~]|\+ ?/? ?-|  |^ | $")


class Form(Enum):
    HEADING = "heading"
    ITEM = "item"  # of a list
    TEXT = "text"
    ROW = "row"
    NOTE = "note"  # a footnote


@dataclass(frozen=True)
class Block:
    form: Form
    cells: tuple[str, ...]  # one, unless it is a row
    page: int = 1
    level: int = 0  # of a heading; of an item, how deep its list is

    @property
    def text(self) -> str:
        return " | ".join(filter(None, self.cells))


@dataclass
class Document:
    blocks: list[Block] = field(default_factory=list)
    title: str = ""  # if the file states one
    author: str = ""
    links: list[str] = field(default_factory=list)
    is_pdf: bool = False
    margins: list[Block] = field(default_factory=list)  # a PDF's running heads and feet
    display: list[str] = field(default_factory=list)  # the large type of a PDF's first page, largest first


def tidy(text: str) -> str:
    """One spelling for characters that look alike, and single spaces."""
    if not _NEEDS_TIDYING.search(text):
        return text
    text = re.sub(r"(?<=\d)[\u2009\u202f](?=\d{3}\b)", "", text)  # a thin space only groups digits
    plain = unicodedata.normalize("NFKC", text.translate(_LOOKALIKES))
    return re.sub(r"\+ ?/ ?-|\+-", "±", " ".join(re.sub(r"[\0-\x08\x0e-\x1f\x7f-\x9f]", "", plain).split()))
