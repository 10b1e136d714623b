"""Names are labels. Follows a rename through every table, and keeps the permanent id behind each name."""

import json
import re
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from hushmote.store.alerts import Alerts
from hushmote.store.bookmarks import Bookmark
from hushmote.store.building import Decisions
from hushmote.store.rows import Rows
from hushmote.store.schema import layouts


class Rename(NamedTuple):
    time_ms: int
    old: str
    new: str


class Names:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._renames = Bookmark(Rows(db, "bookmarks"), "renames", "[]")
        self._former = Bookmark(Rows(db, "bookmarks"), "former_channels", "[]")

    def renames(self) -> list[Rename]:
        """Oldest first. The audit log keeps the name that was in use when each entry was made."""
        return [Rename(*each) for each in json.loads(self._renames.get())]

    def ids(self) -> dict[str, str]:
        """The permanent id of each name that a rename has touched. Any other name is its own id.

        A node keeps its first name as its id, so whoever takes that name later gets an id that is no name.
        """
        ids: dict[str, str] = {}
        for number, (_, old, new) in enumerate(self.renames()):
            ids[new], ids[old] = ids.get(old, old), f"{old}\n{number}"
        return ids

    def former_channels(self) -> set[tuple[str, str]]:
        """The node and channel of all that was renamed or deleted. A broker may still retain its topics."""
        return {(node, channel) for node, channel in json.loads(self._former.get())}

    def note_former(self, channels: Iterable[tuple[str, str]]) -> None:
        self._former.set(json.dumps(sorted(self.former_channels().union(channels))))

    def rename(self, rename: Rename) -> None:
        _, old, new = rename
        channels = [row[2] for row in Rows(self._db, "series").select("WHERE node = ?", old)]
        self.note_former((old, channel) for channel in ("", *channels))
        if channels and Rows(self._db, "series").first("WHERE node = ?", new):
            self._move(new, f"{new[:80]} (restored)")  # a backup has brought back an earlier holder
        self._move(old, new)
        self._renames.set(json.dumps([*self.renames(), rename]))

    def _move(self, old: str, new: str) -> None:
        alerts = Rows(self._db, "alerts")
        said_at = layouts()["alerts"].columns.index("message")
        for alert in Alerts(self._db).open():  # reminders repeat these messages
            if alert.node == old:
                row = list(alerts.get(alert.id))
                row[said_at] = re.sub(
                    rf"(?<!\w){re.escape(old)}(?!\w)", lambda _: new, alert.message, count=1
                )
                alerts.put(row)
        if (terms := Rows(self._db, "terms")).first("WHERE node = ?", old):
            terms.delete("WHERE node = ?", new)  # an earlier holder's thresholds must not judge this history
        for table, layout in layouts().items():
            if "node" in layout.columns:
                rows, at = Rows(self._db, table), layout.columns.index("node")
                found = rows.select("WHERE node = ?", old)
                if found and (at in layout.key or not layout.key):
                    rows.delete("WHERE node = ?", old)
                rows.put_many((*row[:at], new, *row[at + 1 :]) for row in found)
        decisions = Decisions(self._db)
        for pair, verdict in decisions.all().items():
            if old in pair:
                decisions.set(*pair, None)
                if new not in pair:
                    decisions.set(new, pair[pair[0] == old], verdict)
        decisions.touch()
