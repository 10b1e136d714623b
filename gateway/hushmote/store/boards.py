"""Boards, their settings revisions and their boots."""

import sqlite3
from dataclasses import dataclass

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
        self._db = db

    def all(self) -> list[BoardRow]:
        return [BoardRow(*row) for row in self._db.execute("SELECT * FROM boards ORDER BY id")]

    def add(self, fingerprint: str, node: str, serial: int, channels: int, drift: float) -> BoardRow:
        added = self._db.execute(
            "INSERT INTO boards (fingerprint, node, serial, channels, drift)"
            " VALUES (?, ?, ?, ?, ?) RETURNING *",
            (fingerprint, node, serial, channels, drift),
        )
        return BoardRow(*added.fetchone())

    def save(self, row: BoardRow) -> None:
        contact = (row.counter, row.boot, row.revision, row.heard_ms)
        self._db.execute(
            "UPDATE boards SET (counter, boot, revision, heard_ms, offline, stale, frames, readings, models)"
            " = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
            (*contact, int(row.offline), int(row.stale), row.frames, row.readings, row.models, row.id),
        )

    def revisions(self, board: int) -> dict[int, bytes]:
        return dict(self._db.execute("SELECT number, settings FROM revisions WHERE board = ?", (board,)))

    def add_revision(self, board: int, number: int, settings: bytes) -> None:
        self._db.execute("INSERT INTO revisions VALUES (?, ?, ?)", (board, number, settings))

    def boot(self, boot: int) -> BootRow | None:
        row = self._db.execute("SELECT * FROM boots WHERE id = ?", (boot,)).fetchone()
        return BootRow(*row) if row else None

    def boots_of(self, board: int) -> list[BootRow]:
        span = (board << BOOT_BITS, board + 1 << BOOT_BITS)
        return [
            BootRow(*row) for row in self._db.execute("SELECT * FROM boots WHERE id >= ? AND id < ?", span)
        ]

    def drift_of(self, board: int) -> float:
        return float(self._db.execute("SELECT drift FROM boards WHERE id = ?", (board,)).fetchone()[0])

    def save_boot(self, row: BootRow) -> None:
        self._db.execute(
            "INSERT INTO boots VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT DO UPDATE SET held = ?2, last_node_ms = ?3, rate = ?4",
            (row.id, row.held, row.last_node_ms, row.rate),
        )
