"""Takes history out of the store at the owner's word, with all that was made from it."""

import json
import sqlite3
from collections.abc import Collection, Iterable

from hushmote.store.boards import BOOT_BITS, Boards
from hushmote.store.building import Decisions
from hushmote.store.chunks import DELETED, UTC, Chunk, Form, Span
from hushmote.store.marks import OWNER, Marks
from hushmote.store.rollups import OUTDATED, Rollups
from hushmote.store.rows import Rows
from hushmote.store.schema import layouts
from hushmote.store.series import Series, SeriesTable

_IS_MARKER = f"form = {Form.GAP.value} AND data = CAST('{DELETED}' AS BLOB)"
_LISTED = "IN (SELECT value FROM json_each(?))"


class Deletions:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._chunks = Rows(db, "chunks")

    def chunks_from(
        self, series: int, boot: int, after: tuple[int, int], most: int
    ) -> list[tuple[int, Chunk]]:
        """With their ids, in the order of their ends. `after` is an end and an id."""
        query = "WHERE series = ? AND boot = ? AND (last_ms, id) > (?, ?) ORDER BY last_ms, id LIMIT ?"
        return [(row[0], Chunk(*row[1:])) for row in self._chunks.select(query, series, boot, *after, most)]

    def has_marker(self, span: Span) -> bool:
        query = f"WHERE series = ? AND boot = ? AND last_ms BETWEEN ? AND ? AND {_IS_MARKER} LIMIT 1"
        return bool(self._chunks.first(query, *span))

    def delete_chunks(self, ids: Iterable[int]) -> None:
        self._chunks.delete(f"WHERE id {_LISTED}", json.dumps(list(ids)))

    def delete_imported(self, series: int, first_id: int, last_id: int) -> None:
        query = "WHERE id BETWEEN ? AND ? AND +series = ? AND +boot = ?"
        self._chunks.delete(query, first_id, last_id, series, UTC)

    def delete_some(self, series: int, most: int) -> int:
        """Any of a series' chunks. Says how many went."""
        return self._chunks.delete(
            "WHERE id IN (SELECT id FROM chunks WHERE series = ? LIMIT ?)", series, most
        )

    def is_empty(self, series: int) -> bool:
        query = f"""SELECT EXISTS (SELECT 1 FROM chunks WHERE series = ?1 AND NOT ({_IS_MARKER}))
            OR EXISTS (SELECT 1 FROM recent WHERE series = ?1)"""
        return not self._db.execute(query, (series,)).fetchone()[0]

    def note_removal(self, series: Series, start_ms: int, end_ms: int, keep_owners: bool) -> None:
        """Forgets what the analyses made of a range, and has them look again at what is left of it."""
        marks, rollups = Marks(self._db), Rollups(self._db)
        for author in {mark.author for mark in marks.within(series.id, start_ms, end_ms)}:
            if not (keep_owners and author == OWNER):
                marks.revise(series.id, start_ms, end_ms, author, [])
        self._forget_findings(series, start_ms, end_ms)
        if rollups.stamp(series.id) is not None:
            rollups.set_stamp(series.id, OUTDATED)
        Rows(self._db, "removals").put((self._chunks.reserve_id(), series.id, start_ms, end_ms - 1))

    def delete_series(self, gone: Collection[Series]) -> None:
        ids = json.dumps([each.id for each in gone])
        for table, layout in layouts().items():
            if "series" in layout.columns:
                Rows(self._db, table).delete(f"WHERE series {_LISTED}", ids)
        Rows(self._db, "series").delete(f"WHERE id {_LISTED}", ids)
        for series in gone:
            if not SeriesTable(self._db).named(series.node, series.channel):
                self._forget_findings(series, -(1 << 62), 1 << 62)
        Decisions(self._db).touch()

    def delete_node(self, node: str) -> None:
        """Its alerts, and the events that were announced, stay as a record. Its boards lose their name."""
        for table in ("stays", "descriptions", "calibrations", "terms"):
            Rows(self._db, table).delete("WHERE node = ?", node)
        decisions = Decisions(self._db)
        for pair in decisions.all():
            if node in pair:
                decisions.set(*pair, None)
        for board in Boards(self._db).all():
            if board.node == node:
                boots = board.id << BOOT_BITS, board.id + 1 << BOOT_BITS
                Rows(self._db, "contacts").delete("WHERE boot >= ? AND boot < ?", *boots)
                Rows(self._db, "logs").delete("WHERE board = ?", board.id)
                Boards(self._db).disown(board)
        decisions.touch()

    def _forget_findings(self, series: Series, start_ms: int, end_ms: int) -> None:
        """Those that were found in files, of which nobody was told."""
        query = "WHERE node = ? AND channel = ? AND end_ms > ? AND time_ms < ? AND NOT announce"
        Rows(self._db, "events").delete(query, series.node, series.channel, start_ms, end_ms)


class Retention:
    """Deletes old history, for an owner who has set [retention]."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def chunks(self, old: Span, most: int) -> int:
        """Those that end within the span. Says how many went.

        A series' last chunk from a node stays: the next record is checked against it. So does the
        newest of all, or SQLite would use its id again and the cursors would miss what follows.
        """
        return self._db.execute(
            """DELETE FROM chunks WHERE id IN (
                   SELECT id FROM chunks WHERE series = ?1 AND boot = ?2 AND last_ms <= ?3
                   AND id < (SELECT max(id) FROM chunks)
                   AND NOT (boot > 0 AND id = (SELECT id FROM chunks WHERE series = ?1 AND boot > 0
                                               ORDER BY boot DESC, last_ms DESC LIMIT 1))
                   LIMIT ?4)""",
            (old.series, old.boot, old.last_ms, most),
        ).rowcount

    def contacts(self, boot: int, before_node_ms: int) -> None:
        """All before the last one that is needed to date what follows."""
        self._db.execute(
            """DELETE FROM contacts WHERE boot = ?1
               AND node_ms < (SELECT max(node_ms) FROM contacts WHERE boot = ?1 AND node_ms <= ?2)""",
            (boot, before_node_ms),
        )
