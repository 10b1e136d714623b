"""Zigbee2MQTT's devices, from its own list of them.

It sends a device's whole cached state with every report, and sends it again when it or Home Assistant
starts, even for a device that is dead. So a message is a sign of life only if something in it has moved.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Any

from hushmote.adapters.payloads import (
    MAX_DEPTH,
    MAX_VALUES,
    Path,
    Received,
    Unreadable,
    availability,
    leaves,
    parse,
    step,
)
from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Observation, Reading

MAX_LIST_BYTES = 32_000_000
_MOST_IN_THE_LIST = 4_000_000  # values, which may take 25 times their bytes once they are read
_MOST_DEVICES = 5000
# For so long after each of these comes online, the bridge may replay its cache. It waits 30 s for the second.
_BRIDGE_START_MS, _HOME_ASSISTANT_START_MS = 30_000, 60_000
_HOME_ASSISTANT = "homeassistant/status"
_OLD_MS = 300_000  # a `last_seen` further back than two clocks may well disagree
_SIGNS: tuple[Path, ...] = (("last_seen",), ("linkquality",))
_PUBLISHED = (1, 3, 5, 7)  # an `access` with its lowest bit set: the value appears in the state
_OUR_NAMES = {("battery", "%"): "battery_level", ("illuminance", "lx"): "light"}


@dataclass(frozen=True)
class _Exposed:
    path: Path  # to its value in the state
    unit: str = ""
    kind: Kind = Kind.ANALOGUE
    on: object = None
    off: object = None
    divisor: int = 1

    def reading(self, value: object) -> Reading:
        if self.kind is Kind.BINARY:
            number = None if value is None or value not in (self.on, self.off) else float(value == self.on)
        else:
            number = value / self.divisor if isinstance(value, float) else None
        return Reading(number, self.unit, self.kind, cached=True)


@dataclass
class _Device:
    id: str
    channels: dict[str, _Exposed]
    state: dict[Path, Any] = field(default_factory=dict)


class Zigbee2Mqtt:
    def __init__(self, base: str, hub_state: Callable[[bool], None]) -> None:
        """`hub_state` hears whether Zigbee2MQTT itself is running."""
        self._base = f"{base}/"
        self._hub_state = hub_state
        self.filters = (f"{base}/bridge/devices", f"{base}/#", _HOME_ASSISTANT)  # the list comes first
        self._devices: dict[str, _Device] = {}  # by friendly name, which may have slashes
        self._list_hash: int | None = None
        self._replaying_ms = range(0)

    def read(self, message: Received) -> Iterator[Observation]:
        if message.topic == _HOME_ASSISTANT and message.payload == b"online" and not message.retained:
            self._expect_replay(message.time_ms, _HOME_ASSISTANT_START_MS)
        if not message.topic.startswith(self._base) or not message.payload:
            return
        name = message.topic.removeprefix(self._base)
        if name == "bridge/devices":
            if self._list_hash != hash(message.payload):
                self._list_hash = hash(message.payload)
                if sum(map(message.payload.count, b",[{")) > _MOST_IN_THE_LIST:
                    raise Unreadable(f"its list has more than the limit of {_MOST_IN_THE_LIST:,} values")
                yield from self._list(parse(message.payload, MAX_LIST_BYTES))
        elif name == "bridge/state":
            self._hub_state(is_up := bool(availability(message.payload)))
            if is_up and not message.retained:
                self._expect_replay(message.time_ms, _BRIDGE_START_MS)
        elif device := self._devices.get(name):
            try:
                yield self._state(device, message)
            except Unreadable as problem:
                yield Observation(device.id, problem=str(problem), heard=False)
        elif device := self._devices.get(name.removesuffix("/availability")):
            # "Online" may only mean that its 25 hours are not up.
            yield Observation(device.id, heard=False, available=availability(message.payload))

    def _expect_replay(self, now_ms: int, for_ms: int) -> None:
        self._replaying_ms = range(now_ms, max(now_ms + for_ms, self._replaying_ms.stop))

    def _list(self, entries: Any) -> Iterator[Observation]:
        if not isinstance(entries, list):
            raise Unreadable("its list of devices is not a list")
        states = {device.id: device.state for device in self._devices.values()}
        self._devices = {}
        for entry in entries[:_MOST_DEVICES]:
            if not isinstance(entry, dict) or not isinstance(definition := entry.get("definition"), dict):
                continue  # the coordinator, or a device that it does not support
            device_id, name = f"zigbee2mqtt:{entry.get('ieee_address')}", str(entry.get("friendly_name"))
            device = _Device(device_id, _channels(definition.get("exposes")), states.get(device_id, {}))
            self._devices[name] = device
            model = " ".join(str(definition[key]) for key in ("vendor", "model") if definition.get(key))
            readings = {channel: each.reading(None) for channel, each in device.channels.items()}
            yield Observation(device_id, model, readings, heard=False, name=name)

    def _state(self, device: _Device, message: Received) -> Observation:
        state = {path: value for path, value in leaves(parse(message.payload)) if value is not None}
        watched = [path for path in (*_SIGNS, *(it.path for it in device.channels.values())) if path in state]
        age_ms = _age_ms(state.get(("last_seen",)), message.time_ms)
        starting = message.time_ms in self._replaying_ms
        is_unproven = not device.state and ("last_seen",) not in state  # the gateway has just connected
        if device.state:
            moved = any(state[path] != device.state.get(path) for path in watched)
            heard = moved and not (starting and age_ms > _OLD_MS)
        else:
            heard = bool(watched) and not starting and age_ms <= _OLD_MS
        heard &= not message.retained
        device.state |= {path: state[path] for path in watched}
        readings = {name: each.reading(state.get(each.path)) for name, each in device.channels.items()}
        # What is heard is stamped by our own clock, like everything else in the store.
        age_ms = 0 if heard else age_ms
        return Observation(device.id, "", readings, age_ms=age_ms, heard=heard, may_be_replayed=is_unproven)


def _age_ms(last_seen: Any, now_ms: int) -> int:
    """The age of `last_seen`, which is in ISO 8601 or milliseconds since 1970. 0 if it is absent."""
    try:
        seen_ms = (
            datetime.fromisoformat(last_seen).timestamp() * 1000 if isinstance(last_seen, str) else last_seen
        )
        return min(max(now_ms - int(seen_ms), 0), now_ms)
    except (TypeError, ValueError, OverflowError):
        return 0


def _channels(exposes: object) -> dict[str, _Exposed]:
    """A device's channels from its `exposes`, under our usual names where there are such."""
    found = {"_".join(each.path): each for each in islice(_walk(exposes, (), 0), MAX_VALUES)}
    found.pop("linkquality", None)
    if "illuminance_lux" in found:  # before version 2, `illuminance` was the sensor's raw number
        found["illuminance"] = found.pop("illuminance_lux")
    found = {_OUR_NAMES.get((name, each.unit), name): each for name, each in found.items()}
    if "voltage" in found and found["voltage"].unit == "mV":
        found["battery"] = replace(found.pop("voltage"), unit="V", divisor=1000)
    return found


def _walk(exposes: Any, path: Path, depth: int) -> Iterator[_Exposed]:
    if not isinstance(exposes, list) or depth >= MAX_DEPTH:
        return
    for each in exposes:
        if not isinstance(each, dict) or each.get("category") == "config":
            continue
        inner, access = (*path, step(each.get("property"))), each.get("access")
        if "features" in each:  # a light or a thermostat keeps its features at the top of the state
            yield from _walk(each["features"], inner if each.get("type") == "composite" else path, depth + 1)
        elif access not in _PUBLISHED:
            continue
        elif each.get("type") == "binary":
            yield _Exposed(inner, kind=Kind.BINARY, on=each.get("value_on"), off=each.get("value_off"))
        elif each.get("type") == "numeric":
            unit = str(each.get("unit") or "")
            yield _Exposed(inner, unit, Kind.COUNTER if unit == "kWh" else Kind.ANALOGUE)
