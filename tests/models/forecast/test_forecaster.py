from dataclasses import replace

import numpy as np
import pytest

from hushmote_models.forecast import DAY, HOUR, LAYOUT
from hushmote_models.forecast.features import describe
from hushmote_models.forecast.forecaster import Forecaster
from hushmote_models.forecast.past import Past
from hushmote_models.forecast.scoring import backtest
from hushmote_models.model import read_model, shipped_folder
from hushmote_tools.training.forecast.nodes import Node, through_nodes

NETWORK = read_model(shipped_folder("forecast"), LAYOUT).run


def rooms(days=4, count=3):
    random, bins = np.random.default_rng(1), np.arange(days * DAY)
    waves = 20 + 3 * np.sin(2 * np.pi * bins / DAY + random.random((count, 1)))
    return (waves + random.normal(0, 0.03, waves.shape)).astype(np.float32)


def outlooks(past, start, end):
    made = Forecaster(NETWORK, past, start).outlooks(past, np.arange(start, end))
    return np.array([[each.value, each.low, each.high] for each in made])


def test_a_daily_rhythm_is_foreseen_with_an_honest_interval():
    (score,) = backtest(NETWORK, Past.plain(0, rooms()), 3 * DAY)
    assert score.ratio < 0.3
    assert 0.8 < score.covered < 0.98


def test_nothing_after_a_step_changes_its_forecast():
    values, step = rooms(2), DAY + 50
    values[0, step - 5 : step + 3] = np.nan
    changed = values.copy()
    changed[:, step + 1 :] += 9
    same, other = (outlooks(Past.plain(0, each), step - 40, step + 2) for each in (values, changed))
    assert np.array_equal(same[:-1], other[:-1])
    assert not np.array_equal(same[-1], other[-1])


def test_nothing_after_a_nodes_stored_history_changes_its_forecast():
    values, step = rooms(2, 1), DAY + 50
    samples = np.interp(np.arange(values.size * 6) / 6, np.arange(values.size), values[0])[None]
    history, live = through_nodes(samples, [Node(0.5, 0.1)], np.random.default_rng(1))
    step += int(live.stored_age[0, step : step + DAY // 2].argmax())
    unsent = step + 1 - int(np.ceil(live.stored_age[0, step]))
    assert step - unsent > 5
    assert abs(live.value[0, step] - samples[0, step * 6 + 5]) < 0.6

    def made(changed_from):
        past, steps = Past.plain(0, history + 9 * (np.arange(2 * DAY) >= changed_from)), np.array([step])
        return describe(past, steps, live.at(steps)).rows

    assert np.array_equal(made(2 * DAY), made(unsent))
    assert not np.array_equal(made(2 * DAY), made(unsent - 1))


def test_a_mark_is_not_known_until_an_hour_after_it():
    values, at = rooms(2), DAY + 50
    values[0, at] += 9
    marked = values.copy()
    marked[0, at] = np.nan
    unmarked = Past.plain(0, values)
    a, b = (outlooks(past, at - 1, at + 25) for past in (unmarked, replace(unmarked, values=marked)))
    assert np.array_equal(a[: HOUR + 2], b[: HOUR + 2])
    assert not np.array_equal(a, b)


def test_the_unit_does_not_matter():
    celsius, fahrenheit = (
        outlooks(Past.plain(0, each), DAY, DAY + 5) for each in (rooms(), rooms() * 1.8 + 32)
    )
    assert fahrenheit == pytest.approx(celsius * 1.8 + 32, abs=0.1)


def test_a_network_that_is_always_wrong_is_shrunk_to_no_change():
    def contrary(rows):
        return NETWORK(rows) * np.repeat([-1, 1, 1], HOUR)

    assert backtest(contrary, Past.plain(0, rooms(3)), 2 * DAY)[0].ratio == pytest.approx(1, abs=0.001)


def test_one_reading_or_a_constant_gives_no_change_and_an_empty_channel_nothing():
    values = np.full((3, 30), np.nan, np.float32)
    values[0, -1], values[1] = 21.3, 0
    (made,) = outlooks(Past.plain(0, values), 29, 30)
    assert (made[:, 0] == 21.3).all()
    assert (made[:, 1] == 0).all()
    assert np.isnan(made[:, 2]).all()


def test_a_timetable_is_followed_into_summer_time():
    offsets = np.where(np.arange(4 * DAY) < 3 * DAY, 0, HOUR)
    values = np.where((np.arange(4 * DAY) + offsets) % DAY >= 8 * HOUR, 25, 20).astype(np.float32)[None]
    past = replace(Past.plain(4 * DAY, values), zone_offsets=offsets)
    half_past_seven = 7 * DAY + 6 * HOUR + 5
    assert outlooks(past, half_past_seven, half_past_seven + 1)[0, 0, 0, -1] > 23
