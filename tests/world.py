"""One node and the gateway in virtual time, with all that can go wrong between them."""

import math
import sqlite3
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from hushmote.actions.provision import board_files
from hushmote.config.settings import ChannelConfig, Kind, NodeConfig, SiteConfig
from hushmote.ingest.nodes.replay_challenge import doubt_counters
from hushmote.ingest.pipeline import Pipeline
from hushmote.ingest.stored_state import stored_state
from hushmote.series.chunk_formats import decode
from hushmote.series.reader import Reader
from hushmote.site.keys import new_key
from hushmote.state.present import LiveValue
from hushmote.store.boards import BOOT_BITS
from hushmote.store.chunks import Form
from hushmote.store.database import open_for_writing
from hushmote.store.store import Store
from hushmote_node.core.contact import exchange
from hushmote_node.core.reporter import Reporter
from hushmote_node.core.sealing import read_header
from hushmote_node.core.snapshot import freeze, thaw
from hushmote_tools.simulator.hardware import MemoryFlash, power_on, seal_from

START_MS = 1_800_000_000_000
MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000

ROOM = NodeConfig(
    "room",
    (
        ChannelConfig("door", Kind.BINARY),
        ChannelConfig("light", Kind.ANALOGUE, "lx", 50, 0, decimals=0),
        ChannelConfig("pulses", Kind.COUNTER, "", 10, 0),
        ChannelConfig("temperature", Kind.ANALOGUE, "°C", 0.5, 0.1),
    ),
)
THERMOMETER = NodeConfig("room", ROOM.channels[-1:])


class Weather:
    """Signals that wander, ramp, step and turn noisy, and now and then give NaN or nonsense."""

    def __init__(self, chance, wild=True):
        self.chance, self.wild, self.state = chance, wild, {}

    def __call__(self, channel, utc_ms):
        chance = self.chance
        level, slope, noise, broken = self.state.get(channel.name, (20.0, 0, 0, 0))
        if channel.kind is Kind.BINARY:
            level = float(chance.random() < 0.5) if chance.random() < 0.05 or level == 20 else level
        elif channel.kind is Kind.COUNTER:
            level += chance.choice((0, 0, 0, 1, 3))
        else:
            if chance.random() < 0.02:
                slope, noise = (
                    chance.gauss(0, channel.live / 10),
                    chance.choice((0, 0, 0.05, 0.6)) * channel.live,
                )
            if self.wild and chance.random() < 0.01:
                level += chance.gauss(0, 20 * channel.live)
            if self.wild and chance.random() < 0.01:
                broken = chance.choice((1, 1, 2, 30))
            level += slope
        self.state[channel.name] = level, slope, noise, max(broken - 1, 0)
        if broken:
            return chance.choice((math.nan, math.nan, 1e14, -1e14))
        value = level + chance.gauss(0, noise)
        return value if channel.decimals is None else round(value, channel.decimals)


@dataclass
class Truth:
    utc_ms: int
    value: float  # NaN if there was no usable reading
    bound: float


class Backup(sqlite3.Connection):
    """Thousands are made and dropped, and Python 3.13 warns of each that is not closed."""

    def __del__(self):
        self.close()


