"""Talks to one bridge: takes its frames, gives it receipts, and notices when it stops answering."""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from functools import partial
from typing import Any

from hushmote.errors import UserError
from hushmote.ingest.bundles import is_cluster_packet
from hushmote.links.bridge.transports import Transport
from hushmote.links.link import Port
from hushmote_node.core import bridging
from hushmote_node.core.bridging import MAC_SIZE, decode_line, encode_line
from hushmote_node.core.sealing import VERSION

_REMEMBER_S = 5  # a later copy is a replay, and is counted as one
_MOST = 4096

_MOST_UNANSWERED = 5  # pings. They are counted, not timed, so a gateway that stalls blames no bridge.
_ANSWERING = 2  # pings that a bridge may owe before another address can take its place
_MOST_WAITING = 64  # lines. Their nodes would have stopped listening before more got through.
_PATIENCE_S = 0.1  # for the answer to one line
_QUOTED_BYTES = 100


class Deduplicator:
    """Lets only the first copy of a frame through, since a searching node sends it to several bridges."""

    def __init__(self) -> None:
        self._heard_s: OrderedDict[bytes, float] = OrderedDict()

    def is_echo(self, frame: bytes, now_s: float) -> bool:
        """Compares whole frames, so that a forgery with a true frame's header cannot silence it."""
        heard_s = self._heard_s
        while heard_s and (len(heard_s) >= _MOST or next(iter(heard_s.values())) < now_s - _REMEMBER_S):
            heard_s.popitem(last=False)
        if frame in heard_s:
            return True
        heard_s[frame] = now_s
        return False


class BridgeSession:
    def __init__(self, cable: Transport, channel: int, port: Port, dedup: Deduplicator) -> None:
        self._cable = cable
        self._ping = encode_line(bridging.PING, bytes([channel]))
        self._port = port
        self._dedup = dedup
        self._loop = asyncio.get_running_loop()
        self._waiting: asyncio.Queue[tuple[bytes, Any]] = asyncio.Queue(_MOST_WAITING)
        self._ready = asyncio.Event()
        self._bridge: Any = None  # its address, on a network
        self._up = False
        self._unanswered = 0
        self._last_words = b""

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for work in (self._listen(), self._speak(), self._watch()):
                tasks.create_task(work)

    async def _listen(self) -> None:
        while True:
            await self._readable()
            lines, sender = self._cable.read()
            for line in lines:
                self._take(line, sender)

    async def _readable(self) -> None:
        readable = asyncio.Event()
        self._loop.add_reader(self._cable.fileno(), readable.set)
        try:
            await readable.wait()
        finally:
            self._loop.remove_reader(self._cable.fileno())

    async def _speak(self) -> None:
        """A line at a time, because a bridge has room for little more."""
        while True:
            line, to = await self._waiting.get()
            self._ready.clear()
            self._cable.write(line, to)
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_S):
                    await self._ready.wait()

    async def _watch(self) -> None:
        while self._unanswered < _MOST_UNANSWERED:
            self._unanswered += 1
            self._say(self._ping, self._bridge)
            await asyncio.sleep(bridging.PING_MS / 1000)
        quoted = f". The last that it sent was {repr(self._last_words)[1:]}" if self._last_words else ""
        raise UserError(self._cable.silence + quoted)

    def _take(self, line: bytes, sender: Any) -> None:
        """Anyone on a network can send a line. While one sender answers, no other is the bridge."""
        is_bridge = sender == self._bridge or self._bridge is None or self._unanswered > _ANSWERING
        match decode_line(line):
            case bridging.FRAME, body:
                self._take_packet(body[:MAC_SIZE], body[MAC_SIZE:], sender)
            case bridging.HELLO, _ if sender == self._bridge:
                self._say(self._ping, sender)
            case bridging.HELLO, _:  # it may have restarted. Not queued, or strangers could delay receipts
                self._cable.write(self._ping, sender)
            case bridging.READY, body if body and is_bridge:
                self._take_ready(body[0], sender)
            case None if line.strip() and sender == self._bridge:  # boot messages, a traceback, or noise
                self._last_words = line.strip()[:_QUOTED_BYTES]

    def _take_packet(self, mac: bytes, packet: bytes, sender: Any) -> None:
        """A bridge hears other products' broadcasts too, and they are no attack on the site."""
        ours = packet and (packet[0] >> 4 == VERSION or is_cluster_packet(packet))
        if ours and not self._dedup.is_echo(packet, self._loop.time()):
            self._port.deliver(packet, partial(self._reply, mac, sender))

    def _take_ready(self, channel: int, sender: Any) -> None:
        if channel not in bridging.CHANNELS:
            raise UserError(
                f"the bridge's router is on channel {channel}, where no node can reach it. "
                f"Set the router to a channel from 1 to {max(bridging.CHANNELS)}"
            )
        self._bridge, self._unanswered, self._last_words = sender, 0, b""
        self._ready.set()
        if not self._up:
            self._up = True
            self._port.up()

    def _reply(self, mac: bytes, to: Any, receipt: bytes) -> None:
        self._bridge = to  # it has brought a true frame
        self._say(encode_line(bridging.RECEIPT, mac + receipt), to)

    def _say(self, line: bytes, to: Any) -> None:
        with suppress(asyncio.QueueFull):  # to a node it is one more lost receipt
            self._waiting.put_nowait((line, to))
