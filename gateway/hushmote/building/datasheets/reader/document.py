"""A datasheet without its format: headings, lines of text and rows of cells."""

import re
import unicodedata
from dataclasses import dataclass, field
from enum import Enum

MAX_LINE = 4000  # characters. A longer paragraph is read in pieces

_LOOKALIKES = str.maketrans(
    dict.fromkeys("‐‑‒–—―−﹣", "-")
    | dict.fromkeys("º˚⁰◦\uf0b0", "°")
    | dict.fromkeys("〜∼˜", "~")
    | dict.fromkeys("®™\u200b\u200e\u200f\u00ad\ufeff", "")
    | {"\uf0b1": "±", "\uf06d": "μ", "\uf02d": "-", "\uf0b7": "•", "、": ","}
)


class Form(Enum):
    HEADING = "heading"
    ITEM = "item"  # of a list
    TEXT = "text"
    ROW = "row"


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


def tidy(text: str) -> str:
    """One spelling for characters that look alike, and single spaces."""
    plain = unicodedata.normalize("NFKC", text.translate(_LOOKALIKES))
    return re.sub(r"\+ ?/ ?-|\+-", "±", " ".join(re.sub(r"[\0-\x08\x0e-\x1f\x7f-\x9f]", "", plain).split()))
