"""Reads numbers and JSON out of MQTT payloads, which anyone on the broker may have written."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Reading
from hushmote.names import MAX_NAME_LENGTH
from hushmote.quantities import quantity_of
from hushmote.units import find_unit, symbol

MAX_PAYLOAD_BYTES = 64_000
MAX_DEPTH = 8
MAX_VALUES = 2000

Path = tuple[str, ...]

_SWITCHED = {"on": 1.0, "true": 1.0, "open": 1.0, "off": 0.0, "false": 0.0, "closed": 0.0}
_FAILED = ("nan", "none", "null", "unknown", "unavailable")
_AVAILABLE = {"online": True, "true": True, "1": True, "offline": False, "false": False, "0": False}
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)
# Digits in quotes that are bytes in hexadecimal, or a serial number: long, padded, or with an e among them.
_CODE = re.compile(r"\d{11,}|0\d{5,}|\d+e\d+")
_CODE_KEY = re.compile(r"(?i:data|payload|raw|hex|code|mac|serial|uuid|eui|imei|addr(?:ess)?|(?:^|_)id)$|Id$")
# What a receiver or a decoder says of a message, and not of the place.
_METADATA = re.compile(
    r"(^|_)(rssi|snr|noise|freq[12]?|f_?port|f_?cnt|time|timestamp|protocol|mic|mod|flags|version|"
    r"(sequence|message)_(num|type)|sn|id|raw|bytes|payload|valid|err)$",
    re.IGNORECASE,
)
_USUAL_UNITS = ("temperature", "dew_point", "humidity", "moisture", "co2", "pm25", "pm10", "battery_level")


class Received(NamedTuple):
    topic: str
    payload: bytes
    retained: bool  # the broker kept it from before we subscribed
    time_ms: int


class Report(NamedTuple):
    """What one JSON message says, whichever device its topic makes it."""

    readings: dict[str, Reading]
    model: str = ""
    sender: str = ""  # the sensor's id, if the message gives one
    name: str = ""
    sent_ms: int | None = None
    heard: bool = True
    problem: str = ""
    is_relayed: bool = False  # by a receiver that hears many sensors


class Unreadable(ValueError):
    """Why a message cannot be read, in words for the owner."""


def parse(payload: bytes, limit: int = MAX_PAYLOAD_BYTES) -> Any:
    """Parses JSON, with every number a float. Anything else is given as text."""
    if len(payload) > limit:
        raise Unreadable(f"its message is larger than the limit of {limit // 1000:,} kB")
    text = payload.decode("utf-8-sig", "replace").strip("\0 \t\r\n")
    try:
        return json.loads(text, parse_int=float)
    except RecursionError:
        raise Unreadable(f"its JSON is nested deeper than the limit of {MAX_DEPTH}") from None
    except ValueError as error:
        if text.startswith(("{", "[")):
            raise Unreadable(f"its message is not valid JSON ({error})") from None
        return text


def leaves(value: Any) -> list[tuple[Path, Any]]:
    """Flattens JSON into paths and values. The items of a list are numbered from 1."""
    found = list(islice(_leaves(value, ()), MAX_VALUES + 1))
    if len(found) > MAX_VALUES:
        raise Unreadable(f"its message has more than the limit of {MAX_VALUES:,} values")
    return found


def step(key: object) -> str:
    """One part of a path. All the values under it repeat it, so what is too long for a name is cut."""
    return str(key)[: MAX_NAME_LENGTH + 1]


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if not isinstance(value, dict | list):
        yield path, value
    elif len(path) >= MAX_DEPTH:
        raise Unreadable(f"its JSON is nested deeper than the limit of {MAX_DEPTH}")
    else:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _leaves(inner, (*path, step(key)))


def reading_of(value: Any, key: str = "") -> Reading | None:
    """A value as a reading, or None for text. Numbers may be in quotes, and a failed reading is NaN."""
    if isinstance(value, float):
        return Reading(value)
    word = str(value).strip().lower()
    if word in _SWITCHED:
        return Reading(_SWITCHED[word], kind=Kind.BINARY)
    if word.lstrip("+-") in _FAILED:
        return Reading(math.nan)
    is_code = _CODE.fullmatch(word) or (word.isdecimal() and len(word) > 3 and _CODE_KEY.search(key))
    return Reading(float(word)) if len(word) < 40 and _DECIMAL.fullmatch(word) and not is_code else None


def measurement(name: str, value: Any) -> Reading | None:
    """A decoder's field with the unit that its name states, or else the usual one. None for metadata."""
    reading = None if _METADATA.search(name) else reading_of(value, name)
    if not reading or reading.kind is not Kind.ANALOGUE:
        return reading
    if unit := _unit_in_name(name):
        return replace(reading, unit=unit, kind=Kind.COUNTER if unit in ("Wh", "kWh") else Kind.ANALOGUE)
    quantity = quantity_of(name)
    is_air_pressure = quantity and quantity.name == "pressure" and 600 < (reading.value or 0) < 1100
    if quantity and (quantity.name in _USUAL_UNITS or is_air_pressure):
        return replace(reading, unit=quantity.unit, is_unit_assumed=True)
    return reading


@lru_cache(maxsize=4096)
def _unit_in_name(name: str) -> str:
    """The unit in a name such as "temperature_F", "wind_avg_km_h", "BatV" and "TempC_SHT"."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", name[-MAX_NAME_LENGTH:]).split("_")
    if words[2:] and find_unit(ratio := "/".join(words[-2:])):
        return symbol(ratio)
    if words[-1] in ("h", "s") and words[2:] and (words[-2] == "mi" or find_unit(words[-2])):
        return "mph" if words[-2:] == ["mi", "h"] else "/".join(words[-2:])
    for at, word in reversed(list(enumerate(words))):
        quantity, unit = quantity_of("_".join(words[:at])), find_unit(word.rstrip("0123456789"))
        if not unit or not (at or unit.symbol == "lx"):
            continue
        if quantity and quantity.unit and quantity.takes(unit.symbol):
            return unit.symbol
        is_plain = len(word) > 1 and word.lower() not in ("in", "min", "bar", "meter", "bit", "second")
        if word == words[-1] and (is_plain or word in ("V", "W") or words[-2:] == ["rain", "in"]):
            return unit.symbol
    return ""


def time_ms(sent: Any) -> int | None:
    """Parses ISO 8601 with a zone, or seconds since 1970."""
    try:
        moment = datetime.fromisoformat(sent) if isinstance(sent, str) else None
        return round((moment.timestamp() if moment and moment.tzinfo else sent) * 1000.0)
    except (TypeError, ValueError, OverflowError):
        return None


def sender_id(device_id: str, sender: str) -> str:
    """The id of one of the sensors that share a device's topic."""
    return f"{device_id}#{re.sub('[#+]|^/', '-', sender[:MAX_NAME_LENGTH])}"


def availability(payload: bytes) -> bool | None:
    said = parse(payload)
    word = str(said.get("state") if isinstance(said, dict) else said)
    return _AVAILABLE.get(word.lower().removesuffix(".0"))
