"""Deletes old history, for an owner who has asked for that."""

import sqlite3

from hushmote.store.chunks import Span


class Retention:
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
