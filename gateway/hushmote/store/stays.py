"""Where nodes have been. What the owner declares says only where they are now."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hushmote.store.rows import Rows


class Arrival(NamedTuple):
    from_ms: int
    zone: str  # an IRI, or empty for nowhere


class Stays:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._stays, self._zones = Rows(db, "stays"), Rows(db, "zones")

    def all(self) -> dict[str, list[Arrival]]:
        """By node, in order of time."""
        found: dict[str, list[Arrival]] = {}
        for node, from_ms, zone in sorted(self._stays.select()):
            found.setdefault(node, []).append(Arrival(from_ms, zone))
        return found

    def zones(self) -> set[str]:
        return {iri for (iri,) in self._zones.select()}

    def replace(self, arrivals: Mapping[str, Sequence[Arrival]], zones: Iterable[str]) -> None:
        self._db.execute("DELETE FROM stays")
        self._db.execute("DELETE FROM zones")
        rows = ((node, *arrival) for node, each in arrivals.items() for arrival in each)
        self._stays.put_many(rows)
        self._zones.put_many((iri,) for iri in zones)
