"""Vishay VEML7700 on I²C: illuminance. It runs at its lowest gain, the one that suits daylight too."""

from ..core.frame import ABSENT, OUT_OF_RANGE
from . import SensorFault, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"light": "lx"}
BUS = "i2c"
OPTIONS = {
    "address": {"choices": (0x10,), "default": 0x10},
    "integration_ms": {"choices": (25, 50, 100, 200, 400, 800), "default": 100},
    "correction": {"default": True},
}
PROBES = {"VEML7700": {"read": 0}}

_CONFIG, _POWER_SAVING, _LIGHT = 0, 3, 4
_EIGHTH_GAIN, _SHUT_DOWN = 0x1000, 0x0001
_INTEGRATION = {25: 12, 50: 8, 100: 0, 200: 1, 400: 2, 800: 3}
_LX_MS_PER_COUNT = 53.76  # 0.0042 lx at 16 times this gain and 800 ms. Older data sheets had 0.0036
_WAKING_MS = 4


class Veml7700:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._bus = board.i2c(options["sda"], options["scl"])
        self._options = options
        self._config = _EIGHTH_GAIN | _INTEGRATION[options["integration_ms"]] << 6
        self._counts: int | None = None

    def start(self) -> int:
        """The chip has no flag for a new value and its clock is loose, so it gets twice its time."""
        self._counts = None
        self._write(_POWER_SAVING, 0)
        self._write(_CONFIG, self._config | _SHUT_DOWN)  # it is set up while it is off
        self._write(_CONFIG, self._config)
        return int(2 * self._options["integration_ms"] + _WAKING_MS)

    def read(self, quantity: str) -> float:
        if self._counts is None:
            config, counts = self._read(_CONFIG), self._read(_LIGHT)
            self._write(_CONFIG, self._config | _SHUT_DOWN)
            if config != self._config:
                raise SensorFault(ABSENT, "the chip has restarted, or is no VEML7700")
            self._counts = counts
        if self._counts == 0xFFFF:
            raise SensorFault(OUT_OF_RANGE, "too bright for this integration time")
        lx = self._counts * _LX_MS_PER_COUNT / self._options["integration_ms"]
        if self._options["correction"]:  # Vishay's, for the chip reads low in bright light
            lx *= 1.0023 + lx * (8.1488e-5 + lx * (-9.3924e-9 + lx * 6.0135e-13))
        return within(lx, 0, 140_000)

    def _write(self, register: int, word: int) -> None:
        self._bus.writeto(self._options["address"], bytes((register, word & 0xFF, word >> 8)))

    def _read(self, register: int) -> int:
        return int.from_bytes(self._bus.readfrom_mem(self._options["address"], register, 2), "little")


def timing(options: "dict[str, Any]") -> dict[str, int]:
    return {"measuring_ms": 2 * options["integration_ms"] + _WAKING_MS}


def charge(options: "dict[str, Any]") -> dict[str, float]:
    return {"idle_ua": 0.5, "sample_uc": 0.045 * 2 * options["integration_ms"]}


create = Veml7700
