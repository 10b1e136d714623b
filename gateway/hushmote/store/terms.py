"""The thresholds and the calibration that each channel has had. A term lasts until the next one starts."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hushmote.store.rows import Rows

Channel = tuple[str, str, str]  # node, channel and unit

Corrections = Sequence[tuple[int, float, float]]  # from_ms, offset, gain


class Level(NamedTuple):
    """All of a threshold that decides what an excursion is."""

    name: str
    level: float
    above: bool
    hysteresis: float
    duration_s: int


class Term(NamedTuple):
    from_ms: int
    levels: tuple[Level, ...]
    calibration: tuple[tuple[int, float, float], ...]  # from_ms, offset, gain


class Terms:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "terms")

    def add(self, channel: Channel, term: Term) -> None:
        self._rows.add((*channel, term.from_ms, json.dumps(term.levels), json.dumps(term.calibration)))

    def all(self) -> dict[Channel, list[Term]]:
        """Oldest first."""
        return self._where("1")

    def latest(self) -> dict[Channel, Term]:
        found = self._where("id IN (SELECT max(id) FROM terms GROUP BY node, channel, unit)")
        return {channel: terms[-1] for channel, terms in found.items()}

    def _where(self, condition: str) -> dict[Channel, list[Term]]:
        found = defaultdict(list)
        for row in self._rows.select(f"WHERE {condition} ORDER BY id"):
            _, node, channel, unit, from_ms, levels, calibration = row
            levels = tuple(Level(*each) for each in json.loads(levels))
            found[node, channel, unit].append(
                Term(from_ms, levels, tuple(map(tuple, json.loads(calibration))))
            )
        return dict(found)


class Calibrations:
    """A copy of site.toml's present calibrations, for every reader. It outlives a node's entry there."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "calibrations")

    def of(self, node: str | None) -> dict[tuple[str, str, str], Corrections]:
        """By node, channel and unit."""
        rows = self._rows.under(node) if node else self._rows.select()
        return {row[:3]: [tuple(each) for each in json.loads(row[3])] for row in rows}

    def set(self, subject: tuple[str, str, str], corrections: Corrections) -> None:
        self._rows.put((*subject, json.dumps(corrections)))
