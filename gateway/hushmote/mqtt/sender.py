"""A connection that only publishes, at QoS 1, many messages to a write.

paho spends some 100 µs on a message, about as much as the pipeline does on a frame.
So this writes the three packets that a publisher needs. Whatever subscribes uses paho. It speaks MQTT 5,
in which a broker says how many messages it takes at once, and 3.1.1 to a broker that refuses that.
"""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import lru_cache, partial
from threading import Thread

from paho.mqtt.client import convert_connack_rc_to_reason_code
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from hushmote.config.mqtt import MqttConfig
from hushmote.mqtt.connection import CONNECT_S, KEEPALIVE_S, LOST, client_name, refusal, tls_context
from hushmote.mqtt.messages import Message
from hushmote_node.core.wire import sized  # its lengths are coded as MQTT's are

log = logging.getLogger(__name__)

V3, V5 = 4, 5  # as CONNECT numbers them
_CONNECT, _CONNACK, _PUBACK, _PINGRESP, _DISCONNECT = b"\x10", 0x20, 0x40, 0xD0, 0xE0
_PUBLISH, _PUBLISH_RETAINED, _PINGREQ = b"\x32", b"\x33", b"\xc0\0"
_CLEAN, _WILL, _WILL_RETAINED, _PASSWORD, _USERNAME = 0x02, 0x0C, 0x20, 0x40, 0x80
_FIRST_FAILURE, _UNKNOWN_VERSION, _NEVER_ALLOWED = 0x80, (0x01, 0x84), (0x87, 0x90, 0x99)  # reason codes
_NOT_A_BROKER = "what answers there is not an MQTT broker"
_IDS = 65_535
_WINDOW = 2000  # messages that may be unacknowledged before a writer has to wait
_V3_IN_FLIGHT = 20  # such a broker cannot say, and this is Mosquitto's default
_V5_ANSWER_S = 2  # a broker that does not know MQTT 5 may misread the request, and wait for more
_LAZY_BYTES = 1024  # of acknowledgements that nobody waits for, before they are worth waking up for