class World:
    def __init__(self, folder, seed=1, config=ROOM, frame_size=250, signal=None, max_pages=128, **radio):
        self.chance = Random(seed)
        self.config, self.frame_size, self.max_pages = config, frame_size, max_pages
        self.signal = signal or Weather(self.chance)
        self.loss, self.repeat, self.delay = (radio.get(key, 0) for key in ("loss", "repeat", "delay"))
        self.deep_sleep = radio.get("deep_sleep", False)
        self.rate = 1.0  # true ms for each of the node's
        self.gateway_error_ms = 0
        self.connected = True
        self.utc_ms = float(START_MS)

        self.truth = {}  # (channel, boot, node_ms) -> Truth
        self.changes = []  # (channel, boot, value)
        self.frames, self.receipts, self.news = [], [], []
        self.live = {}
        self.after_sample = lambda readings: None
        self._held_up, self._inbox = [], []

        self.db = open_for_writing(folder / "store.sqlite")
        self.db.execute("PRAGMA synchronous = OFF")
        self.store = Store(self.db)
        self.key = new_key(config, frame_size, [], self.chance)
        self.start_gateway()
        self.flash = MemoryFlash(board_files(self.pipeline.registry.boards[self.key.address]))
        self.sync()
        self.boot = 0
        self.reboot_node()

    # The gateway.

    @property
    def now_ms(self):
        return round(self.utc_ms) + self.gateway_error_ms

    def start_gateway(self, in_doubt=False):
        self.pipeline = Pipeline(self.store, self._tell)
        self.pipeline.configure(SiteConfig({"room": self.config}), [self.key], self.now_ms, in_doubt)
        self.pipeline.advance(self.now_ms)
        self.disk = self.backup()

    def edit(self, **changes):
        self.config = replace(self.config, **changes)
        self.pipeline.configure(SiteConfig({"room": self.config}), [self.key], self.now_ms)

    def backup(self):
        self.store.commit()
        self.db.backup(copy := sqlite3.connect(":memory:", check_same_thread=False, factory=Backup))
        return copy

    def sync(self):
        self.disk = self.backup()
        self.pipeline.durable_offsets.synced(self.pipeline.durable_offsets.pending())

    def kill_gateway(self):
        self.store.rollback()
        self.start_gateway()

    def restore(self, backup):
        self.store.rollback()
        backup.backup(self.db)
        if backup is not self.disk:
            self.store.note_replacement(self.now_ms)
        doubt_counters(self.store)
        self.start_gateway(in_doubt=True)

    def cut_gateway_power(self):
        self.restore(self.disk)

    def set_clock(self, error_ms):
        by_ms, self.gateway_error_ms = error_ms - self.gateway_error_ms, error_ms
        self.pipeline.clock_jumped(by_ms, self.now_ms)

    def deliver(self, frame):
        receipt = self.pipeline.receive(frame, self.now_ms)
        self.store.commit()
        if receipt:
            self.receipts.append(receipt)
            if self.chance.random() < 0.4:
                self.sync()
        return receipt

    def _tell(self, news):
        self.news.append(news)
        if isinstance(news, LiveValue):
            self.live[news.channel] = news

    # The radio, as the node sees it.

    def send(self, frame):
        self.frames.append(frame)
        self.answered = False
        if not self.connected or self.chance.random() < self.loss:
            return
        if self.chance.random() < self.repeat:
            self._held_up.append(frame)
        if self.chance.random() < self.delay:
            self._held_up.append(frame)
        elif (receipt := self.deliver(frame)) and self.chance.random() >= self.loss:
            self._inbox += [self.chance.choice(self.receipts), receipt]

    def receive(self):
        return self._inbox.pop(0) if self._inbox else None

    # The node.

    def reboot_node(self):
        self.reporter = power_on(self.flash, self.max_pages)
        self.boot, self.node_ms, self.answered = self.boot + 1, 0, False
        self.utc_ms += 2000

    def replace_board(self):
        self.key = new_key(self.config, self.frame_size, [self.key], self.chance)
        self.edit()
        self.flash = MemoryFlash(board_files(self.pipeline.registry.boards[self.key.address]))
        self.reboot_node()

    def run(self, duration_ms):
        end_ms = self.node_ms + duration_ms
        while (
            wake_ms := max(min(self.reporter.next_sample_ms(), self.reporter.due_ms), self.node_ms)
        ) < end_ms:
            self._pass_time(wake_ms)
            self._wake()
        self._pass_time(end_ms)
        self.check_state()

    def check_state(self):
        """The state that a command builds from the store is the running gateway's."""
        running = self.pipeline.state(self.now_ms).source("room")
        self.store.last_run.alive_ms.set(self.now_ms)
        stored = stored_state(self.store, self.pipeline.config, [self.key], self.now_ms).source("room")
        assert stored[:4] == running[:4]
        assert [it[1:] for it in stored.trends.values()] == [it[1:] for it in running.trends.values()]
        assert [it[:-1] for it in stored.values.values()] == [it[:-1] for it in running.values.values()]

    def finish(self):
        """The radio mends, and the node hands over all that it holds."""
        self.loss = self.delay = 0
        self.connected = True
        self.reporter.hand_over(self.node_ms)
        for _ in range(5000):
            self.answered = exchange(self.reporter, self, self.node_ms) is not None
            if self.reporter.drained():
                self.pipeline.analyse()
                return
            self._pass_time(self.node_ms + 10)
        raise AssertionError("the backlog does not drain")

    def _pass_time(self, node_ms):
        end_ms = self.utc_ms + (node_ms - self.node_ms) * self.rate
        self.node_ms = node_ms
        while (due_ms := self.pipeline.next_due()) and due_ms - self.gateway_error_ms <= end_ms:
            self.pipeline.advance(due_ms)
            self.store.commit()
        self.utc_ms = end_ms
        self.chance.shuffle(self._held_up)
        while self._held_up and self.connected and self.chance.random() < 0.5:
            self.deliver(self._held_up.pop())

    def _wake(self):
        reporter, readings = self.reporter, {}
        if self.node_ms >= reporter.next_sample_ms():
            readings = self._sample()
        for _ in range(1000):
            if reporter.due_ms > self.node_ms:
                break
            self.answered = exchange(reporter, self, self.node_ms) is not None
        else:
            raise AssertionError("the node never stops sending")
        self.after_sample(readings)
        if self.deep_sleep:
            saved = thaw(freeze(reporter.save()))
            self.reporter = Reporter(
                seal_from(self.flash), self.flash, self.frame_size, self.max_pages, saved
            )

    def _sample(self):
        readings, counts = {}, []
        for config, channel in zip(self.config.channels, self.reporter.channels.all, strict=True):
            value, settings = self.signal(config, self.utc_ms), channel.settings
            count = None if math.isnan(value) else round(value * 10**settings.decimals)
            readings[config.name] = value = value if abs(value) < 1e9 else math.nan
            if config.kind is Kind.BINARY:
                if channel.is_news(count):
                    self.truth[config.name, self.boot, self.node_ms] = Truth(round(self.utc_ms), value, 0)
                self.reporter.change(self.node_ms, channel.index, count)
            else:
                bound = (settings.history + settings.rounded) / 10**settings.decimals
                self.truth[config.name, self.boot, self.node_ms] = Truth(round(self.utc_ms), value, bound)
                counts.append(count)
        self.reporter.sample(self.node_ms, counts)
        return readings

    # What came of it.

    def stored(self):
        """(channel, boot, node_ms) -> (utc_ms, value, bound, time_error_s), for all but the breaks."""
        found, reader = {}, Reader(self.store)
        for _, chunk in self.store.chunks.after(0, -1):
            if chunk.form != Form.GAP:
                channel, dated = self.store.series.get(chunk.series).channel, reader.chunks([chunk])[0]
                node_times = next(decode([chunk], self.store.chunks.coding)).time_ms.tolist()
                columns = (dated.time_ms, dated.value, dated.bound, dated.time_error_s)
                for node_ms, *sample in zip(
                    node_times, *(column.tolist() for column in columns), strict=True
                ):
                    key = channel, chunk.boot % (1 << BOOT_BITS), node_ms
                    assert key not in found, f"{key} is stored twice"
                    found[key] = sample
        return found

    def check_history(self, coarse=False):
        """Asserts that all that is stored is true, and returns the keys of the samples that are not."""
        stored = self.stored()
        for key, (_, value, bound, _) in stored.items():
            truth = self.truth[key]
            assert math.isnan(value) == math.isnan(truth.value), key
            assert not abs(value - truth.value) > bound + 1e-9, key
            assert coarse or bound == truth.bound, key
        return sorted(set(self.truth) - set(stored))

    def check_times(self):
        for key, (utc_ms, _, _, error_s) in self.stored().items():
            assert abs(utc_ms - self.truth[key].utc_ms) <= error_s * 1000, key

    def check_frames(self):
        nonces = [read_header(frame) for frame in self.frames]
        assert len(set(nonces)) == len(nonces)
        assert len({receipt[:11] for receipt in self.receipts}) == len(self.receipts)
        assert max(map(len, self.frames + self.receipts)) <= self.frame_size

    def read(self, channel="temperature"):
        reader, (series,) = Reader(self.store), self.store.series.named("room", channel)
        whole = reader.read(series.id)
        assert np.array_equal(
            whole.time_ms, np.concatenate([page.time_ms for page in reader.pages(series.id)])
        )
        return whole

    def events(self, kind):
        return [event for _, event in self.store.events.after(0) if event.kind == kind]
