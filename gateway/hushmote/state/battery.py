"""The battery rule of nodes and adopted devices: low once, and again only after a clear recovery."""

import re
from functools import lru_cache

from hushmote.alerts.engine import AlertEngine
from hushmote.config.settings import ChannelConfig, Kind
from hushmote.config.thresholds import Threshold
from hushmote.quantities import QUANTITIES, quantity_of
from hushmote.store.alerts import BATTERY, Subject
from hushmote.store.events import Event, EventKind, Events

_RECOVERY = 0.05  # of the low level: more than a cell gains from a rest or a warm afternoon
_LEVEL = QUANTITIES["battery_level"]
_LEVEL_RECOVERY = 20  # a coin cell's percentage swings with the temperature


def declared_low(channel: ChannelConfig) -> Threshold | None:
    """For a node's channel, from its `low`."""
    if channel.low is None:
        return None
    hysteresis = max(abs(channel.low) * _RECOVERY, channel.live)
    return Threshold(BATTERY, "", channel.name, channel.low, False, hysteresis, unit=channel.unit)


@lru_cache(4096)
def reported_low(channel: str, unit: str, kind: Kind) -> Threshold | None:
    """For a device's channel that tells of its battery. A voltage does not, since the cell is unknown."""
    if quantity_of(channel, unit) is _LEVEL and kind is not Kind.BINARY:
        return Threshold(BATTERY, "", channel, _LEVEL.low or 0, False, _LEVEL_RECOVERY, unit=unit)
    if re.search(r"(?i)(battery_?low|low_?battery)$", channel) or (channel, kind) == ("battery", Kind.BINARY):
        return Threshold(BATTERY, "", channel, 0, above=True)
    if re.search(r"(?i)battery_?ok$", channel):
        return Threshold(BATTERY, "", channel, 1, above=False)
    return None


@lru_cache(4096)
def is_bare_battery(channel: str) -> bool:
    """With no unit, such a name leaves open whether it gives volts or a percentage."""
    return quantity_of(channel) is QUANTITIES["battery"] and quantity_of(channel, "%") is _LEVEL


def is_percentage(before: float | None, value: float | None) -> bool:
    """Going by two different readings in a row. Volts have decimals, and bars or a flag never pass 5."""
    return before is not None and value is not None and before % 1 == value % 1 == 0 and 5 < before <= 100


def judge_battery(
    engine: AlertEngine, events: Events, name: str, low: Threshold, value: float, now_ms: int
) -> None:
    subject = Subject(BATTERY, name, low.channel)
    was_low = subject in engine.in_force
    if not engine.on_duty or not (low.is_back(value) if was_low else low.excess(value) > 0):
        return
    what = f"{name} {low.channel if low.unit else 'battery'} is {'no longer low' if was_low else 'low'}"
    kind = EventKind.BATTERY_OK if was_low else EventKind.BATTERY_LOW
    message = f"{what}: {value:g} {low.unit}" if low.unit else what
    events.add(Event(kind, now_ms, message, name, low.channel, details={"value": value, "low": low.level}))
    if was_low:
        engine.end(subject, now_ms)
    else:
        engine.begin(subject, what, now_ms)
