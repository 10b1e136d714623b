"""Says once that a battery is low, and again only after it has clearly recovered."""

import json

from hushmote.alerts.engine import AlertEngine
from hushmote.config.calibration import correction_at
from hushmote.config.settings import ChannelConfig
from hushmote.ingest.nodes.live import FAULTS, LiveModel
from hushmote.store.alerts import BATTERY, Subject
from hushmote.store.events import Event
from hushmote.store.store import Store

_RECOVERY = 0.05  # of the threshold: more than a cell gains from a rest or a warm afternoon


class Battery:
    def __init__(
        self, store: Store, engine: AlertEngine, node: str, channel: ChannelConfig, low: float
    ) -> None:
        self._engine = engine
        self._store = store
        self._node = node
        self._channel = channel
        self._low = low
        self._recovered = low + max(abs(low) * _RECOVERY, channel.live)
        self._is_low = is_low(store, node, channel.name)

    def heard(self, live: LiveModel, index: int, node_ms: int, now_ms: int) -> None:
        """Judges what a frame says of the present, and never a prediction."""
        if live.status in FAULTS:
            return
        channel, (counts, _) = self._channel, live.evaluate(index, node_ms)
        correction, _ = correction_at(channel.calibration, now_ms)
        value = correction.value(counts / 10 ** live.settings.channels[index].decimals)
        if value >= self._recovered if self._is_low else value < self._low:
            self._is_low = not self._is_low
            self._store.bookmarks.set(_bookmark(self._node, channel.name), int(self._is_low))
            kind, what = ("battery_low", "is low") if self._is_low else ("battery_ok", "is no longer low")
            message = f"{self._node} {channel.name} {what}: {value:g} {channel.unit}".strip()
            details = {"value": value, "low": self._low}
            self._store.events.add(Event(kind, now_ms, message, self._node, channel.name, details=details))
        subject = Subject(BATTERY, self._node, channel.name)
        if self._is_low:
            self._engine.begin(subject, f"{self._node} {channel.name} is low", now_ms)
        else:
            self._engine.end(subject, now_ms)


def is_low(store: Store, node: str, channel: str) -> bool:
    return bool(store.bookmarks.get(_bookmark(node, channel), 0))


def _bookmark(node: str, channel: str) -> str:
    return "low:" + json.dumps([node, channel])
