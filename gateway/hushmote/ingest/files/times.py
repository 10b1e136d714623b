"""Parses cells as times. Local ones stay local here, and `zones` converts them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files import time_formats, zones
from hushmote.ingest.files.batch import Numbering, groups
from hushmote.ingest.files.problems import FileProblem, Fix, either
from hushmote.times import DAY_MS

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

_EPOCH_DIGITS = {"s": 10, "ms": 13, "us": 16, "ns": 19}
_YEAR_2200_MS = 7_258_118_400_000
_HOUR_STAMP = re.compile(r"(19[789]|20[0-4])\d(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])([01]\d|2[0-4])")
_SERIAL, _SERIAL_OF_1970 = re.compile(r"\d{5}([.,]\d*)?", re.ASCII), 25_569
_STATED_ORDER = re.compile(r"\b([dmy])\1*[-/.]([dmy])\2*[-/.]([dmy])\3*\b", re.IGNORECASE)
_ORDER_NAMES = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}


@dataclass(frozen=True)
class TimeCells:
    cells: Sequence[str]
    lines: Integers

    def problem(self, row: int, cause: str, fixes: Sequence[Fix] = ()) -> FileProblem:
        return FileProblem(cause, self.lines[row], self.cells[row], fixes)


class _SameShape:
    """The cells of a column that have one shape."""

    def __init__(
        self, column: TimeCells, rows: Integers, match: re.Match[str], text: NDArray[np.uint8]
    ) -> None:
        self.column, self.rows, self.match, self._text = column, rows, match, text
        self.has = {name for name, found in match.groupdict().items() if found}

    def number(self, field: str, places: int | None = None) -> Integers:
        """A field's value in each cell, or 0 without it. `places` cuts or pads it on the right."""
        if field not in self.has:
            return np.zeros(len(self.rows), np.int64)
        start, end = self.match.span(field)
        places = end - start if places is None else places
        digits = self._text[:, start : min(end, start + places)].astype(np.int64) - ord("0")
        return digits @ 10 ** np.arange(places - 1, -1, -1)[: digits.shape[1]]

    def require(self, valid: Mask, cause: str) -> None:
        if not valid.all():
            raise self.column.problem(self.rows[valid.argmin()], cause)

    def days(self, order: str) -> tuple[Integers, Mask]:
        """Days since 1970, and whether the calendar has each date."""
        place = dict(zip(order, "abc", strict=True)) if "a" in self.has else {}
        year_field = place.get("y", "year")
        year, day = self.number(year_field), self.number(place.get("d", "day"))
        month = self.number(place.get("m", "month"))
        if "month_name" in self.has:
            month += time_formats.MONTHS.index(self.match["month_name"][:3].lower()) + 1
        if len(self.match[year_field]) == 2:
            year += np.where(year < 70, 2000, 1900)
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        first, following = (
            m.astype("datetime64[D]").astype(np.int64) for m in (months, months + np.timedelta64(1, "M"))
        )
        valid = (year >= 1900) & (year < 2200) & (month >= 1) & (month <= 12)
        return first + day - 1, valid & (day >= 1) & (day <= following - first)


def _by_shape(column: TimeCells, fields: Callable[[str], re.Match[str] | None]) -> Iterator[_SameShape]:
    joined = "\0".join(column.cells)
    shapes = Numbering[str]()
    codes = shapes.number(joined.translate(time_formats.ZEROED).split("\0"))
    text = np.frombuffer(joined.encode("ascii", "replace"), np.uint8)
    widths = np.array([len(shape) + 1 for shape in shapes])[codes]
    starts = np.cumsum(widths) - widths
    for shape, (_, rows) in zip(shapes, groups(codes), strict=True):
        match = fields(shape)
        if match is None:
            raise column.problem(rows[0], *_no_time(shape.strip()))
        windows = np.lib.stride_tricks.sliding_window_view(text, len(shape))
        yield _SameShape(column, rows, match, windows[starts[rows]])


