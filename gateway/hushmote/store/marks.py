"""A mark is somebody's opinion of a stretch of a series. It sits beside the values."""

import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from hushmote.store.rows import Rows

GOOD = "good"  # the quality of a sample that no mark calls faulty
OWNER = "owner"

_LULL_MS = 3_600_000  # ends a fault
_SLACK_MS = 300_000  # by which a fault may have grown between the owner seeing it and overruling it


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
        latest = self._rows.first(
            "WHERE series = ? AND author = ? ORDER BY end_ms DESC LIMIT 1", series, author
        )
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
        if latest:
            self._keep_overruled(Mark(*latest[1:]), joined)

    def withdraw(self, series: int, start_ms: int) -> None:
        """Removes the latest of the owner's marks that start at a time."""
        theirs = "SELECT max(id) FROM marks WHERE series = ? AND start_ms = ? AND author = ?"
        self._db.execute(f"DELETE FROM marks WHERE id = ({theirs})", (series, start_ms, OWNER))

    def of_all(self, start_ms: int, end_ms: int) -> list[Mark]:
        """`within`, for every series at once."""
        query = "WHERE series IN (SELECT id FROM series) AND end_ms > ? AND start_ms < ? ORDER BY +id"
        marks = (Mark(*row[1:]) for row in self._rows.select(query, start_ms, end_ms))
        return sorted(marks, key=lambda mark: mark.author == OWNER)

    def within(self, series: int, start_ms: int, end_ms: int) -> list[Mark]:
        """Each overrules those before it in the list: the owner's come last."""
        # Only damage makes a mark start after its end, and that must not hide it.
        query = "WHERE series = ? AND end_ms > ? AND start_ms NOT BETWEEN ? AND end_ms ORDER BY id"
        marks = [Mark(*row[1:]) for row in self._rows.select(query, series, start_ms, end_ms)]
        overlapping = (mark for mark in marks if mark.series == series and mark.start_ms < end_ms)
        return sorted(overlapping, key=lambda mark: mark.author == OWNER)

    def _keep_overruled(self, fault: Mark, revised: Sequence[Mark]) -> None:
        """If the owner called the latest fault good up to its end, that holds for as long as it goes on."""
        until_ms = fault.end_ms
        for mark in revised:
            if mark.quality == fault.quality and mark.start_ms <= until_ms + _LULL_MS:
                until_ms = max(until_ms, mark.end_ms)
        since_ms = max(fault.end_ms - _SLACK_MS, fault.start_ms)
        owners = [each for each in self.within(fault.series, since_ms, until_ms) if each.author == OWNER]
        if len(owners) == 1 and owners[0].quality == GOOD and owners[0].start_ms < fault.end_ms < until_ms:
            self.add(owners[0]._replace(end_ms=max(until_ms, owners[0].end_ms)))


def faults_among(marks: Sequence[Mark]) -> list[Mark]:
    """The stretches that count as faulty, in order of time. A mark overrules those before it in the list."""
    standing: list[Mark] = []
    for mark in marks:
        first = bisect_right(standing, mark.start_ms, key=lambda old: old.end_ms)
        end = bisect_left(standing, mark.end_ms, first, key=lambda old: old.start_ms)
        met = standing[first:end]
        before = [old._replace(end_ms=mark.start_ms) for old in met if old.start_ms < mark.start_ms]
        after = [old._replace(start_ms=mark.end_ms) for old in met if old.end_ms > mark.end_ms]
        standing[first:end] = [*before, mark, *after]
    return [mark for mark in standing if mark.quality != GOOD]
