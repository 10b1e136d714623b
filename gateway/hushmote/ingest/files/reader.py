"""Reads a recorded file, in memory that does not grow with its length.

Where one cell cannot say how it is meant (01/02/2024, 1,500, an hour that the clocks repeated), a
second pass over the file looks for the rows that settle it. Most files never need one.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, tzinfo
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files import advice, other_columns, zones
from hushmote.ingest.files.batch import Batch, groups
from hushmote.ingest.files.channel_names import parse_header
from hushmote.ingest.files.file_names import stem
from hushmote.ingest.files.layout import Layout, ValueColumn, find_layout
from hushmote.ingest.files.numbers import NotANumber, Numbers, find_decimal_mark, is_reading, is_value
from hushmote.ingest.files.options import ReadOptions, say_nothing
from hushmote.ingest.files.problems import FileProblem, Fix, NoReadings, blamed_on, either, shown
from hushmote.ingest.files.sanity_checks import SanityChecks
from hushmote.ingest.files.series import IGNORED, NAMELESS, Rows, SeriesIndex
from hushmote.ingest.files.source import Progress, read_blocks
from hushmote.ingest.files.table import Chunk, read_chunks
from hushmote.ingest.files.times import TimeCells, find_date_order, read_times
from hushmote.ingest.files.units import without_unit

_CELLS_PER_ROUND = 400_000  # gathered before they are dealt out, so that many nodes still get long batches
_MAX_SURVEYS = 8  # each is a pass over the file
_TRIAL_LINES = 50_000
_MOST_OPTIONS = 20  # in one fix


def read_recording(path: Path, options: ReadOptions, progress: Progress | None = None) -> Iterator[Batch]:
    """Yields the file's samples. A `UserError` may follow some batches, so keep none until the last.

    `progress` is told the fraction of the file that has been read.
    """
    with blamed_on(path):
        file, checks = RecordedFile(path, options), SanityChecks(options)
        with file.advising():
            for batch in file.batches(progress):
                checks.add(batch)
                yield batch
        checks.finish(file.series.names_seen)
    if progress:
        progress(1.0)


class RecordedFile:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path = path
        self._options = options
        self._given_zone = zones.parse_zone(options.timezone) if options.timezone else None
        self.series = SeriesIndex(stem(path), options)
        self.names_its_node = False  # has it a table with no column of nodes?
        self._numbers = Numbers(options.decimal, options.missing, self._find_decimal_mark)
        self._date_order = cache(self._find_date_order)
        self._passes = cache(self._find_passes)
        self._surveys: dict[object, dict[int, other_columns.Contents]] = {}
        self._line = 0  # the last that has been read

    @contextmanager
    def advising(self) -> Iterator[None]:
        """Tries a problem's fixes on the file before the problem is reported."""
        try:
            yield
        except FileProblem as problem:
            raise advice.checked(problem, replace(self._options, note=say_nothing), self._trial) from None

    def _trial(self, options: ReadOptions) -> FileProblem | None:
        """Reads the file with other options, to a little past where it failed, and gives any problem."""
        try:
            file, checks = RecordedFile(self._path, options), SanityChecks(options)
            for batch in file.batches(None):
                checks.add(batch)
                if file._line > self._line + _TRIAL_LINES:
                    return None
        except FileProblem as problem:
            return problem
        return checks.problem()

    def batches(self, progress: Progress | None) -> Iterator[Batch]:
        held: list[Rows] = []
        held_layout, cells = None, 0
        for chunk, layout, series in self._chunks(progress):
            if held_layout and (layout != held_layout or cells >= _CELLS_PER_ROUND):
                yield from self.series.batches(held, held_layout)
                held, cells = [], 0
            self._line = int(chunk.lines[-1])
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
            if layout is None or (chunk.header, chunk.tags, chunk.units) != header:
                header = chunk.header, chunk.tags, chunk.units
                layout = find_layout(chunk, self._options, self._survey)
                self.names_its_node |= not (layout.node or self._options.node)
                for name in chunk.header:
                    self.series.names_seen |= {name.casefold(), parse_header(name).name.casefold()}
            series = self.series.identify(chunk, layout)
            everywhere = np.ones(len(series), bool)
            _require_empty(chunk, layout.unnamed, everywhere, "is in a column with no name. Give it one.")
            nameless = (
                "is in a row with no node or channel. Fill the name in, or delete the row if it is a total."
            )
            _require_empty(chunk, [c.index for c in layout.values], series == NAMELESS, nameless)
            wanted = (series != IGNORED) & (series != NAMELESS)
            wanted[_event_rows(chunk, layout)] = False
            if wanted.any():
                yield (chunk if wanted.all() else chunk.take(wanted)), layout, series[wanted]

    def _survey(
        self, like: Chunk, columns: tuple[int, ...], node: tuple[int, ...]
    ) -> dict[int, other_columns.Contents]:
        key = like.header, columns, node
        if key not in self._surveys and len(self._surveys) < _MAX_SURVEYS:
            chunks = read_chunks(read_blocks(self._path, self._options), self._options)
            alike = (chunk for chunk in chunks if chunk.header == like.header)
            self._surveys[key] = other_columns.survey(alike, columns, node, self._options.missing)
        return self._surveys.get(key, {})

    def _rows(self, chunk: Chunk, layout: Layout, series: NDArray[np.int64]) -> Rows:
        values = []
        for column in layout.values:
            cells = self._value_cells(chunk, column)
            try:
                values.append(self._numbers.read(cells, chunk.lines, chunk.header[column.index]))
            except NotANumber as problem:
                problem.fixes = _fixes_for_words(chunk, layout, column, cells, self._options)
                raise
        return Rows(series, chunk.lines, self._utc_ms(chunk, layout), np.array(values))

    def _value_cells(self, chunk: Chunk, column: ValueColumn) -> Sequence[str]:
        return without_unit(
            chunk.columns[column.index], self.series.given_unit(column.channel) or column.unit
        )

    def _zone(self, chunk: Chunk, layout: Layout) -> tuple[tzinfo | None, str]:
        """The zone of local times, and where it was found if the user should be told."""
        own = self._given_zone or self._options.site_zone
        headers = [chunk.header[at] for at in reversed(layout.time)]
        stated = next(filter(None, (zones.zone_in_header(header, own) for header in headers)), None)
        if zone := stated or self._given_zone or (UTC if layout.implies_utc else None):
            return zone, ""
        if chunk.zone_remark or any(map(zones.hints_at_zone, headers)):  # so it may not be the site's
            return zones.zone_in_remark(chunk.zone_remark), "as the file states"
        return own, "the site's time zone"

    def _times(self, chunk: Chunk, layout: Layout) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        column = _time_cells(chunk, layout)
        zone = self._zone(chunk, layout)[0] or self._options.site_zone
        date_order = partial(self._date_order, chunk.header[layout.time[0]])
        return read_times(column, self._options.time_format, date_order, zone)

    def _utc_ms(self, chunk: Chunk, layout: Layout) -> NDArray[np.int64]:
        time_ms, is_local = self._times(chunk, layout)
        local, (zone, origin) = np.flatnonzero(is_local), self._zone(chunk, layout)
        if len(local) and zone and origin:
            self._options.note(f"Local times are read in {zone}, {origin}. --timezone gives another.")
        if zone is UTC or not len(local):
            return time_ms

        def problem(at: int, cause: str, fixes: Sequence[Fix] = ()) -> FileProblem:
            return _time_cells(chunk, layout).problem(local[at], cause, fixes)

        if zone is None:
            said = f" The file says {shown(chunk.zone_remark)}." if chunk.zone_remark else ""
            cause = f"has no time zone.{said} Name the clock's: --timezone Europe/Rome, or --timezone UTC."
            asking = problem(0, cause, either("--timezone", "UTC"))
            asking.offers_fixes = False
            raise asking
        before, after = zones.utc_readings(zone, time_ms[local])
        for at in np.flatnonzero(before != after).tolist():
            if before[at] > after[at]:
                cause = (
                    f"was skipped when the clocks of {zone} went forward: the logger may keep no summer time."
                )
                offsets = (int(time_ms[local[at]] - utc_ms[at]) for utc_ms in (before, after))
                raise problem(at, cause, either("--timezone", *map(zones.offset_name, offsets)))
            which = self._passes(zone).get(chunk.lines[local[at]], self._options.repeated_hour)
            if which is None:
                raise problem(
                    at,
                    f"came twice when the clocks of {zone} went back, and the rows do not show which is"
                    " meant. A logger that keeps no summer time needs an offset: --timezone UTC+01:00.",
                    either("--repeated-hour", "first", "second"),
                )
            before[at] = before[at] if which == "first" else after[at]
        time_ms[local] = before
        return time_ms

    def _find_date_order(self, header: str) -> str:
        columns = (_time_cells(chunk, layout) for chunk, layout, _ in self._chunks())
        return self._options.date_order or find_date_order(columns, header)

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


