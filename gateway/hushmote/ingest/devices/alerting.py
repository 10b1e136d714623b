"""Passes what an adopted device reads to the alerts."""

import math
import re
from functools import lru_cache

from hushmote.alerts.monitor import Monitor
from hushmote.config.settings import Kind
from hushmote.config.thresholds import Threshold
from hushmote.quantities import QUANTITIES, quantity_of
from hushmote.store.alerts import BATTERY, FAULT, Subject

_LEVEL = QUANTITIES["battery_level"]
_RECOVERY = 20  # a coin cell's percentage swings with the temperature


def judge(
    monitor: Monitor, device: str, channel: str, unit: str, value: float, time_ms: int, now_ms: int
) -> None:
    if math.isnan(value):
        monitor.engine.begin(Subject(FAULT, device, channel), f"{device} {channel} has no reading", now_ms)
    else:
        monitor.engine.end(Subject(FAULT, device, channel), now_ms)
    with monitor.channel(device, channel, unit) as found:
        for each in found:
            each.take_value(value, time_ms, now_ms)


def judge_battery(monitor: Monitor, subject: Subject, low: Threshold, value: float, now_ms: int) -> None:
    if low.excess(value) > 0:
        monitor.engine.begin(subject, f"{subject.node} battery is low", now_ms)
    elif low.is_back(value):
        monitor.engine.end(subject, now_ms)


@lru_cache(4096)
def low_battery(channel: str, unit: str, kind: Kind) -> Threshold | None:
    """Where this channel tells of a low battery. A voltage does not, since the kind of cell is unknown."""
    if quantity_of(channel, unit) is _LEVEL and kind is not Kind.BINARY:
        return Threshold(BATTERY, "", channel, _LEVEL.low or 0, above=False, hysteresis=_RECOVERY)
    if re.search(r"(?i)(battery_?low|low_?battery)$", channel) or (
        channel == "battery" and kind is Kind.BINARY
    ):
        return Threshold(BATTERY, "", channel, 0, above=True)
    return (
        Threshold(BATTERY, "", channel, 1, above=False) if re.search(r"(?i)battery_?ok$", channel) else None
    )
