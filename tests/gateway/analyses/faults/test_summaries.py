from dataclasses import replace

import numpy as np
import pytest

from hushmote.analyses.faults.history import Summaries, trace_of
from hushmote.series.samples import Samples
from hushmote.store.series import Series
from hushmote_models.faults.candidates import whole_cases
from hushmote_models.faults.trace import HOUR_MS, Prior, Trace, quantiles, summarise
from hushmote_tools.training.faults.injection import inject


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


@pytest.mark.parametrize("prior", [Prior(0.1, 0), Prior(0.1, 0.5), Prior()])
@pytest.mark.parametrize("period_s", [60, 900, 3600])
def test_the_hours_that_are_not_read_hold_no_candidates(prior, period_s):
    time_ms, chance = np.arange(0, 20 * 24 * HOUR_MS, period_s * 1000), np.random.default_rng(period_s)
    clean = Trace.exact(time_ms, (3 * np.sin(time_ms / HOUR_MS / 12 * np.pi)).clip(0).round(2))
    for case in whole_cases([Trace.exact(time_ms, inject(clean, prior, chance)[0]) for _ in range(4)], prior):
        everywhere = replace(case, active=np.ones_like(case.active))
        assert case.candidates()[0].tolist() == everywhere.candidates()[0].tolist() != []


@pytest.mark.parametrize("shape", [(1500, 5), (20, 5), (3, 4, 300)])
def test_quantiles_leave_out_what_is_missing(shape):
    values = np.random.default_rng(1).normal(size=shape)
    values[values > 0.3] = np.nan
    rows = [np.sort(row[row == row]).tolist() or [np.nan] for row in values.reshape(-1, shape[-1])]
    wanted = [[row[at] for row in rows] for at in (0, -1)] + [[row[(len(row) - 1) // 2] for row in rows]]
    assert np.array_equal(np.reshape(quantiles(values, 0, 1, 0.5), (3, -1)), wanted, equal_nan=True)
