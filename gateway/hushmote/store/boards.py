"""Boards, their settings revisions and their boots."""

import json
import sqlite3
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from hushmote.store.rows import Rows

BOOT_BITS = 22


@dataclass(slots=True)
class BoardRow:
    id: int
    fingerprint: str
    node: str
    serial: int
    channels: int
    drift: float
    counter: int
    boot: int
    revision: int
    heard_ms: int | None
    offline: bool
    stale: bool
    frames: int
    readings: int
    models: str


@dataclass(slots=True)
class BootRow:
    id: int
    held: int = 0
    last_node_ms: int = 0
    rate: float = 1.0


class Boards:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._boards, self._revisions = Rows(db, "boards"), Rows(db, "revisions")
        self._boots = Rows(db, "boots")

    def all(self) -> list[BoardRow]:
        return [BoardRow(*row) for row in self._boards.select("ORDER BY id")]

    def of_node(self, node: str) -> list[BoardRow]:
        return [BoardRow(*row) for row in self._boards.select("WHERE node = ? ORDER BY id", node)]

    def add(self, fingerprint: str, node: str, serial: int, channels: int, drift: float) -> BoardRow:
        cells = fingerprint, node, serial, channels, drift, -1, 0, -1, None, False, False, 0, 0, "[]"
        return BoardRow(self._boards.add(cells), *cells)

    def save(self, row: BoardRow) -> None:
        fixed = row.id, row.fingerprint, row.node, row.serial, row.channels, row.drift
        contact = row.counter, row.boot, row.revision, row.heard_ms
        flags = int(row.offline), int(row.stale)  # bools are slow to bind
        self._boards.update((*fixed, *contact, *flags, row.frames, row.readings, row.models), len(fixed))

    def disown(self, row: BoardRow) -> None:
        """Its node has been deleted."""
        self._boards.put(astuple(replace(row, node="", heard_ms=None, models="[]")))

    def revisions(self, board: int) -> dict[int, bytes]:
        rows = self._revisions.select("WHERE board = ?", board)
        return {number: settings for owner, number, settings in rows if owner == board}

    def add_revision(self, board: int, number: int, settings: bytes) -> None:
        self._revisions.put((board, number, settings))

    def boot(self, boot: int) -> BootRow | None:
        row = self._boots.first("WHERE id = ?", boot)
        return BootRow(*row) if row and row[0] == boot else None

    def boots_of(self, board: int) -> list[BootRow]:
        span = (board << BOOT_BITS, board + 1 << BOOT_BITS)
        return [BootRow(*row) for row in self._boots.select("WHERE id >= ? AND id < ?", *span)]

    def drift_of(self, board: int) -> float:
        return BoardRow(*self._boards.get(board)).drift

    def save_boot(self, row: BootRow) -> None:
        self._boots.put((row.id, row.held, row.last_node_ms, row.rate))


class ChannelUnits(NamedTuple):
    board: str  # what the board reads in
    series: str  # what its samples are given in


Units = tuple[ChannelUnits, ...]  # in the order of the board's channels


class RevisionUnits:
    """The units in force under each revision of a board's settings."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "revision_units")

    def of(self, board: int) -> dict[int, Units]:
        return {number: _parsed(text) for _, number, text in self._rows.under(board)}

    def add(self, board: int, number: int, units: Units) -> None:
        self._rows.put((board, number, json.dumps(units)))


@lru_cache(256)  # most boards have the same
def _parsed(text: str) -> Units:
    return tuple(ChannelUnits(*pair) for pair in json.loads(text))
