"""Every device and its latest values: nodes, other makers' sensors, and what only the store knows."""

from collections import defaultdict
from collections.abc import Iterable

from hushmote.building.places import locate
from hushmote.config.settings import SiteConfig
from hushmote.names import composed
from hushmote.series.reader import Reader
from hushmote.series.text import shown
from hushmote.state.present import Origin, State
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote.web.last_readings import LastReadings

Fields = dict[str, object]

SOURCES = {Origin.NODE: "node", Origin.DEVICE: "device", Origin.FILE: "store"}  # as the API names them


class Catalogue:
    """For one request, on a worker thread."""

    def __init__(self, config: SiteConfig, state: State, last: LastReadings, store: Store) -> None:
        self._state = state
        self._last = last
        self._store = store
        self._reader = Reader(store)
        self._places = locate(config, store, state.now_ms)
        self._series: dict[str, list[Series]] = defaultdict(list)
        self._units: dict[str, dict[str, str]] = {name: {} for name in (*self._places.nodes, *state.sources)}
        for node in config.nodes.values():
            self._units[node.name] = {channel.name: channel.unit for channel in node.channels}
        for series in store.series.all():
            self._series[series.node].append(series)
            self._units.setdefault(series.node, {}).setdefault(series.channel, series.unit)
        for source in state.sources.values():
            self._units[source.name] |= {each.channel: each.unit for each in source.values.values()}
        self.names = sorted(self._units)

    def find(self, code: str) -> tuple[str, str] | None:
        """The device with this ucode, and the channel if it is a channel's. Or else the one of this name."""
        subjects = [(name, "") for name in self.names]
        subjects += ((name, channel) for name, units in self._units.items() for channel in units)
        coded = (
            (it for it in subjects if self._places.ucode(*it) == code.upper())
            if len(code) == 32
            else iter(())
        )
        return next(coded, (composed(code), "") if composed(code) in self._units else None)

    def channels(self, name: str) -> list[str]:
        return sorted(self._units[name])

    def series(self, name: str, channels: Iterable[str]) -> list[Series]:
        wanted = set(channels)
        return [series for series in self._series[name] if series.channel in wanted]

    def describe(self, name: str, channel: str = "") -> Fields:
        source, place = self._state.source(name), self._places.at(name, self._state.now_ms)
        return {
            "ucode": self._places.ucode(name, channel),
            "name": name,
            "source": SOURCES[source.origin],
            "presence": source.presence,
            "room": place.room and place.room.name,
            "storey": place.storey and place.storey.name,
        }

    def latest(self, name: str, channels: Iterable[str]) -> list[Fields]:
        return [
            {"channel": channel, "ucode": self._places.ucode(name, channel), **self._latest(name, channel)}
            for channel in channels
        ]

    def _latest(self, name: str, channel: str) -> Fields:
        if live := self._state.value(name, channel):
            return _value(live.value, live.time_ms, live.unit, live.status, live.bound)
        found = [
            (reading, series)
            for series in self.series(name, [channel])
            if (reading := self._last.of(series, self._store, self._reader))
        ]
        if not found:
            return _value(None, None, self._units[name][channel], "waiting", None)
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
