"""Holds the samples of any number of files on disk, and gives them back one series at a time, in order."""

import sqlite3
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hushmote.config.settings import Kind
from hushmote.errors import UserError
from hushmote.ingest.files.batch import Batch, groups
from hushmote.ingest.files.series import MAX_SERIES
from hushmote.series.chunk_formats import POINTS_IN_A_CHUNK
from hushmote.series.recording import Points

_SAMPLES_AT_A_TIME = 4 * POINTS_IN_A_CHUNK  # a running gateway stores these between two frames
_SAMPLE = np.dtype([("time_ms", np.int64), ("value", np.float64), ("file", np.int32), ("piece", np.int32)])
_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE columns (id INTEGER PRIMARY KEY, file, node, channel, kind, unit);
    CREATE INDEX columns_by_name ON columns (node, channel);
    CREATE TABLE pieces (of_column INTEGER, first_ms, times, readings);
    CREATE INDEX pieces_by_column ON pieces (of_column, first_ms);
"""


@dataclass
class _Column:
    """One series in one file."""

    id: int
    kind: Kind | None = None  # until it has a value
    unit: str = ""


class Spool:
    def __init__(self) -> None:
        # A database with no name has no file to leave behind. It lies in /var/tmp, since /tmp may be memory.
        self._db = sqlite3.connect("")
        self._db.executescript(_TABLES)
        self._files, self._columns = count(), count()
        self.units: dict[tuple[str, str], dict[Kind, dict[str, None]]] = {}  # by node and channel
        self.count = 0
        self.last_ms = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def add_file(self, batches: Iterable[Batch]) -> None:
        file, columns = next(self._files), dict[tuple[str, str], _Column]()
        for batch in batches:
            order = np.argsort(batch.time_ms, kind="stable")
            time_ms = batch.time_ms[order]
            self.last_ms = max(self.last_ms, int(time_ms[-1]))
            for channel, values in batch.values.items():
                if not (column := columns.get((batch.node, channel))):
                    column = columns[batch.node, channel] = _Column(next(self._columns))
                column.unit = batch.units.get(channel, column.unit)
                if channel in batch.binary:
                    column.kind = Kind.BINARY
                elif not column.kind and not np.isnan(values).all():
                    column.kind = Kind.ANALOGUE
                self._add_pieces(column.id, time_ms, values[order])
        for names, column in columns.items():
            self._insert("columns", column.id, file, *names, column.kind and column.kind.value, column.unit)
            if column.kind:  # or else it may be a wide file's column that this node does not have
                self.units.setdefault(names, {}).setdefault(column.kind, {})[column.unit] = None
        if len(self.units) > MAX_SERIES:
            raise UserError(f"the files hold over {MAX_SERIES:,} series. Is --node-column right?")

    def points(self, chosen: Iterable[tuple[str, str]] | None = None) -> Iterator[Points]:
        """Of these nodes and channels, or of all."""
        for node, channel in self.units if chosen is None else chosen:
            takes_empty = True
            for kind, units in self.units[node, channel].items():
                for unit in units:
                    pieces = self._db.execute(
                        """SELECT pieces.rowid, first_ms, file FROM columns JOIN pieces ON of_column = id
                           WHERE node = ? AND channel = ?
                               AND (kind = ? AND unit = ? OR kind IS NULL AND ?)
                           ORDER BY first_ms""",
                        (node, channel, kind.value, unit, takes_empty),
                    )
                    takes_empty = False
                    for samples in self._in_order(pieces):
                        for part in _apart(samples):
                            yield Points(node, channel, kind, unit, part["time_ms"], part["value"])

    def _add_pieces(self, column: int, time_ms: NDArray[np.int64], values: NDArray[np.float64]) -> None:
        self.count += len(values)
        for start in range(0, len(values), POINTS_IN_A_CHUNK):
            part = slice(start, start + POINTS_IN_A_CHUNK)
            self._insert("pieces", column, int(time_ms[start]), time_ms[part].data, values[part].data)

    def _insert(self, table: str, *row: object) -> None:
        try:
            self._db.execute(f"INSERT INTO {table} VALUES (?{', ?' * (len(row) - 1)})", row)
        except sqlite3.OperationalError as error:
            raise UserError(
                f"the samples cannot be put aside for sorting ({error}). That takes 17 bytes for each. "
                "Set TMPDIR to a folder with room, or import fewer files at once."
            ) from None

    def _in_order(self, pieces: Iterable[tuple[int, int, int]]) -> Iterator[NDArray[Any]]:
        """Merges pieces that come in the order of their starts. Only those that overlap are held at once."""
        held, size, enough = [np.empty(0, _SAMPLE)], 0, 2 * _SAMPLES_AT_A_TIME
        for piece, first_ms, file in pieces:
            if size >= enough:
                held = [(yield from _before(held, first_ms))]
                size = len(held[0])
                enough = 2 * max(size, _SAMPLES_AT_A_TIME)
            times, values = self._db.execute(
                "SELECT times, readings FROM pieces WHERE rowid = ?", (piece,)
            ).fetchone()
            held.append(samples := np.empty(len(times) // 8, _SAMPLE))
            samples["time_ms"], samples["value"] = np.frombuffer(times, np.int64), np.frombuffer(values)
            samples["file"], samples["piece"] = file, piece
            size += len(samples)
        if len(rest := (yield from _before(held, None))):
            yield rest


def _before(held: list[NDArray[Any]], end_ms: int | None) -> Generator[NDArray[Any], None, NDArray[Any]]:
    """Gives full portions of the samples before a time, and returns the rest."""
    samples = np.frombuffer(b"".join(held), _SAMPLE)  # type: ignore[arg-type, unused-ignore]
    if (np.diff(samples["time_ms"]) <= 0).any():
        samples = samples[np.lexsort((samples["piece"], samples["time_ms"]))]
    time_ms, start = samples["time_ms"].copy(), 0
    end = len(samples) if end_ms is None else time_ms.searchsorted(end_ms)
    while end - start >= _SAMPLES_AT_A_TIME:
        # Samples of one moment stay together, or the later ones would pass for repeats.
        stop = int(time_ms.searchsorted(time_ms[start + _SAMPLES_AT_A_TIME - 1], "right"))
        yield samples[start:stop]
        start = stop
    return samples[start:]


def _apart(samples: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Yields each file's samples of a shared moment separately, so that the store sees the repeats."""
    same_moment = np.diff(samples["time_ms"], prepend=samples["time_ms"][0] - 1) == 0
    turns = np.cumsum(same_moment & (np.diff(samples["file"], prepend=0) != 0))
    if not turns[-1]:
        yield samples
        return
    for _, rows in groups(turns - np.maximum.accumulate(np.where(same_moment, 0, turns))):
        yield samples[rows]
