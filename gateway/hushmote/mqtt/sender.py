"""A connection that only publishes, at QoS 1, many messages to a write.

paho spends some 100 µs on a message, about as much as the pipeline does on a frame.
So this writes the three packets of MQTT 3.1.1 that a publisher needs. Whatever subscribes uses paho.
"""

import asyncio
import socket
import ssl
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Thread

from paho.mqtt.client import convert_connack_rc_to_reason_code

from hushmote.config.mqtt import MqttConfig
from hushmote.mqtt.connection import CONNECT_S, KEEPALIVE_S, LOST, client_name, refusal, tls_context
from hushmote.mqtt.messages import Message
from hushmote_node.core.wire import sized  # its lengths are coded as MQTT's are

_CONNECT, _CONNACK, _PUBACK, _PINGRESP = b"\x10", 0x20, 0x40, 0xD0
_PUBLISH, _PUBLISH_RETAINED, _PINGREQ = b"\x32", b"\x33", b"\xc0\0"
_CLEAN, _WILL, _WILL_RETAINED, _PASSWORD, _USERNAME = 0x02, 0x0C, 0x20, 0x40, 0x80
_LENGTHS = {_CONNACK: 2, _PUBACK: 2, _PINGRESP: 0}
_IDS = 65_535
_WINDOW = 2000  # messages that may be unacknowledged before a writer has to wait
_LAZY_BYTES = 1024  # of acknowledgements that nobody waits for, before they are worth waking up for


class Sender(asyncio.Protocol):
    """Every failure surfaces as an OSError. Like a `Connection`, it is thrown away when it drops."""

    def __init__(self, config: MqttConfig, will: Message, on_room: Callable[[], None]) -> None:
        self._config = config
        self._will = will
        self._on_room = on_room
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._lost: asyncio.Future[str] = self._loop.create_future()
        self._unread = b""
        # Each packet gets one answer, in order, so a count says how far the broker has come.
        self._sent = self._answered = 0
        self._waiting: deque[tuple[int, asyncio.Future[None]]] = deque()

    async def open(self) -> None:
        config, dialled = self._config, Future[tuple[socket.socket, ssl.SSLContext | None]]()
        # Not the loop's executor: a name lookup that hangs must not hold up the gateway's exit.
        Thread(target=_dial, args=(config, dialled), name="mqtt-connect", daemon=True).start()
        async with asyncio.timeout(CONNECT_S):
            self._socket, context = await asyncio.wrap_future(dialled)
            self._transport, _ = await self._loop.create_connection(
                lambda: self, sock=self._socket, ssl=context, server_hostname=config.host if context else None
            )
            await self._ask(_connect_packet(config, self._will))

    @property
    def room(self) -> int:
        """For how many more messages. `on_room` is called when there may be more."""
        return max(_WINDOW - (self._sent - self._answered), 0)

    def write(self, messages: Sequence[Message]) -> None:
        packets = []
        for number, (topic, payload, retain) in enumerate(messages, self._sent):
            body = _field(topic) + (number % _IDS + 1).to_bytes(2) + payload.encode()
            packets.append((_PUBLISH_RETAINED if retain else _PUBLISH) + sized(body))
        self._write(packets)

    async def send(self, messages: Sequence[Message]) -> None:
        """Returns once the broker has acknowledged them all."""
        for start in range(0, len(messages), _WINDOW // 4):
            self.write(messages[start : start + _WINDOW // 4])
            await self._until_answered()

    async def until_lost(self) -> None:
        while not (await asyncio.wait([self._lost], timeout=KEEPALIVE_S / 2))[0]:
            async with asyncio.timeout(KEEPALIVE_S):
                await self._ask(_PINGREQ)
        raise ConnectionError(self._lost.result())

    def close(self) -> None:
        """Drops the socket without a goodbye, so that the broker publishes the will."""
        self._lose(LOST)

    def data_received(self, data: bytes) -> None:
        data, at, was_full = self._unread + data, 0, not self.room
        while at + 2 <= len(data):
            if _LENGTHS.get(data[at]) != data[at + 1]:
                return self._lose("what answers there is not an MQTT broker")
            if (end := at + 2 + data[at + 1]) > len(data):
                break
            if data[at] == _CONNACK and (code := data[at + 3]):
                return self._lose(refusal(convert_connack_rc_to_reason_code(code)))  # type: ignore[arg-type]
            self._answered, at = self._answered + 1, end
        self._unread = data[at:]
        while self._waiting and self._waiting[0][0] <= self._answered:
            self._waiting.popleft()[1].set_result(None)
            self._wake_at(1 if self._waiting else _LAZY_BYTES)
        return self._on_room() if was_full else None

    def connection_lost(self, exc: Exception | None) -> None:
        self._lose(LOST)

    async def _ask(self, packet: bytes) -> None:
        self._write([packet])
        await self._until_answered()

    def _write(self, packets: list[bytes]) -> None:
        self._sent += len(packets)
        if self._transport and not self._transport.is_closing():
            self._transport.write(b"".join(packets))

    async def _until_answered(self) -> None:
        self._waiting.append((self._sent, done := self._loop.create_future()))
        self._wake_at(1)
        await asyncio.wait([done, self._lost], return_when=asyncio.FIRST_COMPLETED)
        if not done.done():
            raise ConnectionError(self._lost.result())

    def _wake_at(self, size: int) -> None:
        """A broker sends each acknowledgement by itself, and waking for one costs as much as a frame."""
        if self._transport and not self._transport.is_closing() and self._socket.fileno() >= 0:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)

    def _lose(self, why: str) -> None:
        if not self._lost.done():
            self._lost.set_result(why)
            if self._transport:
                self._transport.abort()


def _dial(config: MqttConfig, dialled: Future[tuple[socket.socket, ssl.SSLContext | None]]) -> None:
    if dialled.set_running_or_notify_cancel():
        try:
            context = tls_context(config)
            dialled.set_result((socket.create_connection((config.host, config.port), CONNECT_S), context))
        except (OSError, UnicodeError) as error:
            dialled.set_exception(ConnectionError(str(error)))


def _connect_packet(config: MqttConfig, will: Message) -> bytes:
    flags = _CLEAN | _WILL | _WILL_RETAINED * will.retain
    flags |= _USERNAME * bool(config.username) | _PASSWORD * bool(config.username and config.password)
    login = [config.username, config.password] if config.username else []
    fields = [client_name(config), will.topic, will.payload, *filter(None, login)]
    head = _field("MQTT") + bytes([4, flags]) + KEEPALIVE_S.to_bytes(2)
    return _CONNECT + sized(head + b"".join(map(_field, fields)))


def _field(text: str) -> bytes:
    data = text.encode()
    return len(data).to_bytes(2) + data
