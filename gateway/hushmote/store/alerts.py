"""Alerts, what is being counted towards one, and what each notifier has been told."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

THRESHOLD, OFFLINE, FAULT, BATTERY = "threshold", "offline", "fault", "battery"
UNRELIABLE, UNWATCHED, CLONED, DOWN = "unreliable", "unwatched", "cloned", "down"

_OPEN = "(ended_ms IS NULL OR acknowledged_ms IS NULL)"
_SUBJECT = "(kind, node, channel, name) = (?, ?, ?, ?)"
_ABOUT = f"{_SUBJECT} AND {_OPEN}"


class Subject(NamedTuple):
    """What an alert is about."""

    kind: str
    node: str = ""
    channel: str = ""
    name: str = ""  # a threshold's, or that of a part of the gateway


@dataclass(frozen=True)
class Alert:
    id: int
    kind: str
    node: str
    channel: str
    name: str
    message: str
    raised_ms: int  # the first time
    ended_ms: int | None  # None while it is in force
    acknowledged_ms: int | None
    times: int  # that it has been raised
    began_ms: int  # the latest time. It is before `raised_ms` if that was learnt of late

    @property
    def subject(self) -> Subject:
        return Subject(self.kind, self.node, self.channel, self.name)

    @property
    def stage(self) -> int:
        """Rises each time that the alert is raised or ends."""
        return 2 * self.times - (self.ended_ms is None)

    @property
    def is_open(self) -> bool:
        return self.ended_ms is None or self.acknowledged_ms is None


class Telling(NamedTuple):
    stage: int
    told_ms: int


class Alerts:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def open(self) -> list[Alert]:
        """Newest first: those in force, and those that are over but not yet acknowledged."""
        return sorted(self._where(_OPEN), key=lambda alert: -alert.id)

    def get(self, alert: int) -> Alert | None:
        return next(iter(self._where("id = ?", alert)), None)

    def within(self, start_ms: int, end_ms: int) -> list[Alert]:
        condition = "min(raised_ms, began_ms) < ?2 AND coalesce(ended_ms, ?1) >= ?1 ORDER BY id"
        return self._where(condition, start_ms, end_ms)

    def add(
        self, subject: Subject, message: str, now_ms: int, began_ms: int, ended_ms: int | None = None
    ) -> None:
        """One that is over but still open is raised again, under its number."""
        again = self._db.execute(
            "UPDATE alerts SET (message, began_ms, ended_ms, times) = (?, ?, ?, times + 1) WHERE id ="
            f" (SELECT max(id) FROM alerts WHERE {_ABOUT} AND ended_ms IS NOT NULL)",
            (message, began_ms, ended_ms, *subject),
        )
        if not again.rowcount:
            self._db.execute(
                "INSERT INTO alerts (kind, node, channel, name, message, raised_ms, began_ms, ended_ms)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (*subject, message, now_ms, began_ms, ended_ms),
            )

    def end(self, subject: Subject, now_ms: int) -> str:
        """Gives its message."""
        query = f"UPDATE alerts SET ended_ms = ? WHERE {_ABOUT} AND ended_ms IS NULL RETURNING message"
        return "".join(message for (message,) in self._db.execute(query, (now_ms, *subject)))

    def backdate(self, subject: Subject, began_ms: int) -> None:
        query = f"UPDATE alerts SET began_ms = ? WHERE {_ABOUT} AND ended_ms IS NULL"
        self._db.execute(query, (began_ms, *subject))

    def acknowledge(self, alerts: Iterable[int], now_ms: int) -> None:
        self._db.executemany(
            "UPDATE alerts SET acknowledged_ms = ? WHERE id = ?", [(now_ms, alert) for alert in alerts]
        )

    def to_tell(self, notifier: str) -> list[tuple[Alert, Telling | None]]:
        """The open alerts, and those that have closed since this notifier last spoke of them."""
        rows = self._db.execute("SELECT alert, stage, told_ms FROM tellings WHERE notifier = ?", (notifier,))
        told = {alert: Telling(*telling) for alert, *telling in rows}
        closed = self._where(
            f"id IN (SELECT alert FROM tellings WHERE notifier = ?) AND NOT {_OPEN}", notifier
        )
        return [(alert, told.get(alert.id)) for alert in self.open() + closed]

    def told(self, notifier: str, alerts: Sequence[Alert], now_ms: int) -> None:
        """`alerts` are as they were when the message was written."""
        rows = [(notifier, alert.id, alert.stage, now_ms) for alert in alerts]
        self._db.executemany("INSERT INTO tellings VALUES (?, ?, ?, ?)", rows)
        self._db.execute(
            "DELETE FROM tellings WHERE EXISTS"
            f" (SELECT 1 FROM alerts WHERE id = alert AND stage = 2 * times AND NOT {_OPEN})"
        )

    def _where(self, condition: str, *values: object) -> list[Alert]:
        return [Alert(*row) for row in self._db.execute(f"SELECT * FROM alerts WHERE {condition}", values)]


class Timers:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of_kind(self, kind: str) -> dict[Subject, str]:
        rows = self._db.execute("SELECT * FROM timers WHERE kind = ?", (kind,))
        return {Subject(*row[:4]): row[4] for row in rows}

    def get(self, subject: Subject) -> str | None:
        row = self._db.execute(f"SELECT state FROM timers WHERE {_SUBJECT}", subject).fetchone()
        return row[0] if row else None

    def set(self, subject: Subject, state: str | None) -> None:
        if state:
            self._db.execute("INSERT INTO timers VALUES (?, ?, ?, ?, ?)", (*subject, state))
        else:
            self._db.execute(f"DELETE FROM timers WHERE {_SUBJECT}", subject)


class Watched:
    """What thresholds have watched, so that an edit or a device cannot change that unnoticed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def all(self) -> dict[tuple[str, str, bool], str]:
        """Thresholds' names by node, channel and direction. Each device has a row of its own too."""
        rows = self._db.execute("SELECT * FROM watched")
        return {(node, channel, bool(above)): name for node, channel, above, name in rows}

    def replace(self, watched: dict[tuple[str, str, bool], str]) -> None:
        self._db.execute("DELETE FROM watched")
        rows = [(*key, name) for key, name in watched.items()]
        self._db.executemany("INSERT INTO watched VALUES (?, ?, ?, ?)", rows)

    def units(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT * FROM threshold_units"))

    def set_units(self, units: dict[str, str]) -> None:
        self._db.execute("DELETE FROM threshold_units")
        self._db.executemany("INSERT INTO threshold_units VALUES (?, ?)", units.items())
