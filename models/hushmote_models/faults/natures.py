"""Tells a channel's quantity from its names and unit. Any other is judged by its own past alone."""

import re
from functools import cache

from hushmote_models.faults.trace import Nature

# By quantity: the words that name it, and its nature in each unit. The first unit is taken if none is given.
_KNOWN = {
    "temperature": (
        "temperature|temp|dewpoint",
        {"°C": Nature(0.1, 0, -40, 60), "°F": Nature(0.18, 0, -40, 140), "K": Nature(0.1, 0, 233, 333)},
    ),
    "humidity": ("humidity|rh", {"%": Nature(0.5, 0.5, 0, 100), "%RH": Nature(0.5, 0.5, 0, 100)}),
    "pressure": ("pressure", {"hPa": Nature(0.2, 0.5), "mbar": Nature(0.2, 0.5)}),
    "co2": ("co2", {"ppm": Nature(12, 0.5, 250)}),
    "light": ("light|illuminance|brightness|lux", {"lx": Nature(20)}),
    "battery": ("battery|voltage", {"V": Nature(0.02)}),
}
_CHOSEN = re.compile("set_?point|target")


@cache
def quantity_of(node: str, channel: str, unit: str) -> tuple[str, Nature] | None:
    """A name that neighbours share, and the nature. None for a value that somebody chooses."""
    # A file of one column is named for what it holds.
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", node if channel == "value" else channel).lower()
    if _CHOSEN.search(name):
        return None
    for quantity, (words, natures) in _KNOWN.items():
        named = re.search(f"(^|_)({words})(_|$)", name) and "ratio" not in name
        its_unit = unit or next(iter(natures))
        if its_unit in natures and (named or unit in ("°C", "°F", "lx")):
            return f"{quantity} {its_unit}", natures[its_unit]
    return f"{name} {unit}", Nature()
