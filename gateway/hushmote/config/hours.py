"""The days and hours in which a route of alerts applies, by the clock on the site's wall."""

import re
from datetime import datetime
from typing import NamedTuple

from hushmote.config.table import Table

KEYS = "days", "hours"

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MIN = 24 * 60
_TO = r"\s*(?:-|\u2013|\bto\b)\s*"
_TIME = r"([01]?\d|2[0-4])(?:[:.]([0-5]\d))?"


class Hours(NamedTuple):
    days: frozenset[int] = frozenset(range(7))  # 0 is Monday
    spans: tuple[tuple[int, int], ...] = ((0, _DAY_MIN),)  # minutes from midnight. One may end the next day

    def hold_at(self, local: datetime) -> bool:
        """A night belongs to the day on which it begins."""
        minute = local.hour * 60 + local.minute
        return any(
            (local.weekday() - back) % 7 in self.days and start <= minute + back * _DAY_MIN < end
            for start, end in self.spans
            for back in (0, 1)
        )

    def minutes_to_edge(self, local: datetime) -> int:
        """From the start of this minute. Each whole hour counts, since summer time begins and ends on one."""
        return min((edge - local.minute - 1) % 60 + 1 for span in self.spans for edge in (0, *span))


def read_hours(table: Table) -> Hours | None:
    """None for always."""
    for key in KEYS:
        if key in table and not table.texts(key):
            table.fail(key, "is an empty list, which would match nothing. Fill it, or leave the key out")
    if not any(key in table for key in KEYS):
        return None
    days = frozenset(day for text in _entries(table, "days") for day in _days(table, text))
    spans = tuple(_span(table, text) for text in _entries(table, "hours"))
    return Hours(days or Hours().days, spans or Hours().spans)


def _entries(table: Table, key: str) -> list[str]:
    return [entry.strip().lower() for text in table.texts(key) for entry in text.split(",")]


def _days(table: Table, text: str) -> list[int]:
    words = re.split(_TO, text)
    ends = [at for word in words for at, day in enumerate(_DAYS) if len(word) > 2 and day.startswith(word)]
    if len(ends) != len(words) or len(ends) > 2:
        table.fail("days", f'"{text[:40]}" is not a day. Write them like "mon-fri" or ["sat", "sun"]')
    return [(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)]


def _span(table: Table, text: str) -> tuple[int, int]:
    found = re.fullmatch(_TIME + _TO + _TIME, text)
    start, end = (int(found[at]) * 60 + int(found[at + 1] or 0) for at in (1, 3)) if found else (0, 0)
    if start == end or start >= _DAY_MIN or end > _DAY_MIN:
        table.fail("hours", f'"{text[:40]}" is not a span of the 24-hour clock, like "08:00-17:30" or "18-8"')
    return start, end if end > start else end + _DAY_MIN
