"""Maxim MAX31865 on SPI, with a PT100 or PT1000: temperature."""

from ..core.frame import ABSENT, POWER_UP, WIRING
from . import SensorFault, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"temperature": "°C"}
BUS = "spi"
OPTIONS = {
    "probe": {"choices": ("pt100", "pt1000"), "default": "pt100"},
    # A guess at either of the next two would give a wrong temperature that looks right.
    "wires": {"range": (2, 4), "help": "It is 2, 3 or 4, and must agree with the module's jumpers"},
    "reference_ohm": {
        "type": "number",
        "help": "Read it off the module's resistor: 4300 is 430 Ω, and 4301 is 4300 Ω",
    },
    "mains_hz": {"choices": (50, 60), "default": 50},
}

_NOMINAL_OHM = {"pt100": 100, "pt1000": 1000}

# Bits of the configuration register.
_BIAS, _ONE_SHOT, _THREE_WIRES, _CLEAR_FAULTS, _REJECT_50_HZ = 0x80, 0x20, 0x10, 0x02, 0x01
_BEGIN_CABLE_TEST, _END_CABLE_TEST = 0x08, 0x0C

# The time constant of the slowest usual input filter, 4.3 kΩ and 100 nF, is 0.43 ms. That is too
# long for the automatic cable test. A step of the manual one needs 5 of them, a conversion 10.5 and 1 ms.
_TEST_STEP_MS, _SETTLING_MS = 3, 7
# A conversion takes up to 66 ms, and until then the chip gives the previous one. The rest is for the
# node's clock, which runs loose in sleep.
_MEASURING_MS = 73

_A, _B, _C = 3.9083e-3, -5.775e-7, -4.183e-12  # Callendar-Van Dusen, for IEC 60751 platinum
_SHORTED = 0.1  # of the resistance at 0 °C; at -200 °C it is 0.185


class Max31865:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._bus = board.spi(options["sck"], options["mosi"], options["miso"], 1)
        self._select = board.output(options["cs"], 1)
        self._ratio_per_count = options["reference_ohm"] / _NOMINAL_OHM[options["probe"]] / 32768
        self._resting = _THREE_WIRES * (options["wires"] == 3) | _REJECT_50_HZ * (options["mains_hz"] == 50)
        self._registers = b""

    def start(self) -> int:
        self._registers = b""
        self._configure(_BIAS | _CLEAR_FAULTS)
        if self._exchange(bytes(2))[1] != self._resting | _BIAS:  # SPI has no acknowledgement
            self._configure(0)  # if only MISO is broken, the bias would drain the battery
            raise SensorFault(ABSENT, "the chip does not answer")
        # Some cable faults give a likely reading, and only this test finds them.
        self._board.wait(_TEST_STEP_MS)
        self._configure(_BIAS | _BEGIN_CABLE_TEST)
        self._board.wait(_TEST_STEP_MS)
        self._configure(_BIAS | _END_CABLE_TEST)
        self._board.wait(_SETTLING_MS)
        self._configure(_BIAS | _ONE_SHOT)
        return _MEASURING_MS

    def read(self, quantity: str) -> float:
        if not self._registers:
            self._registers = self._exchange(bytes(9))[1:]
            self._configure(0)
        registers = self._registers
        if min(registers) == max(registers):
            raise SensorFault(ABSENT, "the chip does not answer")
        if not registers[0] & _BIAS:
            raise SensorFault(POWER_UP, "the chip has restarted")
        if registers[7]:
            raise SensorFault(WIRING, "fault status 0x%02x" % registers[7])
        counts = registers[1] << 7 | registers[2] >> 1
        ratio = counts * self._ratio_per_count
        if counts == 0x7FFF or ratio < _SHORTED:
            raise SensorFault(WIRING, "the probe is open or shorted")
        return within(_celsius(ratio), -200.5, 850.5)

    def _configure(self, bits: int) -> None:
        self._exchange(bytes((0x80, self._resting | bits)))

    def _exchange(self, sent: bytes) -> bytes:
        """The first byte is a register's address, with 0x80 added to write."""
        received = bytearray(len(sent))
        self._select.value(0)
        try:
            self._bus.write_readinto(sent, received)
        finally:
            self._select.value(1)
        return bytes(received)


def _celsius(ratio: float) -> float:
    """Newton's method, since below 0 °C the curve is a quartic."""
    t = (ratio - 1) / _A
    for _ in range(4):
        c = _C if t < 0 else 0
        excess = 1 - ratio + t * (_A + t * (_B + c * t * (t - 100)))
        t -= excess / (_A + t * (2 * _B + c * t * (4 * t - 300)))
    return t


def problems(options: "dict[str, Any]") -> "dict[str, Any]":
    ohm = _NOMINAL_OHM[options["probe"]]
    suits = 1.5 <= options["reference_ohm"] / ohm <= 6
    return {"reference_ohm": not suits and f"does not suit a PT{ohm}, which needs about {4 * ohm} Ω"}


def timing(options: "dict[str, Any]") -> dict[str, int]:
    return {"measuring_ms": 2 * _TEST_STEP_MS + _SETTLING_MS + _MEASURING_MS}


def charge(options: "dict[str, Any]") -> dict[str, float]:
    """The chip has no true shutdown. A sample adds 0.5 mA, and about 4 mA of bias through a PT100."""
    return {"idle_ua": 1500, "sample_uc": 4.5 * 86}


create = Max31865
