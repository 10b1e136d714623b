"""The air between fake chips, as datagrams on loopback. `on_chip` is the other end."""

import socket
import threading
from collections import Counter
from random import Random
from typing import Any

from tests.rigs.espnow.chip import EVERYONE


class Air:
    def __init__(self) -> None:
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.loss, self.router_channel = 0.0, 6
        self.dbm: dict[bytes, int] = {}  # at which each is heard
        self.tuned: dict[bytes, tuple[int, ...]] = {}
        self.ears: dict[bytes, Any] = {}
        self.receipts: Counter[tuple[bytes, bytes]] = Counter()  # by (bridge, node)
        self.frames: Counter[bytes] = Counter()  # copies of each that a bridge heard
        self._chance = Random(1)
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def close(self) -> None:
        self.socket.sendto(b"", self.socket.getsockname())
        self._thread.join()
        self.socket.close()

    def served(self, bridge: bytes) -> set[bytes]:
        return {node for (by, node) in list(self.receipts) if by == bridge}

    def _serve(self) -> None:
        while (asked := self.socket.recvfrom(300))[0]:
            data, sender = asked
            kind, mac, body = data[:1], data[1:7], data[7:]
            answer = 0
            if kind == b"H":
                self.ears[mac] = sender
                continue
            if kind == b"T":
                self.tuned[mac] = tuple(body)
            elif kind == b"R":
                answer = self.router_channel if body == b"home password" else 0
            elif mac in self.tuned:
                answer = self.carry(mac, body[:6], body[6:])
            self.socket.sendto(bytes([answer]), sender)

    def carry(self, source: bytes, to: bytes, packet: bytes) -> bool:
        acknowledged, tuned = False, dict(self.tuned)
        for mac, (channel, listening) in tuned.items():
            if mac != source and to in (mac, EVERYONE) and channel and channel == tuned.get(source, [0])[0]:
                if self._chance.random() < self.loss:
                    continue
                acknowledged = True
                if listening:
                    self.socket.sendto(bytes([-self.dbm[source]]) + source + packet, self.ears[mac])
                    self.receipts.update([(source, mac)] if packet[0] == 0x11 else [])
                    self.frames.update([packet] if packet[0] == 0x10 else [])
        return acknowledged
