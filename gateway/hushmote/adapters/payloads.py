"""Reads numbers and JSON out of MQTT payloads, which anyone on the broker may have written."""

import json
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from hushmote.config.settings import Kind
from hushmote.ingest.devices.observation import Reading
from hushmote.names import MAX_NAME_LENGTH

MAX_PAYLOAD_BYTES = 64_000
MAX_DEPTH = 8
MAX_VALUES = 2000

Path = tuple[str, ...]

_SWITCHED = {"on": 1.0, "true": 1.0, "open": 1.0, "off": 0.0, "false": 0.0, "closed": 0.0}
_FAILED = ("nan", "none", "null", "unknown", "unavailable")
_AVAILABLE = {"online": True, "true": True, "1": True, "offline": False, "false": False, "0": False}


class Received(NamedTuple):
    topic: str
    payload: bytes
    retained: bool  # the broker kept it from before we subscribed
    time_ms: int


class Unreadable(ValueError):
    """In words for the owner."""


def parse(payload: bytes, limit: int = MAX_PAYLOAD_BYTES) -> Any:
    """JSON with every number a float, or else the bare text."""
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
    """The items of a list are numbered from 1."""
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


def reading_of(value: Any) -> Reading | None:
    """Numbers may come in quotes. A failed reading is NaN, and other text is no reading at all."""
    if isinstance(value, float):
        return Reading(value)
    word = str(value).strip().lower()
    if word in _SWITCHED:
        return Reading(_SWITCHED[word], kind=Kind.BINARY)
    try:
        return Reading(math.nan if word in _FAILED else float(word))
    except ValueError:
        return None


def availability(payload: bytes) -> bool | None:
    said = parse(payload)
    word = str(said.get("state") if isinstance(said, dict) else said)
    return _AVAILABLE.get(word.lower().removesuffix(".0"))
