"""Recognises the formats of dates and times.

A column has few shapes ("0000-00-00 00:00"), however many times it holds. So a pattern finds the
fields once for each shape, and numpy then reads those digits from all its cells together.
"""

import re
from functools import lru_cache

ZEROED = str.maketrans("123456789", "000000000")
UTC_NAMES = ("Z", "UTC", "GMT")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]*\s+)?"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th)?"
_GAP = r"[-/.,\s]{0,3}"
_DATES = (
    r"(?P<year>0000)[-/.]\s?(?P<month>00?)[-/.]\s?(?P<day>00?)\.?",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
    r"(?P<a>00?)[-/.]\s?(?P<b>00?)[-/.]\s?(?P<c>0000|00)(?!0)\.?",  # in an order that the file must settle
    rf"(?P<year>0000){_GAP}(?P<month_name>{_MONTH}){_GAP}{_DAY}",
    rf"{_DAY}{_GAP}(?P<month_name>{_MONTH}){_GAP}(?P<year>0000|00)(?!0)",
    rf"(?P<month_name>{_MONTH}){_GAP}{_DAY}(?!0){_GAP}(?P<year>0000|00)(?!0)",
)
_FRACTION = r"(?:[.,](?P<fraction>0+))?"
_CLOCK = (
    rf"(?P<hour>00|0(?=[:.]))[:.]?(?P<minute>00)(?:[:.]?(?P<second>00){_FRACTION})?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<zone>z|[a-z]{3,5})?\s*(?:(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)?"
)
# A hyphen is left out of what may come before the clock: 2024-01-15-05:00 is a date with an offset.
_PATTERNS = [rf"{_WEEKDAY}{date}(?:(?:[t_,\s]*|\sat\s){_CLOCK})?" for date in _DATES]
_EPOCH = re.compile(rf"\s*(?P<epoch>0{{10}}(?:000){{0,3}}){_FRACTION}\s*")
COUNT = re.compile(rf"\s*(?P<epoch>0{{1,19}}){_FRACTION}\s*")


@lru_cache(maxsize=4096)
def fields(shape: str) -> re.Match[str] | None:
    """Where each field of a time lies in cells of this shape."""
    if len(shape) > 64 or "00" not in shape:
        return None
    matches = (re.fullmatch(rf"\s*{pattern}\s*", shape, re.IGNORECASE) for pattern in _PATTERNS)
    return _EPOCH.fullmatch(shape) or next(filter(None, matches), None)


def kind(cell: str) -> str | None:
    """Whether a cell looks like a "moment", a "date" or an "epoch"."""
    shape = cell.strip().translate(ZEROED)
    match = fields(shape)
    if match is None or shape == "0" * 8:  # more often a counter's total than a date
        return None
    if "epoch" in match.re.groupindex:
        return "epoch"
    return "moment" if match["hour"] else "date"


def has_zone(cell: str) -> bool:
    """Whether a time can be placed without knowing where it was written."""
    match = fields(cell.strip().translate(ZEROED))
    found = match.groupdict() if match else {}
    return bool(found.get("epoch") or found.get("sign")) or (found.get("zone") or "").upper() in UTC_NAMES


def is_clock(cell: str) -> bool:
    return re.match(r"\s*\d\d?(:\d\d|\.\d\d\.\d\d\s*$)", cell) is not None


def has_time(row: list[str]) -> bool:
    return any(map(kind, row))
