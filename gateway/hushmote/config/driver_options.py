"""Checks a sensor's entry in site.toml against the pins and options that its driver declares."""

import json
import re
from collections.abc import Collection, Mapping
from enum import StrEnum
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hushmote.config.driver_file import DriverFile, built_in_driver, built_in_paths, site_drivers
from hushmote.config.table import Table, suggestion

HIGHEST_PIN = 48  # of any board; which pins a given one has is the caller's to check


class Need(StrEnum):
    """What a pin must be able to do."""

    INPUT = "input"
    OUTPUT = "output"
    ADC = "adc"
    WAKE = "wake"


BUS_PINS: Mapping[str, Mapping[str, Need]] = {
    "i2c": {"sda": Need.OUTPUT, "scl": Need.OUTPUT},
    "spi": {"sck": Need.OUTPUT, "mosi": Need.OUTPUT, "miso": Need.INPUT, "cs": Need.OUTPUT},
    "onewire": {"pin": Need.OUTPUT},
    "uart": {"tx": Need.OUTPUT, "rx": Need.INPUT},
}
POWER_PIN = "powered_by"
LONGEST_POWERED_MS = 45_000  # a node that stays awake for a minute is taken to have hung

_POWER_KEYS = (POWER_PIN, "power_on", "warm_up_ms")
_USUAL_WARM_UP_MS = 100

_RULE_KEYS = ("type", "choices", "range", "default", "help", "family")
_TYPES = {bool: "flag", int: "whole", float: "number", str: "text"}
_LARGEST_WHOLE = 2**31 - 1


def find_driver(entry: Table, site_folder: Path | None) -> DriverFile:
    """Raises ValueError if the file cannot be read."""
    own = site_drivers(site_folder)
    name = entry.choice("driver", [*built_in_paths(), *own])
    if name not in own:
        return built_in_driver(name)
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"rename {own[name]}: a driver's name is a letter, then letters, digits or _")
    if name not in built_in_paths() and find_spec(f"hushmote_node.sensors.{name}"):
        raise ValueError(f"rename {own[name]}: the firmware has its own `{name}`")
    return DriverFile(own[name])


def bus_of(driver: DriverFile, keys: Collection[str]) -> str:
    """Empty for none. A driver that declares no bus is on I²C if its entry's `keys` say so."""
    if bus := driver.text("BUS"):
        return one_of(driver, bus, BUS_PINS)
    return "i2c" if "sda" in keys and "scl" in keys else ""


def pins_of(driver: DriverFile, keys: Collection[str] = ()) -> dict[str, Need]:
    declared = {key: Need(one_of(driver, need, list(Need))) for key, need in driver.constant("PINS").items()}
    bus = dict(BUS_PINS.get(bus_of(driver, keys), {}))
    return bus | declared | bus | ({POWER_PIN: Need.OUTPUT} if POWER_PIN in keys else {})


@cache
def built_in_keys(name: str) -> tuple[str, ...]:
    """All that an entry for this driver may have."""
    return _keys(built_in_driver(name))


def read_options(driver: DriverFile, entry: Table) -> dict[str, Any]:
    """The entry's pins and options, with defaults. Raises ValueError for a mistake in the driver."""
    rules, names = driver.constant("OPTIONS"), entry.names()
    if "OPTIONS" in driver:
        entry.allow(*_keys(driver))
        options = {}
    else:  # it takes any
        options = {key: _json_value(entry, key) for key in names if key != "driver"}
    options |= {key: entry.whole(key, 0, HIGHEST_PIN) for key in pins_of(driver, names)}
    if bus_of(driver, names) == "i2c" and "address" in options:
        entry.whole("address", 0, 127)
    for key, rule in rules.items():
        try:
            options[key] = _option(entry, key, rule)
        except (TypeError, ValueError, LookupError):
            raise ValueError(
                f'{driver.path}: in OPTIONS, "{key}" needs a rule like {{"range": (1, 9), "default": 5}}, '
                f"with keys among {', '.join(_RULE_KEYS)}"
            ) from None
    if bus_of(driver, names) == "uart" and "uart" in entry:
        options["uart"] = entry.whole("uart", 0, 9)
    if POWER_PIN in entry:
        usual_ms = driver.call("timing", options).get("warm_up_ms", _USUAL_WARM_UP_MS)
        options["warm_up_ms"] = entry.whole("warm_up_ms", 0, LONGEST_POWERED_MS, usual_ms)
        options["power_on"] = entry.choice("power_on", ("high", "low"), "high")
    elif stray := [key for key in _POWER_KEYS if key in entry and key not in options]:
        entry.fail(stray[0], f"needs `{POWER_PIN}`, the pin that gives the sensor its power")
    for key, problem in driver.call("problems", options).items():
        if problem:
            entry.fail(key, str(problem))
    return options


