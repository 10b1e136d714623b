"""History, a stretch of one series at a time."""

import sqlite3
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from hushmote.store.checksums import Row
from hushmote.store.rows import Rows

# In place of a boot, for chunks that are dated directly.
UTC = 0  # from a file
LIVE = -1  # from another maker's sensor

DAMAGED = "gap:damaged"  # the cause of the gap that stands for a chunk which cannot be read
DELETED = "gap:deleted"  # and of the one that is left where the owner has deleted a range


class Form(IntEnum):
    LINE = 0  # a node's record of an analogue or counter channel, as it was sent
    CHANGES = 1  # the same, of a state channel
    POINTS = 2  # exact samples, from a file or another maker's sensor
    GAP = 3  # a break in the series; the data is its cause
    BOUNDED = 4  # samples with their bounds: what is left of a LINE of which the owner has deleted a part


class Coding(NamedTuple):
    period_s: int
    decimals: int
    bound: int
    rounded: int


class Chunk(NamedTuple):
    series: int
    boot: int
    first_ms: int
    last_ms: int
    form: int
    coding: int | None
    readings: int
    data: bytes


class Span(NamedTuple):
    series: int
    boot: int
    first_ms: int
    last_ms: int


_as_chunk = partial(tuple.__new__, Chunk)  # in half the time of `Chunk._make`
_LATEST_TRIED = 8
_MOST_AHEAD = 64  # a chunk's gaps take memory too, but are not among its readings
_LONGEST_AT = 5  # the column of `series`


def gap_for(lost: Row) -> Row | None:
    """The row to read in place of a damaged one. If its place is wrong, that costs no other value."""
    number, series, boot, first_ms, last_ms = lost[:5]
    if not all(type(cell) is int for cell in lost[:5]):
        return None
    return number, series, boot, min(first_ms, last_ms), last_ms, Form.GAP, None, 0, DAMAGED.encode()


