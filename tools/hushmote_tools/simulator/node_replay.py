"""One node's recording through the real core, a lossy radio and the real gateway, in virtual time."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from itertools import repeat
from pathlib import Path
from random import Random
from typing import Any, TextIO

import numpy as np

from hushmote.actions.provision import board_files
from hushmote.alerts.engine import Raised
from hushmote.alerts.excursions import SETTLING_MS
from hushmote.config.charge import Activity, charges_uc
from hushmote.config.scope import Scope
from hushmote.config.settings import NodeConfig, SiteConfig
from hushmote.config.thresholds import Thresholds
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.export import csv_cells
from hushmote.site.keys import new_key
from hushmote.state.present import LiveValue, StateChange
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_node.core.channel import DUE
from hushmote_node.core.contact import exchange
from hushmote_node.core.frame import MAX_FRAME_SIZE
from hushmote_node.core.settings import MAX_COUNTS
from hushmote_tools.simulator.equipment import Build
from hushmote_tools.simulator.hardware import MemoryFlash, power_on
from hushmote_tools.simulator.replay_board import ReplayBoard
from hushmote_tools.simulator.trace import Life

_NEVER = 1 << 62
_ROWS_AT_A_TIME = 4096
_SAMPLE = MAX_COUNTS  # in place of a state channel's index; it sorts last, as a node reads states first

HEADER = "time,node,channel,value\n"


class LossyAir:
    """A radio straight into the pipeline, which loses frames and receipts at random and in outages."""

    def __init__(
        self, pipeline: Pipeline, loss: float, chance: Random, outages: Sequence[tuple[int, int]] = ()
    ) -> None:
        self._outages = outages
        self._pipeline = pipeline
        self._loss = loss
        self._chance = chance
        self._receipt: bytes | None = None
        self.now_ms = 0

    def send(self, frame: bytes) -> None:
        if not any(start <= self.now_ms < end for start, end in self._outages) and self._arrives():
            receipt = self._pipeline.receive(frame, self.now_ms)
            self._receipt = receipt if self._arrives() else None

    def receive(self) -> bytes | None:
        receipt, self._receipt = self._receipt, None
        return receipt

    def _arrives(self) -> bool:
        return self._chance.random() >= self._loss


class Subscriber:
    """Writes down what an MQTT subscriber holds at the moment of each sample."""

    def __init__(self, output: TextIO) -> None:
        self._output = output
        self._held: dict[tuple[str, str], str] = {}
        self._iso, self._cells = lru_cache(1)(iso), cache(csv_cells)

    def publish(self, change: StateChange) -> None:
        if isinstance(change, LiveValue):
            self._held[change.node, change.channel] = "" if change.value is None else str(change.value)

    def note(self, now_ms: int, node: str, channels: Sequence[str], samples: Sequence[float | None]) -> None:
        time = self._iso(now_ms)
        for channel, sample in zip(channels, samples, strict=True):
            if sample is not None:
                self._output.write(
                    f"{time},{self._cells(node, channel)},{self._held.get((node, channel), '')}\n"
                )


@dataclass(frozen=True)
class Conditions:
    frame_size: int = MAX_FRAME_SIZE
    loss: float = 0
    seed: int = 1
    outages: tuple[tuple[int, int], ...] = ()  # in UTC
    thresholds: Thresholds = field(default_factory=Thresholds)


@dataclass
class Outcome:
    frames: int = 0  # every transmission, retries included
    samples: int = 0  # the frames of nodes that never keep quiet
    out_of_range: int = 0
    asked_by: Counter[str] = field(default_factory=Counter)  # frames that each channel called for
    alerts: list[Raised] = field(default_factory=list)
    activity: Activity = field(default_factory=Activity)  # this and the next only if the nodes have a board
    charges_uc: Counter[str] = field(default_factory=Counter)  # by what drew it

    def add(self, other: "Outcome") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


def replay_node(
    config: NodeConfig,
    lives: list[Life],
    conditions: Conditions,
    live_csv: Path | None,
    build: Build | None = None,
) -> tuple[Outcome, bytes]:
    """Gives the store too, serialized."""
    with ExitStack() as stack:
        store = stack.enter_context(Store.in_memory())
        subscriber = (
            Subscriber(stack.enter_context(live_csv.open("w", encoding="utf-8"))) if live_csv else None
        )
        run = _Run(store, config, conditions, subscriber, lives[0].start_ms)
        for life, next_life in zip(lives, [*lives[1:], None], strict=True):
            run.live(life, build, next_life.start_ms if next_life else _NEVER)
        if build:
            run.outcome.charges_uc.update(charges_uc(build.hardware, run.outcome.activity))
        return run.outcome, store.serialize()


class _Run:
    def __init__(
        self,
        store: Store,
        config: NodeConfig,
        conditions: Conditions,
        subscriber: Subscriber | None,
        start_ms: int,
    ) -> None:
        chance = Random(f"{conditions.seed} {config.name}")
        key = new_key(config, conditions.frame_size, [], chance)
        self._name, self._channels = config.name, [channel.name for channel in config.channels]
        self._subscriber = subscriber
        self._board: ReplayBoard | None = None
        self.outcome = Outcome()
        self._pipeline = Pipeline(store, subscriber.publish if subscriber else None, drift=0, alerts=True)
        self._pipeline.alerts.on_raise = self.outcome.alerts.append
        thresholds = Thresholds(
            replace(each, scope=Scope(), switch=None)  # no building here, and nothing to switch
            for channel in config.channels
            for each in conditions.thresholds.naming(config.name, channel.name)
        )
        self._pipeline.configure(SiteConfig({config.name: config}, thresholds=thresholds), [key], start_ms)
        self._air = LossyAir(self._pipeline, conditions.loss, chance, conditions.outages)
        self._flash = MemoryFlash(board_files(self._pipeline.registry.boards[key.address]))

    def live(self, life: Life, build: Build | None, next_start_ms: int) -> None:
        """Times from here on are the node's, except those given to the gateway and the subscriber."""
        reporter = self._reporter = power_on(self._flash)
        self._start_ms, subscriber = life.start_ms, self._subscriber
        sampled = [self._channels[channel.index] for channel in reporter.channels.sampled]
        happenings, take = self._happenings(life), self._take
        if build:
            self._board = ReplayBoard(
                reporter, build.hardware.deep_from_ms, build.plan, self.outcome.activity
            )
            happenings, take = self._with_failed_reads(happenings), partial(self._take_on_board, self._board)
        for now_ms, index, value in happenings:
            take(now_ms, index, value)
            if subscriber:
                self._advance_gateway(life.start_ms + now_ms)
                names, values = (sampled, value) if index == _SAMPLE else ([self._channels[index]], [value])
                subscriber.note(life.start_ms + now_ms, self._name, names, values)

        if self._board:
            self._board.wake(life.end_ms - life.start_ms)
        reporter.hand_over(life.end_ms - life.start_ms)
        while not reporter.drained() and life.start_ms + reporter.due_ms < next_start_ms:
            self._send(reporter.due_ms)
        if not reporter.drained():  # a very bad radio: its next life carries on
            reporter.spill()
        self._advance_gateway(min(self._air.now_ms + SETTLING_MS, next_start_ms))

    def _take(self, now_ms: int, index: int, value: Any) -> None:
        reporter = self._reporter
        while reporter.due_ms < now_ms:
            self._send(reporter.due_ms)
        if index == _SAMPLE:
            reporter.sample(now_ms, value)
        else:
            reporter.change(now_ms, index, value)
        while reporter.due_ms <= now_ms:
            self._send(now_ms)

    def _take_on_board(self, board: ReplayBoard, now_ms: int, index: int, value: Any) -> None:
        while board.due_ms() < now_ms:
            self._wake(board, max(board.due_ms(), board.now_ms()))
        if index == _SAMPLE:
            board.sample(now_ms, value)
        else:
            board.wake(now_ms)
            self._reporter.change(now_ms, index, value)
        board.rest()
        while board.due_ms() <= now_ms:
            self._wake(board, now_ms)

    def _wake(self, board: ReplayBoard, now_ms: int) -> None:
        board.wake(now_ms)
        while self._reporter.due_ms <= now_ms:
            self._send(now_ms)
        board.rest()

    def _with_failed_reads(
        self, happenings: Iterator[tuple[int, int, Any]]
    ) -> Iterator[tuple[int, int, Any]]:
        """A board samples at every period, also where the recording has no row."""
        period_ms, next_ms = self._reporter.settings.period_s * 1000, 0
        failed = [None] * len(self._reporter.channels.sampled)
        for happening in happenings:
            while next_ms < happening[0]:
                yield next_ms, _SAMPLE, failed
                next_ms += period_ms
            next_ms += period_ms * (happening[1] == _SAMPLE)
            yield happening

    def _send(self, now_ms: int) -> None:
        self._air.now_ms = self._start_ms + now_ms
        self._advance_gateway(self._air.now_ms - 1)
        for channel in self._reporter.channels.all:
            if channel.standing == DUE:
                self.outcome.asked_by[self._channels[channel.index]] += 1
        self.outcome.frames += 1
        exchange(self._reporter, self._air, now_ms)
        if self._board:
            self._board.sent()
        offsets = self._pipeline.durable_offsets
        offsets.synced(offsets.pending())  # the virtual disk takes no time

    def _advance_gateway(self, utc_ms: int) -> None:
        while (due_ms := self._pipeline.next_due()) is not None and due_ms <= utc_ms:
            self._pipeline.advance(due_ms)

    def _happenings(self, life: Life) -> Iterator[tuple[int, int, Any]]:
        """In order: (time, _SAMPLE, a row of counts) and (time, a state channel's index, its value)."""
        streams = [self._samples(life)]
        for name, (time_ms, values) in life.changes.items():
            known = ~np.isnan(values)  # an empty cell says nothing of a state
            times, states = (time_ms[known] - life.start_ms).tolist(), values[known].astype(int).tolist()
            streams.append(zip(times, repeat(self._channels.index(name)), states))
            self.outcome.samples += 0 if life.values.size else len(times)
        return heapq.merge(*streams, key=lambda each: each[:2]) if life.changes else streams[0]

    def _samples(self, life: Life) -> Iterator[tuple[int, int, Any]]:
        scale = 10.0 ** np.array([channel.settings.decimals for channel in self._reporter.channels.sampled])
        for start in range(0, len(life.time_ms), _ROWS_AT_A_TIME):
            part = slice(start, start + _ROWS_AT_A_TIME)
            missing = np.isnan(life.values[part])
            scaled = np.clip(np.nan_to_num(life.values[part]), -1e18, 1e18) * scale
            counts = np.rint(np.clip(scaled, -2 * MAX_COUNTS, 2 * MAX_COUNTS)).astype(np.int64)
            self.outcome.samples += int((~missing).any(axis=1).sum())
            self.outcome.out_of_range += int((np.abs(counts) > MAX_COUNTS).sum())
            cells = counts.astype(object)
            cells[missing] = None
            yield from zip((life.time_ms[part] - life.start_ms).tolist(), repeat(_SAMPLE), cells.tolist())
