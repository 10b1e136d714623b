"""Names in files: which headers mean a time, and what may be the name of a node or channel."""

import re
from functools import lru_cache

from hushmote.ingest.files.problems import FileProblem

MAX_NAME_CHARS = 256
PLAIN_BRACKETS = str.maketrans("（）", "()")  # a Chinese or Japanese keyboard types wide ones
TIME_KEYS = (
    *("time", "timestamp", "datetime", "createdat", "lastchanged", "lastupdated"),
    *("ts", "unixtime", "epoch", "date"),
)
_TIME_WORDS = re.compile(
    "date|time|datetime|timestamp|epoch|unix|unixtime|iso8601|rfc3339"
    "|datum|zeit|uhrzeit|zeitstempel|fecha|hora|heure|tijd|tid|ora"
)
_BESIDE_TIME_WORDS = re.compile(r"stamp|local|utc|gmt|iso|and|et|y|e|data|[mn]?s|\d+")


@lru_cache(maxsize=8192)
def key(header: str) -> str:
    """A header without letter case, punctuation or anything in brackets, to look its role up by."""
    return re.sub(r"[\W_]", "", re.split(r"[(\[（]", header)[0].casefold())


def words(header: str) -> list[str]:
    """A header's words in lower case, up to any bracket."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.split(r"[(\[（]", header[:MAX_NAME_CHARS])[0])
    return re.findall(r"[^\W_]+", parted.casefold())


@lru_cache(maxsize=8192)
def is_time(header: str) -> bool:
    """Whether a header names the row's time, as "Date/time UTC" does and "Start time" does not."""
    rest = [word for word in words(header) if not _BESIDE_TIME_WORDS.fullmatch(word)]
    return key(header) in TIME_KEYS or rest[:2] == ["timestamp", "for"] or _are_time_words(rest)


def mentions_time(header: str) -> bool:
    return any(_TIME_WORDS.fullmatch(word.rstrip("0123456789")) for word in words(header))


def _are_time_words(some: list[str]) -> bool:
    return bool(some) and all(map(_TIME_WORDS.fullmatch, some))


def is_aside(first_cell: str) -> bool:
    """Whether a row of a list is a spreadsheet's total, or the fence around pasted text."""
    return re.match(r"```|\s*(grand )?totals?:?\s*$", first_cell, re.IGNORECASE) is not None


def check(name: str, line: int | None = None) -> None:
    if len(name) > MAX_NAME_CHARS or re.search(r"[\0-\x1f\x7f-\x9f]", name):
        cause = f"cannot be a name, which has at most {MAX_NAME_CHARS} characters and no control characters."
        raise FileProblem(cause, line, name)


def unescaped(name: str) -> str:
    """Removes the apostrophe by which an export keeps a spreadsheet from running a name as a formula."""
    name = name.strip()
    return name[1:] if name.startswith(("'=", "'+", "'-", "'@")) else name