class Chunks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.added = 0  # through this connection
        self._db = db
        self._rows = Rows(db, "chunks", gap_for)
        self._codings, self._series = Rows(db, "codings"), Rows(db, "series")

    def add(self, chunk: Chunk) -> None:
        self._rows.add((*chunk[:4], int(chunk.form), *chunk[5:]))  # an enum is slow to bind
        self.note_length(chunk)
        self.added += 1

    def replace(self, ids: Sequence[int], chunk: Chunk) -> None:
        """It takes the last of the ids, so no id is ever used again for newer history."""
        self._db.executemany("DELETE FROM chunks WHERE id = ?", [(each,) for each in ids])
        self._rows.put((max(ids), *chunk))
        self.note_length(chunk)

    def last_id(self) -> int:
        return self._rows.last_id()

    def coding_id(self, coding: Coding) -> int:
        known = (row[0] for row in self._codings.select() if row[1:] == coding)
        return next(known, None) or self._codings.add(coding)

    def coding(self, coding: int | None) -> Coding:
        return Coding(*self._codings.get(coding or 0)[1:])

    def latest_from_a_node(self, series: int) -> Chunk | None:
        """That can be read, or that stands for one which was deleted."""
        query = "WHERE series = ? AND boot > 0 ORDER BY boot DESC, last_ms DESC LIMIT ?"
        for limit in (1, _LATEST_TRIED):
            for chunk in self._select(query, series, limit):
                if (chunk.form != Form.GAP or chunk.data == DELETED.encode()) and chunk.series == series:
                    return chunk
        return None

    def earliest(self, series: int, boot: int) -> Chunk:
        """Of a boot that `spans` has given."""
        return self._select("WHERE series = ? AND boot = ? ORDER BY last_ms LIMIT 1", series, boot)[0]

    def within(self, series: int, boot: int, start_ms: int, end_ms: int) -> list[Chunk]:
        """Only damage makes a chunk start after its end, and that must not hide it."""
        rows = self._rows.select(
            """WHERE series = ? AND boot = ? AND last_ms BETWEEN ? AND ?
               AND first_ms NOT BETWEEN ? AND last_ms""",
            *(series, boot, start_ms, end_ms + self.longest_ms(series), end_ms + 1),
        )
        rows.sort()  # by id. They nearly always are, which costs SQLite's sorter as much as if they were not
        return [_as_chunk(row[1:]) for row in rows if row[1] == series and row[2] == boot]

    def imported_reach_ms(self, series: int, start_ms: int, count: int) -> int | None:
        """Where so many chunks from files have ended, from a time on. None if there are fewer."""
        query = "SELECT last_ms FROM chunks WHERE series = ? AND boot = ? AND last_ms >= ? ORDER BY last_ms"
        row = self._db.execute(f"{query} LIMIT 1 OFFSET ?", (series, UTC, start_ms, count - 1)).fetchone()
        return row[0] if row else None

    def reach_ms(self, series: int, boot: int, from_ms: int, readings: int) -> int | None:
        """The end of the chunks that hold about so many readings, on the boot's clock. None if no more."""
        last_ms: int | None = None
        rows = self._db.execute(
            "SELECT last_ms, readings FROM chunks WHERE series = ? AND boot = ? AND last_ms >= ?"
            " ORDER BY last_ms LIMIT ?",
            (series, boot, from_ms, _MOST_AHEAD),
        )
        for row in rows.fetchall():
            last_ms, readings = row[0], readings - row[1]
            if readings <= 0:
                break
        return last_ms

    def holding_imported(self, cursor: int, limit: int, count: int) -> int:
        """How many of the next chunks, up to a limit, hold only so many from files."""
        query = "SELECT id - ?1 FROM chunks WHERE id > ?1 AND id <= ?1 + ?2 AND +boot = ?3 ORDER BY id"
        row = self._db.execute(f"{query} LIMIT 1 OFFSET ?4", (cursor, limit, UTC, count - 1)).fetchone()
        return int(row[0]) if row else limit

    def last_with_readings(self, series: int, boot: int, before_ms: int) -> Chunk | None:
        """Of those that end before a time."""
        query = "WHERE series = ? AND boot = ? AND last_ms < ? AND readings ORDER BY last_ms DESC LIMIT 1"
        found = self._select(query, series, boot, before_ms)
        if found and not found[0].readings:  # it is damaged
            return self.last_with_readings(series, boot, min(found[0].last_ms, before_ms - 1))
        return found[0] if found else None

    def is_unbroken(self, span: Span) -> bool:
        """Has a node's line a reading for every period, from within the chunk before the span to its end?"""
        before, broken = self._db.execute(
            """SELECT count(*) FILTER (WHERE last_ms < ?3),
                      count(*) FILTER (WHERE form != ?5 OR readings * period_s * 1000 <= last_ms - first_ms)
               FROM chunks LEFT JOIN codings ON codings.id = coding
               WHERE series = ?1 AND boot = ?2 AND last_ms <= ?4 AND last_ms >= coalesce(
                   (SELECT max(last_ms) FROM chunks WHERE series = ?1 AND boot = ?2 AND last_ms < ?3), ?3)""",
            (*span, Form.LINE.value),
        ).fetchone()
        return not broken and (bool(before) or self.spans(span.series)[0].boot == span.boot)

    def spans(self, series: int) -> list[Span]:
        """How far the series reaches in each boot. Hops along the index, to stay quick after years."""
        rows = self._db.execute(
            """WITH RECURSIVE boot(id) AS (
                   SELECT min(boot) FROM chunks WHERE series = ?1
                   UNION ALL
                   SELECT (SELECT min(boot) FROM chunks WHERE series = ?1 AND boot > boot.id)
                   FROM boot WHERE boot.id IS NOT NULL)
               SELECT ?1, id,
                   (SELECT min(last_ms) FROM chunks WHERE series = ?1 AND chunks.boot = boot.id) - ?2,
                   (SELECT max(last_ms) FROM chunks WHERE series = ?1 AND chunks.boot = boot.id)
               FROM boot WHERE id IS NOT NULL""",
            (series, self.longest_ms(series)),
        )
        return [Span(*row) for row in rows]

    def after(self, cursor: int, limit: int) -> list[tuple[int, Chunk]]:
        """The next chunks from nodes and devices, with their ids."""
        return self._with_ids("WHERE id > ? AND +boot != ? ORDER BY id LIMIT ?", cursor, UTC, limit)

    def from_devices(self, cursor: int) -> Iterator[tuple[int, Chunk]]:
        """A few at a time, so the caller may replace them as it goes."""
        while found := self._with_ids("WHERE id > ? AND +boot = ? ORDER BY id LIMIT 500", cursor, LIVE):
            yield from found
            cursor = found[-1][0]

    def newest_points(self, series: int, limit: int) -> list[tuple[int, Chunk]]:
        """Of a device's series, in the order that they were stored."""
        query = "WHERE series = ? AND boot = ? ORDER BY last_ms DESC LIMIT ?"
        return sorted(
            each for each in self._with_ids(query, series, LIVE, limit) if each[1].form == Form.POINTS
        )

    def changed(self, cursor: int, limit: int) -> tuple[int, list[Span]]:
        """What the next chunks and removals cover, and the cursor past them."""
        rows = self._db.execute(
            """SELECT series, boot, min(first_ms), max(last_ms), max(id)
               FROM (SELECT id, series, boot, first_ms, last_ms FROM chunks WHERE id > ?1
                     UNION ALL SELECT id, series, ?3, first_ms, last_ms FROM removals WHERE id > ?1
                     ORDER BY id LIMIT ?2)
               GROUP BY series, boot""",
            (cursor, limit, UTC),
        ).fetchall()
        return max((row[4] for row in rows), default=cursor), [Span(*row[:4]) for row in rows]

    def added_to(self, series: int, cursor: int) -> list[Span]:
        """What the series' chunks after a cursor cover, in each boot."""
        query = "SELECT series, boot, min(first_ms), max(last_ms) FROM chunks WHERE id > ? AND +series = ?"
        return [Span(*row) for row in self._db.execute(f"{query} GROUP BY +boot", (cursor, series))]

    def note_length(self, chunk: Chunk) -> None:
        length_ms = chunk.last_ms - chunk.first_ms
        if row := self._series.first("WHERE id = ? AND longest_ms < ?", chunk.series, length_ms):
            longest_ms = max(length_ms, row[_LONGEST_AT])
            self._series.put((*row[:_LONGEST_AT], longest_ms, *row[_LONGEST_AT + 1 :]))

    def longest_ms(self, series: int) -> int:
        return int(self._series.get(series)[_LONGEST_AT])

    def _with_ids(self, clauses: str, *values: int) -> list[tuple[int, Chunk]]:
        return [(row[0], Chunk._make(row[1:])) for row in self._rows.select(clauses, *values)]

    def _select(self, clauses: str, *values: int) -> list[Chunk]:
        return [Chunk._make(row[1:]) for row in self._rows.select(clauses, *values)]
