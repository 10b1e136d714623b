"""Remote maintenance of boards: each one's latest update, and the errors that it has reported."""

import sqlite3
from dataclasses import astuple, dataclass
from typing import NamedTuple

from hushmote.store.rows import Rows

KEPT = 100  # for each board


@dataclass(slots=True)
class UpdateRow:
    board: int
    name: str
    contents: str
    size: int
    index_size: int
    state: str
    reached: int = 0  # the furthest byte that the node has asked for
    resume_ms: int = 0  # when a paused download goes on
    why: str = ""  # it failed


class Updates:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "updates")

    def of(self, board: int) -> UpdateRow | None:
        row = self._rows.first("WHERE board = ?", board)
        return UpdateRow(*row) if row else None

    def save(self, row: UpdateRow) -> None:
        self._rows.put(astuple(row))


class LogEntry(NamedTuple):
    time_ms: int
    kind: str
    text: str


class Logs:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows = Rows(db, "logs")

    def has(self, board: int, number: int) -> bool:
        found = self._db.execute("SELECT 1 FROM logs WHERE board = ? AND number = ?", (board, number))
        return found.fetchone() is not None

    def add(self, board: int, number: int, entry: LogEntry, announced: bool) -> None:
        self._rows.put((board, number, *entry, announced))
        self._db.execute("DELETE FROM logs WHERE board = ? AND number <= ?", (board, number - KEPT))

    def announced_since(self, board: int, text: str, time_ms: int) -> bool:
        found = self._db.execute(
            "SELECT 1 FROM logs WHERE board = ? AND text = ? AND announced AND time_ms > ?",
            (board, text, time_ms),
        )
        return found.fetchone() is not None

    def of_node(self, node: str) -> list[LogEntry]:
        """Oldest first, from every board that the node has had."""
        query = "WHERE board IN (SELECT id FROM boards WHERE node = ?) ORDER BY board, number"
        return [LogEntry(*row[2:5]) for row in self._rows.select(query, node)]
