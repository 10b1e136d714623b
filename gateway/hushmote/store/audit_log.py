"""The audit log: each action, and each change of site.toml."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hushmote.store.rows import Rows


class AuditEntry(NamedTuple):
    time_ms: int
    action: str
    details: Mapping[str, object]


class AuditLog:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "deeds")

    def add(self, deed: AuditEntry) -> None:
        self._rows.add((*deed[:2], json.dumps(deed.details)))

    def add_once(self, entries: Sequence[AuditEntry]) -> None:
        """Those of one action, unless they are there from an attempt that was broken off."""
        if entries and not self._rows.first("WHERE time_ms = ? AND action = ? LIMIT 1", *entries[0][:2]):
            for entry in entries:
                self.add(entry)

    def within(self, start_ms: int, end_ms: int) -> list[AuditEntry]:
        rows = self._rows.select("WHERE time_ms >= ? AND time_ms < ? ORDER BY id", start_ms, end_ms)
        return [AuditEntry(time_ms, action, json.loads(details)) for _, time_ms, action, details in rows]
