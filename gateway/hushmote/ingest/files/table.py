"""Splits blocks of text into chunks of cells, by column."""

import csv
import io
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files import time_formats, zones
from hushmote.ingest.files.heading import (
    SAMPLE_LINES,
    Header,
    Heading,
    find_heading,
    first_lines,
    has_time_header,
    holds_readings,
    read_header,
    tidied,
)
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, NoReadings
from hushmote.ingest.files.source import MAX_LINE_CHARS

MAX_COLUMNS = 4096
MAX_REMARKS = 2**20  # more lines of comments than of data. Blocks of blank rows are not counted
_HEADER_COST = 32  # in comments, for each of a long run of headers, which take that much longer to read
_CELLS_PER_CHUNK = 200_000
_ANNOTATIONS = ("#group", "#default")  # InfluxDB's
_INFLUX_SCREEN = re.compile(r"name: .*\n(tags: .*\n)?time .*\n---- ")
_TRANSPOSED = re.compile(r'"?entity_id"?([,;\t])"?type"?\1"?unit"?\1"?([^,;\t\n"]+)', re.IGNORECASE)
_LONG_HEADER = ("time", "node", "channel", "unit", "value")
_BLANK = re.compile(r"[\n\t ,;|]*+")
_SAMPLE_BLOCKS = 2  # the first may hold nothing but a long header


@dataclass(frozen=True)
class Chunk:
    """Some rows under one header."""

    header: tuple[str, ...]
    separator: str
    lines: NDArray[np.int64]
    columns: Sequence[Sequence[str]]
    tags: tuple[int, ...] = ()  # the columns that InfluxDB's #group row marks
    units: tuple[str, ...] = ()  # of each column, if the header has a row of units
    zone_remark: str = ""  # a line above the data that speaks of a time zone

    def take(self, wanted: NDArray[np.bool_]) -> "Chunk":
        rows = np.flatnonzero(wanted).tolist()
        columns = [[column[row] for row in rows] for column in self.columns]
        return replace(self, lines=self.lines[wanted], columns=columns)


def read_chunks(blocks: Iterator[str], options: ReadOptions) -> Iterator[Chunk]:
    start = "".join(islice(blocks, _SAMPLE_BLOCKS))
    if not start.strip():
        raise NoReadings("the file is empty.")
    if _INFLUX_SCREEN.match(start):
        raise FileProblem(
            "these are InfluxDB's columns for a screen. Export again with `influx -format csv`."
        )
    if separator := _transposed_separator(start):
        for line, columns in _transposed_rows(chain([start], blocks), separator):
            yield Chunk(_LONG_HEADER, separator, np.full(len(columns[0]), line), columns)
        return
    heading = find_heading(first_lines(start), options)
    *above, rest = start.split("\n", heading.lines)
    splitter = _Splitter(heading, above, options)
    unfinished = ""
    for block in chain([rest], blocks):
        text = unfinished + block
        if _BLANK.fullmatch(text):
            splitter.line += text.count("\n")
        elif chunk := splitter.split_plain(text):
            yield chunk
        else:
            unfinished = yield from splitter.split_any(text)
            if len(unfinished) > MAX_LINE_CHARS:
                break
    if unfinished:
        raise FileProblem("opens a quotation that is never closed.", splitter.line, unfinished)
    yield from splitter.finish()


