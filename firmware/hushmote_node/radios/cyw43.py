"""Frames as UDP datagrams over a Pico W's Wi-Fi. The board is on mains, so it stays joined."""

import network

from .udp import Udp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

JOIN_LIMIT_MS = 9000

_POLL_MS = 50
_NO_ADDRESS_YET = 2  # CYW43_LINK_NOIP. Failures are negative
_MOST_UNANSWERED = 5  # frames, before it doubts a link that says it is up


class Cyw43:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._options = options
        self._udp = Udp(board, options)
        self._wlan: Any = network.WLAN(network.STA_IF)
        self._began_ms: int | None = None  # of this wake's wait for the network
        self._unanswered = 0

    def connect(self) -> int:
        wlan = self._wlan
        try:
            if wlan.isconnected():
                return self._udp.connect()
            if self._began_ms is None:
                self._began_ms = self._board.now_ms()
                if wlan.status() != _NO_ADDRESS_YET:  # a lost link reads as joining, perhaps for ever
                    self._join()
            waiting = wlan.status() >= 0 and self._board.now_ms() - self._began_ms < JOIN_LIMIT_MS
        except OSError:
            return 0
        return _POLL_MS if waiting else 0

    def send(self, frame: bytes) -> None:
        self._unanswered += 1
        self._udp.send(frame)

    def receive(self) -> bytes | None:
        packet = self._udp.receive()
        if packet:
            self._unanswered = 0
        return packet

    def rest(self) -> None:
        self._udp.rest()
        self._began_ms = None
        if self._unanswered >= _MOST_UNANSWERED:
            self._unanswered = 0
            self._wlan.disconnect()

    def _join(self) -> None:
        options, wlan = self._options, self._wlan
        wlan.active(True)
        wlan.config(pm=wlan.PM_NONE)  # a dozing radio would get its receipt only after the next beacon
        if "tx_power_dbm" in options:
            wlan.config(txpower=int(options["tx_power_dbm"]))
        if "address" in options:
            wlan.ifconfig(options["address"])
        wlan.connect(options["ssid"], options["password"])


create = Cyw43
