"""Shelly's payloads: the components of second-generation and later devices, and the first one's topics."""

import math
import re
from collections.abc import Iterator
from typing import Any

from hushmote.adapters.payloads import Path, Report, leaves, time_ms
from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Reading

_COMPONENT = re.compile(r"([a-z]+1?[a-z]*):(\d{1,3})")
_HOUSEKEEPING = re.compile(r"/status/(sys|wifi|eth|ble|cloud|mqtt|ws|ht_ui|matter)$|^shellies/.*announce$")
# By the path to a value in a component: its channel and its unit. "{}" is the type of component.
_FIELDS = {
    "tC": ("temperature", "°C"),
    "temperature.tC": ("device_temperature", "°C"),
    "rh": ("humidity", "%"),
    "lux": ("light", "lx"),
    "battery.V": ("battery", "V"),
    "battery.percent": ("battery_level", "%"),
    "voltage": ("voltage", "V"),
    "current": ("current", "A"),
    "apower": ("power", "W"),
    "act_power": ("power", "W"),
    "aprt_power": ("apparent_power", "VA"),
    "pf": ("power_factor", ""),
    "freq": ("frequency", "Hz"),
    "aenergy.total": ("energy", "Wh"),
    "ret_aenergy.total": ("returned_energy", "Wh"),
    "total_act_energy": ("energy", "Wh"),
    "total_act_ret_energy": ("returned_energy", "Wh"),
    "total_act": ("energy", "Wh"),
    "total_act_ret": ("returned_energy", "Wh"),
    "total_act_power": ("power", "W"),
    "total_current": ("current", "A"),
    "current_pos": ("position", "%"),
    "percent": ("{}", "%"),
    "counts.total": ("count", ""),
    "value": ("{}", ""),
}
_SWITCHES = {"output": "output", "state": "{}", "alarm": "{}", "value": "{}", "external.present": "mains"}
# The first generation has a topic for each value. The owner chooses the scale of sensor/temperature.
_TOPIC_UNITS = {
    "humidity": "%",
    "battery": "%",
    "lux": "lx",
    "power": "W",
    "voltage": "V",
    "current": "A",
    "total": "Wh",
    "total_returned": "Wh",
    "temperature_f": "°F",
}
_INFO = {
    "tmp.tC": ("temperature", "°C"),
    "hum.value": ("humidity", "%"),
    "lux.value": ("light", "lx"),
    "bat.value": ("battery_level", "%"),
    "bat.voltage": ("battery", "V"),
}


def report(topic: str, content: Any) -> Report | None:
    """None if it is not one of Shelly's JSON messages."""
    if not isinstance(content, dict):
        return None
    if "src" in content and str(content.get("method")).startswith("Notify"):
        content = content["params"] if isinstance(content.get("params"), dict) else {}
    elif "/status/" in topic and _COMPONENT.fullmatch(last := topic.rpartition("/")[2]):
        content = {last: content}
    elif topic.startswith("shellies/") and "wifi_sta" in content:
        found = {".".join(path): value for path, value in leaves(content) if isinstance(value, float)}
        readings = {name: Reading(found[key], unit) for key, (name, unit) in _INFO.items() if key in found}
        return Report(readings, "Shelly")
    elif "sys" not in content or not any(map(_COMPONENT.fullmatch, content)):
        return Report({}, "Shelly") if "shell" in topic.lower() and _HOUSEKEEPING.search(topic) else None
    readings = dict(each for path, value in leaves(content) for each in _reading(path, value))
    return Report(readings, "Shelly", sent_ms=time_ms(content.get("ts")))


def topic_unit(topic: str) -> str:
    levels = topic.split("/")
    return _TOPIC_UNITS.get(levels[-1], "") if levels[0] == "shellies" else ""


def _reading(path: Path, value: Any) -> Iterator[tuple[str, Reading]]:
    """A component's number ends the name, unless it is 0. The phase of a meter starts it."""
    if not (component := _COMPONENT.fullmatch(path[0])):
        return
    field, number = ".".join(path[1:]), f"_{component[2]}" if int(component[2]) else ""
    phase = field[:2] if field[:2] in ("a_", "b_", "c_", "n_") else ""
    if isinstance(value, bool):
        if field in _SWITCHES:
            yield _SWITCHES[field].format(component[1]) + number, Reading(float(value), kind=Kind.BINARY)
    elif found := _FIELDS.get(field.removeprefix(phase)):
        name, unit = found
        kind = Kind.COUNTER if unit == "Wh" or name == "count" else Kind.ANALOGUE
        if isinstance(value, float) or (value is None and field in ("tC", "rh", "lux", "voltage")):
            reading = Reading(math.nan if value is None else value, unit, kind)
            yield phase + name.format(component[1]) + number, reading