class Sender(asyncio.Protocol):
    """Every failure surfaces as an OSError. Like a `Connection`, it is thrown away when it drops."""

    def __init__(
        self, config: MqttConfig, will: Message, on_room: Callable[[], None], version: int = V5
    ) -> None:
        self._config = config
        self._will = will
        self._on_room = on_room
        self.version = version
        self.wants_other_version = False  # the broker has refused this one, or given no answer
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._lost: asyncio.Future[str] = self._loop.create_future()
        self._unread = b""
        self._is_accepted = self._has_warned = self._is_pinging = False
        self._keepalive_s: float = KEEPALIVE_S
        self._most_in_flight = _V3_IN_FLIGHT
        self._wake_bytes = 1
        self._count = 0  # of messages so far
        self._unacknowledged: dict[int, int] = {}  # each one's place in that count, by its id
        self._held: list[bytes] = []  # the newest of those, until the broker has room
        self._waiting: dict[asyncio.Future[None], Callable[[], bool]] = {}

    async def open(self) -> None:
        config, dialled = self._config, Future[tuple[socket.socket, ssl.SSLContext | None]]()
        # Not the loop's executor: a name lookup that hangs must not hold up the gateway's exit.
        Thread(target=_dial, args=(config, dialled), name="mqtt-connect", daemon=True).start()
        async with asyncio.timeout(CONNECT_S):
            self._socket, context = await asyncio.wrap_future(dialled)
            self._transport, _ = await self._loop.create_connection(
                lambda: self, sock=self._socket, ssl=context, server_hostname=config.host if context else None
            )
            self._write(_connect_packet(config, self._will, self.version))
            self.wants_other_version = True
            async with asyncio.timeout(_V5_ANSWER_S if self.version == V5 else None):
                await self._until(lambda: self._is_accepted)

    @property
    def room(self) -> int:
        """For how many more messages. `on_room` is called when there may be more."""
        return max(_WINDOW - len(self._unacknowledged), 0)

    def write(self, messages: Sequence[Message]) -> None:
        properties = b"\0" if self.version == V5 else b""
        for number, (topic, payload, retain) in enumerate(messages, self._count):
            if self._unacknowledged.setdefault(message_id := number % _IDS + 1, number) != number:
                return self._lose("the broker has left a message unacknowledged")
            body = _topic_field(topic) + message_id.to_bytes(2) + properties + payload.encode()
            self._held.append((_PUBLISH_RETAINED if retain else _PUBLISH) + sized(body))
        self._count += len(messages)
        return self._release()

    async def send(self, messages: Sequence[Message]) -> None:
        """Returns once the broker has acknowledged them all, in whatever order."""
        for start in range(0, len(messages), _WINDOW // 4):
            self.write(messages[start : start + _WINDOW // 4])
            await self._until(partial(self._has_acknowledged, self._count))

    async def until_lost(self) -> None:
        while not (await asyncio.wait([self._lost], timeout=self._keepalive_s / 2))[0]:
            async with asyncio.timeout(self._keepalive_s):
                self._is_pinging = True
                self._write(_PINGREQ)
                await self._until(lambda: not self._is_pinging)
        raise ConnectionError(self._lost.result())

    def close(self) -> None:
        """Drops the socket without a goodbye, so that the broker publishes the will."""
        self._lose(LOST)

    def data_received(self, data: bytes) -> None:
        data, at, was_full = self._unread + data, 0, not self.room
        while at + 2 <= len(data) and not self._lost.done():
            kind, size, start = data[at], data[at + 1], at + 2
            if size & 0x80:  # a long reason, or many properties
                if start == len(data):
                    break
                size, start = size & 0x7F | data[start] << 7, start + 1
            if kind not in (_PUBACK, _PINGRESP, _CONNACK, _DISCONNECT) or size >> 14:
                return self._lose(_NOT_A_BROKER)
            if start + size > len(data):
                break
            at = start + size
            if kind == _PUBACK and size >= 2:
                self._unacknowledged.pop(data[start] << 8 | data[start + 1], None)
                if size > 2 and data[start + 2] >= _FIRST_FAILURE:
                    self._note_refusal(data[start + 2])
            else:
                self._take(kind, data[start:at])
        self._unread = data[at:]
        if self._lost.done():
            return None
        self._release()
        for done, is_done in self._waiting.items():
            if not done.done() and is_done():
                done.set_result(None)
        return self._on_room() if was_full else None

    def connection_lost(self, exc: Exception | None) -> None:
        self._lose(LOST)

    def _take(self, kind: int, body: bytes) -> None:
        try:
            if kind == _PINGRESP:
                self._is_pinging = False
            elif kind == _DISCONNECT:
                self._lose(refusal(ReasonCode(PacketTypes.DISCONNECT, identifier=body[0] if body else 0)))
            elif kind == _CONNACK and body[1]:
                self.wants_other_version = body[1] in _UNKNOWN_VERSION
                self._lose(refusal(_connack_reason(body[1])))
            elif kind == _CONNACK:
                self._accept(body[2:])
            else:
                self._lose(_NOT_A_BROKER)
        except Exception:  # paho raises several kinds at what it cannot read
            self._lose(_NOT_A_BROKER)

    def _accept(self, packed: bytes) -> None:
        if packed:
            properties, _ = Properties(PacketTypes.CONNACK).unpack(packed)  # type: ignore[no-untyped-call]
            self._most_in_flight = getattr(properties, "ReceiveMaximum", _IDS)
            self._keepalive_s = min(getattr(properties, "ServerKeepAlive", 0) or KEEPALIVE_S, KEEPALIVE_S)
        self._is_accepted, self.wants_other_version = True, False

    def _note_refusal(self, code: int) -> None:
        """What an access list forbids is passed over. After any other refusal, all is sent again."""
        reason = ReasonCode(PacketTypes.PUBACK, identifier=code) if code in _NEVER_ALLOWED else None
        if not reason:
            self._lose(f"the broker refused a message, with code {code:#x}")
        elif not self._has_warned:
            self._has_warned = True
            log.warning("the MQTT broker drops some of our messages: %s", str(reason).lower())

    def _has_acknowledged(self, count: int) -> bool:
        return next(iter(self._unacknowledged.values()), count) >= count

    def _release(self) -> None:
        room = self._most_in_flight - (len(self._unacknowledged) - len(self._held))
        if self._held and room > 0:
            self._write(b"".join(self._held[:room]))
            del self._held[:room]
        self._set_wake()

    def _write(self, data: bytes) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(data)

    async def _until(self, is_done: Callable[[], bool]) -> None:
        self._waiting[done := self._loop.create_future()] = is_done
        self._set_wake()
        try:
            await asyncio.wait([done, self._lost], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._waiting[done]
            self._set_wake()
        if not done.done():
            raise ConnectionError(self._lost.result())

    def _set_wake(self) -> None:
        """A broker sends each acknowledgement by itself, and waking for one costs as much as a frame."""
        size = 1 if self._waiting or self._held else _LAZY_BYTES
        if size != self._wake_bytes and self._transport and not self._transport.is_closing():
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)
            self._wake_bytes = size

    def _lose(self, why: str) -> None:
        if not self._lost.done():
            self._lost.set_result(why)
            if self._transport:
                self._transport.abort()


def _connack_reason(code: int) -> ReasonCode:
    if code < _FIRST_FAILURE:
        return convert_connack_rc_to_reason_code(code)  # type: ignore[arg-type]
    return ReasonCode(PacketTypes.CONNACK, identifier=code)


def _dial(config: MqttConfig, dialled: Future[tuple[socket.socket, ssl.SSLContext | None]]) -> None:
    if dialled.set_running_or_notify_cancel():
        try:
            context = tls_context(config)
            dialled.set_result((socket.create_connection((config.host, config.port), CONNECT_S), context))
        except (OSError, UnicodeError) as error:
            dialled.set_exception(ConnectionError(str(error)))


def _connect_packet(config: MqttConfig, will: Message, version: int) -> bytes:
    flags = _CLEAN | _WILL | _WILL_RETAINED * will.retain
    flags |= _USERNAME * bool(config.username) | _PASSWORD * bool(config.username and config.password)
    login = [config.username, config.password] if config.username else []
    properties = b"\0" if version == V5 else b""  # none, of the connection or of the will
    head = _field("MQTT") + bytes([version, flags]) + KEEPALIVE_S.to_bytes(2) + properties
    fields = map(_field, [will.topic, will.payload, *filter(None, login)])
    return _CONNECT + sized(head + _field(client_name(config)) + properties + b"".join(fields))


def _field(text: str) -> bytes:
    data = text.encode()
    return len(data).to_bytes(2) + data


_topic_field = lru_cache(1 << 16)(_field)