def _fixes_for_words(
    chunk: Chunk, layout: Layout, column: ValueColumn, cells: Sequence[str], options: ReadOptions
) -> list[Fix]:
    """Options for words among readings, which may be codes, names of nodes, or a whole column or series."""
    missing = {code.casefold() for code in options.missing}
    words = [it for it in dict.fromkeys(cells) if not (is_value(it) or it.strip().casefold() in missing)]
    as_missing = tuple(("--missing", word.strip()) for word in words[:_MOST_OPTIONS])
    if layout.values[1:] and not any(map(is_reading, set(cells))):
        as_node = tuple(("--node-column", chunk.header[at]) for at in (*layout.node, column.index))
        fixes = [as_node, *either("--ignore", chunk.header[column.index])]
        return fixes if words[1:] else [as_missing, *fixes]
    owner = layout.channel if layout.channel is not None else next(iter(layout.node), None)
    pairs = {} if owner is None else dict.fromkeys(zip(chunk.columns[owner], cells, strict=True))
    measured = {name for name, cell in pairs if cell.strip()[-1:].isdigit() and is_reading(cell)}
    wordy = dict.fromkeys(name for name, cell in pairs if name not in measured and not is_value(cell))
    if wordy and measured:
        return [tuple(("--ignore", name.strip()) for name in list(wordy)[:_MOST_OPTIONS])]
    return [as_missing]


def _event_rows(chunk: Chunk, layout: Layout) -> list[int]:
    """Rows that only say that something happened, such as a download. They are not missed readings."""
    rows = {row for at in layout.events for row, cell in enumerate(chunk.columns[at]) if cell.strip()}
    return [row for row in rows if not any(chunk.columns[it.index][row].strip() for it in layout.values)]


def _require_empty(chunk: Chunk, columns: Sequence[int], rows: NDArray[np.bool_], cause: str) -> None:
    for index in columns if rows.any() else ():
        for row in np.flatnonzero(rows).tolist() if any(chunk.columns[index]) else ():
            if chunk.columns[index][row].strip():
                raise FileProblem(cause, chunk.lines[row], chunk.columns[index][row])
