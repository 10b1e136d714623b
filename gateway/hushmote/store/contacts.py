"""The moments at which a node's clock was read against the gateway's."""

import json
import sqlite3
from typing import Literal, NamedTuple

from hushmote.store.rows import Rows


class Contact(NamedTuple):
    node_ms: int
    utc_ms: int
    counter: int
    late_s: int = 0  # the longest that the frame can have waited at cluster heads, and any other doubt


class Ends(NamedTuple):
    """A boot's first contact and its last."""

    first_node_ms: int
    first_utc_ms: int
    last_node_ms: int
    last_utc_ms: int
    rate: float


class Contacts:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows, self._boots = Rows(db, "contacts"), Rows(db, "boots")

    def add(self, boot: int, contact: Contact) -> None:
        """It takes the place of one with the same node time."""
        self._rows.put((boot, *contact))

    def remove(self, boot: int, node_ms: int) -> None:
        self._db.execute("DELETE FROM contacts WHERE boot = ? AND node_ms = ?", (boot, node_ms))

    def last(self, boot: int) -> Contact | None:
        return next(iter(self._of(boot, "ORDER BY node_ms DESC LIMIT 1")), None)

    def ends(self, boots: tuple[int, ...]) -> dict[int, Ends]:
        """Of those that have a contact."""
        ends = "SELECT value, (SELECT {}(node_ms) FROM contacts WHERE boot = value) FROM json_each(?1)"
        keys, listed = f"{ends.format('min')} UNION ALL {ends.format('max')}", json.dumps(boots)
        # Given the UNION itself, SQLite scans the whole table.
        contacts = sorted(self._rows.select(f"WHERE (boot, node_ms) IN (SELECT * FROM ({keys}))", listed))
        firsts, lasts = ({row[0]: (row[1], row[2]) for row in rows} for rows in (contacts[::-1], contacts))
        rows = self._boots.select("WHERE id IN (SELECT value FROM json_each(?))", listed)
        return {boot: Ends(*firsts[boot], *lasts[boot], rate) for boot, _, _, rate in rows if boot in firsts}

    def around(
        self, boot: int, by: Literal["node_ms", "utc_ms"], start: int, end: int
    ) -> list[tuple[int, int, int]]:
        """(node_ms, utc_ms, late_s) from the last contact up to `start` to the first from `end` on."""
        rows = self._rows.select(
            f"""WHERE boot = ?1 AND {by} BETWEEN
                coalesce((SELECT max({by}) FROM contacts WHERE boot = ?1 AND {by} <= ?2), ?2) AND
                coalesce((SELECT min({by}) FROM contacts WHERE boot = ?1 AND {by} >= ?3), ?3)""",
            *(boot, start, end),
        )
        found = sorted([(row[1], row[2], row[4]) for row in rows if row[0] == boot])
        if not found and self.last(boot):
            raise self._rows.damaged()
        return found

    def shift(self, boot: int, from_node_ms: int, by_ms: int, within_s: int = 0) -> None:
        """Corrects the later contacts, and drops those that would then precede an earlier one."""
        earlier = self._of(boot, "AND node_ms < ? ORDER BY node_ms DESC LIMIT 1", from_node_ms)
        for contact in self._of(boot, "AND node_ms >= ?", from_node_ms):
            moved = contact._replace(utc_ms=contact.utc_ms + by_ms, late_s=contact.late_s + within_s)
            if earlier and moved.utc_ms <= earlier[0].utc_ms:
                self.remove(boot, contact.node_ms)
            else:
                self.add(boot, moved)

    def _of(self, boot: int, clauses: str, *values: int) -> list[Contact]:
        rows = self._rows.select(f"WHERE boot = ? {clauses}", boot, *values)
        return [Contact(*row[1:]) for row in rows if row[0] == boot]
