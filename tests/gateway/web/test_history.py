import tracemalloc
from random import Random

import numpy as np
import pytest

from hushmote.config.settings import Kind
from hushmote.series.reader import ALWAYS, Reader
from hushmote.series.recording import Points, record_points
from hushmote.series.silences import pages_with_gaps
from hushmote.store.devices import Recent
from hushmote.store.store import Store
from hushmote.web.history import Position, read_page
from tests.world import DAY, HOUR, START_MS, THERMOMETER, World


def record(store, time_ms, values, channel="x", node="file"):
    points = Points(node, channel, Kind.ANALOGUE, "", np.array(time_ms), np.array(values, float))
    record_points(store, points)


def rows(parts):
    return [
        (series.id, time_ms, str(value))
        for series, samples in parts
        for time_ms, value in zip(samples.time_ms.tolist(), samples.value.tolist(), strict=True)
    ]


def paged(store, limit, start_ms=ALWAYS[0], end_ms=ALWAYS[1], at=None):
    found = []
    while True:
        parts, at = read_page(store, store.series.all(), start_ms, end_ms, limit, at)
        found += (page := rows(parts))
        if at is None:
            assert page or not found
            return found
        assert len(page) == limit


def whole(store, *between):
    chosen = sorted(store.series.all(), key=lambda series: series.id)
    return rows((it, page) for it in chosen for page in pages_with_gaps(Reader(store), it, *between))


@pytest.mark.parametrize("seed", range(3))
def test_pages_add_up_to_a_nodes_history_through_restarts_drift_and_an_overlapping_import(tmp_path, seed):
    world, chance = World(tmp_path, seed, loss=0.2), Random(seed)
    for _ in range(3):
        world.rate = chance.uniform(0.96, 1.04)
        world.run(HOUR)
        world.reboot_node()
    world.finish()
    record(world.store, START_MS + np.arange(-50, 50) * 70_000, range(100), "temperature", "room")
    assert len(whole(world.store)) > 500
    for limit in (37, 10_000):
        assert paged(world.store, limit) == whole(world.store)
        between = sorted(START_MS + chance.randrange(3 * HOUR) for _ in range(2))
        assert paged(world.store, limit, *between) == whole(world.store, *between)


@pytest.mark.parametrize("limit", [1, 2, 3, 7, 40])
def test_samples_of_one_moment_and_a_devices_newest_each_come_once(limit):
    store, chance = Store.in_memory(), Random(limit)
    for channel in "xyx":
        record(store, sorted(chance.choices(range(-3, 4), k=20)), chance.sample(range(999), 20), channel)
    store.devices.add_recent([Recent(1, 3, 0.5), Recent(1, 9, 1.5), Recent(2, DAY, 2.5)])
    assert paged(store, limit) == whole(store)


@pytest.mark.parametrize("limit", [1, 2, 7, 20, 21, 1000])
def test_each_silence_is_one_gap_wherever_a_page_ends(limit):
    store = Store.in_memory()
    for start_ms in (0, HOUR, 400 * DAY):
        record(store, start_ms + np.arange(20) * 30_000, range(20))
    found = paged(store, limit)
    assert found == whole(store)
    assert [time_ms for _, time_ms, value in found if value == "nan"] == [600_000, HOUR + 600_000]


def test_history_that_arrives_between_pages_shifts_none_of_them():
    store = Store.in_memory()
    record(store, [10, 20, 30, 40], [1, 2, 3, 4])
    _, at = read_page(store, store.series.all(), *ALWAYS, 2, None)
    record(store, [5, 50], [0, 5])
    record(store, [1], [9], channel="a")
    assert [time_ms for _, time_ms, _ in paged(store, 2, at=at)] == [30, 40, 50, 1]


@pytest.mark.parametrize("by_ms", [-2000, 2000])
def test_a_cursor_survives_a_small_correction_of_a_nodes_clock(tmp_path, by_ms):
    world = World(tmp_path, config=THERMOMETER)
    world.run(HOUR)
    world.finish()
    _, at = read_page(world.store, world.store.series.all(), *ALWAYS, 50, None)
    world.store.contacts.shift(world.store.chunks.spans(1)[0].boot, 0, by_ms)
    assert paged(world.store, 50, at=at) == whole(world.store)[50:]


@pytest.mark.parametrize("at", [None, Position(1, 0, 10**12)])
def test_a_page_of_a_dense_series_takes_little_memory(at):
    store = Store.in_memory()
    record(store, np.r_[0, START_MS + np.arange(500_000) * 10], np.zeros(500_001))
    tracemalloc.start()
    parts, _ = read_page(store, store.series.all(), *ALWAYS, 1000, at)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(rows(parts)) == 1000
    assert peak < 3_000_000  # the series takes 20 MB
