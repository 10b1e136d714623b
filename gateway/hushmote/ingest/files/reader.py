"""Reads a recorded file in flat memory.

Where one cell cannot say how it is meant (01/02/2024, 1,500, an hour that the clocks repeated), a
second pass over the file looks for the rows that settle it. Most files never need one.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, tzinfo
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files import names, zones
from hushmote.ingest.files.batch import Batch
from hushmote.ingest.files.doubts import Doubts
from hushmote.ingest.files.file_names import stem
from hushmote.ingest.files.grouping import groups
from hushmote.ingest.files.layout import Layout, ValueColumn, find_layout
from hushmote.ingest.files.numbers import Numbers, find_decimal_mark
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, NoReadings, blamed_on
from hushmote.ingest.files.series import IGNORED, NAMELESS, Rows, Series
from hushmote.ingest.files.source import Progress, read_blocks
from hushmote.ingest.files.table import Chunk, read_chunks
from hushmote.ingest.files.times import TimeCells, find_date_order, read_times
from hushmote.ingest.files.units import without_unit

_CELLS_PER_ROUND = 400_000  # gathered before they are dealt out, so that many nodes still get long batches


def read_recording(path: Path, options: ReadOptions, progress: Progress | None = None) -> Iterator[Batch]:
    """A `UserError` may follow some batches, so keep nothing until the last has come.

    `progress` is told the fraction of the file that has been read.
    """
    with blamed_on(path):
        file, doubts = RecordedFile(path, options), Doubts(options)
        for batch in file.batches(progress):
            doubts.note(batch)
            yield batch
        doubts.settle(file.series.names_seen)
    if progress:
        progress(1.0)


class RecordedFile:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path = path
        self._options = options
        self._given_zone = zones.parse_zone(options.timezone) if options.timezone else None
        self.series = Series(stem(path), options)
        self.names_its_node = False  # has it a table with no column of nodes?
        self._numbers = Numbers(options.decimal, options.missing, self._find_decimal_mark)
        self._date_order = cache(self._find_date_order)
        self._passes = cache(self._find_passes)

    def batches(self, progress: Progress | None) -> Iterator[Batch]:
        held: list[Rows] = []
        held_layout, cells = None, 0
        for chunk, layout, series in self._chunks(progress):
            if held_layout and (layout != held_layout or cells >= _CELLS_PER_ROUND):
                yield from self.series.batches(held, held_layout)
                held, cells = [], 0
            held.append(self._rows(chunk, layout, series))
            held_layout = layout
            cells += len(series) * (len(layout.values) + 1)
        if held_layout:
            yield from self.series.batches(held, held_layout)
        else:
            chosen = self._options.keep or self._options.ignore
            raise NoReadings(
                f"the file has no rows of readings{' that --keep and --ignore leave' * bool(chosen)}."
            )

    def _chunks(self, progress: Progress | None = None) -> Iterator[tuple[Chunk, Layout, NDArray[np.int64]]]:
        """A pass over the rows that are to be read, with the series of each."""
        header, layout = None, None
        for chunk in read_chunks(read_blocks(self._path, self._options, progress), self._options):
            if layout is None or (chunk.header, chunk.tags) != header:
                header, layout = (chunk.header, chunk.tags), find_layout(chunk, self._options)
                self.names_its_node |= not (layout.node or self._options.node)
                for name in chunk.header:
                    self.series.names_seen |= {name.casefold(), names.channel_and_unit(name)[0].casefold()}
            series = self.series.identify(chunk, layout)
            everywhere = np.ones(len(series), bool)
            _require_empty(chunk, layout.unnamed, everywhere, "is in a column with no name. Give it one.")
            nameless = (
                "is in a row with no node or channel. Fill the name in, or delete the row if it is a total."
            )
            _require_empty(chunk, [c.index for c in layout.values], series == NAMELESS, nameless)
            wanted = (series != IGNORED) & (series != NAMELESS)
            if wanted.any():
                yield (chunk if wanted.all() else chunk.take(wanted)), layout, series[wanted]

    def _rows(self, chunk: Chunk, layout: Layout, series: NDArray[np.int64]) -> Rows:
        values = [
            self._numbers.read(self._value_cells(chunk, column), chunk.lines, chunk.header[column.index])
            for column in layout.values
        ]
        return Rows(series, chunk.lines, self._utc_ms(chunk, layout), np.array(values))

    def _value_cells(self, chunk: Chunk, column: ValueColumn) -> Sequence[str]:
        return without_unit(
            chunk.columns[column.index], self.series.given_unit(column.channel) or column.unit
        )

    def _zone(self, chunk: Chunk, layout: Layout) -> tzinfo | None:
        stated = zones.zone_in_header(chunk.header[layout.time[-1]])
        return stated or self._given_zone or (UTC if layout.implies_utc else None)

    def _times(self, chunk: Chunk, layout: Layout) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        column = _time_cells(chunk, layout)
        return read_times(column, self._options.time_format, self._date_order, self._zone(chunk, layout))

    def _utc_ms(self, chunk: Chunk, layout: Layout) -> NDArray[np.int64]:
        time_ms, is_local = self._times(chunk, layout)
        local, zone = np.flatnonzero(is_local), self._zone(chunk, layout)
        if zone is UTC or not len(local):
            return time_ms

        def problem(at: int, cause: str) -> FileProblem:
            return _time_cells(chunk, layout).problem(local[at], cause)

        if zone is None:
            raise problem(0, "has no time zone. Name the clock's: --timezone Europe/Rome, or --timezone UTC.")
        before, after = zones.utc_readings(zone, time_ms[local])
        for at in np.flatnonzero(before != after).tolist():
            if before[at] > after[at]:
                raise problem(
                    at,
                    f"was skipped when the clocks of {zone} went forward. If the logger keeps no summer"
                    " time, give its fixed offset, as in --timezone UTC+01:00.",
                )
            which = self._passes(zone).get(chunk.lines[local[at]], self._options.repeated_hour)
            if which is None:
                raise problem(
                    at,
                    f"came twice when the clocks of {zone} went back, and the rows do not show which is"
                    " meant. Use --repeated-hour first or --repeated-hour second, or, if the logger keeps"
                    " no summer time, a fixed offset such as --timezone UTC+01:00.",
                )
            before[at] = before[at] if which == "first" else after[at]
        time_ms[local] = before
        return time_ms

    def _find_date_order(self) -> str:
        columns = (_time_cells(chunk, layout) for chunk, layout, _ in self._chunks())
        return self._options.date_order or find_date_order(columns)

    def _find_decimal_mark(self) -> str | None:
        points_only = True
        for chunk, layout, _ in self._chunks():
            cells = dict.fromkeys(
                cell for column in layout.values for cell in self._value_cells(chunk, column)
            )
            if mark := find_decimal_mark(cells):
                return mark
            # Where the comma is the decimal mark, programs part cells with semicolons or tabs.
            points_only &= chunk.separator in ", " and not any("," in cell for cell in cells)
        return "." if points_only else None

    def _find_passes(self, zone: tzinfo) -> dict[int, str]:
        def series_rows() -> Iterator[tuple[int, NDArray[np.int64], NDArray[np.int64]]]:
            for chunk, layout, series in self._chunks():
                time_ms, local = self._times(chunk, layout)
                lines, time_ms = chunk.lines[local], time_ms[local]
                for number, rows in groups(series[local]):
                    yield number, lines[rows], time_ms[rows]

        return zones.find_passes(zone, series_rows())


def _time_cells(chunk: Chunk, layout: Layout) -> TimeCells:
    parts = [chunk.columns[index] for index in layout.time]
    return TimeCells(list(map(" ".join, zip(*parts, strict=True))) if parts[1:] else parts[0], chunk.lines)


def _require_empty(chunk: Chunk, columns: Sequence[int], rows: NDArray[np.bool_], cause: str) -> None:
    for index in columns if rows.any() else ():
        for row in np.flatnonzero(rows).tolist() if any(chunk.columns[index]) else ():
            if chunk.columns[index][row].strip():
                raise FileProblem(cause, chunk.lines[row], chunk.columns[index][row])