def one_of(driver: DriverFile, word: object, known: Collection[str]) -> str:
    """A word of a declaration."""
    if word not in list(known):
        raise ValueError(f"{driver.path}: {word!r} is not known. {suggestion(str(word), known)}")
    return str(word)


def _keys(driver: DriverFile) -> tuple[str, ...]:
    port = ["uart"] if bus_of(driver, ()) == "uart" else []
    return "driver", *pins_of(driver), *port, *driver.constant("OPTIONS"), *_POWER_KEYS


def _option(entry: Table, key: str, rule: dict[str, Any]) -> Any:
    if type(rule) is not dict or set(rule) - set(_RULE_KEYS):
        raise TypeError
    # Unless the rule names a type, it is that of its values.
    examples = [*rule.get("choices", ()), *rule.get("range", ())] or [rule.get("default")]
    kind = rule.get("type") or _TYPES[float if float in map(type, examples) else type(examples[0])]
    if key not in entry and "default" in rule:
        return rule["default"]
    if key not in entry and "help" in rule:
        entry.fail(None, f"`{key}` is missing. {rule['help']}")
    match kind:
        case "flag":
            return entry.flag(key, None)
        case "text":
            return entry.choice(key, rule["choices"]) if "choices" in rule else entry.text(key)
        case "rom":
            return _rom(entry, key, rule["family"])
        case "whole":
            low, high = rule.get("range", (-_LARGEST_WHOLE, _LARGEST_WHOLE))
            value: float = entry.whole(key, low, high)
        case "number":
            value = entry.number(key)
            low, high = rule.get("range", (value, value))
            if not low <= value <= high:
                entry.fail(key, f"must be from {low:g} to {high:g}, not {value:g}")
            value = int(value) if value.is_integer() else value  # a board's floats would round it
        case _:
            raise TypeError
    if value not in rule.get("choices", [value]):
        show = hex if key == "address" else str
        given = f"{value:#x} ({value})" if key == "address" else value
        entry.fail(key, f"must be {' or '.join(map(show, rule['choices']))}, not {given}")
    return value


def _rom(entry: Table, key: str, family: int) -> str:
    """A 1-Wire ROM code. Tools print its bytes in either order; the family and the checksum tell which."""
    digits = re.sub(r"0x|[\s:,-]", "", entry.text(key).lower())
    if not re.fullmatch("[0-9a-f]{16}", digits):
        entry.fail(key, 'must be 16 hexadecimal digits, like "28139bbb0b00001f"')
    either_order = (bytes.fromhex(digits), bytes.fromhex(digits)[::-1])
    roms = [rom for rom in either_order if rom[0] == family and not _one_wire_crc(rom)]
    if not roms:
        entry.fail(key, f"this chip's code starts with {family:02x} and ends in a checksum. Is it a typo?")
    return roms[0].hex()


def _one_wire_crc(data: bytes) -> int:
    remainder = int.from_bytes(data, "little")
    for _ in range(8 * len(data)):
        remainder = remainder >> 1 ^ 0x8C * (remainder & 1)
    return remainder


def _json_value(table: Table, key: str) -> Any:
    value = next(values[key] for _, values in table.layers if key in values)
    if isinstance(value, dict):  # a template may hold more of it
        inner = table.table(key)
        return {name: _json_value(inner, name) for name in inner.names()}
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        table.fail(key, "a node cannot take a date, a time, inf or nan. Put it in quotes")
    return value
