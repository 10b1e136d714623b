"""Recognises units as files spell them."""

import re
from collections.abc import Collection, Sequence

from hushmote.ingest.files.problems import FileProblem, shown, typed
from hushmote.units import base_unit, find_unit, symbol

DEGREES = ("°C", "°F", "K")
_DEGREE = r"(?:[°º˚]|deg(?:rees?)?)[\s._]?"
# As in "Temp °F", "temp_f", "TempF" and "office_fahrenheit". A letter alone must follow the quantity.
_IN_A_NAME = re.compile(
    rf"(?:temp|temperature|dew_?point)[\s_.-]?([cf])$|({_DEGREE}[cf]\b|[℃℉]|celsius|fahrenheit)",
    re.IGNORECASE,
)
_RATIO = re.compile(r"[^\W\d_]{1,6}(?:\^?[23²³])?(?:/([^\W\d_]+)(?:\^?[23²³])?)+")
_AFTER_A_NUMBER = re.compile(r"[-+−]?[\d.,]*\d\s*([^\d\s.,].{0,11})")
_MAX_UNIT_CHARS = 20


def is_unit(text: str) -> bool:
    """Whether this is a known unit, or anything per length, time, mass or volume, such as Bq/m3."""
    text = text.strip("()[] ")
    if len(text) == 1:
        return text in "%°℃℉CFKVAWJgmslL"
    if len(text) > _MAX_UNIT_CHARS:
        return False
    ratio = _RATIO.fullmatch(text)
    return bool(find_unit(text) or (ratio and base_unit(ratio[1].lower()) in ("m", "s", "g", "L")))


def usual_spelling(unit: str) -> str:
    """Degrees get their symbol, and other units stay as they are."""
    return symbol(unit) if symbol(unit) in DEGREES else unit


def header_symbol(unit: str) -> str:
    """The symbol of a unit in a header. It is not sought where it would make mS a time, or dBA plain dB."""
    unit = unit.strip("()[] ")
    return unit if base_unit(unit) in ("s", "dB") else symbol(unit)


def scale_in(name: str, others: Collection[str]) -> str:
    """The temperature scale in a name. Beside temp_a or temp_e (in `others`), temp_f is the sixth probe."""
    match = _IN_A_NAME.search(name)
    if match and match[1] and any(name[:-1].casefold() + letter in others for letter in "abde"):
        return ""
    return usual_spelling(match[1] or match[2]) if match else ""


def unit_in_cell(cell: str) -> str:
    """The unit of a cell such as "21.5 °C", or an empty string."""
    match = _AFTER_A_NUMBER.fullmatch(cell.strip()) if len(cell) < 60 else None
    return header_symbol(match[1]) if match and is_unit(match[1]) else ""


def without_unit(cells: Sequence[str], unit: str) -> Sequence[str]:
    """Takes the column's unit off each cell: a dashboard or a spreadsheet may save 21.5 °C as it shows it."""
    if not unit or not (text := "\0".join(cells)).encode().translate(None, b"0123456789.,- \0"):
        return cells

    def cut(match: re.Match[str]) -> str:
        return "" if header_symbol(match[1]) == header_symbol(unit) else match[0]

    return re.sub(r"(?<=\d)\s{0,4}([^\d\s\0.,][^\0]{0,19})(?=\0|\Z)", cut, text).split("\0")


def require_stated(node: str, channel: str, others: Collection[str]) -> None:
    """Values with no unit never join a channel that has one, since they may be in another."""
    if units := sorted(set(others) - {""}):
        option = typed(f"{channel}={units[-1]}")
        raise FileProblem(
            f"no unit is stated for {shown(channel)} of {shown(node)}, which elsewhere is in"
            f" {' and '.join(map(shown, units))}. Give the files that state none their unit: --unit {option}."
        )
