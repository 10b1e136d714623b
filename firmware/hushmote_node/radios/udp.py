"""Frames as UDP datagrams, on a network that is already up.

The node follows a gateway that changes its address. After a frame has gone unanswered, the next is also
broadcast, and wherever a true receipt comes from is the gateway. Frames are sealed, so others learn nothing.
"""

import select
import socket

from ..core.frame import MAX_FRAME_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..boards import Board


class Udp:
    def __init__(self, board: "Board", options: "dict[str, Any]") -> None:
        """`options["search"]`, if there is one, is the address for broadcasts."""
        self._board = board
        self._options = options
        self._listen_ms: int = options.get("listen_ms", 250)
        self._listen_until_ms = 0
        self._socket: Any = None
        self._poll = select.poll()
        # Was the last frame unanswered? Then where the gateway was found, if it had to be searched for.
        self._gateway: Any = board.kept("gateway")
        if not self._gateway:
            self._gateway.append(False)
        self._to_broadcast = b""
        self._searched = False
        self._sender: Any = None  # of the last packet

    def connect(self) -> int:
        if self._socket:
            return 0
        try:
            self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            self._poll.register(self._socket, select.POLLIN)
        except OSError:
            self.rest()
        return 0

    def send(self, frame: bytes) -> None:
        self._settle()
        gateway = self._gateway
        self._to_broadcast = frame if gateway[0] and self._options.get("search") else b""
        self._listen_until_ms, self._searched = 0, False
        if self._socket:
            gateway[0] = True
            try:
                self._socket.sendto(frame, gateway[1] if gateway[1:] else self._address("host"))
            except OSError:
                if not self._to_broadcast:
                    return
            self._listen_until_ms = self._board.now_ms() + self._listen_ms

    def receive(self) -> bytes | None:
        self._sender = None
        left_ms = self._listen_until_ms - self._board.now_ms()
        if left_ms <= 0:
            return None
        try:
            # The known address gets a head start, so that a gateway that is there seldom hears a frame twice.
            if self._to_broadcast and not self._poll.poll(min(left_ms, self._listen_ms // 4)):
                frame, self._to_broadcast, self._searched = self._to_broadcast, b"", True
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
                self._socket.sendto(frame, self._address("search"))
                left_ms = max(self._listen_until_ms - self._board.now_ms(), 0)
            if not self._poll.poll(left_ms):
                return None
            packet, self._sender = self._socket.recvfrom(MAX_FRAME_SIZE)
            return bytes(packet)
        except OSError:
            return None

    def rest(self) -> None:
        self._settle()
        if self._socket:
            self._poll.unregister(self._socket)
            self._socket.close()
            self._socket = None

    def _settle(self) -> None:
        """The node stops listening at a true receipt, so a packet after which it asked for none was one."""
        if self._sender:
            self._gateway[0] = False
            if self._searched:
                self._gateway[1:] = [self._sender]
            self._sender = None

    def _address(self, key: str) -> "Any":
        options = self._options
        return socket.getaddrinfo(options[key], options["port"], socket.AF_INET, socket.SOCK_DGRAM)[0][-1]


create = Udp
