"""Alerts, what is being counted towards one, what each notifier has been told, and snoozes."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hushmote.store.rows import Rows

THRESHOLD, OFFLINE, FAULT, BATTERY = "threshold", "offline", "fault", "battery"
UNRELIABLE, SAMPLER, UNWATCHED, CLONED, DOWN = "unreliable", "sampler", "unwatched", "cloned", "down"

# The kinds of response. An alert that lies within a snooze is closed by it, and one that outlasts it resumes.
ACKNOWLEDGED, ESCALATED, SNOOZED, RESUMED = "acknowledged", "escalated", "snoozed", "resumed"
REOPENED = "reopened"  # an acknowledgement was taken back
RESTORED = "restored"  # it was in force in a backup that has been restored
RAISED_AGAIN = (RESUMED, RESTORED)
_IN_WORDS = {RESUMED: "outlasted a snooze", RESTORED: "in force in the backup that was restored"}

_OPEN = "(ended_ms IS NULL OR acknowledged_ms IS NULL)"
_SUBJECT = "(kind, node, channel, name) = (?, ?, ?, ?)"
_ABOUT = f"{_SUBJECT} AND {_OPEN}"


class Subject(NamedTuple):
    """What an alert is about."""

    kind: str
    node: str = ""
    channel: str = ""
    name: str = ""  # a threshold's, or that of a part of the gateway

    def renamed(self, old: str, new: str) -> "Subject":
        return self._replace(node=new) if self.node == old else self


class Response(NamedTuple):
    """Something that was done about an alert."""

    time_ms: int
    kind: str
    person: str = ""
    note: str = ""

    def __str__(self) -> str:
        what = _IN_WORDS.get(self.kind, self.kind)
        return what + (self.person and f" by {self.person}") + (self.note and f": {self.note}")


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
    severity: str = "warning"
    reading: str = ""  # with its unit, when it was last raised. Of one that was over by then, the worst
    responses: tuple[Response, ...] = ()  # in order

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
    """What a notifier last said of an alert."""

    stage: int
    told_ms: int

    @property
    def is_over(self) -> bool:
        return self.stage % 2 == 0

    @property
    def times(self) -> int:
        return (self.stage + 1) // 2


class Alerts:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows, self._tellings = Rows(db, "alerts"), Rows(db, "tellings")
        self._responses = Rows(db, "responses")

    def open(self) -> list[Alert]:
        """Newest first: those in force, and those that are over but not yet acknowledged."""
        return sorted(self._where(_OPEN), key=lambda alert: -alert.id)

    def get(self, alert: int) -> Alert | None:
        return next(iter(self._where("id = ?", alert)), None)

    def within(self, start_ms: int, end_ms: int) -> list[Alert]:
        condition = "min(raised_ms, began_ms) < ?2 AND coalesce(ended_ms, ?1) >= ?1 ORDER BY id"
        return self._where(condition, start_ms, end_ms)

    def of_node(self, node: str, start_ms: int, end_ms: int) -> list[Alert]:
        """Newest first: the open ones, and those in a range."""
        during = "min(raised_ms, began_ms) < ?3 AND ended_ms >= ?2"
        return self._where(f"node = ?1 AND ({_OPEN} OR {during}) ORDER BY id DESC", node, start_ms, end_ms)

    def closed(self, before: int, most: int) -> list[Alert]:
        """Newest first, from those with a lower number."""
        return self._where(f"id < ? AND NOT {_OPEN} ORDER BY id DESC LIMIT ?", before, most)

    def add(
        self,
        subject: Subject,
        message: str,
        now_ms: int,
        began_ms: int,
        ended_ms: int | None = None,
        severity: str = Alert.severity,
        reading: str = "",
    ) -> Alert:
        """One that is over but still open is raised again, under its number."""
        over = self._where(f"{_ABOUT} AND ended_ms IS NOT NULL ORDER BY id", *subject)
        last = over[-1] if over else Alert(self._rows.last_id() + 1, *subject, "", now_ms, None, None, 0, 0)
        alert = replace(last, message=message, began_ms=began_ms, ended_ms=ended_ms, times=last.times + 1)
        return self.save(alert, severity=severity, reading=reading)

    def end(self, subject: Subject, now_ms: int) -> list[Alert]:
        return self.amend(subject, ended_ms=now_ms)

    def amend(self, subject: Subject, **changes: Any) -> list[Alert]:
        """Changes the one that is in force, and gives it."""
        return [self.save(alert, **changes) for alert in self.in_force(subject)]

    def respond(self, number: int, response: Response) -> None:
        """Adds to an alert's record. One that resumes is news again, even if it had been acknowledged."""
        alert = self.get(number)
        assert alert
        self._responses.add((number, *response))
        if response.kind in (*RAISED_AGAIN, REOPENED):
            self.save(alert, acknowledged_ms=None)
            self._db.execute("DELETE FROM tellings WHERE alert = ?", (number,))
        elif response.kind != ESCALATED and alert.acknowledged_ms is None:
            self.save(alert, acknowledged_ms=response.time_ms)

    def to_tell(self) -> tuple[list[Alert], dict[int, dict[str, Telling]]]:
        """The open alerts and those whose end has yet to be told. Then their tellings, by notifier."""
        tellings = defaultdict[int, dict[str, Telling]](dict)
        for notifier, alert, *told in self._tellings.select():
            tellings[alert][notifier] = Telling(*told)
        return self.open() + self._where(f"id IN (SELECT alert FROM tellings) AND NOT {_OPEN}"), tellings

    def told(self, notifier: str, alerts: Sequence[Alert], now_ms: int) -> None:
        """`alerts` are as they were when the message was written."""
        self._tellings.put_many((notifier, alert.id, alert.stage, now_ms) for alert in alerts)
        self._db.execute(
            "DELETE FROM tellings WHERE EXISTS"
            f" (SELECT 1 FROM alerts WHERE id = alert AND stage % 2 = 0 AND NOT {_OPEN})"
        )

    def in_force(self, subject: Subject) -> list[Alert]:
        return self._where(f"{_ABOUT} AND ended_ms IS NULL", *subject)

    def save(self, alert: Alert, **changes: Any) -> Alert:
        *cells, _ = vars(alert := replace(alert, **changes)).values()
        self._rows.put(cells)
        return alert

    def _where(self, condition: str, *values: object) -> list[Alert]:
        if not (rows := self._rows.select(f"WHERE {condition}", *values)):
            return []
        responses = defaultdict[int, tuple[Response, ...]](tuple)
        theirs = f"WHERE alert IN (SELECT id FROM alerts WHERE {condition}) ORDER BY id"
        for _, number, *cells in self._responses.select(theirs, *values):
            responses[number] += (Response(*cells),)
        return [replace(Alert(*row), responses=responses[row[0]]) for row in rows]


