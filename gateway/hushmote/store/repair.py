"""Repairs a damaged store: in place where single rows are at fault, and otherwise by building it again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from hushmote.errors import UserError
from hushmote.store.bookmarks import Cursors, LastRun, note_replacement
from hushmote.store.checksums import Row
from hushmote.store.chunks import Chunk, Chunks
from hushmote.store.database import keep_spares, open_empty, open_for_writing
from hushmote.store.failures import Damaged
from hushmote.store.rollups import OUTDATED, Rollups
from hushmote.store.rows import SPARED, Rows
from hushmote.store.scan import BadRow, Damage, gaps_for_lost_chunks, sound_rows
from hushmote.store.schema import has_our_tables, layouts
from hushmote.times import wall_clock_ms


def repair_in_place(db: sqlite3.Connection, damage: Damage) -> bool:
    """Corrects rows, and puts gaps for lost chunks. If more is needed, it changes nothing and says False."""
    gaps = {gap[0]: gap for gap in damage.gaps}
    changes = []
    for table, _, stored, corrected in damage.rows:
        key = layouts()[table].key
        row = corrected or (gaps.get(stored[0]) if stored and table == "chunks" else None)
        if damage.structure or not (stored and row and key) or any(row[at] != stored[at] for at in key):
            return False
        changes.append((table, stored, row))
    for table, stored, row in changes:
        Rows(db, table).correct(stored, row)
    return not damage.structure


def rebuild(store_file: Path) -> None:
    """For the holder of the lock, with the store closed. The damaged file stays, as store.damaged.sqlite."""
    draft, aside = store_file.with_name(".rebuilt.draft"), store_file.with_suffix(".damaged.sqlite")
    for path in (draft, aside, Path(f"{aside}-wal")):
        path.unlink(missing_ok=True)
    if shutil.disk_usage(store_file.parent).free < store_file.stat().st_size:
        raise UserError("the disk has no room for a second copy of it")
    try:
        with closing(open_for_writing(store_file)) as db:
            write_repaired(db, draft)
        aside.hardlink_to(store_file)
        # Another process's reader may have kept the log from being folded in. It belongs to the old file.
        if (log := Path(f"{store_file}-wal")).exists():
            log.replace(f"{aside}-wal")
        Path(f"{store_file}-shm").unlink(missing_ok=True)
        draft.replace(store_file)
    finally:
        draft.unlink(missing_ok=True)


def write_repaired(source: sqlite3.Connection, target: Path) -> None:
    """A new file, which is on the disk when this returns."""
    target.touch(mode=0o600, exist_ok=False)
    with closing(open_empty(target)) as db:
        copy_repaired(source, db)


def copy_repaired(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Fills an empty store with all that is sound or can be corrected."""
    if not has_our_tables(source):
        raise Damaged("the definition of a table has changed")
    bad: list[BadRow] = []
    for layout in layouts().values():
        target.executemany(f"INSERT OR IGNORE {layout.into}", sound_rows(source, layout, bad))
    for table, _, _, corrected in bad:
        if corrected:  # a row that was written since, under the same key, is the newer
            Rows(target, table).put(corrected, "INSERT OR IGNORE")
    _take_spares(target)
    for gap in gaps_for_lost_chunks(source, bad):
        _add_gap(target, gap)
    _make_up_for([row for row in bad if not row.corrected], target)
    target.commit()


def _take_spares(db: sqlite3.Connection) -> None:
    boards = len(Rows(db, "boards").select())
    for table, _, cells in Rows(db, "spares").select():
        if table in SPARED:
            Rows(db, table).put(json.loads(cells), "INSERT OR IGNORE")
    keep_spares(db)
    if len(Rows(db, "boards").select()) > boards:  # a spare has an old counter, so frames must be proved new
        LastRun(db).kernel_boot.set("")


def _add_gap(db: sqlite3.Connection, gap: Row) -> None:
    if Rows(db, "series").first("WHERE id = ?", gap[1]):
        Rows(db, "chunks").put(gap, "INSERT OR IGNORE")
        Chunks(db).note_length(Chunk(*gap[1:]))


def _make_up_for(lost: list[BadRow], db: sqlite3.Connection) -> None:
    """What can be worked out again will be, and no cursor stays past the end of its table."""
    cursors, tables = Cursors(db), {row.table for row in lost}
    series = {row[0] for row in Rows(db, "series").select()}
    if "rollups" in tables:
        named = {row.stored[0] if row.stored else 0 for row in lost if row.table == "rollups"}
        for number in named if named <= series else series:
            Rollups(db).set_stamp(number, OUTDATED)
    if tables & {"bookmarks", "events"}:  # ids may be used again
        note_replacement(db, wall_clock_ms())
    for table, _, stored, _ in lost:
        if table == "recent" and stored and stored[0] in series and type(stored[1]) is int:
            Rows(db, "recent").put((*stored[:2], None))
    ends = dict.fromkeys(cursors.of_chunks(), Chunks(db).last_id())
    for cursor, end in (ends | {cursors.events: Rows(db, "events").last_id()}).items():
        if cursor.get() > end:
            cursor.set(end)
