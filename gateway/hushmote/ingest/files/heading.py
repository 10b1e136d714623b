"""Finds the separator, the header and the first row of data among a file's first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from hushmote.ingest.files import names, time_formats
from hushmote.ingest.files.numbers import is_reading
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem
from hushmote.ingest.files.units import header_symbol, is_unit, unit_in_cell

SAMPLE_LINES = 200
SEPARATORS = ",;\t| "
_TIMED, _ENOUGH_TIMES = re.compile(r"\d:\d\d|\d{10}"), 24
INTEL_HEADER = ("date", "time", "epoch", "moteid", "temperature", "humidity", "light", "voltage")
_INTEL_ROW = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+ \d+ \d+( \S*){4}")

# In a header of several rows, the first cell may say what each row holds.
_NAME_LABELS = ("property", "parameter", "quantity", "measurement", "channel", "channelname", "name")
_LABELS = (*_NAME_LABELS, "description", "type", "sn", "serial", "serialnumber", "serialno")
_NUMBERED = re.compile(r"(no|ch|channel)?[. ]*\d*", re.IGNORECASE)
_NO_UNITS = ("", "ts", "rn", "unit", "units", "unitless", "none", "na", "arb")

Rows = list[tuple[int, list[str]]]  # each with the number of its last line


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    units: tuple[str, ...] = ()  # from a row of units, if there is one
    time_at: int = 0  # a column in which the rows of data have their time


@dataclass(frozen=True)
class Heading:
    separator: str
    header: Header
    lines: int  # that come before the data


def first_lines(text: str) -> list[str]:
    """The lines in which to look for the header. They end once enough hold times to be data."""
    lines, timed = [], 0
    for line in text.split("\n", SAMPLE_LINES)[:-1]:
        lines.append(line + "\n")
        if (timed := timed + bool(_TIMED.search(line))) == _ENOUGH_TIMES:
            break
    return lines


def find_heading(lines: list[str], options: ReadOptions) -> Heading:
    names_time = partial(has_time_header, also=options.time_columns)
    text = "".join(lines)
    tables = {separator: _rows(lines, separator) if separator in text else [] for separator in SEPARATORS}

    def merit(separator: str) -> tuple[float, bool, int]:
        rows = [row for _, row in tables[separator]]
        weight = 0.4 if separator == " " else 1  # a space also parts a date from its time
        return sum(map(time_formats.has_time, rows)) * weight, any(map(names_time, rows)), len(rows)

    separator = max(SEPARATORS, key=merit)
    if separator == " " and not any(map(time_formats.is_clock, _cells(tables[" "]))):
        # Spaces cut the date out of a time that is spelled in some other way.
        named = (other for other in SEPARATORS if any(names_time(row) for _, row in tables[other]))
        separator = next(named, " ")
    rows = tables[separator]
    if not rows:
        raise FileProblem("no table was found. It needs a column of times and a column of values.")

    at = _header_index(rows, [names_time(row) for _, row in rows])
    if at is None or (options.header and not names_time(rows[at][1])):
        line, first = rows[_data_index(rows)]
        header = Header(options.header or _implied_header(rows), time_at=_time_place(first) or 0)
        return Heading(separator, header, line - 1)

    header, count = read_header([row for _, row in rows[at:]], separator, options)
    start = at
    while start and _is_data_of(rows[start - 1][1], header):  # sorting a file may put its header last
        start -= 1
    return Heading(separator, header, rows[start][0] - 1 if start < at else rows[at + count - 1][0])


def has_time_header(row: list[str], also: Sequence[str] = ()) -> bool:
    """Whether a row names a column of times, in a usual way or with one of the names in `also`."""
    keys = set(map(names.key, also)) - {""}
    return any(names.is_time(cell) or names.key(cell) in keys for cell in row) and not time_formats.has_time(
        row
    )


def read_header(rows: list[list[str]], separator: str, options: ReadOptions) -> tuple[Header, int]:
    """Reads the header that starts with the first of these rows, and says how many rows it takes."""
    cells = [name for name in rows[0] if name not in ("", "#")] if separator == " " else rows[0]
    count = 1
    for at, row in enumerate(rows[1:], 2):
        if time_formats.has_time(row) or (holds_readings(row) and names.key(row[0]) not in _LABELS):
            break
        if names.key(row[0]) in _LABELS or not any(map(is_reading, row)):
            count = at
    later = [at for at in range(1, count) if has_time_header(rows[at]) and not _units_in(rows[at])]
    if later and not any(cell and _NUMBERED.fullmatch(cell) for cell in cells):  # this table has no rows
        header, count = read_header(rows[later[-1] :], separator, options)
        return header, later[-1] + count
    below = [(row + [""] * len(cells))[: len(cells)] for row in rows[1:count]]
    units = next(filter(None, map(_units_in, below)), ())
    cells = _best_names(cells, below)
    first = rows[count] if rows[count:] else []
    if first and _lacks_row_number(cells, first):
        cells, units = ["", *cells], units and ("", *units)
    if options.header:
        cells, units = list(options.header), units if len(options.header) == len(cells) else ()
    named = next((at for at, cell in enumerate(cells) if names.is_time(cell)), 0)
    place = _time_place(first)
    return Header(tuple(cells), units, named if place is None else place), count


def _best_names(cells: list[str], below: list[list[str]]) -> list[str]:
    """Names columns that are only numbered from a later row of the header, if one has names."""
    labelled = {names.key(row[0]): row for row in reversed(below)}
    again = (row for row in below if has_time_header(row) and not _units_in(row))
    better = next((labelled[label] for label in _NAME_LABELS if label in labelled), next(again, None))
    if not better:
        return cells
    places, uses, found = labelled.get("description", cells), Counter(better), cells.copy()
    pairs = Counter(zip(places, better, strict=True))
    for at, (place, name) in enumerate(zip(places, better, strict=True)):
        if name and _NUMBERED.fullmatch(cells[at]) and (at or names.key(name) not in _LABELS):
            is_enough = place and pairs[place, name] == 1
            found[at] = name if uses[name] == 1 else f"{place if is_enough else cells[at]} {name}"
    return found


def _units_in(row: list[str]) -> tuple[str, ...]:
    """A row's units. If it is plainly a row of units, those that are not known count too."""
    if names.key(row[0]) in _LABELS:
        return ()
    known = [is_unit(cell) for cell in row]
    is_sure = names.key(row[0]) in ("ts", "unit", "units") or sum(known) * 2 > sum(map(bool, row))
    return (
        tuple(
            header_symbol(cell) if sure or (is_sure and names.key(cell) not in _NO_UNITS) else ""
            for cell, sure in zip(row, known, strict=True)
        )
        if is_sure or any(known)
        else ()
    )


