import numpy as np
import pytest

from hushmote.config.settings import Kind
from hushmote.series.periods import latest_periods, recorded_until_ms, time_at
from hushmote.series.reader import Reader
from hushmote.series.recording import Points, record_points
from hushmote.store.store import Store
from hushmote.times import DAY_MS, HOUR_MS

YEAR_2020, YEAR_2099 = 18_262, 47_117  # in days


def site_with(*nodes):
    """Each node has hourly readings between pairs of days, counted from 2020."""
    store = Store.in_memory()
    for name, spans in enumerate(nodes):
        hours = np.concatenate([np.arange(24 * first, 24 * last + 1) for first, last in spans])
        time_ms = YEAR_2020 * DAY_MS + hours * HOUR_MS
        record_points(store, Points(str(name), "t", Kind.ANALOGUE, "", time_ms, np.sin(hours)))
    return Reader(store), store.series.all()


def in_days(time_ms):
    return round(time_ms / DAY_MS) - YEAR_2020


FAR = YEAR_2099 - YEAR_2020


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([[(0, 10), (FAR, FAR)]], [(0, 10)]),  # in one chunk
        ([[(0, 10)], [(FAR, FAR + 20)]], [(0, 10)]),
        ([[(-YEAR_2020, -YEAR_2020), (-20, -20), (0, 10), (30, 30), (900, 900)]], [(0, 10)]),
        ([[(0, 8)], [(-2000, -1970)]], [(0, 8)]),
        ([[(0, 2)], [(-2000, -1970)]], [(-2000, -1970)]),
        ([[(0, 2)], [(-2000, -1999)]], [(0, 2)]),
        ([[(0, 4), (20, 24)], [(23, 26)]], [(0, 4), (20, 26)]),
        ([[(0, 4), (6, 9)]], [(0, 9)]),
        ([[(0, 400)]], [(310, 400)]),
        ([[(FAR, FAR + 10)]], [(FAR, FAR + 10)]),
        ([[(0, 0), (30, 30), (FAR, FAR)]], [(0, 0), (30, 30)]),
        ([], []),
    ],
)
def test_the_latest_week_or_more_is_found_whatever_else_is_stored(nodes, expected):
    periods = latest_periods(*site_with(*nodes), 7 * DAY_MS, 90 * DAY_MS)
    assert [tuple(map(in_days, each)) for each in periods] == expected


def test_a_recording_ends_with_its_last_reading_that_is_no_stray():
    reader, series = site_with([(-900, -890), (0, 1), (500, 500), (FAR, FAR)])
    assert recorded_until_ms(reader, series) == (YEAR_2020 + 1) * DAY_MS + 1


def test_silences_take_no_share_of_the_time():
    periods = latest_periods(*site_with([(0, 6), (50, 54)]), 0, 90 * DAY_MS)
    assert [in_days(time_at(periods, share)) for share in (0, 0.5, 0.7, 1)] == [0, 5, 51, 54]
