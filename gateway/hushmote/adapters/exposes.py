"""A Zigbee2MQTT device's channels, from the `exposes` in its definition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from hushmote.adapters.payloads import MAX_DEPTH, MAX_VALUES, Path, step
from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Reading

_PUBLISHED = (1, 3, 5, 7)  # an `access` with its lowest bit set: the value appears in the state
_OUR_NAMES = {("battery", "%"): "battery_level", ("illuminance", "lx"): "light"}


@dataclass(frozen=True)
class Exposed:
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


def channels(exposes: object) -> dict[str, Exposed]:
    """Under our usual names, where there is one."""
    found = {"_".join(each.path): each for each in islice(_walk(exposes, (), 0), MAX_VALUES)}
    found.pop("linkquality", None)
    if "illuminance_lux" in found:  # before version 2, `illuminance` was the sensor's raw number
        found["illuminance"] = found.pop("illuminance_lux")
    found = {_OUR_NAMES.get((name, each.unit), name): each for name, each in found.items()}
    if "voltage" in found and found["voltage"].unit == "mV":
        found["battery"] = replace(found.pop("voltage"), unit="V", divisor=1000)
    return found


def _walk(exposes: Any, path: Path, depth: int) -> Iterator[Exposed]:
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
            yield Exposed(inner, kind=Kind.BINARY, on=each.get("value_on"), off=each.get("value_off"))
        elif each.get("type") == "numeric":
            unit = str(each.get("unit") or "")
            yield Exposed(inner, unit, Kind.COUNTER if unit == "kWh" else Kind.ANALOGUE)
