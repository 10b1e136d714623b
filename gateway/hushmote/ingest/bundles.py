"""Unpacks the bundles of cluster heads, and packs the receipts that go back.

A bundle proves nothing. Each frame in it is opened as if it had come alone.
"""

from collections.abc import Callable
from typing import NamedTuple

from hushmote_node.core.cluster import packets
from hushmote_node.core.cluster.parcels import HOLD_MS
from hushmote_node.core.cluster.schedule import MOST_MEMBERS
from hushmote_node.core.frame import MAX_FRAME_SIZE, MIN_FRAME_SIZE
from hushmote_node.core.wire import Malformed

_CLUSTER_MS = 3_600_000  # for which a cluster's size is believed


class _Answered(NamedTuple):
    frame: bytes
    receipt: bytes
    time_ms: int
    head: int


def is_cluster_packet(packet: bytes) -> bool:
    return bool(packet) and packets.CALL <= packet[0] <= packets.RECEIPT | 15


class Bundles:
    def __init__(self, receive: Callable[[bytes, int, str], bytes | None]) -> None:
        self._receive = receive
        self._answered: dict[int, _Answered] = {}  # by address, and so one for each provisioned board
        self._seen_ms: dict[int, int] = {}  # when a cluster of each size was last heard of

    def answer(self, packet: bytes, now_ms: int, link: str) -> bytes | None:
        """A bridge also overhears what heads and members say to each other. That is not for the gateway."""
        try:
            head, serial, members, frames = packets.read_bundle(packets.BUNDLE, packet)
        except Malformed:
            return None
        receipts = [
            receipt
            for frame in frames
            if not is_cluster_packet(frame) and (receipt := self._receipt(frame, head, now_ms, link))
        ]
        if not receipts:
            return None
        self._seen_ms[min(members, MOST_MEMBERS)] = now_ms
        largest = max(size for size, seen_ms in self._seen_ms.items() if now_ms - seen_ms < _CLUSTER_MS)
        # The radio is known to carry a packet like this one, or like any one receipt in its wrapping.
        # The head sends the other frames again, for their receipts.
        size = max(len(packet), packets.HEADER_SIZE + max(MIN_FRAME_SIZE, *map(len, receipts)))
        fitting = packets.fitting(receipts, min(size, MAX_FRAME_SIZE))
        return packets.bundle(packets.ANSWERS, head, serial, largest, fitting) if fitting else None

    def head_of(self, address: int, heard_ms: int | None) -> int | None:
        """If the board's frame of that moment came in a bundle, the head that the bundle named."""
        last = self._answered.get(address)
        return last.head if last and last.time_ms == heard_ms else None

    def _receipt(self, frame: bytes, head: int, now_ms: int, link: str) -> bytes | None:
        """A head cannot make a new frame when an answer is lost, so a repeat gets the same receipt."""
        address = packets.address_in(frame)
        last = self._answered.get(address)
        if last and last.frame == frame and now_ms - last.time_ms <= 2 * HOLD_MS:
            return last.receipt
        if receipt := self._receive(frame, now_ms, link):
            self._answered[address] = _Answered(frame, receipt, now_ms, head)
        return receipt
