"""Drives the pipeline from the event loop: gives it the time, commits, and then lets receipts go."""

import asyncio
import logging
from collections.abc import Callable, Collection
from typing import TypeVar

from hushmote.alerts.engine import note_part
from hushmote.config.devices import canonical_id
from hushmote.config.table import Table
from hushmote.daemon.clock import Clock
from hushmote.daemon.config_loader import LoadedConfig
from hushmote.daemon.readers import Readers
from hushmote.daemon.worker import Worker, WorkerDied
from hushmote.ingest.devices.observation import Observation
from hushmote.ingest.pipeline import Pipeline
from hushmote.links.link import Reply
from hushmote.retrying import Backoff
from hushmote.site.folder import Site, sync_file
from hushmote.site.renaming import follow_renames
from hushmote.state.present import State, StateChange
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store
from hushmote.times import wall_clock_ms

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_MOST_WORKER_PAUSE_S = 60


class Driver:
    def __init__(self, site: Site, pipeline: Pipeline, flush: Callable[[], None] = lambda: None) -> None:
        """`flush` is called when the pipeline has told all its news of a moment."""
        self.site = site
        self._flush = flush
        self.pipeline = pipeline
        self.clock = Clock()
        self._loop = asyncio.get_running_loop()
        self._arrived: list[tuple[bytes, Reply, str]] = []
        self._observed: list[Observation] = []
        self._failed: asyncio.Future[None] | None = None  # there is one while `run` runs
        self._is_stirred = self._has_jumped = False
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_ms = 0
        self._waiting: dict[asyncio.Future[None], Callable[[], object]] = {}
        self.edits = 0  # how often site.toml has been put into effect, an action taken, or the clock set
        self.worker = Worker(site.store_file, self.clock.is_synchronised)
        self.requests = Readers(site.store_file, "request", 2)

    def deliver(self, frame: bytes, reply: Reply, link: str = "") -> None:
        self._arrived.append((frame, reply, link))
        self._stir()

    def observe(self, observation: Observation) -> None:
        self._observed.append(observation)
        self._stir()

    def lose_touch(self, kinds: Collection[str]) -> None:
        self._take_observed(now_ms := self.now_ms())
        self.pipeline.devices.lose_touch(kinds, now_ms)
        self._stir()

    def regain_touch(self, kinds: Collection[str]) -> None:
        self.pipeline.devices.regain_touch(kinds, self.now_ms())
        self._stir()

    def part_state(self, name: str, problem: str = "") -> None:
        """A link, the broker or another part of the gateway is down, or with no problem is up or gone."""
        note_part(self.pipeline.alerts, name, problem, self.now_ms())
        self._stir()

    def adopted(self, device_id: str) -> Table | None:
        device = self.pipeline.devices.adopted.get(canonical_id(device_id))
        return device.config.table if device else None

    def now_ms(self) -> int:
        if jump_ms := self.clock.jump_ms():
            self.pipeline.clock_jumped(jump_ms, self.clock.now_ms())
            self._has_jumped = True
            self.edits += 1
            self._stir()
        return self.clock.now_ms()

    def commit(self) -> None:
        """After any change made from outside `run`."""
        self.pipeline.store.commit()
        self._stir()

    def report(self, kind: EventKind, message: str, **details: object) -> None:
        self.pipeline.store.events.add(Event(kind, self.now_ms(), message, details=details))
        self.commit()

    async def run(self) -> None:
        """Takes a turn whenever something has come or is due, until one fails."""
        self._failed = self._loop.create_future()
        self._stir()
        try:
            await self._failed
        finally:
            self._failed = None

    async def until(self, condition: Callable[[], object], timeout_s: float | None = None) -> None:
        """Waits without polling. The condition is tried after each turn, so it must be quick."""
        if not condition():
            self._waiting[met := self._loop.create_future()] = condition
            try:
                await asyncio.wait([met], timeout=timeout_s)
            finally:
                del self._waiting[met]

    async def until_changed(
        self, value: Callable[[], object], before: object, timeout_s: float | None = None
    ) -> None:
        await self.until(lambda: value() != before, timeout_s)

    async def sync(self) -> None:
        """Puts all that is committed on the disk, and only then lets nodes forget it."""
        pending, self.pipeline.devices.unsynced = self.pipeline.durable_offsets.pending(), False
        await asyncio.to_thread(sync_store, self.site)
        self.pipeline.durable_offsets.synced(pending)

    async def read(self, query: Callable[[Store], Result]) -> Result:
        """In the worker, so the query must be one that can be pickled. It outlasts the worker's death."""
        backoff = Backoff(1, _MOST_WORKER_PAUSE_S)
        while True:
            try:
                return await self.worker.read(query)
            except (WorkerDied, OSError) as error:
                log.error("reading the store will be tried again: %s", error)
            await backoff.wait()

    def present(self) -> list[StateChange]:
        return self.pipeline.present()

    def state(self) -> State:
        return self.pipeline.state(self.now_ms())

    def close(self) -> None:
        self.worker.close()
        self.requests.close()

    def _stir(self) -> None:
        if self._failed and not self._is_stirred:
            self._is_stirred = True
            self._loop.call_soon(self._try_a_turn)

    def _try_a_turn(self) -> None:
        if self._failed and not self._failed.done():
            try:
                self._take_a_turn()
            except Exception as error:
                self._failed.set_exception(error)

    def _take_a_turn(self) -> None:
        """Frames that arrive together share a commit."""
        pipeline, now_ms = self.pipeline, self.now_ms()
        arrived, self._arrived, self._is_stirred = self._arrived, [], False
        receipts = [(reply, pipeline.receive(frame, now_ms, link)) for frame, reply, link in arrived]
        self._take_observed(now_ms)
        pipeline.advance(now_ms)
        self._flush()
        pipeline.store.commit()
        if self._has_jumped:  # no power cut may bring back the stamps from before
            self._has_jumped = False
            sync_store(self.site)
        for reply, receipt in receipts:
            if receipt:
                reply(receipt)
        for met, condition in self._waiting.items():
            if not met.done() and condition():
                met.set_result(None)
        if (due_ms := pipeline.next_due()) is not None and (not self._alarm or due_ms != self._alarm_ms):
            if self._alarm:
                self._alarm.cancel()
            self._alarm = self._loop.call_later((due_ms - self.clock.now_ms()) / 1000, self._ring)
            self._alarm_ms = due_ms

    def _ring(self) -> None:
        self._alarm = None
        self._stir()

    def _take_observed(self, now_ms: int) -> None:
        observed, self._observed = self._observed, []
        for observation in observed:
            self.pipeline.devices.observe(observation, now_ms)


def open_store(site: Site, loaded: LoadedConfig) -> Store:
    """For writing. A site that has keys or adopted devices, but no store, has lost an earlier one."""
    is_lost = not site.store_file.exists() and (loaded.keys or loaded.config.devices)
    store = Store.for_writing(site.store_file)
    if is_lost:
        store.note_replacement(wall_clock_ms())
    follow_renames(store, loaded.renames)
    store.commit()
    return store


def sync_store(site: Site) -> None:
    """Commits are in the WAL until a checkpoint, which syncs for itself."""
    sync_file(site.store_file.with_name(site.store_file.name + "-wal"))
