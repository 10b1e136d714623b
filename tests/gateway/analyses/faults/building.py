"""Healthy signals, written apart from those that the model is trained on, and a site to put them in."""

import numpy as np

from hushmote.config.settings import Kind
from hushmote.ingest.pipeline import Pipeline
from hushmote.series.reader import Reader
from hushmote.series.recording import Points
from hushmote.store.store import Store

HOUR_MS = 3_600_000
START_MS = 20_000 * 24 * HOUR_MS


def hours(days, period_s=60):
    return np.arange(0, days * 86_400, period_s) / 3600


def room(at, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.02, len(at))
    return (21 + seed % 3 / 2 + 1.5 * np.sin(at / 24 * 2 * np.pi) + 0.4 * np.sin(at / 7) + noise).round(2)


def during(at, start, end):
    return (at >= start) & (at < end)


def swell(at, start, end, rise_hours, fall_hours):
    """Towards 1 while something lasts, and back to 0 after."""
    return (1 - np.exp(-(at.clip(start, end) - start) / rise_hours)) * np.exp(
        -(at - end).clip(0) / fall_hours
    )


class Building:
    def __init__(self, config=None):
        self.store = Store.in_memory()
        self.pipeline, self.config = Pipeline(self.store), config
        self.restart()

    def restart(self):
        self.pipeline.analyses = [each for each in self.pipeline.analyses if each.name == "faults"]

    def add(self, node, at, values, channel="temperature", kind=Kind.ANALOGUE, unit=""):
        time_ms = START_MS + np.rint(at * HOUR_MS).astype(np.int64)
        self.pipeline.record(Points(node, channel, kind, unit, time_ms, np.asarray(values, float)))
        return self

    def analyse(self):
        self.pipeline.analyse(self.config)
        return self

    def quality(self, node, channel="temperature"):
        return Reader(self.store).read(self.store.series.named(node, channel)[0].id).quality

    def marked(self, node, channel="temperature"):
        return self.quality(node, channel) != "good"

    def marks(self):
        found = (self.store.marks.within(each.id, 0, 1 << 50) for each in self.store.series.all())
        return [sorted(mark[1:] for mark in marks) for marks in found]

    def events(self):
        return [event for _, event in self.store.events.after(0)]
