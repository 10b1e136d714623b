"""Keeps Home Assistant's picture of the site true: announces nodes, and withdraws what has gone."""

import asyncio
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Protocol, TypeVar

import orjson

from hushmote.config.mqtt import MqttConfig
from hushmote.config.settings import SiteConfig
from hushmote.ingest.pipeline import Pipeline
from hushmote.mqtt.entities import (
    ALERTS,
    EVENT_TYPES,
    EVENTS,
    OTHER,
    LiveUnits,
    Retained,
    retained_announcements,
)
from hushmote.mqtt.messages import Message, as_json
from hushmote.mqtt.sender import Sender
from hushmote.mqtt.subscriber import Subscriber, stay_subscribed
from hushmote.names import topic
from hushmote.state.present import LiveValue
from hushmote.store.alerts import Alert, Alerts
from hushmote.store.events import Event
from hushmote.store.store import Store

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_PAUSE_S = 1
_AT_ONCE = 25  # messages. An announcement takes some 7 KB
_FRESH_MS = 600_000  # Home Assistant dates an event by its arrival, so an older one would be a lie


class Daemon(Protocol):
    """The daemon, as discovery sees it."""

    pipeline: Pipeline

    def now_ms(self) -> int: ...
    def commit(self) -> None: ...
    async def until(self, condition: Callable[[], object], timeout_s: float | None = None) -> None: ...
    async def read(self, query: Callable[[Store], Result]) -> Result: ...


class _Births(Subscriber):
    role, purpose = "births", "listening for Home Assistant"

    def __init__(self, birth_topic: str, born: Callable[[], None]) -> None:
        self.filters = [birth_topic]
        self._born = partial(asyncio.get_running_loop().call_soon_threadsafe, born)

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if payload == b"online" and not retained:
            self._born()


class Discovery:
    """Lasts for one connection. What it has left on the broker is noted in the store, for the next."""

    def __init__(self, mqtt: MqttConfig, daemon: Daemon, sender: Sender) -> None:
        self._mqtt, self._prefix = mqtt, mqtt.prefix
        self._daemon = daemon
        self._sender = sender
        self._births: asyncio.Task[None] | None = None
        left = json.loads(daemon.pipeline.store.last_run.announced.get())
        self._left = {name: Retained(b"", platforms) for name, platforms in left.items()}
        self._birth_topic = ""
        self._born = False

    async def run(self) -> None:
        try:
            await self._keep_announcing()
        finally:
            if self._births:
                self._births.cancel()

    async def _keep_announcing(self) -> None:
        daemon, announced = self._daemon, dict[str, Retained]()
        last_config, last_state = None, None
        while True:
            config, store, seen = daemon.pipeline.config, daemon.pipeline.store, self._news()
            in_force = [alert for alert in store.table(Alerts).open() if alert.ended_ms is None]
            units = _live_units(daemon.pipeline)
            state = (config.devices and store.series.stamp(), units), in_force
            self._listen_for_birth(config)
            # `config` is compared by identity, since a reload may have changed only an imported building.
            if changed := config is not last_config or not last_state or state[0] != last_state[0]:
                announced = await daemon.read(
                    partial(retained_announcements, config, self._prefix, daemon.now_ms(), units)
                )
            if changed or self._born or state != last_state:
                again, self._born = self._born, False
                await self._leave(announced | self._alerts(config, in_force), again)
            last_config, last_state = config, state
            await asyncio.sleep(_PAUSE_S)
            await daemon.until(partial(self._has_news, seen))

    def _news(self) -> tuple[int, ...]:
        pipeline = self._daemon.pipeline
        return pipeline.reviews, pipeline.store.series.added, pipeline.alerts.changes

    def _has_news(self, seen: tuple[int, ...]) -> bool:
        return self._born or self._news() != seen

    def event_messages(self, events: Sequence[Event]) -> Iterator[Message]:
        config, now_ms = self._daemon.pipeline.config, self._daemon.now_ms()
        nodes = _announced_nodes(config) if events else ()
        for event in events:
            if event.node in nodes and now_ms - (event.end_ms or event.time_ms) < _FRESH_MS:
                fields = {
                    "event_type": event.kind if event.kind in EVENT_TYPES else OTHER,
                    "kind": event.kind,
                }
                fields |= {"channel": event.channel, "message": event.message}
                yield Message(topic(self._prefix, EVENTS, event.node), as_json({**event.details, **fields}))

    def _listen_for_birth(self, config: SiteConfig) -> None:
        def born() -> None:
            self._born = True
            self._daemon.commit()  # which takes a turn, and so ends the wait

        settings = config.home_assistant
        if settings.discovery and self._birth_topic != f"{settings.prefix}/status":
            self._birth_topic = f"{settings.prefix}/status"
            if self._births:
                self._births.cancel()
            self._births = asyncio.create_task(
                stay_subscribed(self._mqtt, partial(_Births, self._birth_topic, born))
            )

    def _alerts(self, config: SiteConfig, alerts: Iterable[Alert]) -> dict[str, Retained]:
        in_force: dict[str, list[str]] = {node: [] for node in _announced_nodes(config)}
        for alert in alerts:
            if alert.node in in_force:
                in_force[alert.node].append(alert.message)
        return {
            topic(self._prefix, ALERTS, node): Retained.of({"alerts": messages}, {})
            for node, messages in in_force.items()
        }

    async def _leave(self, wanted: dict[str, Retained], again: bool) -> None:
        """Makes the retained topics these, and no others."""
        # First, so that a crash leaves nothing on the broker that we do not know of.
        self._note(wanted | self._left)
        messages = _changes(self._left, wanted, again)
        while some := list(islice(messages, _AT_ONCE)):
            await self._sender.send(some)
        self._left = wanted
        self._note(wanted)

    def _note(self, topics: dict[str, Retained]) -> None:
        platforms = {name: retained.platforms for name, retained in topics.items()}
        noted = orjson.dumps(platforms, option=orjson.OPT_SORT_KEYS).decode()
        if noted != self._daemon.pipeline.store.last_run.announced.get():
            self._daemon.pipeline.store.last_run.announced.set(noted)
            self._daemon.pipeline.store.commit()


def _changes(left: dict[str, Retained], wanted: dict[str, Retained], again: bool) -> Iterator[Message]:
    for name, retained in wanted.items():
        before = left.get(name, Retained(b"", {}))
        if gone := {key: it for key, it in before.platforms.items() if retained.platforms.get(key) != it}:
            # Home Assistant removes a component when it is named once more, with only its platform.
            farewell = json.loads(retained.payload)
            farewell["components"] |= {key: {"platform": platform} for key, platform in gone.items()}
            yield Message(name, as_json(farewell), True)
        if again or before != retained:
            yield Message(name, retained.payload, True)
    yield from (Message(name, "", True) for name in left if name not in wanted)


def _live_units(pipeline: Pipeline) -> LiveUnits:
    """A node that needs flashing still reads in its old unit, and a device may change its own."""
    nodes = pipeline.registry.nodes.values()
    units = {(node.name, each.name): each.unit for node in nodes for each in node.config.channels}
    return units | {it.subject: it.unit for it in pipeline.devices.published() if isinstance(it, LiveValue)}


def _announced_nodes(config: SiteConfig) -> set[str]:
    return config.names if config.home_assistant.discovery else set()
