import json
import math

import numpy as np
import pytest

from hushmote.analyses.base import take_step
from hushmote.analyses.gaps import Gaps
from hushmote.series.reader import Reader
from hushmote.series.text import iso_times, json_values, shown, shown_values
from hushmote.times import iso, parse_iso
from tests.rigs.outbox import drain_history
from tests.world import HOUR, World


def test_times_read_the_same_singly_and_by_the_column():
    chance = np.random.default_rng(1)
    times = np.r_[
        chance.integers(-(10**12), 10**13, 500), 1_800_000_000_000 + np.arange(500) * 299_750, 0, -1
    ]
    assert iso_times(times) == [iso(each) for each in times.tolist()]
    assert iso_times(times[:0]) == []


@pytest.mark.parametrize("kind", ["analogue", "binary"])
def test_values_read_the_same_singly_and_as_json(kind):
    values = np.array([21.0, 0.1 + 0.2, -0.0, math.nan, 10.05, -300.0, 1e-7, 2.5e22, 100.0])[::-1]
    for text, value in zip(json_values(values, kind), values.tolist(), strict=True):
        assert repr(json.loads(text)) == repr(shown(value, kind))
    assert json_values(values[:0], kind) == []


def unlucky_day(world, after_each_hour):
    for hour in range(24):
        world.run(HOUR)
        if hour % 9 == 8:
            world.reboot_node()
        after_each_hour()
    world.finish()
    after_each_hour()


@pytest.mark.parametrize("seed", [1, 2])
def test_published_history_is_what_the_reader_gives(tmp_path, seed):
    world, published = World(tmp_path, seed, loss=0.2), {}
    unlucky_day(world, lambda: None)
    for message in drain_history(world.store):
        published.setdefault(message.topic, []).append(json.loads(message.payload))

    assert len(published) == 4
    for series in world.store.series.all():
        samples, messages = (
            Reader(world.store).read(series.id),
            published[f"hushmote/history/room/{series.channel}"],
        )
        rows = [(parse_iso(it["time"]), it["value"]) for each in messages for it in each["samples"]]
        assert rows == list(
            zip(samples.time_ms.tolist(), shown_values(samples.value, series.kind), strict=True)
        )
        assert max(each["bound"] for each in messages) == samples.bound.max()
        assert 0 <= max(each["time_error_s"] for each in messages) - samples.time_error_s.max() < 0.1


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_passing_over_unbroken_history_loses_no_gap(tmp_path, seed):
    class Thorough(Gaps):
        def choose(self, scene, spans):
            return spans

    world, found = World(tmp_path, seed, loss=0.2), {Gaps: [], Thorough: []}

    def step():
        for kind, events in found.items():
            events += (
                taken := take_step(
                    kind(), world.pipeline.config, world.pipeline.state(world.now_ms), world.store
                )
            ).findings.events
        world.pipeline.accept(taken)

    unlucky_day(world, step)
    assert found[Gaps] == found[Thorough]
    assert {event.details["cause"] for event in found[Gaps]} >= {"restart", "no_reading"}
