"""Stands on the wire between the gateway and Mosquitto, and notes each message and its acknowledgement.

A subscriber would not do as the witness, since a killed broker loses what it has not yet passed on.
"""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from benchmarks.faults.outcome import Published

_CONNECT, _PUBLISH, _PUBACK = 1, 3, 4


class Tap:
    def __init__(self, broker_port: int, now_ms: Callable[[], int], published: list[Published]) -> None:
        self._broker_port = broker_port
        self._now_ms = now_ms
        self._published = published
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self._server.accept()[0]], daemon=True).start()

    def _relay(self, gateway: socket.socket) -> None:
        connected_ms, awaited, has_will = self._now_ms(), dict[bytes, Published](), False
        with gateway, suppress(OSError), socket.create_connection(("127.0.0.1", self._broker_port)) as broker:
            back = threading.Thread(target=_note_acknowledgements, args=[broker, gateway, awaited])
            back.start()
            for first, body in _pass_on(gateway, broker):
                if first >> 4 == _CONNECT:
                    properties = int(body[6] == 5)  # the gateway gives none, so they are one byte in MQTT 5
                if first >> 4 == _PUBLISH:
                    topic_end = 2 + int.from_bytes(body[:2])
                    start = topic_end + (2 if first & 6 else 0)  # QoS 0 has no packet id
                    topic = body[2:topic_end].decode().partition("/")[2]
                    message = Published(
                        topic, body[start + properties :].decode(), self._now_ms(), connected_ms
                    )
                    self._published.append(awaited.setdefault(body[topic_end:start], message))
                    has_will |= topic == "status"
            if has_will:
                self._published.append(Published("status", "offline", self._now_ms(), connected_ms))
            back.join()


def _note_acknowledgements(
    broker: socket.socket, gateway: socket.socket, awaited: dict[bytes, Published]
) -> None:
    for first, body in _pass_on(broker, gateway):
        if first >> 4 == _PUBACK:
            awaited.pop(body[:2]).acknowledged = True


def _pass_on(source: socket.socket, sink: socket.socket) -> Iterator[tuple[int, bytes]]:
    """Gives each packet's first byte and body before it goes on. The end of either socket ends both."""
    with suppress(OSError, IndexError), source.makefile("rb") as stream:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            head = stream.read(2)
            while head[-1] & 0x80:
                head += bytes([stream.read(1)[0]])
            size = sum((byte & 0x7F) << 7 * at for at, byte in enumerate(head[1:]))
            if len(head) < 2 or len(body := stream.read(size)) < size:
                break
            yield head[0], body
            sink.sendall(head + body)
    for each in (source, sink):
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
