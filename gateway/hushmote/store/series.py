"""A series is one channel's history in one unit, under an id that never changes."""

import sqlite3
import unicodedata
from dataclasses import dataclass

from hushmote.store.chunks import LIVE


@dataclass(frozen=True, slots=True)
class Series:
    id: int
    node: str
    channel: str
    kind: str
    unit: str


_SELECT = "SELECT id, node, channel, kind, unit FROM series"


def _spellings(name: str) -> tuple[str, str, str]:
    """In Unicode, ü is one character, or a u and its dots, as macOS writes it. Both spell one name."""
    return name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)


class SeriesTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def all(self) -> list[Series]:
        return [Series(*row) for row in self._db.execute(f"{_SELECT} ORDER BY node, channel, id")]

    def ever_live(self) -> list[Series]:
        """Leaves out those that are known only from files."""
        of_a_device = "EXISTS (SELECT 1 FROM chunks WHERE chunks.series = series.id AND boot = ?)"
        query = f"{_SELECT} WHERE node IN (SELECT node FROM boards) OR {of_a_device}"
        return [Series(*row) for row in self._db.execute(query, (LIVE,))]

    def stamp(self) -> tuple[int, int]:
        """Changes when a series is added, or first gets a unit."""
        count, with_units = self._db.execute("SELECT count(*), total(unit != '') FROM series").fetchone()
        return count, int(with_units)

    def get(self, series: int) -> Series:
        return Series(*self._db.execute(f"{_SELECT} WHERE id = ?", (series,)).fetchone())

    def named(self, node: str, channel: str) -> list[Series]:
        query = f"{_SELECT} WHERE node IN (?, ?, ?) AND channel IN (?, ?, ?) ORDER BY id"
        return [Series(*row) for row in self._db.execute(query, _spellings(node) + _spellings(channel))]

    def as_stored(self, node: str, channel: str) -> tuple[str, str]:
        """The two names, each in the spelling that the store has, if it has one."""
        query = "SELECT node FROM series WHERE node IN (?, ?, ?) LIMIT 1"
        (node,) = self._db.execute(query, _spellings(node)).fetchone() or (node,)
        return node, next((series.channel for series in self.named(node, channel)), channel)

    def ensure(self, node: str, channel: str, kind: str, unit: str) -> Series:
        """Values of another kind or unit start a series of their own, so none is ever mislabelled."""
        if not (node + channel).isascii():
            self._respell(node, channel)
        for series in reversed(self.named(node, channel)):
            if series.kind == kind and (unit in ("", series.unit) or not series.unit):
                if unit and not series.unit:
                    self._db.execute("UPDATE series SET unit = ? WHERE id = ?", (unit, series.id))
                return self.get(series.id)
        added = self._db.execute(
            "INSERT INTO series (node, channel, kind, unit) VALUES (?, ?, ?, ?) RETURNING id",
            (node, channel, kind, unit),
        )
        return Series(added.fetchone()[0], node, channel, kind, unit)

    def _respell(self, node: str, channel: str) -> None:
        """What a file brought takes the spelling that site.toml has."""
        self._db.execute(
            "UPDATE series SET node = ?1 WHERE node IN (?2, ?3) AND node != ?1", _spellings(node)
        )
        self._db.execute(
            "UPDATE series SET channel = ?1 WHERE node = ?4 AND channel IN (?2, ?3) AND channel != ?1",
            (*_spellings(channel), node),
        )
