"""Every device and its latest values: nodes, other makers' sensors, and what only the store knows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from hushmote.building.naming import ucode
from hushmote.building.places import locate
from hushmote.config.settings import SiteConfig
from hushmote.ingest.devices.device import News
from hushmote.ingest.nodes.live import LiveValue
from hushmote.ingest.nodes.liveness import Presence
from hushmote.series.reader import Reader
from hushmote.series.text import shown
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote.web.last_readings import LastReadings

Fields = dict[str, object]

SOURCES = NODE, DEVICE, STORE = "node", "device", "store"
ARCHIVED = "archived"


@dataclass
class _Entry:
    source: str = STORE
    presence: str = ARCHIVED
    units: dict[str, str] = field(default_factory=dict)  # of all its channels
    live: dict[str, LiveValue] = field(default_factory=dict)
    series: list[Series] = field(default_factory=list)


class Catalogue:
    """For one request, on a worker thread."""

    def __init__(
        self, config: SiteConfig, published: Iterable[News], now_ms: int, last: LastReadings, store: Store
    ) -> None:
        self._last = last
        self._store = store
        self._reader = Reader(store)
        self._now_ms = now_ms
        self._places = locate(config, store, now_ms)
        entries = defaultdict(_Entry, {name: _Entry() for name in self._places.nodes})
        for node in config.nodes.values():
            units = {channel.name: channel.unit for channel in node.channels}
            entries[node.name] = _Entry(NODE, Presence.WAITING, units)
        for device in config.devices.values():
            entries[device.name] = _Entry(DEVICE, Presence.WAITING)
        for series in store.series.all():
            entries[series.node].series.append(series)
            entries[series.node].units.setdefault(series.channel, series.unit)
        for news in published:
            if isinstance(news, LiveValue):
                entries[news.node].live[news.channel] = news
                entries[news.node].units[news.channel] = news.unit
            else:
                entries[news.node].presence = news.presence
        self._entries = dict(entries)
        self.names = sorted(entries)

    def find(self, code: str) -> tuple[str, str] | None:
        """The device with this ucode, and the channel if it is a channel's."""
        subjects = [(name, "") for name in self.names]
        subjects += ((name, channel) for name, entry in self._entries.items() for channel in entry.units)
        return next((subject for subject in subjects if ucode(*subject) == code), None)

    def channels(self, name: str) -> list[str]:
        return sorted(self._entries[name].units)

    def series(self, name: str, channels: Iterable[str]) -> list[Series]:
        wanted = set(channels)
        return [series for series in self._entries[name].series if series.channel in wanted]

    def describe(self, name: str, channel: str = "") -> Fields:
        entry, place = self._entries[name], self._places.at(name, self._now_ms)
        return {
            "ucode": ucode(name, channel),
            "name": name,
            "source": entry.source,
            "presence": entry.presence,
            "room": place.room and place.room.name,
            "storey": place.storey and place.storey.name,
        }

    def latest(self, name: str, channels: Iterable[str]) -> list[Fields]:
        return [
            {"channel": channel, "ucode": ucode(name, channel), **self._latest(name, channel)}
            for channel in channels
        ]

    def _latest(self, name: str, channel: str) -> Fields:
        entry = self._entries[name]
        if live := entry.live.get(channel):
            return _value(live.value, live.time_ms, live.unit, live.status, live.bound)
        found = [
            (reading, series)
            for series in self.series(name, [channel])
            if (reading := self._last.of(series, self._store, self._reader))
        ]
        if not found:
            return _value(None, None, entry.units[channel], "waiting", None)
        last, series = max(found, key=lambda each: each[0].time_ms)
        fields = _value(shown(last.value, series.kind), last.time_ms, series.unit, "stored", last.bound)
        return fields | {"quality": last.quality}


def _value(instance: object, time_ms: int | None, unit: str, status: str, bound: float | None) -> Fields:
    time = None if time_ms is None else iso(time_ms)
    return {
        "instance": instance,
        "time": time,
        "unit": unit,
        "status": status,
        "bound": bound,
        "quality": None,
    }
