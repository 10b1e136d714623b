"""Raises, ends, snoozes and acknowledges alerts, and announces those that have no event of their own."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from hushmote.config.thresholds import Severity, Switch, Threshold
from hushmote.series.clock import utc_at
from hushmote.store.alerts import (
    ACKNOWLEDGED,
    BATTERY,
    DOWN,
    FAULT,
    OFFLINE,
    REOPENED,
    RESTORED,
    RESUMED,
    SNOOZED,
    THRESHOLD,
    Alert,
    Alerts,
    Response,
    Snooze,
    Snoozes,
    Subject,
    Timers,
)
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store
from hushmote.times import iso

_ANNOUNCED_ELSEWHERE = (OFFLINE, FAULT, BATTERY)

_SWITCHES = Subject("switches")

_DATES = "dates"

Moment = tuple[int, int]  # a node's boot, and the time on its own clock

# The gateway's own parts, besides its links and notifiers.
BROKER, DEVICES, DISK, HTTP, SETTINGS, STORE = "broker", "devices", "disk", "HTTP", "site.toml", "store"

_GRACE_MS = 60_000  # long enough to restart a broker, plug a stick in again, or correct a typing mistake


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
        self._alerts, self._snoozes = store.table(Alerts), store.table(Snoozes)
        self._switches, self._in_doubt = Switches(store), store.last_run.alerts_in_doubt
        self._dates = AlertDates(store)
        self.on_duty = on_duty
        stored = self._alerts.open() if on_duty else []
        self.in_force = {alert.subject for alert in stored if alert.ended_ms is None}
        self.snoozed = {each.node: each for each in self._snoozes.unfinished()}
        self.rooms: Mapping[str, str] = {}  # the name of each node's
        self.watching = defaultdict[str, dict[str, list[Threshold]]](dict)  # by node and channel
        self._delayed: dict[Subject, tuple[int, int, str]] = {}  # when each is due, since when, its message
        self.due_ms: int | None = None  # when to call `advance`
        self.on_raise: Callable[[Raised], None] = lambda raised: None
        self.changes = 0  # rises with each change of an alert, a snooze, the settings or the clock

    def follow_settings(self, now_ms: int) -> None:
        """After `watching` has been filled afresh. The alerts in force take their thresholds' severity."""
        for alert in self._alerts.open():
            severity = self._severity(alert.subject) if self.concerned(alert.subject) else alert.severity
            if alert.ended_ms is None and severity != alert.severity:
                self._alerts.amend(alert.subject, severity=severity)
        if self._in_doubt.get():
            self._in_doubt.set(0)
            self._tell_afresh(now_ms)
        self._changed(now_ms)

    def concerned(self, subject: Subject) -> list[Threshold]:
        """An alert's own threshold, or else those that cannot be judged while it lasts."""
        return [
            each
            for channel, thresholds in self.watching.get(subject.node, {}).items()
            if subject.channel in ("", channel)
            for each in thresholds
            if subject.name in ("", each.name, each.table_name)
        ]

    def begin(
        self, subject: Subject, message: str, now_ms: int, began_ms: int | None = None, reading: str = ""
    ) -> None:
        if self.on_duty and subject not in self.in_force:
            self._delayed.pop(subject, None)
            self.in_force.add(subject)
            self._raise(Raised(now_ms, subject, message, now_ms if began_ms is None else began_ms), reading)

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
            for alert in self._alerts.end(subject, now_ms):
                self._dates.note(alert.id, ended_ms=None)
                self._announce(alert, message or f"over: {alert.message}", now_ms, "_over")
                self._close_if_snoozed(alert, now_ms)
            self._changed(now_ms)

    def end_all(self, is_gone: Callable[[Subject], bool], now_ms: int) -> None:
        for subject in sorted(filter(is_gone, {*self.in_force, *self._delayed})):
            self.end(subject, now_ms)

    def record(
        self,
        subject: Subject,
        message: str,
        now_ms: int,
        began_ms: int,
        ended_ms: int,
        reading: str = "",
        span: tuple[Moment, Moment] | tuple[None, None] = (None, None),
    ) -> None:
        """Raises an alert for something that is over already. It stays open until it is acknowledged.

        `span` gives the same two times on a node's clock.
        """
        if self.on_duty:
            alert = self._raise(Raised(now_ms, subject, message, began_ms, ended_ms), reading)
            self._dates.note(alert.id, began_ms=span[0], ended_ms=span[1])
            if subject not in self.in_force:  # so that whatever the first event has switched on goes off
                self._announce(alert, f"over: {message}", now_ms, "_over")
            self._close_if_snoozed(alert, now_ms)

    def backdate(self, subject: Subject, began_ms: int, moment: Moment) -> None:
        """The alert in force turns out to have begun earlier, at this moment on its node's clock."""
        for alert in self._alerts.amend(subject, began_ms=began_ms):
            self._dates.note(alert.id, began_ms=moment)

    def acknowledge(self, numbers: Sequence[int], person: str, note: str, now_ms: int) -> None:
        for number in numbers:
            self._alerts.respond(number, Response(now_ms, ACKNOWLEDGED, person, note))
        self._changed(now_ms)

    def reopen(self, numbers: Sequence[int], person: str, now_ms: int) -> None:
        for number in numbers:
            self._alerts.respond(number, Response(now_ms, REOPENED, person))
        self._changed(now_ms)

    def snooze(self, node: str, until_ms: int, person: str, note: str, now_ms: int) -> None:
        """Holds back a node's alerts until then. If it is snoozed already, this moves the end."""
        self._finish_snoozes(now_ms)
        if last := self.snoozed.get(node):
            if until_ms > now_ms:
                last = last._replace(person=person or last.person, note=note or last.note)
            self.snoozed[node] = last._replace(end_ms=until_ms)
            self._snoozes.save(self.snoozed[node])
        elif until_ms > now_ms:
            self.snoozed[node] = self._snoozes.add(node, now_ms, until_ms, person, note)
        self._changed(now_ms)

    def rename(self, old: str, new: str) -> None:
        """After the store has."""
        self.in_force = {each.renamed(old, new) for each in self.in_force}
        self._delayed = {each.renamed(old, new): delay for each, delay in self._delayed.items()}
        self.snoozed = {each.node: each for each in self._snoozes.unfinished()}

    def advance(self, now_ms: int) -> None:
        if self.due_ms is None or now_ms < self.due_ms:
            return
        for subject, (due_ms, since_ms, message) in list(self._delayed.items()):
            if due_ms <= now_ms:
                self.begin(subject, message, now_ms, since_ms)
        self._finish_snoozes(now_ms)
        self._switches.set(self._switches_of(self.in_force), now_ms)
        times = [due_ms for due_ms, _, _ in self._delayed.values()]
        self.due_ms = min(times + [each.end_ms for each in self.snoozed.values()], default=None)

    def clock_jumped(self, by_ms: int, now_ms: int) -> None:
        for subject, (due_ms, since_ms, message) in self._delayed.items():
            self._delayed[subject] = due_ms + by_ms, since_ms + by_ms, message
        self._changed(now_ms)

    def _changed(self, now_ms: int) -> None:
        """The next `advance` sees to what follows, once for all the changes of a moment."""
        self.changes += 1
        if self.on_duty:
            self.due_ms = now_ms

    def _raise(self, raised: Raised, reading: str) -> Alert:
        now_ms, subject, message, began_ms, ended_ms = raised
        alert = self._alerts.add(
            subject, message, now_ms, began_ms, ended_ms, self._severity(subject), reading
        )
        self._dates.note(alert.id, began_ms=None)
        if alert.times == 1:
            self._dates.note(alert.id, raised_ms=None)
        self._announce_raised(alert, now_ms)
        self.on_raise(raised)
        self._changed(now_ms)
        return alert

    def _tell_afresh(self, now_ms: int) -> None:
        """After a restore, people and switches may have heard things that the store has forgotten.

        An alert that is in force here may have been called over since, and would hide the next excursion.
        """
        for snooze in list(self.snoozed.values()):
            self._finish(snooze, now_ms)
        for alert in reversed(self._alerts.open()):
            if alert.ended_ms is None:
                self._alerts.respond(alert.id, Response(now_ms, RESTORED))
                self._announce_raised(alert, now_ms)
        watched = (Subject(THRESHOLD, node) for node in self.watching)
        self._switches.set(self._switches_of(self.in_force), now_ms, self._switches_of(watched))

    def _severity(self, subject: Subject) -> Severity:
        """To lose sight of what a critical threshold watches is critical too."""
        severities = [each.severity for each in self.concerned(subject)]
        if subject.kind == THRESHOLD and severities:
            return severities[0]
        return Severity.CRITICAL if Severity.CRITICAL in severities else Severity.WARNING

    def _close_if_snoozed(self, alert: Alert, now_ms: int) -> None:
        """One that fell due and ended within a snooze needs nobody, and is kept only for the record."""
        if alert.times > 1 or alert.acknowledged_ms is not None or alert.ended_ms is None:
            return
        due_ms = alert.raised_ms
        if alert.kind == THRESHOLD:  # it may have been learnt of late
            duration_s = max((each.duration_s for each in self.concerned(alert.subject)), default=0)
            due_ms = min(alert.began_ms + duration_s * 1000, due_ms)
        if snooze := self._snoozes.covering(alert.node, min(due_ms, alert.ended_ms), alert.ended_ms):
            self._alerts.respond(alert.id, Response(now_ms, SNOOZED, snooze.person, snooze.note))

    def _finish_snoozes(self, now_ms: int) -> None:
        """One that seems not to have begun is finished too, since the clock cannot be trusted then."""
        for snooze in [each for each in self.snoozed.values() if not each.holds_at(now_ms)]:
            self._finish(snooze, now_ms)

    def _finish(self, snooze: Snooze, now_ms: int) -> None:
        del self.snoozed[snooze.node]
        self.changes += 1
        end_ms = max(min(snooze.end_ms, now_ms), snooze.start_ms)
        self._snoozes.save(snooze._replace(end_ms=end_ms, is_finished=True))
        for alert in self._alerts.open():
            if alert.node == snooze.node and alert.ended_ms is None:
                self._alerts.respond(alert.id, Response(now_ms, RESUMED))

    def _switches_of(self, subjects: Iterable[Subject]) -> set[Switch]:
        found = (
            each.switch.of(subject.node, self.rooms.get(subject.node, ""))
            for subject in subjects
            if subject.kind == THRESHOLD
            for each in self.concerned(subject)
            if each.switch
        )
        return set(filter(None, found))

    def _announce_raised(self, alert: Alert, now_ms: int) -> None:
        began, ended = iso(alert.began_ms), "" if alert.ended_ms is None else iso(alert.ended_ms)
        self._announce(alert, alert.message, now_ms, began=began, ended=ended, reading=alert.reading)

    def _announce(self, alert: Alert, message: str, now_ms: int, suffix: str = "", **details: str) -> None:
        if alert.kind in _ANNOUNCED_ELSEWHERE:
            return
        snooze = self.snoozed.get(alert.node)
        details |= {
            "part" if alert.kind == DOWN else "threshold": alert.name,
            "severity": alert.severity,
            "room": self.rooms.get(alert.node, ""),
            "snoozed_until": iso(snooze.end_ms) if snooze else "",
        }
        given = {name: value for name, value in details.items() if value}
        kind = EventKind(alert.kind + suffix)
        self._events.add(Event(kind, now_ms, message, alert.node, alert.channel, details=given))


