import numpy as np
import pytest

from hushmote_models.routines.habits import LEAST_DAYS, UNUSUAL, judge
from hushmote_models.routines.stream import DAY_MS, cell_of

MONDAY = 20_815


def at(day, hour):
    return np.rint((MONDAY + np.asarray(day)) * DAY_MS + np.asarray(hour) * 3_600_000).astype(np.int64)


def daily(days, hour, spread=0.4, seed=1):
    return at(days, np.random.default_rng(seed).normal(hour, spread, len(days)))


def is_unusual(past_ms, day, hour):
    return judge(past_ms)[1][cell_of(at(day, hour))] < UNUSUAL


def test_a_habit_around_midnight_wraps():
    past = daily(range(30), 23.6, spread=0.15)
    assert [is_unusual(past, 31, hour) for hour in (23.5, 0.2, 12)] == [False, False, True]


def test_a_weekday_habit_makes_the_same_hour_unusual_on_a_sunday():
    assert not is_unusual(daily(range(42), 9), 48, 9)
    weekdays = daily([day for day in range(42) if day % 7 < 5], 9)
    assert [is_unusual(weekdays, day, 9) for day in (46, 48)] == [False, True]


def test_weekends_keep_their_own_hours():
    past = daily(range(56), np.where(np.arange(56) % 7 < 5, 6, 11))
    assert [is_unusual(past, day, hour) for day in (58, 61) for hour in (6, 11)] == [False, True, True, False]


def test_two_peaks_do_not_make_the_hours_between_them_usual():
    past = np.sort(np.concatenate([daily(range(30), 7), daily(range(30), 19, seed=2)]))
    assert [is_unusual(past, 31, hour) for hour in (7, 13, 19)] == [False, True, False]


def test_nothing_is_unusual_until_there_is_enough_past():
    def night_after(days):
        return judge(np.append(daily(range(days), 9), at(days, 3)))[0][-1]

    assert night_after(LEAST_DAYS - 1) == 1
    assert night_after(LEAST_DAYS) < UNUSUAL


@pytest.mark.parametrize("seed", range(5))
def test_later_events_never_change_a_judgement(seed):
    chance = np.random.default_rng(seed)
    events = np.sort(at(chance.integers(0, 60, 200), chance.normal(12, 3, 200) % 24))
    assert np.allclose(judge(events[:120])[0], judge(events)[0][:120])


@pytest.mark.parametrize("a_day", [0.3, 3, 50])
@pytest.mark.parametrize("spread", [1, 100])
def test_a_steady_source_raises_an_alarm_on_few_days(a_day, spread):
    chance, count = np.random.default_rng(1), int(365 * a_day)
    events = np.sort(at(chance.integers(0, 365, count), chance.normal(12, spread, count) % 24))
    assert len(np.unique(events[judge(events)[0] < UNUSUAL] // DAY_MS)) <= 7