def _no_time(shape: str) -> tuple[str, list[Fix]]:
    if _SERIAL.fullmatch(shape):
        return "is not a date and time, but may count days as a spreadsheet does.", either(
            "--time-format", "excel"
        )
    if "0" not in shape:
        return "is not a date and time. Fill one in, or delete the row if it is a total.", []
    return "is not a date and time. Use --time-format for its spelling, or another --time-column.", []


def find_date_order(columns: Iterable[TimeCells], header: str) -> str:
    """The order of day, month and year: the only one in which all of a file's dates exist.

    Failing that, it is the one in which the clock runs on through midnight, or the one in the header.
    """
    fails_at: dict[str, int] = {}
    left = list(_ORDER_NAMES)
    doubt = None
    midnights = _Midnights()
    for column in columns:
        time_ms = {order: np.zeros(len(column.cells), np.int64) for order in left}
        for alike in _by_shape(column, time_formats.fields):
            if "a" not in alike.has:
                continue
            readings = {order: alike.days(order) for order in left}
            for order, (days, valid) in readings.items():
                time_ms[order][alike.rows] = days * DAY_MS + _clock_ms(alike)
                if not valid.all():
                    line = column.lines[alike.rows[valid.argmin()]]
                    fails_at[order] = min(line, fails_at.get(order, line))
            dates = np.array([days for order, (days, _) in readings.items() if order not in fails_at])
            if doubt is None and len(dates) and (differs := (dates != dates[0]).any(axis=0)).any():
                doubt = column, alike.rows[differs.argmax()]
        left = [order for order in left if order not in fails_at]
        if len(left) <= 1:  # with none left, reading in the likeliest order finds the date at fault
            return left[0] if left else max(fails_at, key=fails_at.__getitem__)
        midnights.note(time_ms)
    left = [order for order in left if midnights.runs_on(order)] or left
    stated = _STATED_ORDER.search(header)
    left = [order for order in left if stated and order == "".join(stated.groups()).lower()] or left
    if doubt and left[1:]:
        cause = "can be read as more than one date."
        raise doubt[0].problem(doubt[1], cause, either("--date-order", *left))
    return left[0]


