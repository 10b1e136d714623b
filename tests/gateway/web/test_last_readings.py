import math
from dataclasses import replace

import numpy as np

from hushmote.config.calibration import Correction
from hushmote.config.settings import Kind
from hushmote.series.reader import Reader
from hushmote.series.recording import Points, record_points
from hushmote.store.marks import OWNER, Mark
from hushmote.web.last_readings import LastReadings
from tests.world import DAY, HOUR, START_MS, THERMOMETER, World


def test_a_remembered_reading_follows_all_that_can_change_it(tmp_path):
    world = World(tmp_path, config=THERMOMETER, signal=lambda channel, utc_ms: 20.0)
    store, last, later_ms = world.store, LastReadings(), START_MS + DAY
    world.run(HOUR)
    world.finish()

    def calibrate(offset):
        channel = replace(THERMOMETER.channels[0], calibration=(Correction(offset=offset),))
        world.edit(channels=(channel,))

    def record(time_ms, values):
        points = Points("room", "temperature", Kind.ANALOGUE, "°C", np.array(time_ms), np.array(values))
        record_points(store, points)

    def reading(readings):
        return readings.of(store.series.get(1), store, Reader(store))

    for change in (
        lambda: (world.run(HOUR), world.finish()),
        lambda: world.pipeline.clock_jumped(5000, world.now_ms),
        lambda: calibrate(-1),
        lambda: calibrate(-2),
        lambda: record([later_ms, later_ms + 9], [1, math.nan]),
        lambda: record([later_ms + 5], [2.0]),
        lambda: record([later_ms + 5], [3.0]),
        lambda: store.marks.add(Mark(1, later_ms, later_ms + 6, "fault:stuck", OWNER)),
    ):
        before = reading(last)
        assert reading(last) is before
        change()
        assert before != reading(last) == reading(LastReadings())
    assert reading(last) == (later_ms + 5, 3, 0, "fault:stuck")
