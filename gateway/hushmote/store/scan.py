"""Reads a whole store, and finds what is damaged in it. Nothing is changed."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from hushmote.store.checksums import Layout, Row
from hushmote.store.chunks import gap_for
from hushmote.store.failures import Damaged, is_damage, up_to_damage
from hushmote.store.schema import has_our_tables, layouts

_BY_TABLE, _BY_INDEX = "chunks NOT INDEXED", "chunks INDEXED BY chunks_by_time"


class BadRow(NamedTuple):
    table: str
    place: int  # how many rows come before it
    stored: Row | None = None  # with its checksum. None if SQLite cannot take it apart
    corrected: Row | None = None


@dataclass
class Damage:
    structure: str = ""  # the first thing that SQLite itself finds wrong
    rows: list[BadRow] = field(default_factory=list)
    gaps: list[Row] = field(default_factory=list)  # to stand for the chunks that are lost
    can_be_repaired: bool = True  # not if whole pages are unreadable, so that nobody knows what is lost

    def __bool__(self) -> bool:
        return bool(self.structure or self.rows)


def find_damage(db: sqlite3.Connection) -> Damage:
    structure = structural_damage(db)
    with up_to_damage():
        if has_our_tables(db):
            bad: list[BadRow] = []
            for layout in layouts().values():
                for _ in sound_rows(db, layout, bad):
                    pass
            return Damage(structure, bad, gaps_for_lost_chunks(db, bad) if structure or bad else [])
    return Damage(structure or "the definition of a table has changed", can_be_repaired=False)


def structural_damage(db: sqlite3.Connection) -> str:
    """The first thing that SQLite finds wrong in its pages and indexes, or nothing."""
    try:
        finding = str(db.execute("PRAGMA integrity_check(1)").fetchone()[0])
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return "" if finding == "ok" else " ".join(finding.split())


def sound_rows(db: sqlite3.Connection, layout: Layout, bad: list[BadRow]) -> Iterator[Row]:
    """Each row that is as it was written, with its checksum. The others are added to `bad`."""
    for place, stored in enumerate(_stored_rows(db, layout)):
        if stored is None:
            bad.append(BadRow(layout.table, place))
        elif layout.matches(stored):
            yield stored
        else:
            bad.append(BadRow(layout.table, place, stored, layout.corrected(stored)))


def gaps_for_lost_chunks(db: sqlite3.Connection, bad: list[BadRow]) -> list[Row]:
    """The index has a second copy of each chunk's series, boot and end, which says where its gap goes."""
    lost = {
        _number(db, f"SELECT id FROM {_BY_TABLE} LIMIT 1 OFFSET {row.place}"): row.stored
        for row in bad
        if row.table == "chunks" and not row.corrected
    }
    with up_to_damage():
        # Damage to a page's own bookkeeping can cost a row its id, or hide it.
        entries = _number(db, f"SELECT count(id) FROM {_BY_INDEX}")
        if not lost and entries <= _number(db, f"SELECT count(DISTINCT id) FROM {_BY_TABLE}"):
            return []
        shared = db.execute(f"SELECT id FROM {_BY_TABLE} GROUP BY +id HAVING count(*) > 1").fetchall()
        hidden = db.execute(f"SELECT id FROM {_BY_INDEX} WHERE id NOT IN (SELECT +id FROM {_BY_TABLE})")
        wanted = lost.keys() - {number for (number,) in shared} | {number for (number,) in hidden}
        gaps, before = [], None
        for entry in db.execute(f"SELECT series, boot, last_ms, id FROM {_BY_INDEX}"):
            series, boot, last_ms, number = entry
            if number in wanted:
                first_ms = before[2] + 1 if before and before[:2] == entry[:2] else last_ms
                stored = lost.get(number)
                if stored and (*stored[1:3], stored[4]) == entry[:3] and type(stored[3]) is int:
                    first_ms = stored[3]
                gaps.append(gap_for((number, series, boot, first_ms, last_ms)))
            before = entry
        return list(filter(None, gaps))
    # The index is damaged too.
    return [gap for stored in lost.values() if stored and (gap := gap_for(stored))]


def _stored_rows(db: sqlite3.Connection, layout: Layout) -> Iterator[Row | None]:
    """In the order of the file. SQLite passes over a row without reading it, which gets past a bad one."""
    source = f"FROM {layout.table} NOT INDEXED LIMIT ? OFFSET ?"
    query, place = f"SELECT {layout.with_checksum} {source}", 0
    while True:
        with up_to_damage():
            for stored in db.execute(query, (-1, place)):
                place += 1
                yield stored
            return
        # Python reads one row ahead, so this one may be sound. If even passing it fails, a page is bad.
        if not db.execute(f"SELECT 1 {source}", (1, place)).fetchall():  # this may go by an index
            raise Damaged(f"a page of {layout.table} cannot be read")
        stored = None
        with up_to_damage():
            stored = db.execute(query, (1, place)).fetchone()
        place += 1
        yield stored


def _number(db: sqlite3.Connection, query: str) -> int:
    return int(db.execute(query).fetchone()[0])
