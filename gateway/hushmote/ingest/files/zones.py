"""Finds a file's time zone, and converts local times to UTC through the changes of summer time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files.batch import groups
from hushmote.ingest.files.names import PLAIN_BRACKETS
from hushmote.ingest.files.problems import FileProblem
from hushmote.times import DAY_MS

Integers = NDArray[np.int64]

EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001 (local times are counted from it too)
MILLISECOND = timedelta(milliseconds=1)
_OFFSET = r"([-+])(0?\d|1[0-4])(?::?([0-5]\d))?"
_NAMED = (
    rf"(?:utc|gmt)(?: ?{_OFFSET})?|(?-i:(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific)/[\w/-]+)"
)
_IN_HEADER = re.compile(rf"(?<![a-z])({_NAMED}|(?<=\(){_OFFSET})[)\]]?$", re.IGNORECASE)
_ABBREVIATION = re.compile(r"\b([A-Z]{2,3}T|MSK)(?:/([A-Z]{2,3}T))?[)\]]?$")
_SPELLED_OUT = re.compile(r"\((Pacific|Mountain|Central|Eastern) (Standard|Daylight) Time\)$")
_REMARK = re.compile(r"\b(utc|gmt|time ?zone)\b", re.IGNORECASE)
_STATEMENT = re.compile(
    rf"(?:time ?zone|\btimes (?:are |shown )*(?:in)?|time values are(?: in)?)\W*({_NAMED})[\s\"',;.)]*$",
    re.IGNORECASE,
)
# An abbreviation is taken for that of one of these places, unless the user's own zone has it too.
_PLACES = (
    *("America/Los_Angeles", "America/Denver", "America/Chicago", "America/New_York", "America/Halifax"),
    *("America/Anchorage", "Pacific/Honolulu", "Europe/London", "Europe/Lisbon", "Europe/Berlin"),
    *("Europe/Athens", "Europe/Moscow", "Africa/Johannesburg", "Asia/Tokyo", "Asia/Seoul", "Asia/Hong_Kong"),
    *("Australia/Sydney", "Australia/Adelaide", "Australia/Perth", "Pacific/Auckland"),
)
_AMBIGUOUS = ("CST", "IST", "AST")  # each is in wide use for several zones


def parse_zone(name: str) -> tzinfo:
    if match := re.fullmatch(rf"(?:utc|gmt|z)?(?:{_OFFSET})?", name, re.IGNORECASE):
        offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset) if offset else UTC
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise FileProblem(f"--timezone {name} is not known. Write it as Europe/Rome or UTC-05:00.") from None


@lru_cache(maxsize=256)
def zone_in_header(header: str, own: tzinfo | None = None) -> tzinfo | None:
    """The zone in a header such as "time_utc" or "Date-Time (PDT)". `own` is the user's zone."""
    header = _SPELLED_OUT.sub(lambda name: f"({name[1][0]}{name[2][0]}T)", _tidied(header))
    if match := _IN_HEADER.search(header):
        return _parsed(match[1])
    if not (match := _ABBREVIATION.search(header)):
        return None
    if not match[2]:
        return abbreviated_zone(match[1], own)
    places = filter(None, (own, *map(ZoneInfo, _PLACES)))  # "PST/PDT" follows summer time
    return next((place for place in places if set(match.groups()) == set(_abbreviations(place))), None)


def hints_at_zone(header: str) -> bool:
    """Whether a header seems to name a zone, though perhaps not one that can be told from it."""
    return bool(_ABBREVIATION.search(_tidied(header)) or re.search(r"(?i)utc|gmt| time[)）]", header))


def remark_in(lines: Iterable[str]) -> str:
    """The line that speaks of a time zone, if any does."""
    remarks = [line[:300] for line in lines if _REMARK.search(line)]
    return next(filter(_STATEMENT.search, remarks), remarks[0] if remarks else "")


def zone_in_remark(remark: str) -> tzinfo | None:
    """The zone in "Time zone: UTC+08:00". None if words follow, since it may then have summer time."""
    return _parsed(match[1]) if (match := _STATEMENT.search(remark)) else None