class _Splitter:
    """Splits lines into rows. Those with no time are held back, since they may be a further header."""

    def __init__(self, heading: Heading, above: list[str], options: ReadOptions) -> None:
        self._separator, self._options = heading.separator, options
        rows = (line.split(heading.separator) for line in above)
        self._annotations = {row[0]: row for row in rows if row[0] in _ANNOTATIONS}  # for the next header
        self._zone_remark, self._next_zone_remark = "", zones.remark_in(above)
        self._rows: dict[int, list[str]] = {}  # by line
        self._untimed: dict[int, list[str]] = {}
        self._spare_remarks = MAX_REMARKS
        self._header = heading.header
        self._set_header(heading.header, heading.lines)
        self.line = heading.lines + 1

    def split_plain(self, text: str) -> Chunk | None:
        """Splits text in which every line is a whole, unquoted row, several times as fast as `csv`."""
        separator, width = self._separator, len(self._header.names)
        if self._untimed or any(mark in text for mark in ('"', "#", separator * (width - 1) + "\n")):
            return None
        # Each line feed becomes a cell, and these line up only if every row is as wide as the header.
        cells = text.replace("\n", f"{separator}\n{separator}").split(separator)[:-1]
        count = text.count("\n")
        if not count or cells[width :: width + 1] != ["\n"] * count:
            return None
        columns = [cells[column :: width + 1] for column in range(width)]
        times = columns[self._time_at]
        if not (min(times)[:1].isdigit() and max(times)[:1].isdigit()):
            return None
        self.line += count
        self._spare_remarks += count
        return self._chunk(np.arange(self.line - count, self.line), columns)

    def split_any(self, text: str) -> Generator[Chunk, None, str]:
        """Splits any text. Returns that of a last row whose quoted cell runs on into the next block."""
        source = io.StringIO(text).readlines()
        spaced = self._separator == " "
        reader = csv.reader(source, delimiter=self._separator, skipinitialspace=not spaced, strict=True)
        first_line = self.line
        try:
            for row in reader:
                line, self.line = self.line, first_line + reader.line_num
                if row[1:3] == ["error", "reference"]:
                    raise FileProblem("InfluxDB broke off this export with an error. Export it again.", line)
                if _is_remark(row) and not (row[1:] and self._starts_header(row)):
                    self._pass_over(row, line)
                elif not self._is_timed(row):
                    if len(self._untimed) == SAMPLE_LINES:
                        yield from self._settle_untimed([])
                        self._count_remarks(0 if self._rows else _HEADER_COST * SAMPLE_LINES, line)
                        yield from self._flush()
                    self._untimed[line] = row
                else:
                    if self._untimed:
                        yield from self._settle_untimed([row])
                    self._rows[line] = row if len(row) == len(self._header.names) else self._fitted(row, line)
                    if len(self._rows) * len(self._header.names) >= _CELLS_PER_CHUNK:
                        yield from self._flush()
        except csv.Error as error:
            if "unexpected end of data" not in str(error):
                cause = f"is not a row of CSV ({error}). Look for a quotation mark out of place."
                raise FileProblem(cause, self.line, source[self.line - first_line]) from None
        yield from self._flush()
        return "".join(source[self.line - first_line :])

    def finish(self) -> Iterator[Chunk]:
        yield from self._settle_untimed([])
        yield from self._flush()

    def _is_timed(self, row: list[str]) -> bool:
        cell = row[self._time_at] if self._time_at < len(row) else ""
        return (cell[:1].isdigit() and len(cell) > 7) or time_formats.has_time(row)

    def _starts_header(self, row: list[str]) -> bool:
        if row[0].startswith("#") and row[0] not in ("#", self._header.names[0]):
            return False
        known = (*self._options.time_columns, self._header.names[self._time_at])
        return has_time_header(row, known) and not holds_readings(row[:1])

    def _count_remarks(self, count: int, line: int) -> None:
        self._spare_remarks -= count
        if self._spare_remarks < 0:
            raise FileProblem("too many lines hold no readings. Is this a table?", line)

    def _pass_over(self, row: list[str], line: int) -> None:
        self._count_remarks(1, line)
        if row and row[0] in _ANNOTATIONS:
            self._annotations[row[0]] = row
        elif row and len(row[0]) > 2:
            self._next_zone_remark = zones.remark_in([" ".join(row)]) or self._next_zone_remark

    def _settle_untimed(self, following: list[list[str]]) -> Iterator[Chunk]:
        """Takes a header and its titles out of the waiting rows. The rest are data, and will be reported."""
        lines, rows = list(self._untimed), [tidied(row) for row in self._untimed.values()]
        start = next((at for at, row in enumerate(rows) if self._starts_header(row)), len(rows))
        for line, row in zip(lines[:start], rows, strict=False):
            if start == len(rows) or holds_readings(row):
                self._rows[line] = self._fitted(self._untimed[line], line)
        if start < len(rows):
            yield from self._flush()
            header, count = read_header([*rows[start:], *following], self._separator, self._options)
            self._next_zone_remark = zones.remark_in(map(" ".join, rows)) or self._next_zone_remark
            self._set_header(header, lines[start])
            self._rows = {line: self._fitted(self._untimed[line], line) for line in lines[start + count :]}
        self._untimed.clear()

    def _set_header(self, header: Header, line: int) -> None:
        width = len(header.names)
        if width > MAX_COLUMNS:
            raise FileProblem(f"there are over {MAX_COLUMNS:,} columns. Split the file.", line)
        if not header.units and self._header.names == header.names:
            header = replace(header, units=self._header.units)  # only the row of names is repeated
        self._header, self._time_at = header, min(header.time_at, width - 1)
        self._zone_remark = self._next_zone_remark
        grouped, defaults = (self._annotations.pop(name, [])[:width] for name in _ANNOTATIONS)
        self._tags = tuple(at for at, cell in enumerate(grouped) if cell.lower() == "true")
        self._defaults = {at: cell for at, cell in enumerate(defaults) if at and cell}

    def _chunk(self, lines: NDArray[np.int64], columns: Sequence[Sequence[str]]) -> Chunk:
        columns, header = list(columns), self._header
        for at, default in self._defaults.items():
            columns[at] = [cell or default for cell in columns[at]]
        return Chunk(
            header.names, self._separator, lines, columns, self._tags, header.units, self._zone_remark
        )

    def _fitted(self, row: list[str], line: int) -> list[str]:
        width = len(self._header.names)
        if not any(map(str.strip, row[width:])):
            return row[:width] + [""] * (width - len(row))
        filled = [cell for cell in row if cell]
        if self._separator == " " and len(filled) == width:  # columns lined up with spaces
            return filled
        cause = (
            f"has {len(row)} cells where {width} are expected. A cell that holds the separator,"
            " such as a number with a decimal comma, must be in quotation marks."
        )
        raise FileProblem(cause, line, self._separator.join(row))

    def _flush(self) -> Iterator[Chunk]:
        rows, self._rows = self._rows, {}
        if rows:
            self._spare_remarks += len(rows)
            yield self._chunk(np.array(list(rows), np.int64), list(zip(*rows.values(), strict=True)))


