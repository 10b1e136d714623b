"""Keeps an address from DHCP across sleeps, and renews it with one datagram each way.

ESP-IDF's client starts afresh at each join, which doubles the charge of a report, and MicroPython does
not say how long its lease lasts. So the node sets the address as a fixed one, and itself sends the
DHCPREQUEST of RFC 2131's REBINDING state. The answer extends the lease, and gives its length.
"""

import socket
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board

ANSWER_MS = 500

_SERVER_PORT, _CLIENT_PORT = 67, 68
_COOKIE, _OPTIONS_AT = b"\x63\x82\x53\x63", 240
_PAD, _LEASE_TIME, _MESSAGE_TYPE, _END = 0, 51, 53, 255
_ACK, _NAK = b"\x05", b"\x06"
_SHORTEST_MESSAGE, _LONGEST_MESSAGE = 300, 576

_LONGEST_S = 604_800  # that a lease is believed to last
_RENEW_S = 10_800  # at the latest, since a router that restarts may forget its leases
_FIRST_ASK_S = 7200  # until then an address of unknown term may be used, but only to ask for that term
_ASK_AGAIN_S = 21_600  # a router that has never answered


class Lease:
    def __init__(self, board: "Board", assumed_s: int) -> None:
        """`assumed_s` is how long an address is trusted until the router has said. 0 keeps none."""
        self._board = board
        self._assumed_s = assumed_s
        # When it was granted, in s. Then the bytes of the address, the mask and the router.
        self._lease = board.kept("lease")
        # The length of the router's leases, or 0 if unknown. Then when to ask for that, at the earliest.
        self._terms = board.kept("lease terms")
        if not self._terms:
            self._terms.extend((0, 0))
        self._socket: Any = None
        self._request = b""
        self._asked_ms = 0

    def granted(self, address: "tuple[str, ...]") -> None:
        """Takes what `ifconfig()` gives after ESP-IDF's own client has run."""
        if self._assumed_s:
            self._lease[:] = [self._now_s()] + [int(byte) for byte in ".".join(address[:3]).split(".")]

    def forget(self) -> None:
        self._lease.clear()

    def address(self) -> list[str]:
        """For `ifconfig`. It is empty if the node must ask for a new one."""
        if not (self.is_valid() or (self.wants_renewal() and self._may_ask_first())):
            return []
        # The fourth is a name server. None is needed, and a lease may have none, but ESP-IDF insists.
        return ["%d.%d.%d.%d" % tuple(self._lease[at : at + 4]) for at in (1, 5, 9, 1)]

    def is_valid(self) -> bool:
        """An eighth of the term is kept back, for a slow clock."""
        return bool(self._lease) and self._age_s() < (self._terms[0] * 7 // 8 or self._assumed_s)

    def wants_renewal(self) -> bool:
        length_s, ask_at_s = self._terms
        if not self._lease:
            return False
        return self._age_s() >= min(length_s // 4, _RENEW_S) if length_s else self._now_s() >= ask_at_s

    def ask(self, mac: bytes) -> None:
        """Broadcasts the request, since the server need not be the router."""
        self._asked_ms = self._board.now_ms()
        self._request = _request(mac, bytes(self._lease[1:5]), self._asked_ms & 0x3FFFFFFF)
        try:
            self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            self._socket.setblocking(False)
            self._socket.bind(("0.0.0.0", _CLIENT_PORT))
            self._socket.sendto(self._request, ("255.255.255.255", _SERVER_PORT))
        except OSError:
            self.close()

    def is_waiting(self) -> bool:
        """Takes the answer to `ask` if it has come. Is there still time for it to come?"""
        options = self._answer() if self._socket else {}
        kind, length = options.get(_MESSAGE_TYPE), options.get(_LEASE_TIME, b"")
        if kind == _ACK and len(length) == 4:
            self._lease[0] = self._asked_ms // 1000
            self._terms[0] = max(min(int.from_bytes(length, "big"), _LONGEST_S), 2)
        elif self._socket and kind != _NAK and self._board.now_ms() - self._asked_ms < ANSWER_MS:
            return True
        else:
            self._terms[1] = self._now_s() + _ASK_AGAIN_S
            if kind == _NAK:
                self.forget()
        self.close()
        return False

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _answer(self) -> dict[int, bytes]:
        """The options of a reply to our request, or none."""
        try:
            reply = self._socket.recv(_LONGEST_MESSAGE)
        except OSError:
            return {}
        request = self._request
        is_ours = reply[:1] == b"\x02" and reply[4:8] == request[4:8] and reply[28:34] == request[28:34]
        options = _options(reply) if is_ours and reply[236:240] == _COOKIE else {}
        return {} if options.get(_MESSAGE_TYPE) == _ACK and reply[16:20] != request[12:16] else options

    def _may_ask_first(self) -> bool:
        return not self._terms[0] and self._age_s() < _FIRST_ASK_S

    def _age_s(self) -> int:
        return self._now_s() - self._lease[0]

    def _now_s(self) -> int:
        return self._board.now_ms() // 1000


def _request(mac: bytes, address: bytes, transaction: int) -> bytes:
    """It names the client as ESP-IDF's own does, by option 61, so that the server finds the same lease."""
    message = struct.pack(">BBBBIHH4s12s208s", 1, 1, 6, 0, transaction, 0, 0, address, b"", mac)
    message += _COOKIE + b"\x35\x01\x03\x3d\x07\x01" + mac + b"\xff"
    return message + bytes(_SHORTEST_MESSAGE - len(message))


def _options(message: bytes) -> dict[int, bytes]:
    options, at = {}, _OPTIONS_AT
    while at + 1 < len(message) and message[at] != _END:
        if message[at] == _PAD:
            at += 1
        else:
            end = at + 2 + message[at + 1]
            options[message[at]], at = message[at + 2 : end], end
    return options
