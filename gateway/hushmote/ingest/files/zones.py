"""Local times as UTC, through the changes of summer time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files.grouping import groups
from hushmote.ingest.files.problems import FileProblem

Integers = NDArray[np.int64]

DAY_MS = 86_400_000
EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001 (local times are counted from it too)
MILLISECOND = timedelta(milliseconds=1)
_OFFSET = r"([-+])(0?\d|1[0-4])(?::?([0-5]\d))?"


def parse_zone(name: str) -> tzinfo:
    if match := re.fullmatch(rf"(?:utc|gmt|z)?(?:{_OFFSET})?", name, re.IGNORECASE):
        offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset) if offset else UTC
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise FileProblem(f"--timezone {name} is not known. Write it as Europe/Rome or UTC-05:00.") from None


def zone_in_header(header: str) -> tzinfo | None:
    """As in "time_utc" and "Date Time, GMT-05:00"."""
    match = re.search(rf"(?<![a-z])((?:utc|gmt)(?:{_OFFSET})?)[)\]]?$", header, re.IGNORECASE)
    return parse_zone(match[1]) if match else None


def _moment(zone: tzinfo, local_ms: int, fold: int = 0) -> datetime:
    return (EPOCH + local_ms * MILLISECOND).replace(tzinfo=zone, fold=fold)


def _offset_ms(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // MILLISECOND


def named_offset_ms(zone: tzinfo | None, abbreviation: str, day: int) -> int | None:
    """The offset that a zone called by this abbreviation on this day, if it did."""
    moments = [_moment(zone, (day + side) * DAY_MS, side) for side in (0, 1)] if zone else []
    return next((_offset_ms(moment) for moment in moments if moment.tzname() == abbreviation), None)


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
