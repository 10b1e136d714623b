"""The event log. Rows are only added, so the table is also the outbox."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from hushmote.store.rows import Rows


class EventKind(StrEnum):
    # About a node or a device.
    ONLINE = auto()
    OFFLINE = auto()
    RESTART = auto()
    FAULT = auto()
    DEGRADED = auto()
    RECOVERED = auto()
    GAP = auto()
    BATTERY_LOW = auto()
    BATTERY_OK = auto()
    THRESHOLD = auto()
    THRESHOLD_OVER = auto()
    THRESHOLD_AHEAD = auto()
    UNRELIABLE = auto()
    UNRELIABLE_OVER = auto()
    SAMPLER = auto()
    SAMPLER_OVER = auto()
    UNWATCHED = auto()
    UNWATCHED_OVER = auto()
    CLONED = auto()
    CLONED_OVER = auto()
    UNUSUAL = auto()
    WORKING_CONDITIONS = auto()
    IMPLAUSIBLE = auto()
    NODE_ERROR = auto()
    UPDATE_STARTED = auto()
    UPDATE_PAUSED = auto()
    UPDATED = auto()
    UPDATE_FAILED = auto()
    # About the gateway.
    DOWN = auto()
    DOWN_OVER = auto()
    LINK_DOWN = auto()
    LINK_UP = auto()
    HTTP_DOWN = auto()
    HTTP_UP = auto()
    NOTIFIER_DOWN = auto()
    NOTIFIER_UP = auto()
    PING_DOWN = auto()
    PING_UP = auto()
    SWITCH = auto()
    BAD_SETTINGS = auto()
    CLOCK_JUMP = auto()
    MODEL = auto()
    RESTORE = auto()
    STORE_DAMAGED = auto()


@dataclass(frozen=True)
class Event:
    kind: EventKind
    time_ms: int
    message: str
    node: str = ""
    channel: str = ""
    end_ms: int | None = None  # an episode has one
    details: Mapping[str, object] = field(default_factory=dict)
    announce: bool = True  # False for what is found in old files


class Events:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows = Rows(db, "events")
        self.added = 0  # through this connection

    def add(self, event: Event) -> None:
        """An episode that overlaps a known one of its kind is that one, found again."""
        subject = (event.kind, event.node, event.channel, event.time_ms, event.end_ms)
        if event.end_ms is not None:
            following = self._db.execute(
                "SELECT time_ms FROM events WHERE (kind, node, channel) = (?, ?, ?) AND end_ms > ?"
                " ORDER BY end_ms LIMIT 1",
                subject[:4],
            ).fetchone()
            if following and following[0] < event.end_ms:
                return
        self._rows.add((*subject, event.message, json.dumps(event.details), event.announce))
        self.added += 1

    def after(self, cursor: int, limit: int = -1) -> list[tuple[int, Event]]:
        return self._where("id > ? ORDER BY id LIMIT ?", cursor, limit)

    def overlapping(self, kind: EventKind, start_ms: int, end_ms: int) -> list[Event]:
        """Episodes only."""
        found = self._where("kind = ? AND end_ms > ? AND time_ms < ?", kind, start_ms, end_ms)
        return [event for _, event in found]

    def latest(self, kind: str, since_ms: int, most: int) -> list[Event]:
        found = self._where("kind = ? AND time_ms >= ? ORDER BY time_ms DESC LIMIT ?", kind, since_ms, most)
        return [event for _, event in found]

    def announced(self, kind: str) -> list[Event]:
        return [event for _, event in self._where("kind = ? AND announce", kind)]

    def _where(self, condition: str, *values: object) -> list[tuple[int, Event]]:
        rows = self._rows.select(f"WHERE {condition}", *values)
        return [
            (
                row_id,
                Event(
                    EventKind(kind),
                    time_ms,
                    message,
                    node,
                    channel,
                    end_ms,
                    json.loads(details),
                    bool(announce),
                ),
            )
            for row_id, kind, node, channel, time_ms, end_ms, message, details, announce in rows
        ]
