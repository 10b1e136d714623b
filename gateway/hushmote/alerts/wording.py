"""The text of alerts."""

import re
from datetime import UTC, datetime, tzinfo

from hushmote.config.settings import SiteConfig
from hushmote.config.thresholds import Threshold
from hushmote.errors import UserError

_OPENINGS = frozenset(("door", "window", "gate", "lid", "open", "opening", "contact"))
_DETECTED = frozenset(("motion", "movement", "occupancy", "presence", "smoke", "leak", "gas", "vibration"))


def condition(node: str, threshold: Threshold, verb: str, is_binary: bool) -> str:
    """Such as "fridge temperature is above 8 °C (vaccines)" or "door1 is open (left open)"."""
    channel = threshold.channel
    if is_binary:
        state = _state(channel, threshold.above)
    else:
        state = f"{'above' if threshold.above else 'below'} {threshold.level:.15g} {threshold.unit}".strip()
    is_named = is_binary and state in ("open", "closed") and channel.casefold() in ("open", *_words(node))
    return f"{node if is_named else f'{node} {channel}'} {verb} {state} ({threshold.table_name})"


def reading_in_words(value: float, unit: str, bound: float = 0) -> str:
    """With no more digits than a sensor has, though a calibration or a conversion makes more."""
    digits = float(f"{value:.5g}") if abs(value) < 1e5 else round(value)
    return f"{digits:.15g} {unit}".strip() + (f" (±{bound:.3g})" if bound else "")


def zone_of(config: SiteConfig) -> tzinfo:
    try:
        return config.time_zone
    except UserError:  # no reason to hold back an alert, whose times name their zone
        return UTC


def local_time(time_ms: int, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(time_ms / 1000, zone):%a %-d %b %H:%M %Z}"


def _state(channel: str, is_on: bool) -> str:
    """The last word names the thing, so "door_battery" is no door."""
    word = ("", *_words(channel))[-1]
    off, on = (
        ("closed", "open")
        if word in _OPENINGS
        else ("clear", "detected")
        if word in _DETECTED
        else ("off", "on")
    )
    return on if is_on else off


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.casefold())
