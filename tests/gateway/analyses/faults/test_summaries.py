import numpy as np
import pytest

from hushmote.analyses.faults.history import Summaries, trace_of
from hushmote.series.samples import Samples
from hushmote.store.series import Series
from hushmote_models.faults.trace import HOUR_MS, summarise


def probe(number):
    return Series(number, "room", "temperature", "analogue", "°C")


class History:
    def __init__(self):
        self.time_ms = np.r_[0:50, 70:400] * HOUR_MS // 4
        self.value = np.random.default_rng(1).normal(20, 1, len(self.time_ms))
        self.reads = 0

    def read(self, series, start_ms, end_ms):
        self.reads += 1
        within = (self.time_ms >= start_ms) & (self.time_ms < end_ms)
        return Samples.of(self.time_ms[within], self.value[within])

    def hours(self, start, end):
        return summarise(trace_of(probe(0), Samples.of(self.time_ms, self.value)), start, end - start)


@pytest.mark.parametrize("others", [0, 500])
def test_hours_are_read_once_until_they_change_however_large_the_site(others):
    history, summaries = History(), Summaries()
    for series in range(1, others + 1):
        summaries.hours(history, probe(series), 0, 1)
    history.reads = 0
    for start, end in ((0, 60), (5, 62)):
        np.testing.assert_array_equal(
            summaries.hours(history, probe(0), start, end), history.hours(start, end)
        )
    assert history.reads == 1

    history.value[history.time_ms >= 40 * HOUR_MS] += 5
    summaries.changed(0, 40 * HOUR_MS)
    for start, end in ((30, 80), (10, 80), (2, 30)):
        np.testing.assert_array_equal(
            summaries.hours(history, probe(0), start, end), history.hours(start, end)
        )
    assert history.reads == 3
