"""Bosch BME280 on I²C: temperature, pressure and humidity. A BMP280 gives the first two."""

import struct

from ..core.frame import ABSENT, NO_READING, POWER_UP
from . import SensorFault, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"temperature": "°C", "humidity": "%", "pressure": "hPa"}
BUS = "i2c"
OPTIONS = {"address": {"choices": (0x76, 0x77), "default": 0x76}}
PROBES = {
    "BME280": {"commands": [[0xD0]], "read": 1, "answer": "60"},
    "BMP280": {"commands": [[0xD0]], "read": 1, "answer": "58", "lacks": ["humidity"]},
}

_TRIM, _CHIP_ID, _HUMIDITY_TRIM, _STATUS = 0x88, 0xD0, 0xE1, 0xF3
_BME280, _BMP280 = 0x60, 0x58

# Pairs of register and value: no filter, one conversion of each quantity, then back to sleep.
# The write to ctrl_meas comes last, because it is what makes ctrl_hum take effect.
_MEASURE_ONCE = {_BME280: b"\xf5\x00\xf2\x01\xf4\x25", _BMP280: b"\xf5\x00\xf4\x25"}
_OVERSAMPLING = 0x24  # what stays of that in ctrl_meas
_MEASURING_MS = 10
_RESET_DATA = b"\x80\0\0\x80\0\0"


class Bme280:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._bus = board.i2c(options["sda"], options["scl"])
        self._address = options["address"]
        self._chip = 0
        self._data = self._trim = b""

    def start(self) -> int:
        self._data = b""
        self._chip = self._registers(_CHIP_ID, 1)[0]
        if self._chip not in _MEASURE_ONCE:
            raise SensorFault(ABSENT, "chip 0x%02x is no BME280" % self._chip)
        self._bus.writeto(self._address, _MEASURE_ONCE[self._chip])
        return _MEASURING_MS

    def read(self, quantity: str) -> float:
        if not self._data:
            self._fetch()
        data, trim = self._data, self._trim
        celsius = within(_celsius(_twenty_bits(data, 3), trim), -40, 85)  # the others depend on it
        if quantity == "temperature":
            return celsius
        if quantity == "pressure":
            return within(_pascals(_twenty_bits(data, 0), celsius, trim) / 100, 300, 1100)
        if self._chip == _BMP280:
            raise SensorFault(ABSENT, "this is a BMP280, which has no humidity sensor")
        return _percent(data[6] << 8 | data[7], celsius, trim[25], self._registers(_HUMIDITY_TRIM, 7))

    def _fetch(self) -> None:
        block = self._registers(_STATUS, 12)  # in one burst, so that all of it is of one measurement
        if block[0] & 0x08:
            raise SensorFault(NO_READING, "still measuring")
        if block[1] & 0xFC != _OVERSAMPLING or block[4:10] == _RESET_DATA:
            raise SensorFault(POWER_UP, "the chip has restarted")
        self._trim = self._registers(_TRIM, 26)  # each time, since the chip may have been swapped
        if self._trim[6:8] in (b"\0\0", b"\xff\xff"):  # the pressure's gain
            raise SensorFault(POWER_UP, "the chip's calibration is blank")
        self._data = block[4:]

    def _registers(self, first: int, count: int) -> bytes:
        data: bytes = self._bus.readfrom_mem(self._address, first, count)
        return data


def _twenty_bits(data: bytes, at: int) -> int:
    return data[at] << 12 | data[at + 1] << 4 | data[at + 2] >> 4


# The data sheet's compensation, as polynomials. Its integer form needs 64 bits, which a board
# would have to allocate; 32-bit floats stay well inside the chip's own noise.


def _celsius(raw: int, trim: bytes) -> float:
    t1, t2, t3 = struct.unpack_from("<Hhh", trim)
    x = (raw - 16 * t1) / 16384
    return float(x * (t2 + x * t3 / 64) / 5120)


def _pascals(raw: int, celsius: float, trim: bytes) -> float:
    p1, p2, p3, p4, p5, p6, p7, p8, p9 = struct.unpack_from("<H8h", trim, 6)
    x = (celsius - 25) * 5 / 1024
    offset = 16 * p4 + x * (64 * p5 + x * 512 * p6)
    gain = p1 * (1 + x * (p2 + x * p3) / 32768)
    pascals = (1048576 - raw - offset) / gain * 6250
    y = pascals / 32768
    return float(pascals + (p7 + y * (p8 + y * p9 / 2)) / 16)


def _percent(raw: int, celsius: float, h1: int, trim: bytes) -> float:
    h2, h3, h4, nibbles, h5, h6 = struct.unpack("<hBbBbb", trim)
    h4, h5 = h4 * 16 + (nibbles & 15), h5 * 16 + (nibbles >> 4)
    x = (celsius - 15) * 5 / 65536
    percent = (raw - 64 * h4 - 4096 * h5 * x) * h2 / 65536 * (1 + h6 * x * (1 + h3 * x))
    return float(min(max(percent * (1 - h1 * percent / 524288), 0), 100))


def timing(options: "dict[str, Any]") -> dict[str, int]:
    return {"measuring_ms": _MEASURING_MS}


def charge(options: "dict[str, Any]") -> dict[str, float]:
    return {"idle_ua": 0.1, "sample_uc": 3.6}


create = Bme280
