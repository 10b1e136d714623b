import math
from random import Random

import pytest

from hushmote.alerts.timer import crossings
from hushmote.config.thresholds import Threshold
from tests.gateway.alerts.rule import excursions

WARM = Threshold("warm", "", "temperature", 8, above=True, hysteresis=0.5, duration_s=3)


@pytest.mark.parametrize("seed", range(20))
def test_crossings_heed_direction_hysteresis_duration_and_gaps(seed):
    chance, samples = Random(seed), []
    threshold = Threshold("t", "", "co2", 3, seed % 2 == 0, chance.choice((0, 2)), chance.choice((0, 2, 3)))
    while len(samples) < 300:
        value = chance.choice((*range(7), math.nan))
        samples += [(1000 * (len(samples) + at), value) for at in range(chance.choice((1, 1, 2, 6)))]
    expected = [
        (time_ms, is_past, began_ms)
        for began_ms, held_ms, back_ms in excursions(threshold, samples)
        for time_ms, is_past in ((held_ms, True), (back_ms, False))
        if time_ms is not None
    ]
    assert expected
    assert crossings(threshold, *zip(*samples, strict=True)) == expected


@pytest.mark.parametrize(("between", "held_ms"), [(9, 3000), (math.nan, 4000), (7.6, 4000), (7.5, 6000)])
def test_only_a_sample_that_is_back_resets_the_duration(between, held_ms):
    (crossing,) = crossings(WARM, range(0, 8000, 1000), [9, 9, between, 9, 9, 9, 9, 9])
    assert crossing.time_ms == held_ms


def test_no_samples_cross_nothing():
    assert crossings(WARM, [], [], is_past=True) == []
