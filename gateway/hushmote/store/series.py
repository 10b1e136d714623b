"""A series is one channel's history in one unit, under an id that never changes."""

import sqlite3
from dataclasses import dataclass
from itertools import groupby

from hushmote.store.chunks import LIVE, UTC


@dataclass(frozen=True, slots=True)
class Series:
    id: int
    node: str
    channel: str
    kind: str
    unit: str
    board_unit: str = ""  # that of a node's records, if they are converted as they are read


_SELECT = "SELECT id, node, channel, kind, unit, board_unit FROM series"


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

    def stamp(self) -> int:
        """Changes when a series is added."""
        return int(self._db.execute("SELECT count(*) FROM series").fetchone()[0])

    def get(self, series: int) -> Series:
        return Series(*self._db.execute(f"{_SELECT} WHERE id = ?", (series,)).fetchone())

    def named(self, node: str, channel: str) -> list[Series]:
        """The one that was last in use comes last."""
        query = f"{_SELECT} WHERE node = ? AND channel = ? ORDER BY id"
        found = [Series(*row) for row in self._db.execute(query, (node, channel))]
        return sorted(found, key=self._last_use) if found[1:] else found

    def current(self) -> list[Series]:
        """For each channel, the one that was last in use."""
        channels = (list(alike) for _, alike in groupby(self.all(), lambda each: (each.node, each.channel)))
        return [max(alike, key=self._last_use) if alike[1:] else alike[0] for alike in channels]

    def ensure(self, node: str, channel: str, kind: str, unit: str, board_unit: str | None = None) -> Series:
        """Values of another kind or unit, or of none, get a series of their own. None is ever relabelled.

        Only a node gives `board_unit`, since only its records are converted.
        """
        for series in reversed(self.named(node, channel)):
            if (series.kind, series.unit) == (kind, unit) and board_unit in (None, series.board_unit):
                return series
        fields = node, channel, kind, unit, board_unit or ""
        added = self._db.execute(
            "INSERT INTO series (node, channel, kind, unit, board_unit) VALUES (?, ?, ?, ?, ?) RETURNING id",
            fields,
        )
        return Series(added.fetchone()[0], *fields)

    def _last_use(self, series: Series) -> tuple[bool, int, int, int]:
        """Sorts by the newest chunk from a node or a device, and after that by the newest from a file."""
        query = (
            "SELECT boot, last_ms FROM chunks WHERE series = ? AND boot {} ?"
            " ORDER BY boot DESC, last_ms DESC LIMIT 1"
        )
        if self._db.execute("SELECT 1 FROM recent WHERE series = ?", (series.id,)).fetchone():
            return True, LIVE, 1 << 62, series.id
        live = self._db.execute(query.format("!="), (series.id, UTC)).fetchone()
        boot, last_ms = live or self._db.execute(query.format("="), (series.id, UTC)).fetchone() or (UTC, 0)
        return bool(live), boot, last_ms, series.id
