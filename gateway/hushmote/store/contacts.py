"""The moments at which a node's clock was read against the gateway's."""

import json
import sqlite3
from typing import Literal, NamedTuple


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

    def add(self, boot: int, contact: Contact) -> None:
        self._db.execute("INSERT INTO contacts VALUES (?, ?, ?, ?, ?)", (boot, *contact))

    def set_late(self, boot: int, node_ms: int, late_s: int) -> None:
        self._db.execute(
            "UPDATE contacts SET late_s = ? WHERE boot = ? AND node_ms = ?", (late_s, boot, node_ms)
        )

    def remove(self, boot: int, node_ms: int) -> None:
        self._db.execute("DELETE FROM contacts WHERE boot = ? AND node_ms = ?", (boot, node_ms))

    def last(self, boot: int) -> Contact | None:
        row = self._db.execute(
            "SELECT node_ms, utc_ms, counter, late_s FROM contacts"
            " WHERE boot = ? ORDER BY node_ms DESC LIMIT 1",
            (boot,),
        ).fetchone()
        return Contact(*row) if row else None

    def ends(self, boots: tuple[int, ...]) -> dict[int, Ends]:
        """Of those that have a contact."""
        rows = self._db.execute(
            """SELECT value, a.node_ms, a.utc_ms, z.node_ms, z.utc_ms, rate
               FROM json_each(?) CROSS JOIN boots CROSS JOIN contacts a CROSS JOIN contacts z
               WHERE boots.id = value
               AND a.boot = value AND a.node_ms = (SELECT min(node_ms) FROM contacts WHERE boot = value)
               AND z.boot = value AND z.node_ms = (SELECT max(node_ms) FROM contacts WHERE boot = value)""",
            (json.dumps(boots),),
        )
        return {row[0]: Ends(*row[1:]) for row in rows}

    def around(
        self, boot: int, by: Literal["node_ms", "utc_ms"], start: int, end: int
    ) -> list[tuple[int, int, int]]:
        """(node_ms, utc_ms, late_s) from the last contact up to `start` to the first from `end` on."""
        return self._db.execute(
            f"""SELECT node_ms, utc_ms, late_s FROM contacts WHERE boot = ?1 AND {by} BETWEEN
                coalesce((SELECT max({by}) FROM contacts WHERE boot = ?1 AND {by} <= ?2), ?2) AND
                coalesce((SELECT min({by}) FROM contacts WHERE boot = ?1 AND {by} >= ?3), ?3)
                ORDER BY {by}""",
            (boot, start, end),
        ).fetchall()

    def shift(self, boot: int, from_node_ms: int, by_ms: int, within_s: int = 0) -> None:
        """Corrects the later contacts, and drops those that would then precede an earlier one."""
        later = "WHERE boot = ?1 AND node_ms >= ?2"
        self._db.execute(
            f"UPDATE contacts SET utc_ms = utc_ms + ?3, late_s = late_s + ?4 {later}",
            (boot, from_node_ms, by_ms, within_s),
        )
        self._db.execute(
            f"DELETE FROM contacts {later}"
            " AND utc_ms <= (SELECT max(utc_ms) FROM contacts WHERE boot = ?1 AND node_ms < ?2)",
            (boot, from_node_ms),
        )
