"""Degrees as files spell them."""

import re
from collections.abc import Collection, Sequence

from hushmote.ingest.files.problems import FileProblem, shown, typed
from hushmote.units import UNITS, symbol

DEGREES = ("°C", "°F", "K")
_SCALES = {unit.symbol: f"{unit.spelling}|(?-i:{unit.symbol})" for unit in UNITS if unit.symbol in DEGREES}
_SCALES["°F"] += "|f"
_DEGREE = r"(?:[°º˚]|deg(?:rees?)?)[\s._]?"
# As in "Temp °F", "temp_f", "TempF" and "office_fahrenheit". A letter alone must follow the quantity.
_IN_A_NAME = re.compile(
    rf"(?:temp|temperature|dew_?point)[\s_.-]?([cf])$|({_DEGREE}[cf]\b|[℃℉]|celsius|fahrenheit)",
    re.IGNORECASE,
)


def usual_spelling(unit: str) -> str:
    """Other units stay as the file has them."""
    return symbol(unit) if symbol(unit) in DEGREES else unit


def scale_in(name: str, others: Collection[str]) -> str:
    """Beside temp_a or temp_e, which `others` has in lower case, temp_f is only the sixth probe."""
    match = _IN_A_NAME.search(name)
    if match and match[1] and any(name[:-1].casefold() + letter in others for letter in "abde"):
        return ""
    return usual_spelling(match[1] or match[2]) if match else ""


def without_unit(cells: Sequence[str], unit: str) -> Sequence[str]:
    """A dashboard or a spreadsheet may save 21.5 °C as it shows it."""
    if not unit or unit[-1] not in (text := "\0".join(cells)):
        return cells
    spelled = f"(?i:{_SCALES[unit]})" if unit in _SCALES else re.escape(unit)
    return re.sub(rf"(?<=\d)\s*(?:{spelled})\s*(?=\0|\Z)", "", text).split("\0")


def require_stated(node: str, channel: str, others: Collection[str]) -> None:
    """Values with no unit never join a channel that has one, since they may be in another."""
    if units := sorted(set(others) - {""}):
        option = typed(f"{channel}={units[-1]}")
        raise FileProblem(
            f"no unit is stated for {shown(channel)} of {shown(node)}, which elsewhere is in"
            f" {' and '.join(map(shown, units))}. Give the files that state none their unit: --unit {option}."
        )
