"""Aosong DHT22 (AM2302) on its single wire: temperature and humidity.

Asking starts a measurement and gives the one before, which may be a whole period old. So a sample asks twice.
"""

from ..core.frame import CHECKSUM, POWER_UP
from . import SensorFault, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"temperature": "°C", "humidity": "%"}
PINS = {"pin": "output"}
OPTIONS: "dict[str, Any]" = {}

_POWER_UP_MS, _MEASURING_MS = 2000, 2200
_ASKING_MS = 268  # MicroPython's, nearly all of it before the data


class Dht22:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._pin = options["pin"]
        self._data = b""

    def start(self) -> int:
        self._data = b""
        self._board.wait(max(_POWER_UP_MS - self._board.now_ms(), 0))
        self._board.dht(self._pin)
        return _MEASURING_MS

    def read(self, quantity: str) -> float:
        data = self._data = self._data or self._board.dht(self._pin)
        if sum(data[:4]) & 0xFF != data[4]:
            raise SensorFault(CHECKSUM)
        if not any(data):  # which has a good checksum
            raise SensorFault(POWER_UP, "the sensor has not measured")
        if quantity == "humidity":
            return within((data[0] << 8 | data[1]) / 10, 0, 100)
        tenths = data[2] << 8 | data[3]
        if tenths & 0x8000:  # the data sheet has a sign bit, and some sensors send two's complement
            tenths = tenths - 0x10000 if tenths & 0x4000 else 0x8000 - tenths
        return within(tenths / 10, -40, 80)


def timing(options: "dict[str, Any]") -> dict[str, int]:
    return {
        "measuring_ms": 2 * _ASKING_MS + _MEASURING_MS,
        "shortest_period_s": 5,
        "warm_up_ms": _POWER_UP_MS,
    }


def charge(options: "dict[str, Any]") -> dict[str, float]:
    """An estimate: the data sheet gives 1.5 mA while it measures, and not for how long."""
    return {"idle_ua": 50, "sample_uc": 1.5 * 2 * _ASKING_MS}


create = Dht22
