"""The store's single values. Each is declared here with its type, under what it belongs to."""

import sqlite3
from typing import Generic, TypeVar

from hushmote.store.rows import Rows

NEVER_RUN = "none"

Value = TypeVar("Value", int, str)


class Bookmark(Generic[Value]):
    """One value, which is the default until it is set."""

    def __init__(self, rows: Rows, name: str, default: Value) -> None:
        self._rows = rows
        self._name = name
        self._default: Value = default

    def get(self) -> Value:
        row = self._rows.first("WHERE name = ?", self._name)
        return type(self._default)(row[1]) if row and row[0] == self._name else self._default

    def set(self, value: Value) -> None:
        self._rows.put((self._name, value))


class Numbers:
    """A whole number for each of any keys, 0 until it is set."""

    def __init__(self, db: sqlite3.Connection, prefix: str) -> None:
        self._db = db
        self._rows = Rows(db, "bookmarks")
        self._prefix = prefix

    def __getitem__(self, key: str) -> Bookmark[int]:
        return Bookmark(self._rows, self._prefix + key, 0)

    def all(self) -> dict[str, int]:
        rows = self._rows.select("WHERE name GLOB ?", f"{self._prefix}*")
        return {name.removeprefix(self._prefix): int(value) for name, value in rows}

    def clear(self) -> None:
        self._db.execute("DELETE FROM bookmarks WHERE name GLOB ?", (f"{self._prefix}*",))


class Cursors:
    """The id of the last row that each reader has dealt with."""

    def __init__(self, db: sqlite3.Connection) -> None:
        rows = Rows(db, "bookmarks")
        self.events = Bookmark(rows, "outbox:events", 0)  # that the broker has acknowledged
        self.history = Bookmark(rows, "outbox:history", 0)  # likewise, of chunks
        self.offered = Bookmark(rows, "outbox:offered", 0)  # chunks that the broker may have
        self.id_base = Bookmark(rows, "outbox:id_base", 0)  # added to a row's id, to give its message's
        self.analyses = Numbers(db, "analysis:")  # of chunks

    def of_chunks(self) -> list[Bookmark[int]]:
        return [self.history, *(self.analyses[name] for name in self.analyses.all())]


class LastRun:
    """What a gateway leaves for the next one to start from, and for commands to read."""

    def __init__(self, db: sqlite3.Connection) -> None:
        rows = Rows(db, "bookmarks")
        self.alive_ms = Bookmark(rows, "alive_ms", 0)
        # When this is not the running kernel's, the store may have lost its newest rows.
        self.kernel_boot = Bookmark(rows, "kernel_boot", NEVER_RUN)
        self.alerts_in_doubt = Bookmark(rows, "alerts_in_doubt", 0)  # people may have been told otherwise
        self.refused = Numbers(db, "refused:")  # frames, by the reason
        self.clock_was_right = Bookmark(rows, "clock_was_right", 0)
        self.unproven_stamps = Numbers(db, "unvouched:")  # see ingest/clock_correction.py
        self.unproven_after = Bookmark(rows, "unproven_after", -1)  # a chunk's id: see devices/recorder.py
        self.challenge = Bookmark(rows, "challenge", 0)  # see nodes/replay_challenge.py
        self.answered = Numbers(db, "answered:")  # the last challenge, by the fingerprint of a key
        self.skipped_ms = Numbers(db, "skipped:")  # by boot: the node time before which records were lost
        self.settings = Bookmark(rows, "settings", "null")  # JSON: each as it was put into effect
        self.reports_sent_ms = Numbers(db, "report:")  # the end of the last period, by notifier and report
        self.announced = Bookmark(rows, "home_assistant", "{}")  # JSON: what Home Assistant was told


class Learnt:
    """What the analyses keep between their steps."""

    def __init__(self, db: sqlite3.Connection) -> None:
        # JSON. A release that changes the document changes the number, and so learns afresh.
        self.routines = Bookmark(Rows(db, "bookmarks"), "routines:1", "{}")
        self.warned_ms = Numbers(db, "ahead:")  # of a forecast crossing, by series and threshold


def note_replacement(db: sqlite3.Connection, now_ms: int) -> None:
    """This store takes the place of one that had come further, as after a restore.

    Every value is then stale until its node is heard. Ids on MQTT go on from the time in µs, since a
    subscriber that drops repeats would drop new messages under ids that it has seen.
    """
    LastRun(db).kernel_boot.set("")
    id_base = Cursors(db).id_base
    id_base.set(max(now_ms // 1000 * 1_000_000, id_base.get() + 1_000_000))
