"""Frames as UDP datagrams over Wi-Fi, which is on only from `connect` to `rest`."""

import network

from .dhcp_lease import Lease
from .udp import Udp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

JOIN_LIMIT_MS = 8000
SEARCH_MS = 3500  # a scan of all channels takes under 3 s

_POLL_MS = 20
_OFF, _JOINING, _RENEWING, _JOINED, _GIVEN_UP = range(5)


class Wifi:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        self._board = board
        self._options = options
        self._udp = Udp(board, options["host"], options["port"], options["listen_ms"])
        self._wlan: Any = None
        self._state = _OFF
        self._began_ms = 0
        self._heard = False
        self._channel = board.kept("channel")
        self._lease = Lease(board, options["lease_s"])
        self._asked_for_lease = False

    def connect(self) -> int:
        try:
            if self._state == _OFF:
                self._join()
            if self._state == _JOINING:
                self._check()
            if self._state == _RENEWING and not self._lease.is_waiting():
                self._use_lease()
        except (OSError, RuntimeError):  # the second is MicroPython's for an ESP-IDF error it cannot name
            self._state = _GIVEN_UP
        if self._state == _JOINED:
            self._udp.connect()
        return _POLL_MS if self._state in (_JOINING, _RENEWING) else 0

    def send(self, frame: bytes) -> None:
        self._udp.send(frame)

    def receive(self) -> bytes | None:
        packet = self._udp.receive()
        self._heard = self._heard or packet is not None
        return packet

    def rest(self) -> None:
        self._udp.rest()
        self._lease.close()
        if not self._heard:  # what was remembered may be the cause
            self._channel.clear()
            self._lease.forget()
        self._state, self._heard = _OFF, False
        if self._wlan:
            for step in (self._wlan.disconnect, lambda: self._wlan.active(False)):
                try:
                    step()
                except (OSError, RuntimeError):
                    pass

    def _join(self) -> None:
        options = self._options
        self._state, self._began_ms = _JOINING, self._board.now_ms()
        self._wlan = network.WLAN(network.STA_IF)
        wlan = self._wlan
        wlan.active(True)
        wlan.config(pm=wlan.PM_NONE)  # a dozing radio would get its receipt only after the next beacon
        if "tx_power_dbm" in options:
            wlan.config(txpower=options["tx_power_dbm"])
        address = options.get("address") or self._lease.address()
        self._asked_for_lease = not address
        if address:
            wlan.ifconfig(address)
        else:
            wlan.ipconfig(dhcp4=True)
        wlan.connect(options["ssid"], options["password"])
        if self._channel:
            # Naming the network clears the channel at which the search starts. So set it, and go again.
            wlan.disconnect()
            try:
                wlan.config(channel=self._channel[0])
            except (OSError, RuntimeError):  # the first search has not stopped yet
                pass
            wlan.connect()

    def _check(self) -> None:
        wlan, now_ms = self._wlan, self._board.now_ms()
        if wlan.isconnected() and wlan.ifconfig()[0] != "0.0.0.0":
            self._state = _JOINED
            self._channel[:] = [wlan.config("channel")]
            if self._asked_for_lease:
                self._lease.granted(wlan.ifconfig())
            elif self._lease.wants_renewal():
                self._state = _RENEWING
                self._lease.ask(wlan.config("mac"))
        elif now_ms - self._began_ms >= (JOIN_LIMIT_MS if self._has_hope() else SEARCH_MS):
            self._state = _GIVEN_UP

    def _use_lease(self) -> None:
        """If the router has not vouched for the address, asks for a new one before any frame is sent."""
        if self._lease.is_valid():
            self._state = _JOINED
        else:
            self._state, self._asked_for_lease = _JOINING, True
            self._wlan.ipconfig(dhcp4=True)  # the address reads as 0.0.0.0 until it comes

    def _has_hope(self) -> bool:
        """`status()` keeps the last attempt's failure until an address comes, so it cannot decide alone."""
        if self._wlan.status() not in (network.STAT_NO_AP_FOUND, network.STAT_WRONG_PASSWORD):
            return True
        try:
            self._wlan.status("rssi")  # which only an access point that has let us in has
        except (OSError, RuntimeError):
            return False
        return True


create = Wifi
