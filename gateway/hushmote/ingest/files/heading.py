"""Finds the separator, the header and the first row of data among a file's first lines."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from hushmote.ingest.files import names, spelling
from hushmote.ingest.files.numbers import is_reading
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem

SAMPLE_LINES = 200
SEPARATORS = ",;\t| "
_TIMED, _ENOUGH_TIMES = re.compile(r"\d:\d\d|\d{10}"), 24
INTEL_HEADER = ("date", "time", "epoch", "moteid", "temperature", "humidity", "light", "voltage")
_INTEL_ROW = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+ \d+ \d+( \S*){4}")

Rows = list[tuple[int, list[str]]]  # each with the number of its last line


@dataclass(frozen=True)
class Heading:
    separator: str
    header: tuple[str, ...]
    lines: int  # that come before the data
    time_headers: frozenset[str]  # a later row that holds one of these is a header too


def first_lines(text: str) -> list[str]:
    """Enough to judge by: so many lines with times are data, and no titles."""
    lines, timed = [], 0
    for line in text.split("\n", SAMPLE_LINES)[:-1]:
        lines.append(line + "\n")
        if (timed := timed + bool(_TIMED.search(line))) == _ENOUGH_TIMES:
            break
    return lines


def find_heading(lines: list[str], options: ReadOptions) -> Heading:
    time_keys = {*names.TIME_KEYS, *map(names.key, options.time_columns)} - {""}

    def names_time(row: list[str]) -> bool:
        return not time_keys.isdisjoint(map(names.key, row)) and not spelling.has_time(row)

    text = "".join(lines)
    tables = {separator: _rows(lines, separator) if separator in text else [] for separator in SEPARATORS}

    def merit(separator: str) -> tuple[float, bool, int]:
        rows = [row for _, row in tables[separator]]
        weight = 0.4 if separator == " " else 1  # a space also parts a date from its time
        return sum(map(spelling.has_time, rows)) * weight, any(map(names_time, rows)), len(rows)

    separator = max(SEPARATORS, key=merit)
    if separator == " " and not any(map(spelling.is_clock, _cells(tables[" "]))):
        # Spaces cut the date out of a time that is spelled in some other way.
        named = (other for other in SEPARATORS if any(names_time(row) for _, row in tables[other]))
        separator = next(named, " ")
    rows = tables[separator]
    if not rows:
        raise FileProblem("no table was found. It needs a column of times and a column of values.")

    at = None if options.header else _header_index(rows, [names_time(row) for _, row in rows])
    if at is None:
        start = rows[_data_index(rows)][0] - 1
        if options.header and names_time(rows[0][1]):
            start = max(start, rows[0][0])
        return Heading(separator, options.header or _implied_header(rows), start, frozenset())

    (start, header), below = rows[at], rows[at + 1 :]
    if separator == " ":
        header = [name for name in header if name not in ("", "#")]
    if below and _is_unit_row(below[0][1]):
        (start, units), below = below[0], below[1:]
        for column, unit in enumerate(units[: len(header)]):
            header[column] += f" ({unit.strip('()[] ')})" if names.is_unit(unit) else ""
    if below and _lacks_row_number(header, below[0][1]):
        header = ["", *header]
    above_times = (
        name for _, row in below[:1] for name, cell in zip(header, row, strict=False) if spelling.kind(cell)
    )
    return Heading(separator, tuple(header), start, frozenset(filter(None, above_times)))


def _rows(lines: list[str], separator: str) -> Rows:
    """Leaves out blank rows, and titles that fill only the first cell."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows = []
    with suppress(csv.Error):  # reported, with its line, when the data are read
        for row in reader:
            cells = [" ".join(cell.split()) for cell in row]
            if any(cells[1:]):
                rows.append((reader.line_num, cells))
    return rows


def _cells(rows: Rows) -> list[str]:
    return [cell for _, row in rows for cell in row]


def _data_index(rows: Rows) -> int:
    """The first row with a time where most rows have theirs: a title may hold a date too."""
    places = [next((i for i, cell in enumerate(row) if spelling.kind(cell)), None) for _, row in rows]
    usual = Counter(place for place in reversed(places) if place is not None).most_common(1)
    at = places.index(usual[0][0]) if usual else 0
    while at and _holds_readings(rows[at - 1][1]):  # a row with a mistyped time is no title
        at -= 1
    return at


def _holds_readings(row: list[str]) -> bool:
    """Whole numbers are no proof, since they also head the columns of numbered nodes."""
    return row[0][:1].isdigit() or any(is_reading(cell) and not cell.isdigit() for cell in row)


def _header_index(rows: Rows, names_time: list[bool]) -> int | None:
    if True in names_time:
        first = names_time.index(True)
        data = next((i for i in range(first, len(rows)) if spelling.has_time(rows[i][1])), first + 1)
        candidates = [i for i in range(first, data) if names_time[i]]
    elif any(spelling.has_time(row) for _, row in rows):
        candidates = [i for i in range(_data_index(rows)) if not spelling.has_time(rows[i][1])]
        candidates = [i for i in candidates if not _is_unit_row(rows[i][1])] or candidates
    else:
        candidates = [] if rows[0][1][0][:1].isdigit() else [0]
    return max(candidates, key=lambda i: (len(rows[i][1]), sum(map(bool, rows[i][1])), i), default=None)


def _is_unit_row(row: list[str]) -> bool:
    if any(cell[:1].isdigit() or is_reading(cell) for cell in row):
        return False
    return not row[0] or any(map(names.is_unit, row))


def _lacks_row_number(header: list[str], row: list[str]) -> bool:
    """R writes a number before each row, and no header above it."""
    if len(row) != len(header) + 1 or not row[0].isdigit() or spelling.kind(row[0]):
        return False
    at = next((i for i, cell in enumerate(row) if spelling.kind(cell)), 0)
    above, left = (names.key([*header, ""][place]) in names.TIME_KEYS for place in (at, at - 1))
    return left and (not above or spelling.kind(row[at]) == "date")


def _implied_header(rows: Rows) -> tuple[str, ...]:
    rows = rows[_data_index(rows) :]
    if any(_INTEL_ROW.fullmatch(" ".join(row).rstrip()) for _, row in rows):
        return INTEL_HEADER
    line, first = rows[0]
    first = [cell for cell in first if cell]
    if len(first) == 2:
        return ("time", "value")
    if len(first) == 3 and spelling.kind(first[0]) == "date" and spelling.is_clock(first[1]):
        return ("date", "time", "value")
    raise FileProblem("no header names the columns. Name them, as in --header time,node,temperature.", line)
