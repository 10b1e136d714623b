"""One connection to a node. The firmware's radios/ble.py describes the stream, and is its other end."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from bleak import BleakClient
from bleak.backends.device import BLEDevice

from hushmote.links.link import Port
from hushmote_node.core.sealing import read_header
from hushmote_node.core.wire import Malformed

log = logging.getLogger(__name__)

SERVICE = "7c1d0001-5a83-4e6f-9b42-c8f03a6d21e7"
STREAM = "7c1d0002-5a83-4e6f-9b42-c8f03a6d21e7"

CONNECT_S = 4
IDLE_S = 10  # between receipts. A node may stop to read a slow sensor, or to write its flash
LONGEST_S = 150  # more than a node stays awake, even for an update

_GOODBYE_S = 5  # BlueZ hangs up 2 to 3 s after it is told to
_MOST_UNANSWERED = 3  # a node sends one frame at a time, and hangs up if it gets no receipt


@dataclass(frozen=True)
class Terms:
    first_frame_s: float  # how long the caller has to earn its first receipt
    connected: Callable[[], None]
    answered: Callable[[], None]
    is_known: Callable[[], bool]  # has it ever earned a receipt?


async def visit(port: Port, device: BLEDevice, terms: Terms) -> None:
    """Never raises: whatever a caller does costs it its connection, and nothing more."""
    stream = _Stream(port)
    client = BleakClient(device, lambda _: stream.end(), [SERVICE], timeout=CONNECT_S)
    try:
        async with asyncio.timeout(CONNECT_S + _GOODBYE_S):  # after its own time-out, bleak waits for BlueZ
            await client.connect()
        terms.connected()
        async with asyncio.timeout(LONGEST_S), asyncio.timeout(terms.first_frame_s) as idle:
            await client.start_notify(STREAM, lambda _, piece: stream.take(piece))
            await _write(client, b"")
            while receipt := await stream.receipts.get():
                terms.answered()
                idle.reschedule(asyncio.get_running_loop().time() + IDLE_S)
                await _write(client, receipt)
    except Exception as error:
        log.debug("the connection to %s ended: %r", device.address, error)
    finally:
        stream.end()
        with suppress(Exception):  # also after a hang-up, since only this closes bleak's D-Bus socket
            async with asyncio.timeout(_GOODBYE_S):
                await client.disconnect()
        if not terms.is_known():
            with suppress(Exception):  # BlueZ keeps, for good, every device that it was asked to connect to
                async with asyncio.timeout(_GOODBYE_S):
                    await client.unpair()


async def _write(client: BleakClient, packet: bytes) -> None:
    characteristic = client.services.get_characteristic(STREAM)
    assert characteristic, "start_notify has found it"
    data, size = bytes([len(packet)]) + packet, characteristic.max_write_without_response_size
    for at in range(0, len(data), size):
        await client.write_gatt_char(characteristic, data[at : at + size], response=False)


def _is_frame(packet: bytes) -> bool:
    """Only a sealed frame's receipt proves that the caller is one of our nodes."""
    try:
        read_header(packet)
    except Malformed:
        return False
    return True


class _Stream:
    """Joins notifications into frames, and queues their receipts. An empty receipt is the end."""

    def __init__(self, port: Port) -> None:
        self._port = port
        self.receipts = asyncio.Queue[bytes]()
        self._data = b""
        self._unanswered = 0
        self._open = True

    def take(self, piece: bytearray) -> None:
        if self._open:
            self._data += piece
        while self._open and self._data and len(self._data) >= (end := self._data[0] + 1):
            frame, self._data = self._data[1:end], self._data[end:]
            self._unanswered += 1
            if self._unanswered > _MOST_UNANSWERED or not _is_frame(frame):
                self.end()
            else:
                self._port.deliver(frame, self._reply)

    def end(self) -> None:
        self._open = False
        self.receipts.put_nowait(b"")

    def _reply(self, receipt: bytes) -> None:
        self._unanswered -= 1
        self.receipts.put_nowait(receipt)
