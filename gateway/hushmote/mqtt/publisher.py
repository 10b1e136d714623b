"""Keeps the broker supplied, and catches up whenever it comes back."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from hushmote.alerts.engine import BROKER
from hushmote.config.mqtt import MqttConfig
from hushmote.mqtt import discovery
from hushmote.mqtt.connection import reconnecting
from hushmote.mqtt.messages import Message, change_message, gateway_message
from hushmote.mqtt.outbox import next_events, next_history
from hushmote.mqtt.requests import Ask, serve_requests
from hushmote.mqtt.sender import V3, V5, Sender
from hushmote.retrying import run_together
from hushmote.state.present import StateChange
from hushmote.store.store import Store

log = logging.getLogger(__name__)

_HISTORY_PAUSE_S = 2  # at the least
_FULL_BATCH = 1000  # chunks, which need wait no longer
_CLOCK_WAIT_S = 3600
_MOST_BEHIND = 100_000  # messages


class Daemon(discovery.Daemon, Protocol):
    """The daemon, as the publisher sees it."""

    def present(self) -> list[StateChange]: ...
    async def sync(self) -> None: ...
    async def until_changed(self, value: Callable[[], object], before: object) -> None: ...
    def part_state(self, name: str, problem: str = "") -> None: ...


class Publisher:
    def __init__(self, config: MqttConfig, daemon: Daemon) -> None:
        self.config = config
        self._daemon = daemon
        self._sender: Sender | None = None  # None with no broker: the present is worked out afresh then
        self._queue: list[StateChange | Message] = []
        self._most_queued = _MOST_BEHIND
        self._began_s, self._offered = time.monotonic(), 0
        self.problem = f"not yet connected to the MQTT broker at {config.host}:{config.port}"

    def publish(self, change: StateChange) -> None:
        """It goes out at the next `flush`."""
        if self._sender:
            self._queue.append(change)

    def flush(self) -> None:
        if self._queue and self._sender:
            if len(self._queue) >= self._most_queued:  # the broker has stalled, and all of that is past
                self._queue_the_present()
            room, prefix = self._sender.room, self.config.prefix
            changes, self._queue[:room] = self._queue[:room], []
            self._sender.write(
                [each if isinstance(each, Message) else change_message(prefix, each) for each in changes]
            )

    async def run(self, ask: Ask) -> None:
        """Requests are taken for as long as this connection lasts, so its pings serve for both."""
        place, backoff, version = f"{self.config.host}:{self.config.port}", reconnecting(), V5
        while True:
            sender = Sender(
                self.config, gateway_message(self.config.prefix, online=False), self.flush, version
            )
            try:
                await sender.open()
                log.info("connected to the MQTT broker at %s", place)
                backoff.reset()
                self.problem = ""
                self._daemon.part_state(BROKER)
                self._sender = sender
                self._queue_the_present()
                self.flush()
                announcer = discovery.Discovery(self.config, self._daemon, sender)
                await run_together(
                    sender.until_lost(),
                    self._publish_events(sender, announcer),
                    self._publish_history(sender),
                    announcer.run(),
                    serve_requests(self.config, ask),
                )
            except* OSError as errors:
                version = V3 if version == V5 and sender.wants_other_version else V5
                problem = f"no MQTT broker at {place} ({str(errors.exceptions[0]) or 'it does not answer'})"
                if version == V5:  # or else the other version is still to be tried
                    if problem != self.problem:
                        log.warning("%s. Storing goes on, and it will catch up.", problem)
                    self.problem = problem
                    self._daemon.part_state(BROKER, problem)
            finally:
                self._sender, self._queue = None, []
                sender.close()
            await backoff.wait()

    def _queue_the_present(self) -> None:
        """It goes before `online`, so that nobody takes what the broker retained for it."""
        self._queue = [*self._daemon.present(), gateway_message(self.config.prefix, online=True)]
        self._most_queued = len(self._queue) + _MOST_BEHIND

    async def _publish_events(self, sender: Sender, announcer: discovery.Discovery) -> None:
        """At once, and never behind history."""
        daemon = self._daemon
        store = daemon.pipeline.store
        while True:
            added = store.events.added
            while found := next_events(store, self.config.prefix):
                batch, events = found
                store.commit()
                await daemon.sync()  # or a power cut would give the same ids to others
                await sender.send([*batch.messages, *announcer.event_messages(events)])
                store.cursors.events.set(batch.last)
                store.commit()
            await daemon.until_changed(lambda: store.events.added, added)

    async def _publish_history(self, sender: Sender) -> None:
        """It waits for more to gather, which makes it far cheaper. The worker makes the messages."""
        daemon = self._daemon
        store = daemon.pipeline.store
        while True:
            added, last_chunk = store.chunks.added, self._offer_history()
            is_held, more = last_chunk != store.chunks.last_id(), last_chunk > store.cursors.history.get()
            if more:
                await daemon.sync()  # likewise
            read = partial(next_history, prefix=self.config.prefix, last_chunk=last_chunk)
            while more and (batch := await daemon.read(read)):
                await sender.send(batch.messages)
                store.cursors.history.set(batch.last)
                store.commit()
                more = batch.more
            pause_s = max(_HISTORY_PAUSE_S, daemon.pipeline.config.history_pause_s)
            await daemon.until(partial(_has_chunks, store, added + _FULL_BATCH), pause_s)
            if not is_held:
                await daemon.until(partial(_has_chunks, store, added + 1))

    def _offer_history(self) -> int:
        """Gives the last chunk that may go out. Those up to it keep their ids until acknowledged.

        A Pi that boots in the past usually has its clock set within minutes. The store's times are then
        corrected, which those of a published message cannot be, so history waits for that.
        """
        pipeline = self._daemon.pipeline
        if pipeline.is_clock_in_doubt and time.monotonic() < self._began_s + _CLOCK_WAIT_S:
            return 0
        if (last_chunk := pipeline.store.chunks.last_id()) != self._offered:
            pipeline.store.cursors.offered.set(last_chunk)
            pipeline.store.commit()
            self._offered = last_chunk
        return last_chunk


def _has_chunks(store: Store, count: int) -> bool:
    return store.chunks.added >= count
