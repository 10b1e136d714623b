"""Hourly summaries of each series, a day to a row."""

import sqlite3
from collections.abc import Sequence

from hushmote.store.rows import Rows

OUTDATED = -1  # a stamp that no calibration has, so that all of a series is rolled up again


class Rollups:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._days, self._stamps = Rows(db, "rollups"), Rows(db, "rolled")

    def days(self, series: int, first: int, last: int) -> list[tuple[int, bytes]]:
        rows = self._days.select("WHERE series = ? AND day BETWEEN ? AND ?", series, first, last)
        return sorted((day, hours) for owner, day, hours in rows if owner == series)

    def replace(self, series: int, first: int, last: int, days: Sequence[tuple[int, bytes]]) -> None:
        self._db.execute(
            "DELETE FROM rollups WHERE series = ? AND day BETWEEN ? AND ?", (series, first, last)
        )
        self._days.put_many((series, *day) for day in days)

    def stamp(self, series: int) -> int | None:
        """Of the calibration that they were made under. None if none have been made."""
        row = self._stamps.first("WHERE series = ?", series)
        return row[1] if row else None

    def set_stamp(self, series: int, stamp: int) -> None:
        self._stamps.put((series, stamp))
