"""Plantower PMS5003, PMS7003 and PMSA003 on a UART: particulate matter.

The sensor sends a frame by itself every 2.3 s or sooner, and a sample is the next whole one.
"""

import struct

from ..core.frame import ABSENT, CHECKSUM, POWER_UP
from . import SensorFault, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

QUANTITIES = {"pm1": "µg/m³", "pm25": "µg/m³", "pm10": "µg/m³"}
BUS = "uart"
OPTIONS: "dict[str, Any]" = {}

_OFFSETS = {"pm1": 10, "pm25": 12, "pm10": 14}  # for ambient air. Those before are for a factory's dust
_HEADER, _FRAME_SIZE = b"BM\x00\x1c", 32
_WAKE, _SEND_BY_ITSELF = b"BM\xe4\x00\x01\x01\x74", b"BM\xe1\x00\x01\x01\x71"
_WARM_UP_MS = 30_000  # for the fan
_LISTENING_MS = 5000  # two frames
_POLL_MS = 5  # a longer pause would be a sleep, in which the UART hears nothing


class Pms5003:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._port = board.uart(options["uart"], 9600, options["tx"], options["rx"], 0)
        self._kept = board.kept("pms%d" % options["rx"])  # the second from which the fan is known to run
        self._frame = b""

    def start(self) -> int:
        self._frame = self._next_frame()
        if self._board.now_ms() < 1000 * sum(self._kept) + _WARM_UP_MS:
            raise SensorFault(POWER_UP, "the fan needs 30 s")
        return 0

    def read(self, quantity: str) -> float:
        return within(struct.unpack_from(">H", self._frame, _OFFSETS[quantity])[0], 0, 1000)

    def _next_frame(self) -> bytes:
        board, port, heard, damaged = self._board, self._port, b"", False
        port.read()  # what has piled up since the last sample
        until_ms = board.now_ms() + _LISTENING_MS
        while board.now_ms() < until_ms:
            board.wait(_POLL_MS)
            heard = heard[-_FRAME_SIZE:] + (port.read() or b"")
            at = heard.find(_HEADER)
            while 0 <= at <= len(heard) - _FRAME_SIZE:
                frame = heard[at : at + _FRAME_SIZE]
                if sum(frame[:-2]) == frame[-2] << 8 | frame[-1]:
                    return frame
                at, damaged = heard.find(_HEADER, at + 1), True
        if damaged:
            raise SensorFault(CHECKSUM)
        for command in (_WAKE, _SEND_BY_ITSELF):  # in case other firmware left it asleep
            port.write(command)
            board.wait(_LISTENING_MS // 50)
        self._kept[:] = [board.now_ms() // 1000]
        raise SensorFault(ABSENT, "the sensor sends nothing")


def timing(options: "dict[str, Any]") -> dict[str, int]:
    return {"measuring_ms": 2300, "shortest_period_s": 6, "warm_up_ms": _WARM_UP_MS + 1500}


def charge(options: "dict[str, Any]") -> dict[str, float]:
    """At 5 V."""
    return {"idle_ua": 100_000}


create = Pms5003
