"""Splits the header of a column into a channel's name and its unit."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from hushmote.ingest.files.names import MAX_NAME_CHARS, PLAIN_BRACKETS, unescaped
from hushmote.ingest.files.units import DEGREES, header_symbol, is_unit
from hushmote.quantities import quantity_of
from hushmote.units import find_unit, symbol

_LOWER_CASE_NAMES = {"temperature", "humidity", "light", "voltage", "co2", "pressure", "state"}
# As in "(LGR S/N: 1234, SEN S/N: 1234, LBL: shelf)", "(S-THB 2048771:2051190-1)" and "#9724974".
_SERIAL = re.compile(r"\s*(?:\((?=[^()]*(?:S/N|\d{6}))(?:[^()]|\([^()]*\))*\)|(?:#|\bS/?N:? ?)\d{5,})")
_INPUT_NUMBER = re.compile(r"Ch: ?(\d+) - (?=\S)", re.IGNORECASE)
_BRACKETS = re.compile(r"(.*?)[\s_,]*[(\[]([^()\[\]]{1,20})[)\]]")
_LAST_WORD = re.compile(r"(.*?[^\s_])(\s+|_|(?=[°º℃℉%]))((?:(?i:deg(?:rees?)?|[°º%]) )?[^\s_]+)")
_ALSO_WORDS = ("in", "min", "bar", "year", "bit", "pH", "mw", "mwh")  # mw may be milliwatts or megawatts
_ELECTRICAL = ("voltage", "current", "power", "energy")  # whose phases are A, B and C


class ChannelName(NamedTuple):
    name: str
    unit: str = ""
    marks: tuple[str, ...] = ()  # what else the header says of the sensor, the most readable first


def channel_names(headers: Sequence[str], units: Sequence[str]) -> list[ChannelName]:
    """A name for each column. `units` are those that the table states elsewhere, or empty strings."""
    lettered = {stem for stem, letter in map(_stem_and_letter, headers) if not is_unit(letter.upper())}
    found = []
    for header, stated in zip(headers, units, strict=True):
        parsed = parse_header(header, bool(lettered - {""}) and _stem_and_letter(header)[0] in lettered)
        found.append(parsed._replace(unit=stated or parsed.unit))
    sharing = defaultdict(list)
    for at, each in enumerate(found):
        sharing[each.name].append(at)
    for places in (places for places in sharing.values() if places[1:]):
        apart = _told_apart([found[at] for at in places], [headers[at] for at in places])
        for at, name in zip(places, apart, strict=True):
            found[at] = found[at]._replace(name=name)
    return found


@lru_cache(maxsize=8192)
def parse_header(header: str, is_lettered: bool = False) -> ChannelName:
    """`is_lettered` says that its last letter counts columns, as in "Phase (A)" beside "Phase (B)"."""
    text, marks = unescaped(header).translate(PLAIN_BRACKETS), []
    if len(text) > MAX_NAME_CHARS:
        return ChannelName(text)
    if (serial := _SERIAL.search(text)) and serial.start():
        text = text[: serial.start()] + text[serial.end() :]
        marks = re.findall(r"LBL: ?(.+)\)$", serial[0]) + re.findall(r"\d{4,}(?:-\d+)?", serial[0])[-1:]
    if number := _INPUT_NUMBER.match(text):
        text, marks = text[number.end() :], [number[1], *marks]
    parts = [part.strip() for part in text.split(",")]
    if parts[2:] and is_unit(parts[1]):  # as in "Temperature, *C, Cellar"
        text, marks = ", ".join(parts[:2]), [", ".join(parts[2:]), *marks]
    name, unit = _split_unit(text, is_lettered)
    if not unit and serial and "S/N" in serial[0] and len(parts) == 2:  # HOBO's place for any unit
        name, unit = parts
    name = name or text
    return ChannelName(name.lower() if name.lower() in _LOWER_CASE_NAMES else name, unit, tuple(marks))


def _split_unit(text: str, is_lettered: bool) -> tuple[str, str]:
    if is_unit(text) and not text.isalpha():  # the header is nothing but a unit
        return text, header_symbol(text)
    name, _, tail = text.rpartition(",")
    if bracketed := _BRACKETS.fullmatch(text):
        name, tail = bracketed.groups()
    name, tail = name.strip(), tail.strip()
    if name and is_unit(tail) and not _is_letter(tail) and not (tail in _ALSO_WORDS and _misfits(name, tail)):
        return name, header_symbol(tail)
    if bracketed and (inner := _split_last_word(name, is_lettered=True))[1]:  # as in "Energy Wh (C)"
        return inner[0] + text[len(name) :], inner[1]
    if name and _is_letter(tail) and is_unit(tail) and not is_lettered:
        found = quantity_of(name)
        if not (tail in "AC" and found and found.name in _ELECTRICAL and _misfits(name, tail)):
            return name, header_symbol(tail)
    return _split_last_word(text, is_lettered)


def _split_last_word(text: str, is_lettered: bool) -> tuple[str, str]:
    """Finds a unit that no brackets or comma set off. It stays in a name such as "co2_ppm" or "Min V"."""
    if text.endswith((")", "]")) or not (match := _LAST_WORD.fullmatch(text)):
        return text, ""
    name, gap, word = match.groups()
    found = quantity_of(name)
    fits = bool(found and found.unit and found.takes(word))
    if _is_letter(word):
        is_figure = word in "VW" and name.lower() in ("min", "max", "avg", "mean", "batt")
        is_sure = (fits or is_figure) and not is_lettered and symbol(word) not in DEGREES  # see scale_in
        return text, symbol(word) if is_sure and find_unit(word) else ""
    is_symbol = (not word.isalpha() or symbol(word) == word) and word not in _ALSO_WORDS
    if is_unit(word) and (is_symbol or (fits and word not in _ALSO_WORDS[-2:])):
        return text if gap == "_" else name.rstrip(" -:/") or text, header_symbol(word)
    return text, ""


def _is_letter(text: str) -> bool:
    return len(text) == 1 and text.isalpha()


def _misfits(name: str, unit: str) -> bool:
    found = quantity_of(name)
    return found is not None and not found.takes(unit)


def _stem_and_letter(header: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.{1,80}[\s_(\[])([a-z])[)\]]?", header.casefold())
    return (match[1], match[2]) if match else ("", "")


def _told_apart(alike: list[ChannelName], headers: list[str]) -> list[str]:
    """Names for columns that would share one. Those with nothing to go by keep it, and are refused."""
    name = alike[0].name
    for place in (0, -1):
        names = [f"{name} {each.marks[place]}" if each.marks else name for each in alike]
        if len(set(names)) == len(names):
            return names
    if len({each.unit for each in alike}) == len(alike):
        return [
            header if parse_header(header).unit or not each.unit else f"{name} ({each.unit})"
            for each, header in zip(alike, headers, strict=True)
        ]
    if all(each.unit or each.marks for each in alike):
        return [f"{name} {number}" for number in range(1, len(alike) + 1)]
    return [name] * len(alike)