def _time_place(row: list[str]) -> int | None:
    return next((at for at, cell in enumerate(row) if time_formats.kind(cell)), None)


def _is_data_of(row: list[str], header: Header) -> bool:
    place = _time_place(row)
    is_timed = place is not None and len(row) == len(header.names) and names.is_time(header.names[place])
    return is_timed and any(is_reading(cell) for at, cell in enumerate(row) if at != place)


def tidied(row: list[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in row]


def _rows(lines: list[str], separator: str) -> Rows:
    """Splits lines into cells, without blank rows or titles that fill only the first cell."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows = []
    with suppress(csv.Error):  # reported, with its line, when the data are read
        for row in reader:
            if any((cells := tidied(row))[1:]):
                rows.append((reader.line_num, cells))
    return rows


def _cells(rows: Rows) -> list[str]:
    return [cell for _, row in rows for cell in row]


def _data_index(rows: Rows) -> int:
    """The first row with a time where most rows have theirs: a title may hold a date too."""
    places = [_time_place(row) for _, row in rows]
    usual = Counter(place for place in reversed(places) if place is not None).most_common(1)
    at = places.index(usual[0][0]) if usual else 0
    while at and holds_readings(rows[at - 1][1]):  # a row with a mistyped time is no title
        at -= 1
    return at


def holds_readings(row: list[str]) -> bool:
    """Whether a row looks like data. Whole numbers do not count, since they may head columns too."""
    return row[0][:1].isdigit() or any(is_reading(cell) and not cell.isdigit() for cell in row)


def _header_index(rows: Rows, names_time: list[bool]) -> int | None:
    """The row of names. A table of facts about the logger may come first, and name a date too."""
    if True in names_time:
        timed = [i for i, (_, row) in enumerate(rows) if time_formats.has_time(row)]
        data = next((i for i in timed if True in names_time[:i] and _has_values(rows[i][1])), len(rows))
        last = max(i for i in range(data) if names_time[i]) if data < len(rows) else names_time.index(True)
        first = max((i + 1 for i in timed if i < last), default=0)
        candidates = [i for i in range(first, last + 1) if names_time[i]]
        return max(candidates, key=lambda i: (len(rows[i][1]), sum(map(bool, rows[i][1])), -i))
    if any(time_formats.has_time(row) for _, row in rows):
        candidates = [i for i in range(_data_index(rows)) if not time_formats.has_time(rows[i][1])]
        candidates = [i for i in candidates if not _is_unit_row(rows[i][1])] or candidates
    else:
        candidates = [] if rows[0][1][0][:1].isdigit() else [0]
    return max(candidates, key=lambda i: (len(rows[i][1]), sum(map(bool, rows[i][1])), i), default=None)


def _has_values(row: list[str]) -> bool:
    return any(is_reading(cell) or unit_in_cell(cell) for cell in row)


def _is_unit_row(row: list[str]) -> bool:
    if any(cell[:1].isdigit() or is_reading(cell) for cell in row):
        return False
    return not row[0] or any(map(is_unit, row))


def _lacks_row_number(header: list[str], row: list[str]) -> bool:
    """Whether rows start with a number that has no header, as R's do."""
    if len(row) != len(header) + 1 or not row[0].isdigit() or time_formats.kind(row[0]):
        return False
    at = _time_place(row) or 0
    above, left = (names.key([*header, ""][place]) in names.TIME_KEYS for place in (at, at - 1))
    return left and (not above or time_formats.kind(row[at]) == "date")


def _implied_header(rows: Rows) -> tuple[str, ...]:
    rows = rows[_data_index(rows) :]
    if any(_INTEL_ROW.fullmatch(" ".join(row).rstrip()) for _, row in rows):
        return INTEL_HEADER
    line, first = rows[0]
    first = [cell for cell in first if cell]
    if len(first) == 2:
        return ("time", "value")
    if len(first) == 3 and time_formats.kind(first[0]) == "date" and time_formats.is_clock(first[1]):
        return ("date", "time", "value")
    raise FileProblem("no header names the columns. Name them, as in --header time,node,temperature.", line)
