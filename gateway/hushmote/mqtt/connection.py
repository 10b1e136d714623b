"""A connection to the broker that subscribes, for asyncio.

It is thrown away when it drops. paho would otherwise send what it had queued, and a subscriber
would take those old values for the present.
"""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from hushmote.config.mqtt import MqttConfig
from hushmote.mqtt.messages import Message
from hushmote.retrying import Backoff

KEEPALIVE_S = 30
SLOW_KEEPALIVE_S = 300  # for a connection that is closed along with the publisher's
CONNECT_S = 10
LOST = "the connection was lost"


def reconnecting() -> Backoff:
    return Backoff(0.5, 10)


def client_name(config: MqttConfig, role: str = "") -> str:
    """A broker takes one connection for each name."""
    return f"hushmote{role}-{config.prefix}"


def tls_context(config: MqttConfig) -> ssl.SSLContext | None:
    if not config.tls:
        return None
    context = ssl.create_default_context(cafile=config.ca_file)
    if config.ca_file:  # Python 3.13 would refuse most home-made authorities, for an extension that they lack
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if config.cert_file:
        context.load_cert_chain(config.cert_file, config.key_file)
    return context


def refusal(reason: ReasonCode) -> str:
    return f"the broker refused us: {str(reason).lower()}"


class _Client(Client):
    def loop_forever(self, timeout: float = 1.0, retry_first_connection: bool = False) -> MQTTErrorCode:
        """paho would wake every second to see if a ping is due. A broker lets one be half a period late."""
        return super().loop_forever(self.keepalive / 3, retry_first_connection)


class Connection:
    """paho's thread does the I/O. Every failure surfaces as an OSError."""

    def __init__(self, config: MqttConfig, role: str, keepalive_s: int = KEEPALIVE_S) -> None:
        self._config = config
        self._keepalive_s = keepalive_s
        self._loop = asyncio.get_running_loop()
        self._accepted = self._loop.create_future()
        self._lost: asyncio.Future[str] = self._loop.create_future()
        self._acknowledged: asyncio.Future[None] = self._loop.create_future()
        self._closed = threading.Event()

        name = client_name(config, role)
        self.client = _Client(CallbackAPIVersion.VERSION2, name, reconnect_on_failure=False)
        if config.username:
            self.client.username_pw_set(config.username, config.password or None)
        self.client.on_connect = self._on_connect
        self.client.on_disconnect = self._on_disconnect
        self.client.on_publish = lambda *_: self._settle(self._acknowledged, None)

    async def open(self) -> None:
        # Not the loop's executor: a name lookup that hangs must not hold up the gateway's exit.
        threading.Thread(target=self._connect, name="mqtt-connect", daemon=True).start()
        async with asyncio.timeout(CONNECT_S):
            await self._unless_lost(self._accepted)

    async def reply(self, message: Message) -> None:
        """One at a time. Returns once the broker has acknowledged it."""
        self._acknowledged = self._loop.create_future()
        self.client.publish(message.topic, message.payload, qos=1, retain=message.retain)
        await self._unless_lost(self._acknowledged)

    async def subscribe(
        self, filters: Sequence[str], receive: Callable[[str, bytes, bool], None]
    ) -> list[str]:
        """`receive` gets each topic, payload and retain flag, on paho's thread. Gives the refused filters.

        QoS 0, since a higher one adds nothing without a lasting session.
        """
        answered: asyncio.Future[list[ReasonCode]] = self._loop.create_future()
        self.client.on_message = lambda _, __, message: receive(
            message.topic, bytes(message.payload), message.retain
        )
        self.client.on_subscribe = lambda _, __, ___, reasons, ____: self._settle(answered, reasons)
        self.client.subscribe([(each, 0) for each in filters])
        await self._unless_lost(answered)
        return [each for each, reason in zip(filters, answered.result(), strict=False) if reason.is_failure]

    async def until_lost(self) -> None:
        await self._unless_lost(self._loop.create_future())

    def raise_if_lost(self) -> None:
        if self._lost.done():
            raise ConnectionError(self._lost.result())

    def close(self) -> None:
        self._closed.set()
        if sock := self.client.socket():
            try:
                socket.socket.shutdown(sock, socket.SHUT_RDWR)  # type: ignore[arg-type]
            except OSError:
                return

    async def _unless_lost(self, future: asyncio.Future[Any]) -> None:
        await asyncio.wait([future, self._lost], return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            self.raise_if_lost()

    # The rest runs on other threads.

    def _connect(self) -> None:
        config = self._config
        try:
            if context := tls_context(config):
                self.client.tls_set_context(context)
            self.client.connect(config.host, config.port, self._keepalive_s)
        except (OSError, UnicodeError) as error:
            self._settle(self._lost, str(error))
            return
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]
        self.client.loop_start()
        if self._closed.is_set():
            self.close()

    def _on_connect(
        self, client: Client, data: None, flags: object, reason: ReasonCode, properties: object
    ) -> None:
        if reason.is_failure:
            self._settle(self._lost, refusal(reason))
        else:
            self._settle(self._accepted, None)

    def _on_disconnect(self, *_: object) -> None:
        self._settle(self._lost, LOST)

    def _settle(self, future: asyncio.Future[Any], result: object) -> None:
        if not self._closed.is_set():
            self._loop.call_soon_threadsafe(lambda: None if future.done() else future.set_result(result))
