"""Finds a node's name in the path of its file, which often holds a day or a month too."""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from os.path import abspath
from pathlib import Path

from hushmote.ingest.files import zones
from hushmote.names import composed
from hushmote.times import DAY_MS

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".xlsx", ".gz", ".bz2", ".xz", ".zip")
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, SUFFIXES))})+$", re.IGNORECASE)
_JOINS = "-_. /"
_LEVELLED = str.maketrans(
    _JOINS + "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "-" * len(_JOINS) + "abcdefghijklmnopqrstuvwxyz"
)
_DATES = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%y-%m-%d"),
    *("%Y-%B", "%Y-%b", "%B-%Y", "%b-%Y", "%G-w%V", "%Y-%m", "%Y"),
)
_CLOCK = re.compile(r"t\d\d([-:]?\d\d){0,2}z?|-\d\d[-:]\d\d[-:]\d\d|")


def stem(path: Path) -> str:
    return composed(_SUFFIX.sub("", path.name) or path.name)


def undated_parts(path: Path, first_ms: int, last_ms: int) -> list[str]:
    """The path's parts without the readings' date. Other numbers stay, so room_2001 keeps its own."""
    text = composed(f"{Path(abspath(path)).parent}/{stem(path)}")  # noqa: PTH100 (a link keeps its name)
    levelled = text.translate(_LEVELLED)
    days = {ms // DAY_MS + shift for ms in (first_ms, last_ms) for shift in (-1, 0, 1)}  # in any zone
    for spelled in sorted({each for day in days for each in _spellings(day)}, key=lambda s: (-len(s), s)):
        for start, end in list(_places(spelled, levelled)):
            cut = "".join(each if each == "/" else "\0" for each in text[start:end])
            text, levelled = (whole[:start] + cut + whole[end:] for whole in (text, levelled))
    parts = [_without_cuts(part) if "\0" in part else part for part in text.split("/")]
    return list(filter(None, parts)) or [stem(path)]


@lru_cache(maxsize=8)
def _spellings(day: int) -> list[str]:
    spelled = date.fromordinal(zones.EPOCH.toordinal() + day).strftime("|".join(_DATES)).lower()
    return f"{spelled}|{spelled.replace('-', '')}".split("|")


def _places(spelled: str, levelled: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (start := levelled.find(spelled, end)) >= 0:
        clock = _CLOCK.match(levelled, start + len(spelled))
        end = clock.end() if clock else start + len(spelled)
        if not (levelled[start - 1].isdigit() or levelled[end : end + 1].isdigit()):
            yield start, end


def _without_cuts(part: str) -> str:
    return "_".join(filter(None, (piece.strip(_JOINS) for piece in part.split("\0"))))
