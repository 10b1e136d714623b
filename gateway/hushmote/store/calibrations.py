"""A copy of site.toml's calibrations, for every reader of the store. It outlives a node's entry there."""

import json
import sqlite3
from collections.abc import Sequence

from hushmote.store.rows import Rows

Corrections = Sequence[tuple[int, float, float]]  # from_ms, offset, gain


class Calibrations:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "calibrations")

    def of(self, node: str | None) -> dict[tuple[str, str, str], Corrections]:
        """By node, channel and unit."""
        rows = self._rows.under(node) if node else self._rows.select()
        return {row[:3]: [tuple(each) for each in json.loads(row[3])] for row in rows}

    def set(self, subject: tuple[str, str, str], corrections: Corrections) -> None:
        self._rows.put((*subject, json.dumps(corrections)))
