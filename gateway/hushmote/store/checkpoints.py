"""Moves the WAL into the store without holding up the writer.

Left to itself, SQLite does that within a commit, and syncs twice. On an SD card a node may have stopped
listening for its receipt by then.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

_ROWS = 1000  # changed between two checkpoints; each is a page or two of the log
_LAST_RESORT_PAGES = 16_000
_CHECKPOINT = "PRAGMA wal_checkpoint(PASSIVE)"


class Checkpoints:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._changes = db.total_changes
        db.execute(f"PRAGMA wal_autocheckpoint = {_LAST_RESORT_PAGES}")

    def is_due(self) -> bool:
        return self._db.total_changes - self._changes >= _ROWS

    def do_the_most(self, path: Path) -> None:
        """For another thread. Each pass has only what was written during the one before."""
        with closing(sqlite3.connect(path)) as db:
            for _ in range(3):
                db.execute(_CHECKPOINT)

    def finish(self) -> None:
        """Between two commits. The log starts again from the top only once all of it has been moved."""
        self._db.execute(_CHECKPOINT)
        self._changes = self._db.total_changes
