"""Sensirion SHT40, SHT41 and SHT45 on I²C: temperature and humidity."""

from . import within
from .sensirion import celsius
from .word_sensor import WordSensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"temperature": "°C", "humidity": "%"}
BUS = "i2c"
OPTIONS = {"address": {"choices": (0x44, 0x45, 0x46), "default": 0x44}}
PROBES = {"SHT4x": {"commands": [[0x89]], "read": 6, "checksum": "sensirion"}}  # its serial number


def sampling(options: "dict[str, Any]") -> "dict[str, Any]":
    """One measurement at the highest precision."""
    return {
        "commands": [[0xFD]],
        "wait_ms": 10,
        "words": ["temperature", "humidity"],
        "checksum": "sensirion",
    }


def charge(options: "dict[str, Any]") -> dict[str, float]:
    return {"idle_ua": 0.08, "sample_uc": 0.32 * 8.3}


def convert(quantity: str, word: int, options: "dict[str, Any]") -> float:
    if quantity == "temperature":
        return within(celsius(word), -40, 125)
    # The scale runs from -6 to 119 %, so that a chip's tolerance shows at both ends.
    return min(max(125 * word / 65535 - 6, 0), 100)


def create(board: "Board", options: "dict[str, Any]") -> WordSensor:
    return WordSensor(board, options, sampling(options), convert)
