"""Three weeks in which a lift follows a light, and what the analysis then has to say."""

from unittest.mock import patch

import numpy as np

from hushmote.analyses.base import take_step
from hushmote.analyses.routines.analysis import Routines
from hushmote.analyses.routines.knowledge import Knowledge
from hushmote.config.settings import Kind
from hushmote.series.recording import Points

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000


def switched(node, channel, on_ms, off_ms, levels=(1.0, 0.0), unit=""):
    kind = Kind.BINARY if levels == (1, 0) else Kind.ANALOGUE
    time_ms = np.column_stack([on_ms, off_ms]).ravel().astype(np.int64)
    return Points(node, channel, kind, unit, time_ms, np.tile(np.array(levels, float), len(on_ms)))


def past(until_ms, node, channel, **more):
    """It goes off about 2, 4 and 6 hours into each 24 that end at `until_ms`, and on a little before."""
    chance = np.random.default_rng(1)
    hours = np.add.outer(np.arange(-21, 0) * 24, [2, 4, 6]).ravel()
    off_ms = until_ms + (hours + chance.uniform(-0.6, 0.6, len(hours))) * HOUR
    lift_ms = off_ms + chance.normal(80_000, 10_000, len(off_ms))
    light = switched(node, channel, off_ms - chance.uniform(11, 30, len(hours)) * MINUTE, off_ms, **more)
    return [light, switched("lift", "here", lift_ms, lift_ms + 8000)]


class Daemon:
    """Steps the analysis as the daemon would, on whatever has a `pipeline` and a `now_ms`."""

    def __init__(self, site, config=None):
        self.site, self.config, self.expected = site, config, []
        self.restart()

    def restart(self):
        self.analysis = Routines()
        self.step()

    def learn(self, all_points):
        for points in all_points:
            self.site.pipeline.record(points)
        self.step(live=False)
        self.restart()

    def step(self, live=True):
        pipeline = self.site.pipeline
        now_ms = self.site.now_ms if live else None
        with patch("time.time_ns", lambda: self.site.now_ms * 1_000_000):
            step = take_step(
                self.analysis,
                self.config or pipeline.config,
                now_ms and pipeline.state(now_ms),
                pipeline.store,
            )
        pipeline.accept(step)
        pipeline.store.commit()
        self.expected += [each.fields for each in step.findings.values if each.fields["state"] == "on"]

    @property
    def known(self):
        return Knowledge.load(self.site.store)

    def alarms(self, announced=True):
        events = (event for _, event in self.site.store.events.after(0))
        return [event for event in events if event.kind == "unusual" and event.announce == announced]
