"""Periods in which nobody is told of a node's alerts."""

import sqlite3
from typing import NamedTuple

from hushmote.store.rows import Rows


class Snooze(NamedTuple):
    id: int
    node: str
    start_ms: int
    end_ms: int
    person: str
    note: str
    is_finished: bool = False  # the alerts that it held back have been released

    def holds_at(self, time_ms: int) -> bool:
        return self.start_ms <= time_ms < self.end_ms


class Snoozes:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "snoozes")

    def unfinished(self) -> list[Snooze]:
        return self._where("NOT is_finished")

    def at(self, time_ms: int) -> dict[str, Snooze]:
        """By node."""
        return {each.node: each for each in self.within(time_ms, time_ms + 1)}

    def within(self, start_ms: int, end_ms: int) -> list[Snooze]:
        return self._where("start_ms < ? AND end_ms > ?", end_ms, start_ms)

    def covering(self, node: str, start_ms: int, end_ms: int) -> Snooze | None:
        return next(
            iter(self._where("node = ? AND start_ms <= ? AND end_ms > ?", node, start_ms, end_ms)), None
        )

    def add(self, node: str, start_ms: int, end_ms: int, person: str, note: str) -> Snooze:
        cells = node, start_ms, end_ms, person, note, False
        return Snooze(self._rows.add(cells), *cells)

    def save(self, snooze: Snooze) -> None:
        self._rows.put(snooze)

    def _where(self, condition: str, *values: object) -> list[Snooze]:
        return [Snooze(*row) for row in self._rows.select(f"WHERE {condition} ORDER BY id", *values)]
