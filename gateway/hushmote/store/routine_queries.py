"""The queries of the routines analysis."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from hushmote.store.chunks import UTC
from hushmote.store.events import Events
from hushmote.store.rows import Rows


class Week(NamedTuple):
    series: int
    threshold: str
    week: int
    basis: str
    data: bytes


class RoutineQueries:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows = Rows(db, "happenings")

    def weeks(self, series: int, threshold: str) -> dict[int, Week]:
        rows = self._rows.select("WHERE series = ? AND threshold = ?", series, threshold)
        return {row[2]: Week(*row) for row in rows}

    def keep(self, weeks: Iterable[Week], oldest: dict[tuple[int, str], int]) -> None:
        """Forgets what is before each source's `oldest` week, and any source that has none."""
        self._rows.put_many(weeks)
        sources = self._db.execute("SELECT DISTINCT series, threshold FROM happenings").fetchall()
        self._db.executemany(
            "DELETE FROM happenings WHERE series = ? AND threshold = ? AND week < ?",
            [(*source, oldest.get(source, 1 << 50)) for source in sources],
        )

    def recent_after(self, cursor: int) -> list[tuple[int, int, int, int]]:
        """Devices' samples that are in no chunk yet: series, first and last time, and a cursor."""
        query = "SELECT series, min(time_ms), max(time_ms), max(rowid) FROM recent WHERE rowid > ? GROUP BY 1"
        return self._db.execute(query, (cursor,)).fetchall()

    def has_imports_after(self, cursor: int) -> bool:
        """Or has history been taken out?"""
        query = """SELECT EXISTS (SELECT 1 FROM chunks WHERE id > ?1 AND +boot = ?2)
            OR EXISTS (SELECT 1 FROM removals WHERE id > ?1)"""
        return bool(self._db.execute(query, (cursor, UTC)).fetchone()[0])

    def announced(self, kind: str) -> list[tuple[str, str, int, dict[str, Any]]]:
        """The node, channel, time and details of each."""
        return [
            (it.node, it.channel, it.time_ms, dict(it.details)) for it in Events(self._db).announced(kind)
        ]

    def file(self) -> Path | None:
        """For a thread that needs a connection of its own. None for a store in memory."""
        path = self._db.execute("SELECT file FROM pragma_database_list WHERE name = 'main'").fetchone()[0]
        return Path(path) if path else None
