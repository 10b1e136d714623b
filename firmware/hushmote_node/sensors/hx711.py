"""Avia HX711 with a load cell on channel A, at a gain of 128: weight."""

from ..core.frame import ABSENT, OUT_OF_RANGE, WIRING
from . import SensorFault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"weight": "kg"}
PINS = {"sck": "output", "dout": "input"}
OPTIONS = {
    "counts_per_kg": {
        "type": "number",
        "help": "Set it to 1 to see the chip's counts, and weigh a known load",
    },
    "zero_counts": {"default": 0},
}

_SETTLING_MS = 400  # after waking, at the usual 10 conversions a second
_CONVERSION_MS, _POLL_MS, _POLLS = 100, 10, 50
_CONVERSIONS = 3  # the median outvotes one with a slipped bit, since there is no checksum


class Hx711:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._options = options
        self._clock = board.output(options["sck"], 1)  # while it stays high, the chip and the cell are off
        self._data = board.input(options["dout"], "up")
        self._counts: int | None = None

    def start(self) -> int:
        self._counts = None
        self._clock.value(0)
        return _SETTLING_MS

    def read(self, quantity: str) -> float:
        if self._counts is None:
            try:
                self._counts = sorted([self._conversion() for _ in range(_CONVERSIONS)])[_CONVERSIONS // 2]
            finally:
                self._clock.value(1)
        if self._counts in (-0x800000, 0x7FFFFF):
            raise SensorFault(OUT_OF_RANGE, "the cell is overloaded, or a lead is broken")
        return float((self._counts - self._options["zero_counts"]) / self._options["counts_per_kg"])

    def _conversion(self) -> int:
        for _ in range(_POLLS):
            if not self._data.value():
                break
            self._board.wait(_POLL_MS)
        else:
            raise SensorFault(ABSENT, "the chip has no conversion ready")
        bits = self._board.shift_in(self._clock, self._data, 25)
        if not bits & 1:  # the 25th pulse chooses the gain, and takes DOUT high
            raise SensorFault(WIRING, "DOUT stays low")
        return (bits >> 1 ^ 0x800000) - 0x800000


def problems(options: "dict[str, Any]") -> "dict[str, Any]":
    return {"counts_per_kg": options["counts_per_kg"] == 0 and "cannot be 0"}


def timing(options: "dict[str, Any]") -> dict[str, int]:
    return {"measuring_ms": _SETTLING_MS + (_CONVERSIONS - 1) * _CONVERSION_MS}


def charge(options: "dict[str, Any]") -> dict[str, float]:
    """The chip draws 1.5 mA while it is on, and a cell of 1 kΩ about 3 mA."""
    return {"idle_ua": 1, "sample_uc": 4.5 * (_SETTLING_MS + (_CONVERSIONS - 1) * _CONVERSION_MS)}


create = Hx711
