"""The nodes' ways to the gateway, ESP-NOW and UDP. They can be cut, and note each frame and its receipt."""

import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from benchmarks.faults.outcome import Exchange
from hushmote_node.core.cluster import packets
from hushmote_node.core.sealing import VERSION, Seal, fingerprint, read_header
from tests.rigs.espnow.air import Air

_FRAME, _RECEIPT = VERSION << 4, VERSION << 4 | 1
_ANSWERABLE = 20  # of a node's last frames


class Radio(Air):
    def __init__(
        self, gateway_port: int, now_ms: Callable[[], int], exchanges: dict[str, list[Exchange]]
    ) -> None:
        super().__init__()
        self._now_ms = now_ms
        self._exchanges = exchanges
        self._seals: dict[int, tuple[str, Seal]] = {}
        self._names: dict[bytes, str] = {}  # by MAC address
        self.cut: set[str] = set()  # nodes from which nothing gets anywhere
        self.walled = ""  # the node that is heard only by a head
        self._gateway = ("127.0.0.1", gateway_port)
        self._front = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._front.bind(("127.0.0.1", 0))
        self.udp_port = self._front.getsockname()[1]
        self._udp_thread = threading.Thread(target=self._relay_udp)
        self._udp_thread.start()

    def enrol(self, name: str, seal: Seal, mac: bytes) -> None:
        self._seals[seal.address], self._names[mac], self._exchanges[name] = (name, seal), name, []

    def close(self) -> None:
        self._front.sendto(b"", self._front.getsockname())
        self._udp_thread.join()
        super().close()

    def carry(self, source: bytes, to: bytes, packet: bytes) -> bool:
        name = self._names.get(source)
        passes = name not in self.cut and (name != self.walled or packet[0] >= packets.CALL)
        self._note(packet, passes)
        return passes and super().carry(source, to, packet)

    def _relay_udp(self) -> None:
        senders: dict[int, Any] = {}  # by a node's address
        with self._front as front, socket.socket(type=socket.SOCK_DGRAM) as back:
            selector = selectors.PollSelector()
            for each in (front, back):
                selector.register(each, selectors.EVENT_READ)
            while True:
                if any(key.fileobj is back for key, _ in selector.select()):
                    self._note(receipt := back.recv(300), True)
                    front.sendto(receipt, senders[packets.address_in(receipt)])
                    continue
                frame, sender = front.recvfrom(300)
                if not frame:
                    return
                senders[address := packets.address_in(frame)] = sender
                self._note(frame, passes := self._seals[address][0] not in self.cut)
                if passes:
                    back.sendto(frame, self._gateway)

    def _note(self, packet: bytes, passes: bool) -> None:
        if packet[0] == packets.DATA:
            self._note(packets.read_from_member(packet)[3], passes)
        elif packet[0] == packets.ANSWERS:
            for receipt in packets.read_bundle(packets.ANSWERS, packet)[3]:
                self._note(receipt, passes)
        elif packet[0] == _FRAME:
            log = self._exchanges[self._seals[packets.address_in(packet)][0]]
            if log and log[-1].frame == packet:
                log[-1].passed |= passes
            else:
                log.append(Exchange(packet, read_header(packet)[1], self._now_ms(), passes))
        elif packet[0] == _RECEIPT:
            name, seal = self._seals[packets.address_in(packet)]
            for exchange in reversed(self._exchanges[name][-_ANSWERABLE:]):
                with suppress(ValueError):
                    seal.open_receipt(fingerprint(exchange.frame), packet)
                    exchange.answered_ms = exchange.answered_ms or self._now_ms()
                    return
