"""The real pipeline in virtual time, with devices declared as site.toml would."""

from hushmote.config.parsing import load_config
from hushmote.ingest.devices.observation import Observation, Reading
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.reader import Reader
from hushmote.store.store import Store
from tests.rigs.outbox import drain_events, drain_history

START_MS = 1_800_000_000_000
ID = "bthome:A4:C1:38:01:02:03"
SHED = f'[devices.shed]\nid = "{ID}"\n'


class Home:
    def __init__(self, folder, declared=SHED):
        self.file, self.store, self.now_ms = folder / "site.toml", Store.in_memory(), START_MS
        self.file.write_text(declared)
        self.news = []
        self.start()

    def start(self, in_doubt=True):
        self.pipeline = Pipeline(self.store, self.news.append)
        self.pipeline.configure(load_config(self.file), [], self.now_ms, in_doubt)

    def restart(self, away_s=0, in_doubt=False):
        self.pipeline.devices.save(self.now_ms)
        self.store.last_run.alive_ms.set(self.now_ms)
        self.now_ms += away_s * 1000
        self.start(in_doubt)

    def declare(self, declared):
        self.file.write_text(declared)
        self.pipeline.configure(load_config(self.file), [], self.now_ms)

    def observe(self, *observations):
        for observation in observations:
            self.pipeline.devices.observe(observation, self.now_ms)

    def hear(self, device_id=ID, **values):
        readings = {name: it if isinstance(it, Reading) else Reading(it, "°C") for name, it in values.items()}
        self.observe(Observation(device_id, "Thermometer", readings))

    def carrier(self, kind, is_up):
        devices = self.pipeline.devices
        (devices.regain_touch if is_up else devices.lose_touch)([kind], self.now_ms)

    def wait(self, seconds):
        end_ms = self.now_ms + round(seconds * 1000)
        while (due_ms := self.pipeline.next_due()) is not None and due_ms <= end_ms:
            self.now_ms = max(due_ms, self.now_ms)
            self.pipeline.advance(self.now_ms)
        self.now_ms = end_ms

    def jump(self, by_ms):
        self.now_ms += by_ms
        self.pipeline.clock_jumped(by_ms, self.now_ms)

    def history(self, channel="temperature", node="shed"):
        """(seconds from the start, value or the cause of a gap)"""
        parts = [Reader(self.store).read(series.id) for series in self.store.series.named(node, channel)]
        return [
            ((time_ms - START_MS) / 1000, value if value == value else quality)
            for part in parts
            for time_ms, value, quality in zip(part.time_ms.tolist(), part.value, part.quality, strict=True)
        ]

    def values(self, *which):
        return [value for _, value in self.history(*which)]

    def latest(self, channel="", node="shed"):
        return next(each for each in reversed(self.news) if each[0] == node and _channel(each) == channel)

    def events(self):
        return [event.kind for _, event in self.store.events.after(0)]

    def drain_outbox(self):
        drain_events(self.store)
        return drain_history(self.store)


def _channel(news):
    return getattr(news, "channel", "")
