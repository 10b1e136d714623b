"""Queries of recent events and contacts. None gets slower as the years pass."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from hushmote.store.boards import BOOT_BITS
from hushmote.store.events import Event, Events

_OF_A_BOARD = f"""boot IN (SELECT id FROM boots WHERE id >= ?1 << {BOOT_BITS} AND id < ?1 + 1 << {BOOT_BITS})
    AND utc_ms >= ?2 AND utc_ms < ?3"""
_CONTACTS = "contacts INDEXED BY contacts_by_utc"


class Traffic(NamedTuple):
    """From the first contact in a range to the last, in each boot."""

    sent: int = 0
    answered: int = 0
    span_ms: int = 0

    @property
    def loss(self) -> float | None:
        return 1 - self.answered / self.sent if self.sent else None


class RecentActivity:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def last_event_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])

    def events(self, kinds: Collection[str], since_ms: int, most: int) -> list[Event]:
        """The latest first, and at most so many of each kind."""
        found = [event for kind in kinds for event in Events(self._db).latest(kind, since_ms, most)]
        return sorted(found, key=lambda event: -event.time_ms)

    def contact_times(self, board: int, start_ms: int, end_ms: int) -> list[int]:
        query = f"SELECT utc_ms FROM {_CONTACTS} WHERE {_OF_A_BOARD}"
        return [time_ms for (time_ms,) in self._db.execute(query, (board, start_ms, end_ms))]

    def traffic(self, boards: Collection[int], start_ms: int, end_ms: int) -> Traffic:
        """Every transmission takes a new counter, so those between two contacts went unanswered."""
        query = f"""SELECT max(counter) - min(counter), count(*) - 1, max(utc_ms) - min(utc_ms)
            FROM {_CONTACTS} WHERE {_OF_A_BOARD} GROUP BY boot"""
        boots = [row for board in boards for row in self._db.execute(query, (board, start_ms, end_ms))]
        return Traffic(*map(sum, zip(*boots, strict=True)))