class _Midnights:
    """Counts the changes of date at which the next row is no further off than rows within a day are."""

    def __init__(self) -> None:
        self._changes: Counter[str] = Counter()
        self._unbroken: Counter[str] = Counter()

    def note(self, time_ms: dict[str, Integers]) -> None:
        for order, times in time_ms.items():
            steps, changes = np.abs(np.diff(times)), np.diff(times // DAY_MS) != 0
            within = steps[~changes & (steps > 0)]
            self._changes[order] += int(changes.sum())
            if len(within):
                self._unbroken[order] += int((steps[changes] <= 1.5 * np.median(within)).sum())

    def runs_on(self, order: str) -> bool:
        return self._unbroken[order] * 2 > self._changes[order]


def read_times(
    column: TimeCells, time_format: str | None, date_order: Callable[[], str], zone: tzinfo | None
) -> tuple[Integers, Mask]:
    """Milliseconds since 1970, and which of them are still local because the cell states no zone."""
    if time_format == "excel":
        return _serial(column)
    if time_format and time_format not in _EPOCH_DIGITS:
        return _formatted(column, time_format)
    time_ms, local = np.zeros(len(column.cells), np.int64), np.zeros(len(column.cells), bool)
    for alike in _by_shape(column, time_formats.COUNT.fullmatch if time_format else time_formats.fields):
        if "epoch" in alike.has:
            time_ms[alike.rows] = _epoch_ms(alike, time_format)
            continue
        order = date_order() if "a" in alike.has else "ymd"
        days, valid = alike.days(order)
        hint = " See --date-order." if "a" in alike.has else ""
        alike.require(valid, f"is not a date from 1900 to 2199, read as {_ORDER_NAMES[order]}.{hint}")
        time_ms[alike.rows] = days * DAY_MS + _clock_ms(alike) - _offset_ms(alike, days, zone)
        local[alike.rows] = not alike.has & {"zone", "sign"}
    return time_ms, local


def _epoch_ms(alike: _SameShape, unit: str | None) -> Integers:
    digits = len(alike.match["epoch"])
    if unit is None and all(_HOUR_STAMP.fullmatch(alike.column.cells[row]) for row in alike.rows):
        cause = "may be seconds since 1970, or a date and hour."
        raise alike.column.problem(alike.rows[0], cause, either("--time-format", "s", "%Y%m%d%H"))
    finer = (_EPOCH_DIGITS[unit] if unit else digits) - _EPOCH_DIGITS["ms"]  # than milliseconds, in digits
    cause = "is after the year 2199. Use --time-format s, ms, us or ns."
    alike.require(np.array([digits - finer <= _EPOCH_DIGITS["ms"]]), cause)
    time_ms = alike.number("epoch", max(digits - finer, 0)) + alike.number("fraction", max(-finer, 0))
    alike.require(time_ms < _YEAR_2200_MS, cause)
    return time_ms


def _clock_ms(alike: _SameShape) -> Integers:
    hour, minute, second = (alike.number(field) for field in ("hour", "minute", "second"))
    valid = (minute < 60) & (second <= 60)
    if "half" in alike.has:
        valid &= hour <= 12
        hour = hour % 12 + (12 if alike.match["half"] in "pP" else 0)
    clock_ms = ((hour * 60 + minute) * 60 + second) * 1000 + alike.number("fraction", 3)
    alike.require(valid & (clock_ms <= DAY_MS), "has no such time of day.")
    return clock_ms


def _offset_ms(alike: _SameShape, days: Integers, zone: tzinfo | None) -> Integers:
    name = (alike.match["zone"] or "Z").upper()
    if "sign" in alike.has or name in time_formats.UTC_NAMES:
        hour, minute = alike.number("zone_hour"), alike.number("zone_minute")
        alike.require((hour <= 14) & (minute < 60), "has no such offset from UTC.")
        return (hour * 60 + minute) * (-60_000 if alike.match["sign"] == "-" else 60_000)
    offsets = {day: zones.named_offset_ms(zone, name, day) for day in set(days.tolist())}
    cause = f"needs the place whose clocks showed {name}, as in --timezone Europe/Berlin."
    found = [offsets[day] for day in days.tolist()]
    alike.require(np.array([offset is not None for offset in found]), cause)
    return np.array(found, np.int64)


def _serial(column: TimeCells) -> tuple[Integers, Mask]:
    """Parses a spreadsheet's count of days, to the nearest second, since it saves only what it shows."""
    for row, cell in enumerate(column.cells):
        if not _SERIAL.fullmatch(cell.strip()):
            raise column.problem(row, "does not fit --time-format excel.")
    days = np.array([cell.replace(",", ".") for cell in column.cells], np.float64) - _SERIAL_OF_1970
    return np.rint(days * 86_400).astype(np.int64) * 1000, np.ones(len(days), bool)


def _formatted(column: TimeCells, time_format: str) -> tuple[Integers, Mask]:
    if not re.search("%[YyGcx]", time_format) or "%Z" in time_format:
        raise FileProblem(
            "--time-format must be s, ms, us, ns, excel, or a strptime format with a year and no %Z."
        )
    time_ms = np.zeros(len(column.cells), np.int64)
    for row, cell in enumerate(column.cells):
        try:
            moment = datetime.strptime(cell.strip(), time_format)  # noqa: DTZ007 (the zone is applied later)
        except (ValueError, re.error):
            raise column.problem(row, f"does not fit --time-format {time_format!r}.") from None
        if not 1900 <= moment.year < 2200:
            raise column.problem(row, "is not a date from 1900 to 2199. See --time-format.")
        since = moment.replace(tzinfo=None) - zones.EPOCH - (moment.utcoffset() or timedelta())
        time_ms[row] = since // zones.MILLISECOND
    return time_ms, np.full(len(time_ms), "%z" not in time_format)
