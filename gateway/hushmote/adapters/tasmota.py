"""Tasmota's telemetry: SENSOR has the readings, STATE is a sign of life, and LWT is its last will."""

import math
import re
from collections.abc import Iterator
from typing import Any

from hushmote.adapters.payloads import Path, Received, Unreadable, availability, leaves, parse
from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Observation, Reading

_SUBJECTS = ("SENSOR", "STATE", "LWT")
_UNITS = {
    "Humidity": "%",
    "Battery": "%",
    "Illuminance": "lx",
    "CarbonDioxide": "ppm",
    "eCO": "ppm",
    "TVOC": "ppb",
    "PM": "µg/m³",
    "Voltage": "V",
    "Current": "A",
    "Frequency": "Hz",
    "Power": "W",
    "ApparentPower": "VA",
    "ReactivePower": "var",
}
_ENERGY_UNITS = {"Total": "kWh", "Today": "kWh", "Yesterday": "kWh", "Period": "Wh"}


class Tasmota:
    filters = tuple(f"{start}/{subject}" for subject in _SUBJECTS for start in ("tele/+", "+/tele"))

    def read(self, message: Received) -> Iterator[Observation]:
        levels = message.topic.split("/")
        if len(levels) != 3 or "tele" not in levels[:2] or levels[2] not in _SUBJECTS or not message.payload:
            return
        device_id, heard = f"tasmota:{levels[levels[0] == 'tele']}", not message.retained
        try:
            if levels[2] == "LWT":
                available = availability(message.payload)
                yield Observation(device_id, heard=heard and bool(available), available=available)
            elif levels[2] == "STATE":
                yield Observation(device_id, heard=heard)
            elif isinstance(report := parse(message.payload), dict):
                yield Observation(device_id, "Tasmota", dict(_readings(report)), heard=heard)
        except Unreadable as problem:
            yield Observation(device_id, problem=str(problem), heard=False)


def _readings(report: dict[str, Any]) -> Iterator[tuple[str, Reading]]:
    """A name keeps its sensor's, as in bme280_temperature, so that wiring in another renames nothing."""
    for path, value in leaves(report):
        name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|[^\w.]+", "_", "_".join(path)).lower()
        if value in ("ON", "OFF"):
            yield name, Reading(float(value == "ON"), kind=Kind.BINARY)
        elif value is None or isinstance(value, float):  # text is a time or a serial number
            counts = path[0] == "COUNTER" or path[:2] == ("ENERGY", "Total")
            kind = Kind.COUNTER if counts else Kind.ANALOGUE
            yield name, Reading(math.nan if value is None else value, _unit(path, report), kind)


def _unit(path: Path, report: dict[str, Any]) -> str:
    quantity = next((key for key in reversed(path) if not key.isdigit()), "").rstrip("0123456789.")
    if quantity in ("Temperature", "DewPoint", "HeatIndex"):
        return f"°{report['TempUnit']}" if report.get("TempUnit") in ("C", "F") else ""
    if quantity in ("Pressure", "SeaPressure"):
        return str(report.get("PressureUnit", ""))
    return (_UNITS | _ENERGY_UNITS if path[0] == "ENERGY" else _UNITS).get(quantity, "")
