"""Tasmota's telemetry: SENSOR has the readings, STATE is a sign of life, and LWT is its last will."""

import math
import re
from collections.abc import Iterator
from typing import Any

from hushmote.adapters.payloads import Path, Received, Unreadable, availability, leaves, parse, sender_id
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
# A Zigbee bridge passes on attributes in Zigbee's own units, and `Power` there is on or off.
_ZIGBEE_ADDRESS = re.compile(r"0x[0-9A-Fa-f]{4}")
_ZIGBEE_UNITS = {
    **dict.fromkeys(("Temperature", "LocalTemperature", "TempTarget"), "°C"),
    **dict.fromkeys(("Humidity", "BatteryPercentage", "Battery"), "%"),
    **dict.fromkeys(("Pressure", "SeaPressure"), "hPa"),
    **dict.fromkeys(("BatteryVoltage", "RMSVoltage"), "V"),
    "ActivePower": "W",
}
_ZIGBEE_SWITCHES = ("Power", "Contact", "Occupancy", "Movement", "Water", "Fire", "Tamper", "BatteryLow")
_ZIGBEE_METADATA = re.compile(r"Endpoint|LinkQuality|Group|Zone\w*|\w*(Version|Scale|ScaledValue|Unit)")


class Tasmota:
    # Its topic may have slashes, and `tele` may come before it, after it or within it.
    filters = tuple(f"{'+/' * levels}tele/#" for levels in range(4))

    def read(self, message: Received) -> Iterator[Observation]:
        *levels, subject = message.topic.split("/")
        if subject not in _SUBJECTS or "tele" not in levels or not levels[1:] or not message.payload:
            return
        levels.remove("tele")
        device_id, heard = f"tasmota:{'/'.join(levels)}", not message.retained
        try:
            if subject == "LWT":
                available = availability(message.payload)
                yield Observation(device_id, heard=heard and bool(available), available=available)
            elif subject == "STATE":
                yield Observation(device_id, heard=heard)
            elif isinstance(report := parse(message.payload), dict):
                yield from _observations(device_id, report, heard)
        except Unreadable as problem:
            yield Observation(device_id, problem=str(problem), heard=False)


def _observations(device_id: str, report: dict[str, Any], heard: bool) -> list[Observation]:
    """The device's own, or one for each Zigbee device that it has heard."""
    leaves(report)  # which checks its size
    received = report.get("ZbReceived", report.get("ZbInfo", report))  # SetOption100 leaves the key out
    relayed = [
        Observation(
            sender_id(device_id, address),
            "Zigbee, through Tasmota",
            dict(_zigbee_readings(fields)),
            heard=heard and "ZbInfo" not in report,  # which is what the bridge remembers
            name=str(fields.get("Name", "")),
            is_relayed=True,
        )
        for key, fields in (received.items() if isinstance(received, dict) else ())
        if isinstance(fields, dict) and _ZIGBEE_ADDRESS.fullmatch(address := str(fields.get("Device", key)))
    ]
    own = dict(_readings(report)) if received is report and not relayed else {}
    return relayed or [Observation(device_id, "Tasmota", own, heard=heard)]


def _zigbee_readings(fields: dict[str, Any]) -> Iterator[tuple[str, Reading]]:
    endpoint = fields.get("Endpoint")
    suffix = f"_{endpoint:.0f}" if isinstance(endpoint, float) and endpoint != 1 else ""
    for path, value in leaves(fields):
        if isinstance(value, float | bool) and not _ZIGBEE_METADATA.fullmatch(path[0]):
            if path[0] in _ZIGBEE_SWITCHES:
                if value in (0, 1):  # a button's 2 is "toggle"
                    yield _name(path) + suffix, Reading(float(value), kind=Kind.BINARY)
            else:
                yield _name(path) + suffix, Reading(float(value), _ZIGBEE_UNITS.get(path[0], ""))


def _name(path: Path) -> str:
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])|[^\w.]+", "_", "_".join(path)).lower()


def _readings(report: dict[str, Any]) -> Iterator[tuple[str, Reading]]:
    """Names each reading with its sensor, as in bme280_temperature, so that adding one renames nothing."""
    for path, value in leaves(report):
        name = _name(path)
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
