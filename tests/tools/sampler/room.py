"""A node as `flash` would make it, on an emulated ULP and emulated sensors, with the real gateway."""

import bisect
import json
import math
from collections import defaultdict
from random import Random

from hushmote.actions.provision import board_files
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.reader import Reader
from hushmote.site.folder import Site
from hushmote.site.keys import new_key
from hushmote.state.present import LiveValue
from hushmote.store.store import Store
from hushmote_tools.flashing.wiring import check_wiring
from tests.firmware.boards.bench import UART, Bench
from tests.firmware.boards.chip import DEEPSLEEP_RESET
from tests.firmware.sampler.chip import SCL, SDA, UlpChip
from tests.firmware.sensors import i2c_chips

START_MS = 1_800_000_000_000
PERIOD_MS = 30_000
BUS = f"sda = {SDA}, scl = {SCL}"
AIR = f"""
sensors.air = {{ driver = "sht4x", {BUS} }}
channels.temperature = {{ live = 0.5, history = 0.1, decimals = 2 }}
channels.humidity = {{ live = 2, history = 0.5, decimals = 2 }}
"""
LIGHT = f"""
sensors.sun = {{ driver = "bh1750", {BUS} }}
channels.light = {{ live = 50, history = 20 }}
"""
_EARLY_MS = 5000  # what a sensor measures changes this long before each sample's time
_SETTLED_MS = 10_000  # after a sample's time, its frame has arrived


class Room(Bench):
    """`readings(n)` gives what the sensors measure in the nth period. Without a temperature, none answers."""

    def __init__(self, folder, kind, readings, entry=AIR, rest="", air=i2c_chips.Sht4x, board=""):
        super().__init__(kind, {"sleep": "auto"})
        self._board = f'board = {{ kind = "{kind}"{board} }}'
        self.readings, self.site = readings, Site(folder)
        self.chip = self.gateway.chip = UlpChip(kind)
        self.chip.serial, self.gateway.hear = self.gateway, self._hear
        self._add_sensors(air)
        self.is_heard = lambda: True
        self.frames_ms, self.published, self.alerts = [], defaultdict(list), []

        self.store = Store.in_memory()
        self.pipeline = Pipeline(self.store, self._note, alerts=True)
        self.pipeline.alerts.on_raise = lambda raised: self.alerts.append(raised[:3])
        self._now_ms, self._key = START_MS, None
        self.declare(entry, rest)
        self.wiring = check_wiring(self.site, self.config, self.node)
        wiring = json.dumps(self.wiring.for_the_node() | {"radio": UART}).encode()
        files = board_files(self.pipeline.registry.boards[self._key.address])
        self.disk.files = {"node/" + name: data for name, data in files.items()}
        self.disk.files["slot_a/wiring.json"] = wiring

    def declare(self, entry, rest=""):
        text = f'[links.bridge]\nserial = "bridge"\n[nodes.room]\n{self._board}\n{entry}\n{rest}'
        self.site.config_file.write_text(text, encoding="utf-8")
        self.config = load_config(self.site.config_file)
        self.node = self.config.nodes["room"]
        self._key = self._key or new_key(self.node, 250, [], Random(1))
        self.pipeline.configure(self.config, [self._key], self._now_ms)

    def number(self):
        return int(self.chip.sensors.time_ms + _EARLY_MS) // PERIOD_MS

    def play(self, periods):
        """Up to this many periods from the very start. Each call after the first follows a power cut."""
        self.run(periods * PERIOD_MS)
        self._advance(START_MS + self.chip.now_ms)
        return self

    def wakes(self):
        return self.boots(DEEPSLEEP_RESET)

    def history(self, channel):
        """By the number of the period. A failed read is NaN."""
        (series,) = self.store.series.named("room", channel)
        samples = Reader(self.store).read(series.id)
        numbers = (samples.time_ms - START_MS + _EARLY_MS) // PERIOD_MS
        return dict(zip(numbers.tolist(), samples.value.tolist(), strict=True))

    def live(self, channel, number):
        """What a subscriber held just after that sample."""
        published = self.published[channel]
        at = bisect.bisect(published, START_MS + number * PERIOD_MS + _SETTLED_MS, key=lambda it: it[0])
        return published[at - 1][1]

    def misses(self, numbers, live=True):
        """The samples that are not stored within their bound, or for which the live value was outside its."""
        found = []
        for channel in (each for each in self.node.channels if each.kind is Kind.ANALOGUE):
            history = self.history(channel.name)
            for number in numbers:
                true, stored = self.readings(number).get(channel.name), history.get(number)
                if true is None:
                    is_kept = stored is None or math.isnan(stored)
                else:
                    is_kept = stored is not None and abs(stored - true) <= channel.history + 1e-9
                if live and true is not None:
                    held = self.live(channel.name, number)
                    is_kept = is_kept and held is not None and abs(held - true) <= channel.live + 1e-9
                if not is_kept:
                    found.append((channel.name, number))
        return found

    def _add_sensors(self, air):
        room = self

        class Air(air):
            def write(self, data):
                now = room.readings(room.number())
                i2c_chips.acknowledge("temperature" in now)
                offset, span = (6, 125) if air is i2c_chips.Sht4x else (0, 100)
                self.measurement = i2c_chips.with_checksums(
                    round((now["temperature"] + 45) * 65535 / 175),
                    round((now["humidity"] + offset) * 65535 / span),
                )
                super().write(data)

        class Light(i2c_chips.Bh1750):
            def write(self, data):
                self.lux = room.readings(room.number()).get("light", 0)
                super().write(data)

        Air(self.chip.sensors, 0x44)
        Light(self.chip.sensors, 0x23)

    def _hear(self, sealed):
        self.frames_ms.append(self.chip.now_ms)
        if not self.is_heard():
            return None
        self._advance(START_MS + self.chip.now_ms)
        receipt = self.pipeline.receive(sealed, self._now_ms)
        self.pipeline.durable_offsets.synced(self.pipeline.durable_offsets.pending())
        return receipt

    def _advance(self, now_ms):
        while (due_ms := self.pipeline.next_due()) is not None and due_ms <= now_ms:
            self._now_ms = due_ms
            self.pipeline.advance(due_ms)
        self._now_ms = now_ms

    def _note(self, change):
        if isinstance(change, LiveValue):
            self.published[change.channel].append((self._now_ms, change.value))
