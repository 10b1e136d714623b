"""Single named values: cursors, tallies, and the gateway's last sign of life."""

import sqlite3
from typing import TypeVar

Value = TypeVar("Value", int, str)


class Bookmarks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, name: str, default: Value) -> Value:
        row = self._db.execute("SELECT value FROM bookmarks WHERE name = ?", (name,)).fetchone()
        return type(default)(row[0]) if row else default

    def chunk_cursors(self) -> list[int]:
        """How far the outbox and each analysis have come."""
        query = "SELECT value FROM bookmarks WHERE name = 'outbox:history' OR name GLOB 'analysis:*'"
        return [int(value) for (value,) in self._db.execute(query)]

    def take(self, prefix: str) -> dict[str, int]:
        """Removes the numbers whose names start so, and gives them by the rest of their names."""
        taken = self._db.execute("DELETE FROM bookmarks WHERE name GLOB ? RETURNING *", (f"{prefix}*",))
        return {name.removeprefix(prefix): int(value) for name, value in taken}

    def set(self, name: str, value: int | str) -> None:
        self._db.execute("REPLACE INTO bookmarks VALUES (?, ?)", (name, value))