def _is_remark(row: list[str]) -> bool:
    """Whether a row is blank, a comment, or words alone on a line."""
    if row and row[0].startswith("#"):
        return not time_formats.has_time(row)
    if any(map(str.strip, row[1:])):
        return False
    # A lone cell may also be a row that was cut short, or one with another separator.
    return not row or not (row[0].lstrip()[:1].isdigit() or re.search(r"[,;\t|][-+]?\d", row[0]))


def _transposed_separator(start: str) -> str | None:
    """The separator of Home Assistant's energy download, which has a column for each time, or None."""
    match = _TRANSPOSED.match(start)
    return match[1] if match and time_formats.kind(match[2]) else None


def _transposed_rows(blocks: Iterator[str], separator: str) -> Iterator[tuple[int, list[list[str]]]]:
    """Each line's number, and its cells as the columns of `_LONG_HEADER`."""
    reader = csv.reader((line for block in blocks for line in io.StringIO(block)), delimiter=separator)
    try:
        times = list(filter(None, next(reader)[3:]))
        for row in reader:
            if any(row[3 + len(times) :]):
                cause = (
                    "has more values than the header has times. A decimal comma must be in quotation marks."
                )
                raise FileProblem(cause, reader.line_num, row[0])
            if values := row[3 : 3 + len(times)]:
                names = row[0] or row[1], row[1], row[2]  # a total that was worked out has no entity
                yield (
                    reader.line_num,
                    [times[: len(values)], *([name] * len(values) for name in names), values],
                )
    except csv.Error as error:
        raise FileProblem(f"is not a row of CSV ({error}).", reader.line_num) from None
