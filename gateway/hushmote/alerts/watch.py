"""Raises and ends alerts. It is told only what nodes and devices say of the present.

So no prediction, mark, backlog or imported file can raise one, or end one.
"""

from hushmote.site.config import SiteConfig
from hushmote.site.thresholds import Threshold, thresholds_on
from hushmote.store.alerts import BATTERY, FAULT, OFFLINE, THRESHOLD, Alerts, Pending, Subject
from hushmote.store.events import Event
from hushmote.store.store import Store


class Watch:
    def __init__(self, store: Store, on_duty: bool = True) -> None:
        """Off duty, as in a replay, it raises and ends nothing."""
        self._events = store.events
        self._alerts = store.table(Alerts)
        self._on_duty = on_duty
        self._config = SiteConfig({})
        self._thresholds: dict[tuple[str, str], tuple[Threshold, ...]] = {}
        stored = self._alerts.open() if on_duty else []
        self._in_force = {alert.subject for alert in stored if alert.ended_ms is None}
        self._pending = self._alerts.pending() if on_duty else {}
        self._minded: dict[str, bool] = {}
        self._started = False
        self.due_ms: int | None = None  # when to call `advance`

    def configure(self, config: SiteConfig, now_ms: int, in_doubt: bool) -> None:
        """`in_doubt` says that crossings stored by an earlier run may have ended unheard."""
        self._config = config
        self._thresholds.clear()
        self._minded = dict.fromkeys((subject.node for subject in self._in_force), True)
        doubted, self._started = in_doubt and not self._started, True
        devices = {device.name for device in config.devices.values()}
        for subject in [*self._in_force, *self._pending]:
            declared = self._is_declared(subject, devices)
            if doubted or not declared:
                self._drop_pending(subject)
            if not declared:
                self.end(subject, now_ms)
        self.due_ms = now_ms if self._pending else None

    def thresholds(self, node: str, channel: str) -> tuple[Threshold, ...]:
        if (node, channel) not in self._thresholds:
            self._thresholds[node, channel] = thresholds_on(self._config, node, channel)
        return self._thresholds[node, channel]

    def minds(self, node: str) -> bool:
        """False if a declared node has no threshold and no alert, so that a sound reading changes nothing."""
        if node not in self._minded:
            channels = self._config.nodes[node].channels
            self._minded[node] = any(self.thresholds(node, channel.name) for channel in channels)
        return self._minded[node]

    def begin(self, subject: Subject, message: str, now_ms: int) -> None:
        if subject.kind in (OFFLINE, FAULT):  # a gap restarts a duration
            for other in list(self._pending):
                if other.node == subject.node and subject.channel in ("", other.channel):
                    self._drop_pending(other)
        if self._on_duty and subject not in self._in_force:
            self._in_force.add(subject)
            self._minded[subject.node] = True
            self._alerts.begin(subject, message, now_ms)
            self._announce("threshold", subject, message, now_ms)

    def end(self, subject: Subject, now_ms: int) -> None:
        if subject in self._in_force:
            self._in_force.remove(subject)
            self._alerts.end(subject, now_ms)
            message = f'{subject.node} {subject.channel} is no longer past "{subject.name}"'
            self._announce("threshold_over", subject, message, now_ms)

    def settled(self, node: str, threshold: Threshold, unit: str, is_past: bool | None, now_ms: int) -> None:
        """A node's own verdict, with the duration and hysteresis in it. None leaves things as they are."""
        subject = Subject(THRESHOLD, node, threshold.channel, threshold.name)
        self._drop_pending(subject)
        if is_past:
            self.begin(subject, _wording(node, threshold, unit), now_ms)
        elif is_past is not None:
            self.end(subject, now_ms)

    def sampled(
        self, node: str, threshold: Threshold, unit: str, value: float, now_ms: int, bound: float = 0
    ) -> None:
        """A value that holds until the next. With a `bound`, only what is certain counts."""
        subject = Subject(THRESHOLD, node, threshold.channel, threshold.name)
        extremes = value - bound, value + bound
        if not (threshold.excess(extremes) > 0).all():
            self.settled(node, threshold, unit, False if threshold.is_back(extremes).all() else None, now_ms)
        elif not threshold.duration_s:
            self.settled(node, threshold, unit, True, now_ms)
        elif self._on_duty and subject not in self._in_force and subject not in self._pending:
            self._set_pending(subject, Pending(now_ms, _wording(node, threshold, unit)))
            self.due_ms = now_ms

    def advance(self, now_ms: int) -> None:
        if self.due_ms is None or now_ms < self.due_ms:
            return
        self.due_ms = None
        for subject, pending in list(self._pending.items()):
            threshold = self._threshold(subject)
            assert threshold, "`configure` drops the others"
            if (due_ms := pending.since_ms + threshold.duration_s * 1000) <= now_ms:
                self._drop_pending(subject)
                self.begin(subject, pending.message, now_ms)
            else:
                self.due_ms = min(due_ms, self.due_ms or due_ms)

    def clock_jumped(self, by_ms: int, now_ms: int) -> None:
        for subject, pending in self._pending.items():
            self._set_pending(subject, pending._replace(since_ms=pending.since_ms + by_ms))
            self.due_ms = now_ms

    def _is_declared(self, subject: Subject, devices: set[str]) -> bool:
        if subject.kind == THRESHOLD and not self._threshold(subject):
            return False
        if not (node := self._config.nodes.get(subject.node)):
            return subject.node in devices
        channel = next((each for each in node.channels if each.name == subject.channel), None)
        return subject.kind == OFFLINE or bool(
            channel and (subject.kind != BATTERY or channel.low is not None)
        )

    def _threshold(self, subject: Subject) -> Threshold | None:
        watching = self.thresholds(subject.node, subject.channel)
        return next((each for each in watching if each.name == subject.name), None)

    def _set_pending(self, subject: Subject, pending: Pending) -> None:
        self._pending[subject] = pending
        self._alerts.set_pending(subject, pending)

    def _drop_pending(self, subject: Subject) -> None:
        if self._pending.pop(subject, None):
            self._alerts.set_pending(subject, None)

    def _announce(self, kind: str, subject: Subject, message: str, now_ms: int) -> None:
        if subject.kind == THRESHOLD:  # the others have events of their own
            details = {"threshold": subject.name}
            self._events.add(Event(kind, now_ms, message, subject.node, subject.channel, details=details))


def _wording(node: str, threshold: Threshold, unit: str) -> str:
    level = f"{threshold.level:.15g} {unit}".strip()
    return (
        f"{node} {threshold.channel} is {'above' if threshold.above else 'below'} {level} ({threshold.name})"
    )
