"""Bosch BME680 and BME688 on I²C: temperature, pressure and humidity. The gas sensor's heater stays off."""

import struct

from ..core.frame import ABSENT, NO_READING, POWER_UP
from . import SensorFault, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"temperature": "°C", "humidity": "%", "pressure": "hPa"}
BUS = "i2c"
OPTIONS = {"address": {"choices": (0x76, 0x77), "default": 0x77}}
PROBES = {"BME680": {"commands": [[0xD0]], "read": 1, "answer": "61"}}

_DATA, _CONTROL, _TRIM, _CHIP_ID, _MORE_TRIM = 0x1D, 0x74, 0x8A, 0xD0, 0xE1
_BME680, _NEW_DATA = 0x61, 0x80

# Pairs of register and value: heater off, no gas, no filter, one conversion of each quantity, then sleep.
_MEASURE_ONCE = b"\x70\x08\x71\x00\x75\x00\x72\x01\x74\x25"
_OVERSAMPLING = 0x24  # what stays of that in ctrl_meas
_MEASURING_MS = 14  # Bosch's driver works out 11.2


class Bme680:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._bus = board.i2c(options["sda"], options["scl"])
        self._address = options["address"]
        self._data = self._trim = b""

    def start(self) -> int:
        self._data = b""
        chip = self._registers(_CHIP_ID, 1)[0]
        if chip != _BME680:
            raise SensorFault(ABSENT, "chip 0x%02x is no BME680" % chip)
        self._bus.writeto(self._address, _MEASURE_ONCE)
        return _MEASURING_MS

    def read(self, quantity: str) -> float:
        if not self._data:
            self._fetch()
        data, trim = self._data, self._trim
        celsius = within(_celsius(data[5] << 12 | data[6] << 4 | data[7] >> 4, trim), -40, 85)
        if quantity == "temperature":
            return celsius
        if quantity == "pressure":
            return within(
                _pascals(data[2] << 12 | data[3] << 4 | data[4] >> 4, celsius, trim) / 100, 300, 1100
            )
        return _percent(data[8] << 8 | data[9], celsius, trim)

    def _fetch(self) -> None:
        control, data = self._registers(_CONTROL, 1)[0], self._registers(_DATA, 10)
        if control & 0xFC != _OVERSAMPLING:
            raise SensorFault(POWER_UP, "the chip has restarted")
        if control & 3 or not data[0] & _NEW_DATA:
            raise SensorFault(NO_READING, "still measuring")
        self._trim = self._registers(_TRIM, 23) + self._registers(_MORE_TRIM, 10)
        if self._trim[4:6] in (b"\0\0", b"\xff\xff"):  # the pressure's gain
            raise SensorFault(POWER_UP, "the chip's calibration is blank")
        self._data = data

    def _registers(self, first: int, count: int) -> bytes:
        data: bytes = self._bus.readfrom_mem(self._address, first, count)
        return data


# Bosch's compensation, as polynomials that suit 32-bit floats.


def _celsius(raw: int, trim: bytes) -> float:
    (t1,), (t2, t3) = struct.unpack_from("<H", trim, 31), struct.unpack_from("<hb", trim)
    x = (raw - 16 * t1) / 16384
    return float(x * (t2 + x * t3 / 4) / 5120)


def _pascals(raw: int, celsius: float, trim: bytes) -> float:
    p1, p2, p3, _, p4, p5, p7, p6, _, p8, p9, p10 = struct.unpack_from("<HhbBhhbbHhhB", trim, 4)
    x = (celsius - 25) * 5 / 1024
    offset = 16 * p4 + x * (64 * p5 + x * 128 * p6)
    gain = p1 * (1 + x * (p2 + x * 32 * p3) / 32768)
    pascals = (1048576 - raw - offset) / gain * 6250
    y = pascals / 32768
    return float(pascals + 8 * p7 + y * (p8 + y * (p9 / 2 + y * 16 * p10)) / 16)


def _percent(raw: int, celsius: float, trim: bytes) -> float:
    h2, nibbles, h1, h3, h4, h5, h6, h7 = struct.unpack_from("<BBBbbbBb", trim, 23)
    h1, h2 = h1 << 4 | nibbles & 15, h2 << 4 | nibbles >> 4
    gain = h2 / 262144 * (1 + celsius * (h4 + celsius * h5 / 64) / 16384)
    percent = (raw - 16 * h1 - h3 * celsius / 2) * gain
    return float(min(max(percent * (1 + percent * (h6 + h7 * celsius / 128) / 16384), 0), 100))


def timing(options: "dict[str, Any]") -> dict[str, int]:
    return {"measuring_ms": _MEASURING_MS}


def charge(options: "dict[str, Any]") -> dict[str, float]:
    return {"idle_ua": 0.15, "sample_uc": 3.7}


create = Bme680
