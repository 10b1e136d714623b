"""The objects in a BTHome v2 payload, as channels. The format is at https://bthome.io/format."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Reading


class _Number(NamedTuple):
    """All the objects of one channel have one unit, so a device may change from one to another."""

    channel: str
    unit: str
    size: int
    factor: str = "1"  # as text, so that 2506 × 0.01 is exactly 25.06
    signed: bool = False
    kind: Kind = Kind.ANALOGUE


_NUMBERS = {
    0x01: _Number("battery_level", "%", 1),
    0x02: _Number("temperature", "°C", 2, "0.01", signed=True),
    0x03: _Number("humidity", "%", 2, "0.01"),
    0x04: _Number("pressure", "hPa", 3, "0.01"),
    0x05: _Number("light", "lx", 3, "0.01"),
    0x06: _Number("mass", "kg", 2, "0.01"),
    0x07: _Number("mass", "kg", 2, "0.0045359237"),  # hundredths of a pound
    0x08: _Number("dew_point", "°C", 2, "0.01", signed=True),
    0x09: _Number("count", "", 1, kind=Kind.COUNTER),
    0x0A: _Number("energy", "kWh", 3, "0.001", kind=Kind.COUNTER),
    0x0B: _Number("power", "W", 3, "0.01"),
    0x0C: _Number("voltage", "V", 2, "0.001"),
    0x0D: _Number("pm25", "µg/m³", 2),
    0x0E: _Number("pm10", "µg/m³", 2),
    0x12: _Number("co2", "ppm", 2),
    0x13: _Number("voc", "µg/m³", 2),
    0x14: _Number("moisture", "%", 2, "0.01"),
    0x2E: _Number("humidity", "%", 1),
    0x2F: _Number("moisture", "%", 1),
    0x3D: _Number("count", "", 2, kind=Kind.COUNTER),
    0x3E: _Number("count", "", 4, kind=Kind.COUNTER),
    0x3F: _Number("rotation", "°", 2, "0.1", signed=True),
    0x40: _Number("distance", "m", 2, "0.001"),
    0x41: _Number("distance", "m", 2, "0.1"),
    0x42: _Number("duration", "s", 3, "0.001"),
    0x43: _Number("current", "A", 2, "0.001"),
    0x44: _Number("speed", "m/s", 2, "0.01"),
    0x45: _Number("temperature", "°C", 2, "0.1", signed=True),
    0x46: _Number("uv_index", "", 1, "0.1"),
    0x47: _Number("volume", "L", 2, "0.1"),
    0x48: _Number("volume", "L", 2, "0.001"),
    0x49: _Number("flow", "m³/h", 2, "0.001"),
    0x4A: _Number("voltage", "V", 2, "0.1"),
    0x4B: _Number("gas", "m³", 3, "0.001", kind=Kind.COUNTER),
    0x4C: _Number("gas", "m³", 4, "0.001", kind=Kind.COUNTER),
    0x4D: _Number("energy", "kWh", 4, "0.001", kind=Kind.COUNTER),
    0x4E: _Number("volume", "L", 4, "0.001"),
    0x4F: _Number("water", "L", 4, "0.001", kind=Kind.COUNTER),
    0x51: _Number("acceleration", "m/s²", 2, "0.001"),
    0x52: _Number("gyroscope", "°/s", 2, "0.001"),
    0x55: _Number("stored_volume", "L", 4, "0.001"),
    0x56: _Number("conductivity", "µS/cm", 2),
    0x57: _Number("temperature", "°C", 1, signed=True),
    0x58: _Number("temperature", "°C", 1, "0.35", signed=True),
    0x59: _Number("signed_count", "", 1, signed=True),
    0x5A: _Number("signed_count", "", 2, signed=True),
    0x5B: _Number("signed_count", "", 4, signed=True),
    0x5C: _Number("power", "W", 4, "0.01", signed=True),
    0x5D: _Number("current", "A", 2, "0.001", signed=True),
    0x5E: _Number("direction", "°", 2, "0.01"),
    0x5F: _Number("precipitation", "mm", 2, "0.1"),
    0x60: _Number("channel", "", 1, kind=Kind.STATE),
    0x61: _Number("rotational_speed", "rpm", 2),
    0x62: _Number("speed", "m/s", 4, "0.000001", signed=True),
    0x63: _Number("acceleration", "m/s²", 4, "0.000001", signed=True),
    0x64: _Number("light_level", "", 1, kind=Kind.STATE),
}

# Where the format's own name is also a number's, or hides what "on" means, the name here says it.
_BINARIES = {
    0x0F: "state",
    0x10: "power_on",
    0x11: "opening",
    0x15: "battery_low",
    0x16: "charging",
    0x17: "carbon_monoxide",
    0x18: "cold",
    0x19: "connected",
    0x1A: "door",
    0x1B: "garage_door",
    0x1C: "gas_detected",
    0x1D: "heat",
    0x1E: "light_detected",
    0x1F: "unlocked",
    0x20: "wet",
    0x21: "motion",
    0x22: "moving",
    0x23: "occupancy",
    0x24: "plugged_in",
    0x25: "presence",
    0x26: "problem",
    0x27: "running",
    0x28: "safe",
    0x29: "smoke",
    0x2A: "sound",
    0x2B: "tamper",
    0x2C: "vibration",
    0x2D: "window",
}

_PACKET_ID, _BUTTON, _COMMAND, _DIMMER, _TEXT, _RAW = 0x00, 0x3A, 0x3B, 0x3C, 0x53, 0x54
_DIMMER_SIGNS = {1: -1, 2: 1}  # left and right

_SIZES = {
    **{object_id: number.size for object_id, number in _NUMBERS.items()},
    **dict.fromkeys([*_BINARIES, _PACKET_ID, _BUTTON], 1),
    _DIMMER: 2,
    # These are no channels: the device's clock, settings revision, type and firmware versions.
    **{0x50: 4, 0x65: 1, 0xF0: 2, 0xF1: 4, 0xF2: 3},
}


@dataclass(frozen=True)
class Payload:
    packet_id: int | None
    readings: dict[str, Reading]
    problem: str  # why the rest could not be read


def read_payload(data: bytes) -> Payload:
    """Reads objects up to the first unknown one, since they do not state their size."""
    packet_id, readings, seen, problem = None, {}, Counter[str](), ""
    while data:
        object_id, size = data[0], _size(data)
        if size is None:
            problem = f"it sends object 0x{object_id:02X}, which is not known, so the rest is not read"
            break
        body, data = data[1 : 1 + size], data[1 + size :]
        if len(body) < size:
            problem = f"its object 0x{object_id:02X} is cut short, and is not read"
        elif object_id == _PACKET_ID:
            packet_id = body[0]
        elif found := _reading(object_id, body):
            name, reading = found
            seen[name] += 1
            readings[name if seen[name] == 1 else f"{name}_{seen[name]}"] = reading
    return Payload(packet_id, readings, problem)


def _size(data: bytes) -> int | None:
    """The first object's size, without its id."""
    length = int.from_bytes(data[1:2])
    if data[0] in (_TEXT, _RAW):
        return 1 + length
    if data[0] == _COMMAND:
        return 2 + (length & 0x1F)
    return _SIZES.get(data[0])


def _reading(object_id: int, body: bytes) -> tuple[str, Reading] | None:
    if number := _NUMBERS.get(object_id):
        value = int.from_bytes(body, "little", signed=number.signed) * Decimal(number.factor)
        return number.channel, Reading(float(value), number.unit, number.kind)
    if object_id in _BINARIES:
        return _BINARIES[object_id], Reading(int(body[0] != 0), kind=Kind.BINARY)
    if object_id == _BUTTON:  # 0 only holds the place of a button that was not pressed
        return "button", Reading(body[0] or None, kind=Kind.STATE)
    if object_id == _DIMMER:
        sign = _DIMMER_SIGNS.get(body[0])
        return "dimmer", Reading(sign and sign * body[1], kind=Kind.STATE)
    if object_id == _COMMAND:
        return "command", Reading(body[1], kind=Kind.STATE)
    return None