@lru_cache(maxsize=256)
def abbreviated_zone(name: str, own: tzinfo | None) -> tzinfo | None:
    """The fixed offset that an abbreviation such as PDT stands for."""
    places = filter(None, (own, *(() if name in _AMBIGUOUS else map(ZoneInfo, _PLACES))))
    return next((timezone(found[name]) for it in places if name in (found := _abbreviations(it))), None)


def _tidied(header: str) -> str:
    """Its end, with plain brackets, and capitals for an abbreviation in them."""
    return re.sub(
        r"\([a-zA-Z/]{3,9}\)$", lambda name: name[0].upper(), header[-100:].translate(PLAIN_BRACKETS)
    )


def _abbreviations(zone: tzinfo) -> dict[str | None, timedelta]:
    seasons = (datetime(2024, month, 15, tzinfo=zone) for month in (1, 7))
    return {moment.tzname(): moment.utcoffset() or timedelta() for moment in seasons}


def _parsed(name: str) -> tzinfo | None:
    try:
        return parse_zone(name.replace(" ", ""))
    except FileProblem:
        return None


def offset_name(offset_ms: int) -> str:
    return str(timezone(offset_ms * MILLISECOND))


def _moment(zone: tzinfo, local_ms: int, fold: int = 0) -> datetime:
    return (EPOCH + local_ms * MILLISECOND).replace(tzinfo=zone, fold=fold)


def _offset_ms(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // MILLISECOND


def named_offset_ms(zone: tzinfo | None, abbreviation: str, day: int) -> int | None:
    """The offset that an abbreviation stood for on this day, in this zone or else in general."""
    moments = [_moment(zone, (day + side) * DAY_MS, side) for side in (0, 1)] if zone else []
    found = next((moment for moment in moments if moment.tzname() == abbreviation), None)
    if not found and (fixed := abbreviated_zone(abbreviation, zone)):
        found = _moment(fixed, 0)
    return _offset_ms(found) if found else None


def utc_readings(zone: tzinfo, local_ms: Integers) -> tuple[Integers, Integers]:
    """UTC by the offsets before and after a change of the clocks.

    The two are equal for most times. The first is earlier in an hour that the clocks repeated, and
    later in an hour that they skipped.
    """
    before, after = local_ms.copy(), local_ms.copy()
    for day, rows in groups(local_ms // DAY_MS):
        start, end = (_offset_ms(_moment(zone, (day + side) * DAY_MS, side)) for side in (0, 1))
        for fold, utc_ms in enumerate((before, after)):
            if start == end:
                utc_ms[rows] -= start
            else:
                utc_ms[rows] -= [_offset_ms(_moment(zone, ms, fold)) for ms in local_ms[rows].tolist()]
    return before, after


def find_passes(zone: tzinfo, series_rows: Iterable[tuple[int, Integers, Integers]]) -> dict[int, str]:
    """Whether each line in a repeated hour is in its "first" or "second" pass, where the order shows it.

    It shows where a series' clock steps back exactly once. `series_rows` gives a series' number with
    the lines and local times of some of its rows, in file order.
    """
    trend: Counter[int] = Counter()  # below zero for a series that is written newest first
    latest: dict[int, int] = {}
    repeated: defaultdict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for series, lines, local_ms in series_rows:
        trend[series] += int(np.sign(np.diff(local_ms, prepend=latest.get(series, local_ms[0]))).sum())
        latest[series] = local_ms[-1]
        twice = np.less(*utc_readings(zone, local_ms))
        for line, ms in zip(lines[twice].tolist(), local_ms[twice].tolist(), strict=True):
            repeated[series, ms // DAY_MS].append((line, ms))

    passes: dict[int, str] = {}
    for (series, _), rows in repeated.items():
        rows = rows if trend[series] > 0 else rows[::-1]
        steps = np.diff([ms for _, ms in rows])
        back = np.flatnonzero(steps <= 0 if len(rows) == 2 else steps < 0)  # hourly rows only stand still
        if trend[series] and len(back) == 1:
            passes |= {line: "first" if i <= back[0] else "second" for i, (line, _) in enumerate(rows)}
    return passes
