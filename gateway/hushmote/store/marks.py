"""A mark is somebody's opinion of a stretch of a series. It sits beside the values."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from hushmote.store.rows import Rows

OWNER = "owner"


class Mark(NamedTuple):
    series: int
    start_ms: int
    end_ms: int  # the first moment after it
    quality: str
    author: str


class Marks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows = Rows(db, "marks")

    def add(self, mark: Mark) -> None:
        """Takes the place of the same author's marks that it covers, so that a rerun adds nothing."""
        self._db.execute(
            "DELETE FROM marks WHERE series = ?1 AND start_ms >= ?2"
            " AND end_ms BETWEEN ?2 AND ?3 AND author = ?4",
            (mark.series, mark.start_ms, mark.end_ms, mark.author),
        )
        self._rows.add(mark)

    def revise(self, series: int, start_ms: int, end_ms: int, author: str, marks: Sequence[Mark]) -> None:
        """An author's new opinion of a range, in order. What it said of the rest of the series stands."""
        touching = "WHERE series = ? AND end_ms >= ? AND start_ms <= ? AND author = ?"
        cut = [Mark(*row[1:]) for row in self._rows.select(touching, series, start_ms, end_ms, author)]
        if cut:
            self._db.execute(f"DELETE FROM marks {touching}", (series, start_ms, end_ms, author))
        before = [mark._replace(end_ms=start_ms) for mark in cut if mark.start_ms < start_ms]
        after = [mark._replace(start_ms=end_ms) for mark in cut if mark.end_ms > end_ms]
        joined: list[Mark] = []
        for mark in (*before, *marks, *after):
            if joined and (joined[-1].end_ms, joined[-1].quality) == (mark.start_ms, mark.quality):
                mark = mark._replace(start_ms=joined.pop().start_ms)
            joined.append(mark)
        for mark in joined:
            self._rows.add(mark)

    def within(self, series: int, start_ms: int, end_ms: int) -> list[Mark]:
        """Each overrules those before it in the list: the owner's come last."""
        # Only damage makes a mark start after its end, and that must not hide it.
        query = "WHERE series = ? AND end_ms > ? AND start_ms NOT BETWEEN ? AND end_ms ORDER BY id"
        marks = [Mark(*row[1:]) for row in self._rows.select(query, series, start_ms, end_ms)]
        overlapping = (mark for mark in marks if mark.series == series and mark.start_ms < end_ms)
        return sorted(overlapping, key=lambda mark: mark.author == OWNER)
