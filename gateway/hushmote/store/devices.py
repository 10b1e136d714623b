"""Other makers' sensors that have been seen, and their newest samples, which are in no chunk yet."""

import sqlite3
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from hushmote.store.rows import Rows


class DeviceRow(NamedTuple):
    id: str
    name: str
    model: str
    problem: str
    channels: str
    heard_ms: int | None
    presence: str
    deadline_ms: int
    samples: int


class Recent(NamedTuple):
    series: int
    time_ms: int
    value: float | None  # SQLite stores NaN as NULL


class DeviceTables:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._devices, self._recent = Rows(db, "devices"), Rows(db, "recent")

    def all(self) -> list[DeviceRow]:
        """The longest silent first."""
        return [DeviceRow(*row) for row in self._devices.select("ORDER BY heard_ms")]

    def save(self, rows: Iterable[DeviceRow]) -> None:
        for row in rows:
            self._devices.put(row)

    def forget(self, device_id: str) -> None:
        self._db.execute("DELETE FROM devices WHERE id = ?", (device_id,))

    def add_recent(self, samples: Iterable[Recent]) -> None:
        self._recent.put_many(samples)

    def recent(self) -> dict[int, list[tuple[int, float | None]]]:
        """(time_ms, value) by series, in order of time."""
        found: dict[int, list[tuple[int, float | None]]] = {}
        for series, time_ms, value in sorted(self._recent.select("ORDER BY rowid"), key=itemgetter(1)):
            found.setdefault(series, []).append((time_ms, value))
        return found

    def clear_recent(self) -> None:
        self._db.execute("DELETE FROM recent")
