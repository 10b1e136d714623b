"""The errors that nodes have reported."""

import sqlite3
from typing import NamedTuple

from hushmote.store.rows import Rows

KEPT = 100  # for each board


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
