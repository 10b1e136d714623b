"""Sensirion SHT30, SHT31, SHT35 and SHT85 on I²C: temperature and humidity."""

from . import within
from .sensirion import celsius
from .word_sensor import WordSensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"temperature": "°C", "humidity": "%"}
BUS = "i2c"
OPTIONS = {"address": {"choices": (0x44, 0x45), "default": 0x44}}
PROBES = {"SHT3x": {"commands": [[0xF3, 0x2D]], "read": 3, "checksum": "sensirion"}}  # its status


def sampling(options: "dict[str, Any]") -> "dict[str, Any]":
    """A single shot at high repeatability, without clock stretching."""
    return {
        "commands": [[0x24, 0x00]],
        "wait_ms": 18,  # it takes up to 15.5, and the clock may run fast
        "words": ["temperature", "humidity"],
        "checksum": "sensirion",
    }


def charge(options: "dict[str, Any]") -> dict[str, float]:
    return {"idle_ua": 0.2, "sample_uc": 0.6 * 15}


def convert(quantity: str, word: int, options: "dict[str, Any]") -> float:
    if quantity == "temperature":
        return within(celsius(word), -40, 125)
    return 100 * word / 65535


def create(board: "Board", options: "dict[str, Any]") -> WordSensor:
    return WordSensor(board, options, sampling(options), convert)
