"""The stored facts of the building: the owner's verdicts on pairs of devices, and where nodes have been."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from hushmote.store.bookmarks import Bookmark
from hushmote.store.rows import Rows


class Verdict(StrEnum):
    ACCEPTED = "accepted"  # they are related, and answer each other
    REJECTED = "rejected"  # they are not close, whatever the rules say
    BLOCKED = "blocked"  # they are unrelated, and never answer each other


class Decisions:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows = Rows(db, "decisions")
        self._revision = Bookmark(Rows(db, "bookmarks"), "relations:revision", 0)

    def all(self) -> dict[tuple[str, str], Verdict]:
        """By the two names, in order."""
        return {(one, other): Verdict(it) for one, other, it in self._rows.select()}

    def set(self, one: str, other: str, verdict: Verdict | None) -> None:
        pair = sorted((one, other))
        if verdict:
            self._rows.put((*pair, verdict))
        else:
            self._db.execute("DELETE FROM decisions WHERE one = ? AND other = ?", pair)
        self.touch()

    def touch(self) -> None:
        """Tells a running gateway to work out its profiles again."""
        self._revision.set(self._revision.get() + 1)

    def stamp(self) -> tuple[int, int | None]:
        """Changes with a decision, or a new series."""
        return self._revision.get(), self._db.execute("SELECT max(id) FROM series").fetchone()[0]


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
