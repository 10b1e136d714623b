"""Writes a table's rows with their checksums, and gives back only rows that match theirs."""

import json
import logging
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any
from zlib import crc32

from hushmote.store.checksums import BIAS, WRONG_TYPE, Layout, Row
from hushmote.store.failures import Damaged, is_damage
from hushmote.store.schema import layouts

log = logging.getLogger(__name__)

# `put` keeps a second copy of these tables' rows. Only `delete` may remove one.
SPARED = ("boards", "calibrations", "codings", "revision_units", "series")

# The tables in which any thread of this process has met damage. A gateway takes them out, and repairs it.
suspects: set[str] = set()


class Rows:
    """Change rows only through this class: an UPDATE in SQL would leave their checksums behind."""

    def __init__(
        self, db: sqlite3.Connection, table: str, stand_in: Callable[[Row], Row | None] = lambda row: None
    ) -> None:
        """`stand_in` may give what to read in place of a row that cannot be corrected."""
        self._db = db
        self._stand_in = stand_in
        self._table = table
        self._layout = layouts()[table]
        self._select = f"SELECT {self._layout.with_checksum} FROM {table} "
        self._last_id = (
            f"SELECT max(coalesce((SELECT max(id) FROM {table}), 0),"
            f" coalesce((SELECT CAST(value AS INTEGER) FROM bookmarks WHERE name = 'last_id:{table}'), 0))"
        )

    def select(self, clauses: str = "", *values: object) -> list[Row]:
        """One flipped bit in a row is corrected. Worse damage raises Damaged."""
        try:
            stored = self._db.execute(self._select + clauses, values).fetchall()
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                suspects.add(self._table)
            raise
        template = self._layout.template
        try:
            sound = [row for each in stored if crc32(template % (row := each[:-1])) - BIAS == each[-1]]
        except WRONG_TYPE:
            sound = []
        return sound if len(sound) == len(stored) else list(map(self._checked, stored))

    def first(self, clauses: str, *values: object) -> Row | None:
        found = self.select(clauses, *values)
        return found[0] if found else None

    def get(self, number: int) -> Row:
        """The row with an id that another row refers to."""
        row = self.first("WHERE id = ?", number)
        if not row or row[0] != number:
            raise self.damaged()
        return row

    def under(self, start_of_key: int | str) -> list[Row]:
        """For a table with spares. A search misses a row whose key is damaged, so they are counted too."""
        found = self.select(f"WHERE {self._layout.columns[0]} = ?", start_of_key)
        start = json.dumps([start_of_key])[:-1] + ","
        query = "SELECT count(*) FROM spares WHERE source = ? AND name BETWEEN ? AND ?"
        (spares,) = self._db.execute(query, (self._table, start, start + "~")).fetchone()
        if len(found) < spares or any(row[0] != start_of_key for row in found):
            raise self.damaged()
        return found

    def last_id(self) -> int:
        """The highest that has been given out. None is used twice, or a cursor would miss the new row."""
        return int(self._db.execute(self._last_id).fetchone()[0])

    def reserve_id(self) -> int:
        """One that no row of this table will have."""
        self._keep_last_id(number := self.last_id() + 1)
        return number

    def add(self, cells: Sequence[Any]) -> int:
        """Takes all but the id, and gives that."""
        self.put((number := self.last_id() + 1, *cells), "INSERT")
        return number

    def put(self, row: Sequence[Any], verb: str = "REPLACE") -> None:
        sealed = self._layout.sealed(row)
        if self._db.execute(f"{verb} {self._layout.into}", sealed).rowcount and self._table in SPARED:
            self.keep_spare(sealed[:-1])

    def put_many(self, rows: Iterable[Sequence[Any]], verb: str = "REPLACE") -> None:
        if self._table in SPARED:
            for row in rows:
                self.put(row, verb)
        else:
            self._db.executemany(f"{verb} {self._layout.into}", map(self._layout.sealed, rows))

    def update(self, row: Sequence[Any], first_changed: int) -> None:
        """Takes a whole row, and writes its columns from one on. Indexes on the others cost no write."""
        sealed = self._layout.sealed(row)
        self._db.execute(_update(self._layout, first_changed), sealed)

    def delete(self, clauses: str, *values: object) -> int:
        """With their spares. Says how many rows went."""
        if self._layout.columns[0] == "id":
            self._keep_last_id(self.last_id())
        if self._table in SPARED:
            names = [(self._table, self._spare_name(row)) for row in self.select(clauses, *values)]
            self._db.executemany("DELETE FROM spares WHERE source = ? AND name = ?", names)
        return self._db.execute(f"DELETE FROM {self._table} {clauses}", values).rowcount

    def correct(self, stored: Row, row: Row) -> None:
        """Replaces a damaged row with one of the same key, unless it has been written again since."""
        key = " AND ".join(f'"{self._layout.columns[at]}" = ?' for at in self._layout.key)
        values = [*(row[at] for at in self._layout.key), stored[-1]]
        if self._db.execute(f"DELETE FROM {self._table} WHERE {key} AND checksum IS ?", values).rowcount:
            self.put(row)

    def keep_spare(self, row: Sequence[Any]) -> None:
        Rows(self._db, "spares").put((self._table, self._spare_name(row), json.dumps(row)))

    def damaged(self) -> Damaged:
        """For a caller that finds a row missing."""
        suspects.add(self._table)
        return Damaged(f"a row of {self._table} is damaged")

    def _keep_last_id(self, number: int) -> None:
        Rows(self._db, "bookmarks").put((f"last_id:{self._table}", number))

    def _spare_name(self, row: Sequence[Any]) -> str:
        return json.dumps([row[at] for at in self._layout.key])

    def _checked(self, stored: Row) -> Row:
        if self._layout.matches(stored):
            return stored[:-1]
        suspects.add(self._table)
        if row := _corrected(self._layout, stored) or self._stand_in(stored[:-1]):
            return row
        raise self.damaged()


@lru_cache(64)
def _corrected(layout: Layout, stored: Row) -> Row | None:
    row = layout.corrected(stored)
    outcome = "One bit had flipped, and was corrected" if row else "It cannot be read"
    log.warning(
        "A row of %s in the store is damaged. %s. `hushmote doctor` says more.", layout.table, outcome
    )
    return row


@cache
def _update(layout: Layout, first_changed: int) -> str:
    assigned = [f'"{name}" = ?{at}' for at, name in enumerate([*layout.columns, "checksum"], 1)]
    key = " AND ".join(assigned[at] for at in layout.key)
    return f"UPDATE {layout.table} SET {', '.join(assigned[first_changed:])} WHERE {key}"
