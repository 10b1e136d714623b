"""Checks an observation against what is known of its device, which an adapter cannot do."""

import math
from collections.abc import Mapping
from dataclasses import replace

from hushmote.config.settings import DeviceChannel
from hushmote.ingest.devices.discovered import DiscoveredDevice, Latest
from hushmote.ingest.devices.observation import Observation, Reading
from hushmote.quantities import QUANTITIES, quantity_of
from hushmote.units import symbol

# A DS18B20 reads 85 °C after a loss of power, and its usual library gives -127 °C when it does not answer.
_PROBE_CODES = {85.0: "°C", -127.0: "°C", 185.0: "°F", -196.6: "°F"}
_NEAR = {"°C": 10, "°F": 18}
_CLOCKS_DIFFER_MS = 60_000
_OLDEST_MS = 30 * 86_400_000  # an older message comes from a clock that was never set


def screened(
    observation: Observation, known: DiscoveredDevice, declared: Mapping[str, DeviceChannel], now_ms: int
) -> Observation:
    readings = {
        name: _screened(name, reading, known.channels.get(name), declared.get(name))
        for name, reading in observation.readings.items()
        if reading.is_unit_assumed or reading.value in _PROBE_CODES
    }
    if readings:
        observation = replace(observation, readings={**observation.readings, **readings})
    if observation.may_be_replayed and _repeats(observation, known):
        return replace(observation, heard=False)
    if observation.sent_ms is not None and 0 < now_ms - observation.sent_ms < _OLDEST_MS:
        observation = replace(observation, age_ms=now_ms - observation.sent_ms)
    since_ms = now_ms - (known.heard_ms or 0)
    if observation.heard and 0 <= since_ms < observation.age_ms < since_ms + _CLOCKS_DIFFER_MS:
        return replace(observation, age_ms=since_ms)  # it came after the last message, so it stays after it
    return observation


def _screened(name: str, reading: Reading, latest: Latest | None, declared: DeviceChannel | None) -> Reading:
    if reading.is_unit_assumed and declared and declared.unit:
        reading = replace(reading, unit=declared.unit)
    unit = symbol(reading.unit or (declared.unit if declared else ""))
    code, scale = reading.value or 0, _PROBE_CODES.get(reading.value or 0)
    if not scale or unit not in ("", scale):
        return reading
    quantity = quantity_of(declared.name if declared else name, unit) or quantity_of(name, unit)
    is_probe = quantity is QUANTITIES["temperature"] or "ds18" in name.lower() or (code < 0 and not quantity)
    return replace(reading, value=math.nan) if is_probe and not _leads_to(code, scale, latest) else reading


def _leads_to(code: float, scale: str, latest: Latest | None) -> bool:
    """Whether the last good reading was near the code, or within two of its own steps of it."""
    values = (latest.value, latest.previous) if latest else ()
    good = [value for value in values if value is not None and not math.isnan(value)]
    if not good:
        return False
    step = (good[0] - good[-1]) * math.copysign(1, code - good[0])
    return abs(code - good[0]) <= max(_NEAR[scale], 2 * step)


def _repeats(observation: Observation, known: DiscoveredDevice) -> bool:
    """Whether it has only the values that are known already, from this run or from the last."""
    values = {name: it.value for name, it in observation.readings.items() if it.value is not None}
    held = {name: latest.value for name, latest in known.channels.items() if latest.value is not None}
    return bool(held) and all(
        name in held and (value == held[name] or (math.isnan(value) and math.isnan(held[name])))
        for name, value in values.items()
    )