class Switches:
    """Publishes a threshold's own MQTT messages, such as those that switch a fan on and off.

    A switch is on while any alert wants it. Those that are on are stored with their `end` message, so
    that it is sent even if the threshold has left site.toml meanwhile.
    """

    def __init__(self, store: Store) -> None:
        self._events, self._timers = store.events, store.table(Timers)
        self._on = {Switch(*each) for each in json.loads(self._timers.get(_SWITCHES) or "[]")}

    def set(self, wanted: Set[Switch], now_ms: int, unknown: Set[Switch] = frozenset()) -> None:
        """Those that are `unknown` may stand either way, and so get a message whichever is wanted."""
        if wanted == self._on and not unknown:
            return
        unwanted = (self._on | unknown) - wanted
        # Where several share a topic, the last message must be that of one that is on.
        ordered, topics = sorted(wanted, key=str), {each.topic for each in unwanted | unknown}
        messages = [(each, each.end) for each in sorted(unwanted, key=str)]
        messages += [(it, it.begin) for it in ordered if it not in self._on or it.topic in topics]
        for switch, payload in messages:
            if payload is not None:
                details = {"topic": switch.topic, "payload": payload, "retain": switch.retain}
                self._events.add(
                    Event(EventKind.SWITCH, now_ms, f"{switch.topic}: {payload}", details=details)
                )
        self._on = set(wanted)
        self._timers.set(_SWITCHES, json.dumps(ordered) if wanted else None)


