"""Single named values: cursors, tallies, and the gateway's last sign of life."""

import sqlite3
from typing import TypeVar

from hushmote.store.rows import Rows

Value = TypeVar("Value", int, str)


EVENTS_CURSOR, HISTORY_CURSOR = "outbox:events", "outbox:history"
HISTORY_OFFERED = "outbox:offered"  # the broker may have the chunks up to here, acknowledged or not
ID_BASE = "outbox:id_base"  # added to a row's id, to give its message's
KERNEL_BOOT = "kernel_boot"  # when it is not the running kernel's, the store may have lost its newest rows


class Bookmarks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows = Rows(db, "bookmarks")

    def get(self, name: str, default: Value) -> Value:
        row = self._rows.first("WHERE name = ?", name)
        return type(default)(row[1]) if row and row[0] == name else default

    def chunk_cursors(self) -> dict[str, int]:
        """How far the outbox and each analysis have come."""
        return dict(self._rows.select("WHERE name = ? OR name GLOB 'analysis:*'", HISTORY_CURSOR))

    def note_replacement(self, now_ms: int) -> None:
        """This store takes the place of one that had come further, as after a restore.

        Every value is then stale until its node is heard. Ids on MQTT go on from the time in µs, since a
        subscriber that drops repeats would drop new messages under ids that it has seen.
        """
        self.set(KERNEL_BOOT, "")
        self.set(ID_BASE, max(now_ms // 1000 * 1_000_000, self.get(ID_BASE, 0) + 1_000_000))

    def take(self, prefix: str) -> dict[str, int]:
        """Removes the numbers whose names start so, and gives them by the rest of their names."""
        taken = self._rows.select("WHERE name GLOB ?", f"{prefix}*")
        self._db.execute("DELETE FROM bookmarks WHERE name GLOB ?", (f"{prefix}*",))
        return {name.removeprefix(prefix): int(value) for name, value in taken}

    def set(self, name: str, value: int | str) -> None:
        self._rows.put((name, value))
