"""Checks a driver's `sampling(options)`: its description, as data, of how its sensor is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hushmote.config.driver_file import DriverFile
from hushmote_node.sensors import LONGEST_MEASUREMENT_MS

_KEYS = ("commands", "wait_ms", "words", "checksum", "signed")


@dataclass(frozen=True)
class Sampling:
    commands: tuple[bytes, ...]  # each is written between a start and a stop
    wait_ms: int
    words: tuple[str, ...]  # the quantity of each 16-bit word that is then read
    checked: bool  # each word is followed by Sensirion's CRC-8


def read_sampling(driver: DriverFile, options: Mapping[str, Any]) -> Sampling | None:
    """None if the driver has no such description. Raises ValueError for a wrong one."""
    if "sampling" not in driver:
        return None
    declared = driver.call("sampling", options)
    commands, wait_ms, words = (declared.get(key) for key in _KEYS[:3])
    if unknown := set(declared) - set(_KEYS):
        problem = f'has no key "{min(unknown)}". Its keys are {", ".join(_KEYS)}'
    elif not (type(commands) is list and all(map(_is_command, commands))):
        problem = 'needs "commands", a list of lists of bytes, like [[0x24, 0x00]]'
    elif not (type(wait_ms) is int and 0 <= wait_ms <= LONGEST_MEASUREMENT_MS):
        problem = f'needs "wait_ms", a whole number from 0 to {LONGEST_MEASUREMENT_MS}'
    elif not (type(words) is list and words and all(type(word) is str for word in words)):
        problem = 'needs "words", the quantity of each word in turn, like ["temperature", "humidity"]'
    elif declared.get("checksum") not in (None, "sensirion"):
        problem = 'knows only the "checksum" "sensirion"'
    elif not all(type(options.get(key)) is int for key in ("sda", "scl", "address")):
        problem = "is for a sensor on I²C, so the entry needs `sda`, `scl` and `address`"
    else:
        return Sampling(tuple(map(bytes, commands)), wait_ms, tuple(words), bool(declared.get("checksum")))
    raise ValueError(f"{driver.path}: `sampling` {problem}")


def _is_command(command: object) -> bool:
    return type(command) is list and all(type(byte) is int and 0 <= byte <= 255 for byte in command)
