"""Reports on the real core's history, while its settings are edited."""

from dataclasses import replace
from datetime import UTC
from random import Random

import numpy as np
import pytest

from hushmote.config.calibration import Correction
from hushmote.config.settings import Kind
from hushmote.reports.report import gather
from hushmote.reports.summary import Limit, Span, sum_up
from hushmote.series.reader import Reader
from hushmote.series.recording import Points, record_points
from hushmote.store.store import Store
from tests.gateway.alerts.test_on_nodes import CHANNEL, TEN_MINUTES, Fridge
from tests.world import HOUR, MINUTE, START_MS


def hold(fridge, *steps):
    for fridge.value, minutes in steps:
        fridge.run(minutes * MINUTE)


def channel_of(fridge, end_ms=None):
    config = replace(fridge.pipeline.config, declared_time_zone=UTC)
    (channel,) = gather(fridge.store, config, Span(START_MS, end_ms or fridge.now_ms), fridge.now_ms).channels
    return channel


def minutes_of(channel):
    return [
        (*(ms and round((ms - START_MS) / MINUTE / 5) * 5 for ms in it[1:3]), it.note)
        for it in channel.summary.excursions
    ]


def test_each_stretch_is_judged_by_the_threshold_that_it_had(tmp_path):
    fridge = Fridge(tmp_path)
    hold(fridge, (12, 30), (4, 30))
    fridge.declare(TEN_MINUTES)
    hold(fridge, (4, 30), (12, 30))
    fridge.declare(replace(TEN_MINUTES, level=18))
    hold(fridge, (12, 30), (20, 30), (4, 30))
    fridge.finish()
    channel = channel_of(fridge)
    assert [it.threshold.level for it in channel.summary.limits] == [8, 18]
    assert minutes_of(channel) == [(90, 120, "not over when this threshold was changed"), (150, 180, "")]
    assert channel.summary.figures.above_ms == pytest.approx(HOUR, abs=MINUTE)


def test_a_backdated_calibration_changes_the_figures_and_hides_no_excursion(tmp_path):
    fridge = Fridge(tmp_path, TEN_MINUTES)
    hold(fridge, (4, 30), (12, 30), (4, 30))
    fridge.finish()
    end_ms, correction = fridge.now_ms, Correction(START_MS - HOUR, -5)
    fridge.config = replace(fridge.config, channels=(replace(CHANNEL, calibration=(correction,)),))
    fridge.declare(TEN_MINUTES)
    channel = channel_of(fridge, end_ms)
    assert channel.summary.figures.maximum == pytest.approx(7, abs=0.11)
    assert minutes_of(channel) == [(30, 60, "as read, before a later calibration")]
    assert channel.adjustments == [(correction, True, False)]


def test_an_excursion_is_listed_before_its_history_has_come(tmp_path):
    fridge = Fridge(tmp_path, TEN_MINUTES)
    hold(fridge, (4, 130), (12, 15))
    (excursion,) = channel_of(fridge).summary.excursions
    assert (excursion.end_ms, excursion.worst) == (None, pytest.approx(12, abs=0.11))
    assert excursion.start_ms == pytest.approx(START_MS + 130 * MINUTE, abs=MINUTE)


@pytest.mark.parametrize("seed", range(10))
def test_where_pages_end_changes_nothing(seed):
    chance, period = Random(seed), Span(START_MS + HOUR + 7, START_MS + 40 * HOUR + 7)
    values = np.array([chance.choice((4, 7.7, 9, 12, 15, np.nan)) for _ in range(600)])
    kind = Kind.STATE if seed % 2 else Kind.ANALOGUE
    limits = [Limit(TEN_MINUTES, end_ms=START_MS + 9 * HOUR + 1), Limit(TEN_MINUTES, START_MS + 11 * HOUR)]
    with Store.in_memory() as store:
        record_points(store, Points("a", "t", kind, "°C", START_MS + np.arange(600) * 5 * MINUTE, values))
        (series,), reader = store.series.all(), Reader(store)
        samples = reader.read(series.id, end_ms=period.end_ms)
        cuts = [
            samples[at] for at in np.split(np.arange(len(samples)), sorted(chance.sample(range(1, 400), 90)))
        ]
        whole, cut = (sum_up(reader, series, period, limits, None, UTC, it) for it in ([samples], cuts))
    assert whole.excursions
    assert (cut.excursions, cut.gaps) == (whole.excursions, whole.gaps)
    for one, other in zip(
        (cut.figures, *cut.days.values()), (whole.figures, *whole.days.values()), strict=True
    ):
        assert [it or 0 for it in vars(one).values()] == pytest.approx(
            [it or 0 for it in vars(other).values()], abs=0, rel=1e-9
        )
