import math
from random import Random

import pytest

from hushmote.errors import UserError
from hushmote.site.parsing import load_config
from hushmote.site.thresholds import Threshold, thresholds_of


def one_at_a_time(threshold, samples):
    is_past, since_ms, sign = False, None, 1 if threshold.above else -1
    for time_ms, value in samples:
        excess = sign * (value - threshold.level)
        since_ms = (time_ms if since_ms is None else since_ms) if excess > 0 else None
        held = since_ms is not None and time_ms - since_ms >= threshold.duration_s * 1000
        if excess <= -threshold.hysteresis if is_past else held:
            is_past = not is_past
            yield time_ms, is_past


@pytest.mark.parametrize("seed", range(20))
def test_crossings_heed_direction_hysteresis_duration_and_gaps(seed):
    chance = Random(seed)
    threshold = Threshold("t", "", "co2", 3, seed % 2 == 0, chance.choice((0, 1)), chance.choice((0, 2, 3)))
    samples = [(1000 * at, chance.choice((*range(7), math.nan))) for at in range(300)]
    expected = list(one_at_a_time(threshold, samples))
    assert expected
    assert threshold.crossings(*zip(*samples, strict=True)) == expected


def test_no_samples_cross_nothing():
    assert Threshold("t", "", "co2", 3, True).crossings([], [], is_past=True) == []


def test_a_threshold_with_no_node_watches_every_node(tmp_path):
    (file := tmp_path / "site.toml").write_text('[thresholds.frost]\nchannel = "temperature"\nbelow = -1.5\n')
    (frost,) = thresholds = thresholds_of(load_config(file))
    assert thresholds.watching("shed", "temperature") == [frost]
    assert not thresholds.watching("shed", "light")
    assert frost.crossings([0, 1], [0, -2]) == [(1, True)]


@pytest.mark.parametrize("levels", ["", "above = 1\nbelow = 0"])
def test_a_threshold_needs_one_direction(tmp_path, levels):
    (file := tmp_path / "site.toml").write_text(f'[thresholds.odd]\nchannel = "co2"\n{levels}\n')
    with pytest.raises(UserError, match=r"line 1.*either `above` or `below`"):
        load_config(file)