class Timers:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows = Rows(db, "timers")

    def of_kind(self, kind: str) -> dict[Subject, str]:
        return {Subject(*row[:4]): row[4] for row in self._rows.select("WHERE kind = ?", kind)}

    def get(self, subject: Subject) -> str | None:
        row = self._rows.first(f"WHERE {_SUBJECT}", *subject)
        return row[4] if row else None

    def set(self, subject: Subject, state: str | None) -> None:
        if state:
            self._rows.put((*subject, state))
        else:
            self._db.execute(f"DELETE FROM timers WHERE {_SUBJECT}", subject)


class Watch(NamedTuple):
    """A threshold on a channel. With only a name, it is an adopted device, which is watched for silence."""

    node: str
    channel: str = ""
    above: bool = False
    threshold: str = ""  # its table's name


class Watched:
    """What thresholds have watched, so that an edit or a device cannot change that unnoticed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows, self._units = Rows(db, "watched"), Rows(db, "threshold_units")

    def all(self) -> set[Watch]:
        return {Watch(node, channel, bool(above), name) for node, channel, above, name in self._rows.select()}

    def replace(self, watched: Iterable[Watch]) -> None:
        self._db.execute("DELETE FROM watched")
        self._rows.put_many(watched)

    def units(self) -> dict[str, str]:
        return dict(self._units.select())

    def set_units(self, units: dict[str, str]) -> None:
        self._db.execute("DELETE FROM threshold_units")
        self._units.put_many(units.items())


class Snooze(NamedTuple):
    """A period in which nobody is told of a node's alerts."""

    id: int
    node: str
    start_ms: int
    end_ms: int
    person: str
    note: str
    is_finished: bool = False  # the alerts that it held back have been released

    def holds_at(self, time_ms: int) -> bool:
        return self.start_ms <= time_ms < self.end_ms


class Snoozes:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "snoozes")

    def unfinished(self) -> list[Snooze]:
        return self._where("NOT is_finished")

    def at(self, time_ms: int) -> dict[str, Snooze]:
        """By node."""
        return {each.node: each for each in self.within(time_ms, time_ms + 1)}

    def within(self, start_ms: int, end_ms: int) -> list[Snooze]:
        return self._where("start_ms < ? AND end_ms > ?", end_ms, start_ms)

    def covering(self, node: str, start_ms: int, end_ms: int) -> Snooze | None:
        return next(
            iter(self._where("node = ? AND start_ms <= ? AND end_ms > ?", node, start_ms, end_ms)), None
        )

    def add(self, node: str, start_ms: int, end_ms: int, person: str, note: str) -> Snooze:
        cells = node, start_ms, end_ms, person, note, False
        return Snooze(self._rows.add(cells), *cells)

    def save(self, snooze: Snooze) -> None:
        self._rows.put(snooze)

    def _where(self, condition: str, *values: object) -> list[Snooze]:
        return [Snooze(*row) for row in self._rows.select(f"WHERE {condition} ORDER BY id", *values)]
