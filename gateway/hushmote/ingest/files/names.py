"""What a header says: a role, a channel's name, a unit."""

import re
from functools import lru_cache

from hushmote.ingest.files.problems import FileProblem
from hushmote.ingest.files.units import usual_spelling

MAX_NAME_CHARS = 256
TIME_KEYS = (
    *("time", "timestamp", "datetime", "createdat", "lastchanged", "lastupdated"),
    *("ts", "unixtime", "epoch", "date"),
)
_USUAL_CHANNELS = {"temperature", "humidity", "light", "voltage", "co2", "pressure", "state"}
# Brackets also hold things that are no unit, as in "CO(GT)" and "Temp (indoor)".
_UNIT = re.compile(
    r"(?i:[°º]\s?[cf]?|℃|℉|deg\.?\s?[cf]?|celsius|fahrenheit|kelvin|%\s?(rh)?|rh\s?%|percent|pp[mbt]|lux|lx"
    r"|[hk]?pa|m?bar|psi|(in|mm)hg|db[am]?|volts?|rpm|mph|cel)"
    r"|[CFK]|[µμumkM]?(V|A|W|Wh|Ah|Hz|J|g|m|s|l|L|S)(\^?[23²³])?(/[a-z]{1,3}(\^?[23²³])?)?|cm"
)


@lru_cache(maxsize=8192)
def key(header: str) -> str:
    """A header without letter case, punctuation or anything in brackets, to look its role up by."""
    return re.sub(r"[\W_]", "", re.split(r"[(\[]", header)[0].casefold())


def is_unit(text: str) -> bool:
    return _UNIT.fullmatch(text.strip("()[] ")) is not None


@lru_cache(maxsize=8192)
def channel_and_unit(header: str) -> tuple[str, str]:
    name, unit = unescaped(header), ""
    match = re.fullmatch(r"(.*[^\s_])[\s_]?[(\[（]([^()\[\]]{1,20})[)\]）]", name)
    if match and is_unit(match[2]):
        name, unit = match[1], usual_spelling(match[2].strip())
    return name.lower() if name.lower() in _USUAL_CHANNELS else name, unit


def is_aside(first_cell: str) -> bool:
    """In a list of names: a spreadsheet's total, or the fence around pasted text."""
    return re.match(r"```|\s*(grand )?totals?:?\s*$", first_cell, re.IGNORECASE) is not None


def check(name: str, line: int | None = None) -> None:
    if len(name) > MAX_NAME_CHARS or re.search(r"[\0-\x1f\x7f-\x9f]", name):
        cause = f"cannot be a name, which has at most {MAX_NAME_CHARS} characters and no control characters."
        raise FileProblem(cause, line, name)


def unescaped(name: str) -> str:
    """Without the apostrophe by which an export keeps a spreadsheet from running a name as a formula."""
    name = name.strip()
    return name[1:] if name.startswith(("'=", "'+", "'-", "'@")) else name
