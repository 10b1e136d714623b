"""Aosong AHT20, AHT21, AHT25 and DHT20 on I²C: temperature and humidity."""

from ..core.frame import CHECKSUM, NO_READING, POWER_UP
from . import SensorFault, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"temperature": "°C", "humidity": "%"}
BUS = "i2c"
OPTIONS = {"address": {"choices": (0x38,), "default": 0x38}}
PROBES = {"AHT20": {"read": 0}}

_MEASURE = b"\xac\x33\x00"
_BUSY, _CALIBRATED = 0x80, 0x18  # in the status byte
_CALIBRATION_REGISTERS, _WRITE_REGISTER = b"\x1b\x1c\x1e", 0xB0
_MEASURING_MS, _POLL_MS, _POLLS = 85, 10, 10


class Aht20:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._bus = board.i2c(options["sda"], options["scl"])
        self._address = options["address"]
        self._data = b""

    def start(self) -> int:
        self._data = b""
        if self._bus.readfrom(self._address, 1)[0] & _CALIBRATED != _CALIBRATED:
            self._load_calibration()
        self._bus.writeto(self._address, _MEASURE)
        return _MEASURING_MS

    def read(self, quantity: str) -> float:
        data = self._data = self._data or self._fetch()
        humidity = data[1] << 12 | data[2] << 4 | data[3] >> 4
        temperature = (data[3] & 15) << 16 | data[4] << 8 | data[5]
        if not (humidity or temperature):
            raise SensorFault(POWER_UP, "the chip has restarted")
        if quantity == "humidity":
            return humidity * 100 / 1048576
        return within(temperature * 200 / 1048576 - 50, -40, 85)

    def _fetch(self) -> bytes:
        for _ in range(_POLLS):
            data: bytes = self._bus.readfrom(self._address, 7)
            if not data[0] & _BUSY:
                if _crc(data):
                    raise SensorFault(CHECKSUM)
                if not data[0] & 0x08:
                    raise SensorFault(POWER_UP, "the chip is not calibrated")
                return data
            self._board.wait(_POLL_MS)
        raise SensorFault(NO_READING, "still measuring")

    def _load_calibration(self) -> None:
        """Reads three registers and writes them back. Only Aosong's sample program describes this."""
        for register in _CALIBRATION_REGISTERS:
            self._bus.writeto(self._address, bytes((register, 0, 0)))
            self._board.wait(5)
            value = self._bus.readfrom(self._address, 3)[1:]
            self._board.wait(10)
            self._bus.writeto(self._address, bytes((_WRITE_REGISTER | register,)) + value)
        self._board.wait(10)


def _crc(data: bytes) -> int:
    """CRC-8 with the polynomial 0x31, from 0xFF. It is 0 for data that ends in its own CRC."""
    crc = 0xFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc << 1 ^ 0x131 if crc & 0x80 else crc << 1
    return crc


def timing(options: "dict[str, Any]") -> dict[str, int]:
    """Measuring more often than this warms the chip."""
    return {"measuring_ms": _MEASURING_MS, "shortest_period_s": 2}


def charge(options: "dict[str, Any]") -> dict[str, float]:
    return {"idle_ua": 0.25, "sample_uc": 0.98 * 80}


create = Aht20
