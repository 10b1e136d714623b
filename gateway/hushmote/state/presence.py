"""The presence machine of nodes and adopted devices. Each transition emits its event and its alert."""

from dataclasses import dataclass

from hushmote.alerts.monitor import Monitor
from hushmote.state.present import Presence
from hushmote.store.alerts import OFFLINE, Subject
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store

BRIEF_ABSENCE_MS = 90_000  # of the gateway or a broker. A running gateway leaves a sign of life more often


@dataclass(kw_only=True)
class Liveness:
    presence: Presence = Presence.WAITING
    deadline_ms: int = 0  # when silence will mean that it is offline

    def is_overdue(self, now_ms: int) -> bool:
        return self.presence is not Presence.OFFLINE and now_ms >= self.deadline_ms


class PresenceMachine:
    def __init__(self, name: str, liveness: Liveness, store: Store, monitor: Monitor) -> None:
        self._name = name
        self._liveness = liveness
        self._events = store.events
        self._monitor = monitor
        self._subject = Subject(OFFLINE, name)

    def heard(self, deadline_ms: int, now_ms: int) -> bool:
        """Returns whether it has just come online."""
        liveness = self._liveness
        was_away = liveness.presence in (Presence.WAITING, Presence.OFFLINE)
        liveness.presence, liveness.deadline_ms = Presence.ONLINE, deadline_ms
        if was_away:
            self._events.add(Event(EventKind.ONLINE, now_ms, f"{self._name} is online", self._name))
        self._monitor.engine.end(self._subject, now_ms)
        return was_away

    def go_offline(self, why: str, now_ms: int) -> None:
        if self._liveness.presence is not Presence.OFFLINE:
            self._liveness.presence, message = Presence.OFFLINE, f"{self._name} is offline"
            self._events.add(Event(EventKind.OFFLINE, now_ms, f"{message}: {why}", self._name))
            self._monitor.engine.begin(self._subject, message, now_ms)
            self._monitor.pause(now_ms, self._name)
