"""Raises and ends alerts, and announces those that have no event of their own."""

from collections.abc import Callable
from typing import NamedTuple

from hushmote.store.alerts import BATTERY, DOWN, FAULT, OFFLINE, Alerts, Subject
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store
from hushmote.times import iso

_ANNOUNCED_ELSEWHERE = (OFFLINE, FAULT, BATTERY)


class Raised(NamedTuple):
    time_ms: int
    subject: Subject
    message: str
    began_ms: int
    ended_ms: int | None = None  # if it was over before it was learnt of


class AlertEngine:
    def __init__(self, store: Store, on_duty: bool = True) -> None:
        """Off duty, as under a command while no gateway runs, it raises and ends nothing."""
        self._events = store.events
        self._alerts = store.table(Alerts)
        self.on_duty = on_duty
        stored = self._alerts.open() if on_duty else []
        self.in_force = {alert.subject for alert in stored if alert.ended_ms is None}
        self._delayed: dict[Subject, tuple[int, int, str]] = {}  # when each is due, since when, its message
        self.changes = 0  # rises when an alert is raised or ends
        self.due_ms: int | None = None  # when to call `advance`
        self.on_raise: Callable[[Raised], None] = lambda raised: None

    def begin(self, subject: Subject, message: str, now_ms: int, began_ms: int | None = None) -> None:
        if self.on_duty and subject not in self.in_force:
            self._delayed.pop(subject, None)
            self.in_force.add(subject)
            began_ms = now_ms if began_ms is None else began_ms
            self._alerts.add(subject, message, now_ms, began_ms)
            self._announce(subject, message, now_ms, began=iso(began_ms))
            self.on_raise(Raised(now_ms, subject, message, began_ms))

    def begin_after(self, delay_ms: int, subject: Subject, message: str, now_ms: int) -> None:
        """Raises it unless it is ended within the delay. Calling this again does not put it off."""
        if self.on_duty and subject not in self.in_force:
            due_ms, since_ms, _ = self._delayed.get(subject, (now_ms + delay_ms, now_ms, ""))
            self._delayed[subject] = due_ms, since_ms, message
            self.due_ms = min(due_ms, self.due_ms or due_ms)

    def end(self, subject: Subject, now_ms: int, message: str = "") -> None:
        self._delayed.pop(subject, None)
        if subject in self.in_force:
            self.in_force.remove(subject)
            ended = self._alerts.end(subject, now_ms)
            self._announce(subject, message or f"over: {ended}", now_ms, "_over")

    def end_all(self, is_gone: Callable[[Subject], bool], now_ms: int) -> None:
        for subject in sorted(filter(is_gone, {*self.in_force, *self._delayed})):
            self.end(subject, now_ms)

    def record(self, subject: Subject, message: str, now_ms: int, began_ms: int, ended_ms: int) -> None:
        """Raises an alert for something that is over already. It stays open until it is acknowledged."""
        if self.on_duty:
            self._alerts.add(subject, message, now_ms, began_ms, ended_ms)
            self._announce(subject, message, now_ms, began=iso(began_ms), ended=iso(ended_ms))
            if subject not in self.in_force:  # so that whatever the first event has switched on goes off
                self._announce(subject, f"over: {message}", now_ms, "_over")
            self.on_raise(Raised(now_ms, subject, message, began_ms, ended_ms))

    def backdate(self, subject: Subject, began_ms: int) -> None:
        """The alert in force turns out to have begun earlier."""
        self._alerts.backdate(subject, began_ms)

    def advance(self, now_ms: int) -> None:
        if self.due_ms is not None and self.due_ms <= now_ms:
            for subject, (due_ms, since_ms, message) in list(self._delayed.items()):
                if due_ms <= now_ms:
                    self.begin(subject, message, now_ms, since_ms)
            self.due_ms = min((due_ms for due_ms, _, _ in self._delayed.values()), default=None)

    def clock_jumped(self, by_ms: int, now_ms: int) -> None:
        for subject, (due_ms, since_ms, message) in self._delayed.items():
            self._delayed[subject] = due_ms + by_ms, since_ms + by_ms, message
            self.due_ms = now_ms

    def _announce(
        self, subject: Subject, message: str, now_ms: int, suffix: str = "", **details: str
    ) -> None:
        self.changes += 1
        if subject.kind not in _ANNOUNCED_ELSEWHERE:
            details |= {"part" if subject.kind == DOWN else "threshold": subject.name} if subject.name else {}
            names = subject.node, subject.channel
            self._events.add(
                Event(EventKind(subject.kind + suffix), now_ms, message, *names, details=details)
            )
