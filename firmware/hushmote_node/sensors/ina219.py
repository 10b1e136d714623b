"""Texas Instruments INA219 on I²C: the voltage, current and power of a DC load."""

import struct

from ..core.frame import ABSENT, NO_READING, OUT_OF_RANGE
from . import SensorFault, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"voltage": "V", "current": "A", "power": "W"}
BUS = "i2c"
OPTIONS = {
    "address": {"range": (0x40, 0x4F), "default": 0x40},
    "shunt_ohm": {"range": (1e-5, 1e4), "help": "Read it off the module's large resistor: R100 is 0.1 Ω"},
}
PROBES = {"INA219": {"commands": [[0]], "read": 2, "answer": "399f|3ee[8b]"}}  # as reset, or as left here

_CONFIG, _SHUNT, _BUS_VOLTAGE = 0, 1, 2
# Up to 32 V and 320 mV, each the mean of 32 conversions. The last three bits are the mode.
_MEASURE_ONCE, _POWER_DOWN = b"\x3e\xeb", b"\x3e\xe8"
_READY = 0x02
_SHUNT_FULL_SCALE = 32_000  # in steps of 10 µV
_MEASURING_MS = 42  # 2 × 17 ms, and a tenth for each of the two clocks


class Ina219:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._bus = board.i2c(options["sda"], options["scl"])
        self._address = options["address"]
        self._amperes_per_step: float = 10e-6 / options["shunt_ohm"]
        self._data = b""

    def start(self) -> int:
        self._data = b""
        self._configure(_MEASURE_ONCE)
        return _MEASURING_MS

    def read(self, quantity: str) -> float:
        """The chip's own current and power would need a calibration register, and be coarser."""
        if not self._data:
            self._data = b"".join(self._register(each) for each in (_CONFIG, _SHUNT, _BUS_VOLTAGE))
            self._configure(_POWER_DOWN)
        config, shunt, bus = struct.unpack(">2shH", self._data)
        if config != _MEASURE_ONCE:
            raise SensorFault(ABSENT, "the chip has restarted, or is no INA219")
        if not bus & _READY:
            raise SensorFault(NO_READING, "still measuring")
        if quantity != "voltage" and abs(shunt) >= _SHUNT_FULL_SCALE:
            raise SensorFault(OUT_OF_RANGE, "more than 320 mV across the shunt")
        amperes: float = shunt * self._amperes_per_step
        if quantity == "current":
            return amperes
        volts = within((bus >> 3) * 0.004, 0, 26)
        return volts if quantity == "voltage" else volts * amperes

    def _configure(self, config: bytes) -> None:
        self._bus.writeto(self._address, b"\0" + config)

    def _register(self, number: int) -> bytes:
        return bytes(self._bus.readfrom_mem(self._address, number, 2))


def timing(options: "dict[str, Any]") -> dict[str, int]:
    return {"measuring_ms": _MEASURING_MS}


def charge(options: "dict[str, Any]") -> dict[str, float]:
    return {"idle_ua": 6, "sample_uc": 0.7 * _MEASURING_MS}


create = Ina219
