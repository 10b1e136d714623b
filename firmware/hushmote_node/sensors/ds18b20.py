"""Maxim DS18B20 on 1-Wire: temperature. Each probe on a wire is a sensor of its own."""

import binascii
import struct

from ..core.frame import ABSENT, CHECKSUM, NO_READING, POWER_UP, WIRING
from . import SensorFault, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"temperature": "°C"}
BUS = "onewire"
OPTIONS = {
    "rom": {"type": "rom", "family": 0x28, "default": ""},
    "bits": {"range": (9, 12), "default": 12},
}

_FAMILY = 0x28
_CONVERT, _WRITE_SCRATCHPAD, _READ_SCRATCHPAD, _READ_SUPPLY = b"\x44", b"\x4e", b"\xbe", b"\xb4"
_MEASURING_MS = 750  # for 12 bits, and half for each bit less
_PATIENCE_MS = 825  # with a tenth for the node's clock, which runs loose in sleep
_POLL_MS = 20

# Goes in the two alarm registers, which a restart reloads from EEPROM. The temperature alone cannot
# show a restart: 85 °C may be true, and some clones start at 25 °C.
_TOKEN = b"HM"


class Ds18b20:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._wire = board.onewire(options["pin"])
        self._given_rom = self._rom = binascii.unhexlify(options["rom"])
        self._bits: int = options["bits"]

    def start(self) -> int:
        wire = self._wire
        if not wire.reset():
            raise SensorFault(ABSENT, "nothing answers on the wire")
        if not wire.readbit():  # this passes for a probe's answer, and would make a scan take seconds
            raise SensorFault(WIRING, "the wire is held low")
        self._rom = self._given_rom or self._only_rom()
        self._tell(_READ_SUPPLY)
        if not wire.readbit():
            raise SensorFault(WIRING, "the probe has no supply on VDD")
        self._tell(_WRITE_SCRATCHPAD + _TOKEN + bytes(((self._bits - 9) << 5 | 0x1F,)))
        self._tell(_CONVERT)
        if self._bits == 12:
            return _PATIENCE_MS
        self._await_conversion()
        return 0

    def read(self, quantity: str) -> float:
        data = bytearray(9)
        self._tell(_READ_SCRATCHPAD)
        self._wire.readinto(data)
        if min(data) == 0xFF:
            raise SensorFault(ABSENT, "no probe has this ROM code")
        if not any(data):  # which has a good checksum
            raise SensorFault(WIRING, "the wire is held low")
        if self._wire.crc8(data):
            raise SensorFault(CHECKSUM)
        sixteenths, token, config, _, remainder = struct.unpack_from("<h2sBBB", data)
        # The second test finds a probe that missed the command. A true 85 °C leaves a remainder of 16.
        if token != _TOKEN or (sixteenths == 85 * 16 and remainder == 12):
            raise SensorFault(POWER_UP, "the probe has not measured since it got power")
        undefined_bits = 3 - (config >> 5 & 3)
        return within((sixteenths >> undefined_bits << undefined_bits) / 16, -55, 125)

    def _await_conversion(self) -> None:
        """Many clones are no faster with fewer bits, and meanwhile give their previous reading.

        A probe tells that it is busy only until the wire is next used, so this cannot wait for `read`.
        """
        waited_ms = _PATIENCE_MS >> (12 - self._bits)
        self._board.wait(waited_ms)
        while not self._wire.readbit():
            if waited_ms >= _PATIENCE_MS:
                raise SensorFault(NO_READING, "still measuring")
            self._board.wait(_POLL_MS)
            waited_ms += _POLL_MS

    def _only_rom(self) -> bytes:
        roms = self._wire.scan()
        if any(self._wire.crc8(rom) for rom in roms):
            raise SensorFault(CHECKSUM)
        roms = [bytes(rom) for rom in roms if rom[0] == _FAMILY]
        if not roms:
            raise SensorFault(ABSENT, "no DS18B20 on the wire")
        if len(roms) > 1:  # taking the first would swap probes silently when one fails
            raise SensorFault(WIRING, "give `rom`: " + " ".join(binascii.hexlify(r).decode() for r in roms))
        return bytes(roms[0])

    def _tell(self, command: bytes) -> None:
        self._wire.select_rom(self._rom)
        self._wire.write(command)


def timing(options: "dict[str, Any]") -> dict[str, int]:
    return {"measuring_ms": _PATIENCE_MS >> (12 - options["bits"])}


def charge(options: "dict[str, Any]") -> dict[str, float]:
    """It draws 1 mA while it converts."""
    return {"idle_ua": 0.75, "sample_uc": _MEASURING_MS >> (12 - options["bits"])}


create = Ds18b20
