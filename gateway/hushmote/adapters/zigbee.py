"""Standard Zigbee sensors: from the Zigbee Cluster Library's attributes to channels."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Observation, Reading

IAS_ZONE = 0x0500
ZONE_TYPE, ZONE_STATUS = 1, 2  # its attributes

_REPEAT_S = 30  # the longest that a parent holds a message, and so that a sender's retries can trail it
_NO_INT16, _NO_UINT16, _NO_UINT8 = -0x8000, 0xFFFF, 0xFF


@dataclass(frozen=True)
class Measure:
    channel: str
    unit: str
    convert: Callable[[float], float]
    invalid: int | None  # what a sensor sends when it has no reading. For a float it is NaN
    change: float  # that is worth a report, in the attribute's own steps
    every_s: tuple[int, int] = (10, 600)  # the least and the most time between reports
    kind: Kind = Kind.ANALOGUE


def _lux(raw: float) -> float:
    return 10 ** ((raw - 1) / 10_000) if 0 < raw < _NO_UINT16 else 0  # 0 is "too dark to measure"


def _ppm(fraction: float) -> float:
    return fraction * 1e6


# By cluster and attribute.
MEASURES: dict[int, dict[int, Measure]] = {
    0x0001: {
        0x20: Measure("battery", "V", lambda raw: raw / 10, _NO_UINT8, 1, (600, 3000)),
        0x21: Measure("battery_level", "%", lambda raw: raw / 2, _NO_UINT8, 2, (600, 3000)),
    },
    0x0400: {0: Measure("light", "lx", _lux, _NO_UINT16, 400)},  # a tenth brighter
    0x0402: {0: Measure("temperature", "°C", lambda raw: raw / 100, _NO_INT16, 20)},
    0x0403: {0: Measure("pressure", "hPa", float, _NO_INT16, 1)},
    0x0404: {0: Measure("flow", "m³/h", lambda raw: raw / 10, _NO_UINT16, 1)},
    0x0405: {0: Measure("humidity", "%", lambda raw: raw / 100, _NO_UINT16, 100)},
    0x0406: {0: Measure("occupancy", "", lambda raw: int(raw) & 1, None, 1, (0, 600), Kind.BINARY)},
    0x0407: {0: Measure("leaf_wetness", "%", lambda raw: raw / 100, _NO_UINT16, 100)},
    0x0408: {0: Measure("soil_moisture", "%", lambda raw: raw / 100, _NO_UINT16, 100)},
    0x0409: {0: Measure("ph", "", lambda raw: raw / 100, _NO_UINT16, 5)},
    0x040B: {0: Measure("wind_speed", "m/s", lambda raw: raw / 100, _NO_UINT16, 50)},
    0x040C: {0: Measure("co", "ppm", _ppm, None, 1e-6)},
    0x040D: {0: Measure("co2", "ppm", _ppm, None, 25e-6)},
    0x042A: {0: Measure("pm25", "µg/m³", float, None, 1)},  # as sensors send it; a fraction has no sense
    0x042B: {0: Measure("formaldehyde", "ppm", _ppm, None, 1e-8)},
}

_ZONES = {
    0x0D: "motion",
    0x15: "opening",
    0x16: "opening",
    0x28: "smoke",
    0x2A: "wet",
    0x2B: "carbon_monoxide",
    0x2D: "vibration",
}
_ALARMS, _TAMPER, _BATTERY_LOW = 0b11, 0b100, 0b1000


@dataclass(frozen=True)
class Sensor:
    """A device, as its interview describes it."""

    device_id: str
    model: str
    clusters: Mapping[int, Collection[int]]  # by endpoint
    zone_types: Mapping[int, int]  # by endpoint, where known

    def listing(self) -> Observation:
        """An observation that lists its channels, with no values and no sign of life."""
        readings: dict[str, Reading] = {}
        for endpoint, clusters in self.clusters.items():
            for cluster in clusters:
                blank = dict.fromkeys([ZONE_STATUS] if cluster == IAS_ZONE else MEASURES.get(cluster, ()))
                readings |= self.observe(endpoint, cluster, blank).readings
        return Observation(self.device_id, self.model, readings, heard=False)

    def observe(
        self, endpoint: int, cluster: int, attributes: Mapping[int, object], age_ms: int = 0
    ) -> Observation:
        readings: dict[str, Reading] = {}
        for attribute, raw in attributes.items():
            number = raw if isinstance(raw, int | float) else None
            if (cluster, attribute) == (IAS_ZONE, ZONE_STATUS):
                readings |= self._zone(endpoint, number if isinstance(number, int) else None)
            elif measure := MEASURES.get(cluster, {}).get(attribute):
                readings[measure.channel] = Reading(_value(measure, number), measure.unit, measure.kind)
        suffix = self._suffix(endpoint, cluster)
        named = {channel + suffix: reading for channel, reading in readings.items()}
        return Observation(self.device_id, self.model, named, age_ms=age_ms)

    def _zone(self, endpoint: int, status: int | None) -> dict[str, Reading]:
        """Reads a zone's status. The alarm is left out until the zone's type, which names it, is known."""
        masks = {"tamper": _TAMPER, "battery_low": _BATTERY_LOW}
        if endpoint in self.zone_types:
            masks = {_ZONES.get(self.zone_types[endpoint], "alarm"): _ALARMS} | masks
        return {
            channel: Reading(None if status is None else int(int(status) & mask != 0), kind=Kind.BINARY)
            for channel, mask in masks.items()
        }

    def _suffix(self, endpoint: int, cluster: int) -> str:
        """A second thermometer is `temperature_2`, by its endpoint. Some send what they never declared."""
        owners = [each for each, clusters in self.clusters.items() if cluster in clusters]
        return "" if endpoint == min(owners or self.clusters, default=endpoint) else f"_{endpoint}"


def _value(measure: Measure, raw: float | None) -> float | None:
    if raw is None:
        return None
    if raw == measure.invalid or not math.isfinite(raw):
        return math.nan  # a failed reading
    return float(f"{measure.convert(raw):.6g}")  # all the digits that a 32-bit float has


class Repeats:
    """Tells one device's retries from its new messages."""

    def __init__(self) -> None:
        self._latest: dict[int, tuple[object, float]] = {}

    def is_repeat(self, sequence: int, message: object, now_s: float) -> bool:
        """Whether a message equals the last with its sequence number, which some devices never advance."""
        earlier, then_s = self._latest.get(sequence, (None, -math.inf))
        if earlier == message and now_s - then_s < _REPEAT_S:
            return True
        self._latest = {each: kept for each, kept in self._latest.items() if now_s - kept[1] < _REPEAT_S}
        self._latest[sequence] = message, now_s
        return False