class AlertDates:
    """Corrects the times of alerts that were stamped by a clock which nothing has yet called right.

    A Pi boots in the past after a power cut, which is just when a fridge warms up.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._alerts, self._noted = store.table(Alerts), store.table(Timers)

    def note(self, alert: int, **stamps: Moment | None) -> None:
        """Takes fields of the alert: each with the moment that it was worked out from, if it is a node's."""
        for field, moment in stamps.items():
            self._noted.set(Subject(_DATES, name=f"{alert} {field}"), json.dumps(moment))

    def shift(self, by_ms: int) -> None:
        """After the nodes' contacts have been moved by as much."""
        for subject, text in self._noted.of_kind(_DATES).items():
            (number, field), moment = subject.name.split(), json.loads(text)
            if (alert := self._alerts.get(int(number))) and (time_ms := getattr(alert, field)) is not None:
                time_ms = utc_at(self._store, *moment) if moment else time_ms + by_ms
                self._alerts.save(alert, **{field: time_ms})

    def settle(self) -> None:
        """No later jump of the clock moves those that have been stamped so far."""
        for subject in self._noted.of_kind(_DATES):
            self._noted.set(subject, None)


def note_part(engine: AlertEngine, name: str, problem: str, now_ms: int) -> None:
    """Raises an alert if a problem with a part of the gateway, such as a link, lasts. No problem ends it."""
    if problem:
        engine.begin_after(_GRACE_MS, Subject(DOWN, name=name), problem, now_ms)
    else:
        engine.end(Subject(DOWN, name=name), now_ms)


def keep_parts(engine: AlertEngine, names: Collection[str], now_ms: int) -> None:
    """Ends the alerts about the parts that site.toml no longer has."""
    kept = {DEVICES, DISK, STORE, *names}
    engine.end_all(lambda subject: subject.kind == DOWN and subject.name not in kept, now_ms)
