"""The gateway across a Wi-Fi network, a line to a datagram. ESP-NOW then uses the router's channel.

A bridge that hears no gateway broadcasts its lines too, and stays with whoever answers. Lines are not sealed,
so that may be another site's: it goes on calling the address that it was given, which comes first.
"""

import socket

from ..core.bridging import HELLO, LONGEST_LINE, decode_line, encode_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

JOINED = "joined Wi-Fi on channel"

_REPORT_MS = 2000
_SEARCH_MS = 10_000  # of silence from the gateway
_LONGEST_ABSENCE_MS = 60_000  # MicroPython rejoins by itself. If that fails, a reset may not.


class Wifi:
    def __init__(self, station: "Any", options: "dict[str, Any]", now_ms: "Callable[[], int]") -> None:
        self._station = station
        self._now_ms = now_ms
        self._joined_ms = self._report_ms = self._heard_ms = now_ms()
        if "address" in options:
            station.ifconfig(tuple(options["address"]))
        station.connect(options["ssid"], options["password"])
        self._given = self._gateway = _address(options["host"], options["port"])
        self._everyone = "search" in options and _address(options["search"], options["port"])
        self._socket: Any = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)

    def read(self) -> list[bytes]:
        """From any address, because a gateway with two network cards may answer from its other one."""
        now_ms = self._now_ms()
        self._tend(now_ms)
        try:
            data, sender = self._socket.recvfrom(LONGEST_LINE)
        except OSError:
            return []
        line = data.strip()
        if sender == self._given or (self._is_searching() and decode_line(line)):
            self._gateway = sender
        self._heard_ms = now_ms if sender == self._gateway else self._heard_ms
        return [line]

    def write(self, line: bytes) -> None:
        self._send(line, self._gateway)
        if self._is_searching():
            self._send(line, self._everyone)

    def _is_searching(self) -> bool:
        return bool(self._everyone) and self._now_ms() - self._heard_ms > _SEARCH_MS

    def _send(self, line: bytes, address: "Any") -> None:
        try:
            self._socket.sendto(line, address)
        except OSError:  # no network just now
            pass

    def _tend(self, now_ms: int) -> None:
        station = self._station
        joined = station.isconnected()
        if joined:
            self._joined_ms = now_ms
            if station.config("pm") != station.PM_NONE:  # a dozing radio would miss the nodes
                station.config(pm=station.PM_NONE)
        elif now_ms - self._joined_ms > _LONGEST_ABSENCE_MS:
            raise OSError("no Wi-Fi for a minute")
        if now_ms >= self._report_ms:  # for `flash-bridge`, and for anyone with a terminal
            self._report_ms = now_ms + _REPORT_MS
            print("%s %d" % (JOINED, station.config("channel")) if joined else "joining Wi-Fi")
            if self._gateway != self._given:
                self._send(encode_line(HELLO), self._given)


def _address(host: str, port: int) -> "Any":
    return socket.getaddrinfo(host, port, socket.AF_INET)[0][-1]
