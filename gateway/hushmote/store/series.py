"""A series is one channel's history in one unit, under an id that never changes."""

import sqlite3
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from hushmote.store.checksums import Row
from hushmote.store.chunks import LIVE, UTC
from hushmote.store.rows import Rows


@dataclass(frozen=True, slots=True)
class Series:
    id: int
    node: str
    channel: str
    kind: str
    unit: str
    board_unit: str = ""  # that of a node's records, if they are converted as they are read


def _series(row: Row) -> Series:
    number, node, channel, kind, unit, _, board_unit = row
    return Series(number, node, channel, kind, unit, board_unit)


class SeriesTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows = Rows(db, "series")
        self.added = 0  # through this connection

    def all(self) -> list[Series]:
        """By node and channel, and then in the order in which they were made."""
        return list(map(_series, self._rows.select("ORDER BY node, channel, id")))

    def by_last_use(self) -> list[Series]:
        """The same, but of a channel's series the one last in use comes last, as in every list below."""
        return self._select("1")

    def ever_live(self) -> list[Series]:
        """Leaves out those that are known only from files."""
        of_a_device = "EXISTS (SELECT 1 FROM chunks WHERE chunks.series = series.id AND boot = ?)"
        return self._select(f"node IN (SELECT node FROM boards) OR {of_a_device}", LIVE)

    def stamp(self) -> int:
        """Rises when a series is added or deleted."""
        (kept,) = self._db.execute("SELECT count(*) FROM series").fetchone()
        return 2 * self._rows.last_id() - int(kept)

    def get(self, series: int) -> Series:
        return _series(self._rows.get(series))

    def of_node(self, node: str) -> list[Series]:
        return self._select("node = ?", node)

    def numbered(self, series: int) -> Series | None:
        return next(iter(self._select("id = ?", series)), None)

    def named(self, node: str, channel: str) -> list[Series]:
        return self._select("node = ? AND channel = ?", node, channel)

    def current(self) -> list[Series]:
        """For each channel, the one that was last in use."""
        return list({(each.node, each.channel): each for each in self.by_last_use()}.values())

    def ensure(self, node: str, channel: str, kind: str, unit: str, board_unit: str | None = None) -> Series:
        """Values of another kind or unit, or of none, get a series of their own. None is ever relabelled.

        Only a node gives `board_unit`, since only its records are converted.
        """
        if found := self.find(node, channel, kind, unit, board_unit):
            return found
        self.added += 1
        return self.get(self._rows.add((node, channel, kind, unit, 0, board_unit or "")))

    def find(
        self, node: str, channel: str, kind: str, unit: str, board_unit: str | None = None
    ) -> Series | None:
        """The one that `ensure` would give, if it exists."""
        for series in reversed(self.named(node, channel)):
            if (series.kind, series.unit) == (kind, unit) and board_unit in (None, series.board_unit):
                return series
        return None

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

    def _select(self, condition: str, *values: object) -> list[Series]:
        rows, found = self._rows.select(f"WHERE {condition} ORDER BY node, channel", *values), []
        for _, group in groupby(rows, itemgetter(1, 2)):
            alike = list(map(_series, group))
            found += sorted(alike, key=self._last_use) if alike[1:] else alike
        return found
