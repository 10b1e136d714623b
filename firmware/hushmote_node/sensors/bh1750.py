"""ROHM BH1750 on I²C: illuminance."""

from ..core.frame import OUT_OF_RANGE
from . import SensorFault
from .word_sensor import WordSensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"light": "lx"}
BUS = "i2c"
OPTIONS = {
    "address": {"choices": (0x23, 0x5C), "default": 0x23},
    "exposure": {"range": (31, 254), "default": 31},
}
PROBES = {"BH1750": {"read": 0}}

_POWER_ON, _MEASURE_ONCE, _EXPOSURE_HIGH, _EXPOSURE_LOW = 0x01, 0x20, 0x40, 0x60

# At the nominal exposure. Both grow in proportion to it.
_NOMINAL_EXPOSURE, _COUNTS_PER_LX, _MEASURING_MS = 69, 1.2, 180
_WAIT_MS = 198  # a tenth more, for a clock that runs fast: until it is done, the chip gives its last reading


def sampling(options: "dict[str, Any]") -> "dict[str, Any]":
    """The chip wants a stop after each opcode, so each is a command of its own."""
    exposure = options["exposure"]
    high, low = _EXPOSURE_HIGH | exposure >> 5, _EXPOSURE_LOW | exposure & 31
    return {
        "commands": [[_POWER_ON], [high], [low], [_MEASURE_ONCE]],
        "wait_ms": _WAIT_MS * exposure // _NOMINAL_EXPOSURE + 1,
        "words": ["light"],
    }


def charge(options: "dict[str, Any]") -> dict[str, float]:
    return {"idle_ua": 0.01, "sample_uc": 0.12 * _MEASURING_MS * options["exposure"] / _NOMINAL_EXPOSURE}


def convert(quantity: str, word: int, options: "dict[str, Any]") -> float:
    if word == 0xFFFF:
        raise SensorFault(OUT_OF_RANGE, "too bright for this exposure")
    return float(word * _NOMINAL_EXPOSURE / (_COUNTS_PER_LX * options["exposure"]))


def create(board: "Board", options: "dict[str, Any]") -> WordSensor:
    return WordSensor(board, options, sampling(options), convert)
