"""Plays datagrams to a gateway on time, whatever it does, and notes what a subscriber gets, and when."""

import gc
import json
import select
import socket
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.gateway.traffic import Datagram
from hushmote_node.core.wire import Cursor

GRACE_S = 0.5  # after the last datagram. A gateway that is further behind is not keeping up
_TICK_S = 0.001


@dataclass(frozen=True)
class Lap:
    delay_s: NDArray[np.float64]  # of each reading, from its datagram to the subscriber. Infinite if lost
    receipts: int
    late_s: float  # how far the sending fell behind its plan

    @property
    def lost(self) -> int:
        return int(np.isinf(self.delay_s).sum())


class Track:
    """Until a lap is over it only keeps bytes, so as to leave the machine to the gateway and the broker."""

    def __init__(self, mqtt_port: int, udp_port: int) -> None:
        self._udp = socket.socket(type=socket.SOCK_DGRAM)
        self._udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self._udp.setblocking(False)
        self._gateway = "127.0.0.1", udp_port
        self._client = Client(CallbackAPIVersion.VERSION2)
        granted: list[object] = []
        self._client.on_subscribe = lambda *answer: granted.append(answer)
        self._client.connect("127.0.0.1", mqtt_port, keepalive=3600)
        self._client.subscribe("hushmote/live/#")
        while not granted:
            self._client.loop()
        subscriber = self._client.socket()
        assert isinstance(subscriber, socket.socket)
        self._subscriber = subscriber

    def close(self) -> None:
        self._udp.close()
        self._subscriber.close()

    def until_answered(self, frame: bytes) -> None:
        while True:
            self._udp.sendto(frame, self._gateway)
            if select.select([self._udp], [], [], 0.005)[0]:
                self._udp.recv(256)
                return

    def play(self, datagrams: Sequence[Datagram]) -> Lap:
        gc.collect()
        gc.freeze()  # or the collector would stop this process in mid-lap, to look through the datagrams
        self._settle()
        heard: list[tuple[float, bytes]] = []
        sent_s: list[float] = []
        receipts, now_s = 0, time.monotonic()
        due_s = [now_s + each.at_s - datagrams[0].at_s for each in datagrams]
        is_flood = due_s[-1] - now_s < len(datagrams) * _TICK_S / 2
        due_s.append(due_s[-1] + GRACE_S)
        while len(sent_s) < len(datagrams) or now_s < due_s[-1]:
            while len(sent_s) < len(datagrams) and due_s[len(sent_s)] <= now_s:
                data = datagrams[len(sent_s)].data
                sent_s.append(time.monotonic())
                self._udp.sendto(data, self._gateway)
            if is_flood:  # it goes in small bursts
                time.sleep(_TICK_S)
            wait_s = 0 if is_flood else max(due_s[len(sent_s)] - time.monotonic(), 0)
            if select.select([self._subscriber], [], [], wait_s)[0]:
                heard.append((time.monotonic(), self._subscriber.recv(1 << 20)))
            receipts += self._count_receipts()
            now_s = time.monotonic()
        receipts += self._count_receipts()
        return Lap(_delays(datagrams, sent_s, heard), receipts, sent_s[-1] - due_s[-2])

    def _count_receipts(self) -> int:
        count = 0
        with suppress(BlockingIOError):
            while self._udp.recv(256):
                count += 1
        return count

    def _settle(self) -> None:
        """Waits for a pause in the messages, so that a lap starts at the start of one."""
        while select.select([self._subscriber], [], [], 0.02)[0]:
            self._subscriber.recv(1 << 20)
        self._count_receipts()


def _delays(
    datagrams: Sequence[Datagram], sent_s: Sequence[float], heard: Sequence[tuple[float, bytes]]
) -> NDArray[np.float64]:
    """A reading has arrived when its value comes on its topic, after it was sent and in its turn.

    So once one is lost, the later ones on its topic count as lost too.
    """
    arrivals: dict[str, deque[tuple[float, object]]] = defaultdict(deque)
    for at_s, topic, payload in _messages(heard):
        arrivals[topic].append((at_s, json.loads(payload)["value"]))
    delays_s = []
    for datagram, left_s in zip(datagrams, sent_s, strict=True):
        for node, channel, value in datagram.readings:
            waiting = arrivals[f"hushmote/live/{node}/{channel}"]
            while waiting and (waiting[0][0] < left_s or waiting[0][1] != value):
                waiting.popleft()
            delays_s.append(waiting.popleft()[0] - left_s if waiting else np.inf)
    return np.array(delays_s)


def _messages(heard: Sequence[tuple[float, bytes]]) -> Iterator[tuple[float, str, bytes]]:
    """A subscriber at QoS 0 is sent nothing but PUBLISH packets: a byte, a length, a topic, a payload."""
    stream, at, end = b"".join(data for _, data in heard), 0, 0
    for at_s, data in heard:
        end += len(data)
        while at + 4 < end:
            size = Cursor(stream[at + 1 : at + 5]).number()
            start = at + 1 + -(-size.bit_length() // 7)
            if start + size > end:
                break
            at, topic_end = start + size, start + 2 + int.from_bytes(stream[start : start + 2])
            yield at_s, stream[start + 2 : topic_end].decode(), stream[topic_end:at]
