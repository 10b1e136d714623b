"""Blocks of text as chunks of cells, by column."""

import csv
import io
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files import sideways, spelling
from hushmote.ingest.files.heading import Heading, find_heading, first_lines
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, NoReadings
from hushmote.ingest.files.source import MAX_LINE_CHARS

MAX_COLUMNS = 4096
_CELLS_PER_CHUNK = 200_000
_ANNOTATIONS = ("#group", "#default")  # InfluxDB's
_INFLUX_SCREEN = re.compile(r"name: .*\n(tags: .*\n)?time .*\n---- ")
_SAMPLE_BLOCKS = 2  # the first may hold nothing but a long header


@dataclass(frozen=True)
class Chunk:
    """Some rows under one header."""

    header: tuple[str, ...]
    separator: str
    lines: NDArray[np.int64]
    columns: Sequence[Sequence[str]]
    tags: tuple[int, ...] = ()  # the columns that InfluxDB's #group row marks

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
    if separator := sideways.separator_of(start):
        for line, columns in sideways.upright(chain([start], blocks), separator):
            yield Chunk(sideways.HEADER, separator, np.full(len(columns[0]), line), columns)
        return
    heading = find_heading(first_lines(start), options)
    *above, rest = start.split("\n", heading.lines)
    splitter = _Splitter(heading, above)
    unfinished = ""
    for block in chain([rest], blocks):
        text = unfinished + block
        if chunk := splitter.split_plain(text):
            yield chunk
        else:
            unfinished = yield from splitter.split_any(text)
            if len(unfinished) > MAX_LINE_CHARS:
                break
    if unfinished:
        raise FileProblem("opens a quotation that is never closed.", splitter.line, unfinished)


class _Splitter:
    def __init__(self, heading: Heading, above: list[str]) -> None:
        self._separator = heading.separator
        rows = (line.split(heading.separator) for line in above)
        self._annotations = {row[0]: row for row in rows if row[0] in _ANNOTATIONS}  # for the next header
        self._time_headers = heading.time_headers
        self._set_header(heading.header, heading.lines)
        self.line = heading.lines + 1

    def split_plain(self, text: str) -> Chunk | None:
        """Several times quicker than `csv`, for text in which every line is a whole, unquoted row."""
        separator, width = self._separator, len(self._header)
        if any(mark in text for mark in ('"', "#", separator * (width - 1) + "\n", *self._time_headers)):
            return None
        # Each line feed becomes a cell, and these line up only if every row is as wide as the header.
        cells = text.replace("\n", f"{separator}\n{separator}").split(separator)[:-1]
        count = text.count("\n")
        if not count or cells[width :: width + 1] != ["\n"] * count:
            return None
        self.line += count
        columns = [cells[column :: width + 1] for column in range(width)]
        return self._chunk(np.arange(self.line - count, self.line), columns)

    def split_any(self, text: str) -> Generator[Chunk, None, str]:
        """Returns the text of a row whose quoted cell runs on into the next block."""
        source = io.StringIO(text).readlines()
        spaced = self._separator == " "
        reader = csv.reader(source, delimiter=self._separator, skipinitialspace=not spaced, strict=True)
        first_line, width = self.line, len(self._header)
        rows: dict[int, list[str]] = {}
        try:
            for row in reader:
                line, self.line = self.line, first_line + reader.line_num
                if row[1:3] == ["error", "reference"]:
                    raise FileProblem("InfluxDB broke off this export with an error. Export it again.", line)
                if _is_remark(row):
                    if row and row[0] in _ANNOTATIONS:
                        self._annotations[row[0]] = row
                    continue
                if not self._time_headers.isdisjoint(row) and not spelling.has_time(row):
                    yield from self._flush(rows)
                    self._set_header(tuple(cell.strip() for cell in row if cell or not spaced), line)
                    width = len(self._header)
                    continue
                rows[line] = row if len(row) == width else self._fitted(row, line)
                if len(rows) * width >= _CELLS_PER_CHUNK:
                    yield from self._flush(rows)
        except csv.Error as error:
            if "unexpected end of data" not in str(error):
                cause = f"is not a row of CSV ({error}). Look for a quotation mark out of place."
                raise FileProblem(cause, self.line, source[self.line - first_line]) from None
        yield from self._flush(rows)
        return "".join(source[self.line - first_line :])

    def _set_header(self, header: tuple[str, ...], line: int) -> None:
        if len(header) > MAX_COLUMNS:
            raise FileProblem(f"there are over {MAX_COLUMNS:,} columns. Split the file.", line)
        self._header = header
        grouped, defaults = (self._annotations.pop(name, [])[: len(header)] for name in _ANNOTATIONS)
        self._tags = tuple(at for at, cell in enumerate(grouped) if cell.lower() == "true")
        self._defaults = {at: cell for at, cell in enumerate(defaults) if at and cell}

    def _chunk(self, lines: NDArray[np.int64], columns: Sequence[Sequence[str]]) -> Chunk:
        columns = list(columns)
        for at, default in self._defaults.items():
            columns[at] = [cell or default for cell in columns[at]]
        return Chunk(self._header, self._separator, lines, columns, self._tags)

    def _fitted(self, row: list[str], line: int) -> list[str]:
        width = len(self._header)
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

    def _flush(self, rows: dict[int, list[str]]) -> Iterator[Chunk]:
        if rows:
            columns = list(zip(*rows.values(), strict=True))
            yield self._chunk(np.array(list(rows), np.int64), columns)
            rows.clear()


def _is_remark(row: list[str]) -> bool:
    """A blank row, a comment, or words alone on a line."""
    if row and row[0].startswith("#"):
        return not spelling.has_time(row)
    if any(map(str.strip, row[1:])):
        return False
    # A lone cell may also be a row that was cut short, or one with another separator.
    return not row or not (row[0].lstrip()[:1].isdigit() or re.search(r"[,;\t|][-+]?\d", row[0]))
