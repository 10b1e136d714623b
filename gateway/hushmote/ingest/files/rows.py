"""Reads a recording row by row, with a column of labels if it has one, for training and scoring."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files.batch import Batch, groups
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.problems import FileProblem, blamed_on, shown
from hushmote.ingest.files.reader import RecordedFile
from hushmote.ingest.files.sanity_checks import SanityChecks
from hushmote.ingest.files.source import Progress, read_blocks
from hushmote.ingest.files.table import read_chunks

MAX_CELLS = 50_000_000  # rows times channels
_HOLDS_MS = 15 * 60_000  # a reading stands for its node's later rows for so long. A state stands for good


@dataclass(frozen=True)
class WholeRows:
    """Rows in the file's order. A channel that a row lacks is filled from its node's earlier rows."""

    time_ms: NDArray[np.int64]
    nodes: NDArray[np.object_]
    labels: NDArray[np.object_]  # empty texts if the file has no such column
    values: dict[str, NDArray[np.float64]]
    units: dict[str, str]


@dataclass(frozen=True)
class _Part:
    batch: Batch
    lines: NDArray[np.int64]
    labels: NDArray[np.object_]


def read_rows(
    path: Path, options: ReadOptions, label: str, required: bool, progress: Progress | None = None
) -> WholeRows:
    """Reads all the rows. The column `label`, if there is one, is not a channel."""
    with blamed_on(path):
        first = next(read_chunks(read_blocks(path, options), options), None)
        labelled = bool(label and first and _place(label, first.header) is not None)
        if required and first and not labelled:
            columns = ", ".join(map(shown, first.header[:30]))
            raise FileProblem(f"there is no column {shown(label)} of labels. The columns are {columns}.")
        options = replace(options, ignore=(*options.ignore, label)) if labelled else options
        with (file := _RowByRow(path, options)).advising():
            parts = list(file.parts(label if labelled else "", progress))
        if not parts:
            raise FileProblem("the file has no rows of readings.")
        return _joined(parts)


def _place(label: str, header: tuple[str, ...]) -> int | None:
    return next((at for at, name in enumerate(header) if name.casefold() == label.casefold()), None)


class _RowByRow(RecordedFile):
    def parts(self, label: str, progress: Progress | None) -> Iterator[_Part]:
        cells, channels, count, checks = {"": ""}, set[str](), 0, SanityChecks(self._options)
        for chunk, layout, series in self._chunks(progress):
            at = _place(label, chunk.header) if label else None
            said = [""] * len(series) if at is None else chunk.columns[at]
            labels = np.array([cells.setdefault(cell, cell) for cell in said], object)
            held = self._rows(chunk, layout, series)
            for batch, (_, rows) in zip(self.series.batches([held], layout), groups(series), strict=True):
                channels.update(batch.values)
                checks.add(batch)
                yield _Part(batch, chunk.lines[rows], labels[rows])
            if (count := count + len(series)) * (len(channels) + 4) > MAX_CELLS:
                raise FileProblem(f"there are over {MAX_CELLS:,} values. Split the file, or use --keep.")
        if count:
            checks.finish(self.series.names_seen)


def _joined(parts: list[_Part]) -> WholeRows:
    time_ms = np.concatenate([part.batch.time_ms for part in parts])
    sizes = [len(part.lines) for part in parts]
    node_names, node_of_part = np.unique([part.batch.node for part in parts], return_inverse=True)
    nodes = np.repeat(node_of_part, sizes)
    values: dict[str, NDArray[np.float64]] = {}
    units: dict[str, str] = {}
    for part, end in zip(parts, np.cumsum(sizes).tolist(), strict=True):
        for channel, column in part.batch.values.items():
            if channel not in values:
                values[channel] = np.full(len(time_ms), np.nan)
            values[channel][end - len(column) : end] = column
        for channel, unit in part.batch.units.items():
            if units.setdefault(channel, unit) != unit:
                both = f"{shown(units[channel])} and in {shown(unit)}"
                raise FileProblem(f"{shown(channel)} is given both in {both}. Split the file.")

    states = {channel for part in parts for channel in part.batch.binary}
    by_time = np.lexsort((time_ms, nodes))
    for channel, column in values.items():
        holds_ms = np.inf if channel in states else _HOLDS_MS
        column[by_time] = _filled(column[by_time], time_ms[by_time], nodes[by_time], holds_ms)
    order = np.argsort(np.concatenate([part.lines for part in parts]), kind="stable")
    labels = np.concatenate([part.labels for part in parts])[order]
    in_order = {channel: values.pop(channel)[order] for channel in list(values)}
    return WholeRows(time_ms[order], node_names.astype(object)[nodes[order]], labels, in_order, units)


def _filled(
    values: NDArray[np.float64], time_ms: NDArray[np.int64], nodes: NDArray[np.intp], holds_ms: float
) -> NDArray[np.float64]:
    """Fills each missing value from earlier rows, or rows of the same moment. Rows are by node and time."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    ends = np.flatnonzero(np.r_[(np.diff(time_ms) != 0) | (np.diff(nodes) != 0), True])
    source = latest[np.repeat(ends, np.diff(ends, prepend=-1))]
    holds = (nodes[source] == nodes) & (time_ms - time_ms[source] <= holds_ms)
    return np.where(np.isnan(values) & holds, values[source], values)
