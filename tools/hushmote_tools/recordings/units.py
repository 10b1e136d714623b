"""Units as headers spell them, and the guard against °F being taken for °C."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from hushmote_models.faults.natures import quantity_of
from hushmote_tools.recordings.batch import Batch
from hushmote_tools.recordings.problems import FileProblem, shown, typed

DEGREES = ("°C", "°F", "K")
_DEGREE = r"(?:[°º˚]|deg(?:rees?)?)[\s._]?"
_SCALES = {
    "°C": rf"(?:{_DEGREE})?(?:c|cel|celsius)|℃",
    "°F": rf"(?:{_DEGREE})?(?:f|fahrenheit)|℉",
    "K": "kelvin",
}
# As in "Temp °F", "temp_f", "TempF" and "office_fahrenheit". A letter alone must follow the quantity.
_IN_A_NAME = re.compile(
    rf"(?:temp|temperature|dew_?point)[\s_.-]?([cf])$|({_DEGREE}[cf]\b|[℃℉]|celsius|fahrenheit)",
    re.IGNORECASE,
)
_LIKE_FAHRENHEIT = (50, 120)  # as °C it is hotter than any weather, and past it lie the errors of sensors


@lru_cache(maxsize=256)
def usual_spelling(unit: str) -> str:
    return next((scale for scale, text in _SCALES.items() if re.fullmatch(text, unit, re.IGNORECASE)), unit)


@lru_cache(maxsize=4096)
def scale_in(name: str) -> str:
    match = _IN_A_NAME.search(name)
    return usual_spelling(match[1] or match[2]) if match else ""


def require_stated(node: str, channel: str, others: Collection[str]) -> None:
    """Values with no unit join a series only where there is no doubt about theirs."""
    if len(units := sorted(set(others) - {""})) > 1 or units in (["°F"], ["K"]):
        option = typed(f"{channel}={units[-1]}")
        raise FileProblem(
            f"no unit is stated for {shown(channel)} of {shown(node)}, which elsewhere is in"
            f" {' and '.join(map(shown, units))}. Give the files that state none their unit: --unit {option}."
        )


class Warmth:
    """A temperature with no unit is judged as °C, so one that reads like °F must be given its unit."""

    def __init__(self) -> None:
        self._lead: defaultdict[tuple[str, str], int] = defaultdict(int)  # of readings like °F, over the rest

    def note(self, batch: Batch) -> None:
        low, high = _LIKE_FAHRENHEIT
        for channel, values in batch.values.items():
            node = batch.node if channel == "value" else ""  # which then names the quantity
            if channel not in batch.units and _is_temperature(node, channel):
                like = np.count_nonzero((values > low) & (values < high))
                self._lead[node, channel] += int(2 * like - np.count_nonzero(values == values))

    def require_celsius(self) -> None:
        for (node, channel), lead in self._lead.items():
            if lead > 0:
                raise FileProblem(
                    f"{shown(node or channel)} has no unit, and reads mostly over {_LIKE_FAHRENHEIT[0]}."
                    f" Use --unit {typed(channel + '=F')} or --unit {typed(channel + '=C')}."
                )


@lru_cache(maxsize=4096)
def _is_temperature(node: str, channel: str) -> bool:
    found = quantity_of(node, channel, "")
    return found is not None and found[0] == "temperature °C"
