"""Hears other makers' sensors through the broker.

It has a connection of its own, so that neither a flood nor a refused subscription holds up publishing.
The session is a clean one: messages that a broker had queued would arrive stamped with the wrong time.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol, Self

from hushmote.adapters.any_topic import AnyTopic
from hushmote.adapters.esphome import Esphome
from hushmote.adapters.payloads import Received, Unreadable
from hushmote.adapters.tasmota import Tasmota
from hushmote.adapters.zigbee2mqtt import Zigbee2Mqtt
from hushmote.config.devices import OVER_MQTT, kind_of
from hushmote.config.mqtt import MqttConfig
from hushmote.config.settings import SiteConfig
from hushmote.ingest.devices.observation import Observation
from hushmote.mqtt.connection import KEEPALIVE_S
from hushmote.mqtt.subscriber import Subscriber, stay_subscribed
from hushmote.names import is_announcement
from hushmote.times import wall_clock_ms

log = logging.getLogger(__name__)

_MOST_IN_HAND = 500  # past this the socket is not read, and the broker holds or drops the rest
_LONGEST_TOPIC = 1000  # characters
_COMPLAIN_S = 600


class Sink(Protocol):
    """The daemon, as the listener sees it."""

    def observe(self, observation: Observation) -> None: ...
    def lose_touch(self, kinds: Collection[str]) -> None: ...
    def regain_touch(self, kinds: Collection[str]) -> None: ...


class Adapter(Protocol):
    @property
    def filters(self) -> Sequence[str]: ...
    def read(self, message: Received) -> Iterable[Observation]: ...


@dataclass(frozen=True)
class Listener:
    config: MqttConfig
    adopted: tuple[tuple[str, str], ...]  # the address and availability topic of each "mqtt:" device

    @classmethod
    def of(cls, site: SiteConfig) -> Self | None:
        adopted = [
            (device.id.removeprefix("mqtt:"), device.availability_topic)
            for device in site.devices.values()
            if kind_of(device.id) == "mqtt"
        ]
        return cls(site.mqtt, tuple(sorted(adopted))) if site.mqtt and site.mqtt.listen else None

    async def run(self, sink: Sink) -> None:
        await stay_subscribed(self.config, lambda: _Inbox(self, sink))


class _Inbox(Subscriber):
    """Reads messages on paho's thread, and hands what they say to the event loop."""

    role, purpose = "listener", "listening for other makers' sensors"
    keepalive_s = KEEPALIVE_S  # their values count as live only while it lasts

    def __init__(self, listener: Listener, sink: Sink) -> None:
        config = self._config = listener.config
        self._sink = sink
        self._loop = asyncio.get_running_loop()
        self._room = threading.Semaphore(_MOST_IN_HAND)
        self._closed = False
        self._complained_s = -float(_COMPLAIN_S)
        self._adapters: list[Adapter] = [
            Esphome(),
            Tasmota(),
            Zigbee2Mqtt(config.zigbee2mqtt, self._hub_state),
            AnyTopic(config.topics, listener.adopted),
        ]
        # Mosquitto drops retained messages past its queue's limit, so single topics are asked for first.
        filters = dict.fromkeys(each for adapter in self._adapters for each in adapter.filters)
        self.filters = sorted(filters, key=lambda each: ("#" in each, "+" in each))

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if len(topic) > _LONGEST_TOPIC or self._config.owns(topic) or is_announcement(topic):
            return
        message = Received(topic, payload, retained, wall_clock_ms())
        for adapter in self._adapters:
            try:
                for observation in adapter.read(message):
                    self._hand_over(partial(self._sink.observe, observation))
            except Exception as error:  # it would end paho's thread, and with it all listening
                if time.monotonic() - self._complained_s >= _COMPLAIN_S:
                    self._complained_s = time.monotonic()
                    unforeseen = not isinstance(error, Unreadable)
                    log.warning("cannot read %r: %s", topic[:200], error, exc_info=unforeseen)

    def opened(self) -> None:
        self._sink.regain_touch(OVER_MQTT)

    def closed(self, is_lost: bool) -> None:
        if is_lost:
            self._sink.lose_touch(OVER_MQTT)
        self._closed = True
        self._room.release()

    def _hub_state(self, is_up: bool) -> None:
        self._hand_over(partial(self._sink.regain_touch if is_up else self._sink.lose_touch, ["zigbee2mqtt"]))

    def _hand_over(self, call: Callable[[], None]) -> None:
        if not self._closed and self._room.acquire():
            with suppress(RuntimeError):  # the loop has just closed
                self._loop.call_soon_threadsafe(self._call, call)

    def _call(self, call: Callable[[], None]) -> None:
        self._room.release()
        if not self._closed:
            call()
