"""What the fault model is told of a channel beforehand. One of no known quantity has only its own past."""

from functools import lru_cache
from typing import NamedTuple

from hushmote.quantities import is_setpoint, quantity_of
from hushmote.units import SAME, Conversion, symbol
from hushmote_models.faults.trace import Nature

_TOLD_BY_UNIT = ("temperature", "light")  # other units, such as V, serve signals of every size
_PIPE_UNITS = ("bar", "psi")  # a boiler's or a tyre's pressure does not follow the weather


class Prior(NamedTuple):
    group: str  # neighbours share it
    nature: Nature
    conversion: Conversion = SAME  # from the channel's unit to that of its group and nature


@lru_cache(maxsize=4096)
def prior_of(node: str, channel: str, unit: str) -> Prior | None:
    """None for a value that somebody chooses."""
    name = node if channel == "value" else channel  # a file of one column is named for what it holds
    if is_setpoint(name):
        return None
    found = quantity_of(name, unit)
    if found and found.grain and symbol(unit) not in _PIPE_UNITS:
        is_named = quantity_of(name) is found
        if (is_named or found.name in _TOLD_BY_UNIT) and (conversion := found.conversion(unit)):
            return Prior(found.name, Nature(found.grain, found.abruptness, *found.plausible), conversion)
    return Prior(f"{name.casefold()} in {symbol(unit)}", Nature())
