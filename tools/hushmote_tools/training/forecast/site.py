"""Carries on the forecaster's training with a site's own history."""

import numpy as np

from hushmote.analyses.forecasts.window import Window, analogue
from hushmote.config.settings import SiteConfig
from hushmote.series.periods import latest_periods, length_ms, time_at
from hushmote.series.reader import Reader
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_models.forecast import BIN_MS, DAY, HOUR, LAYOUT
from hushmote_models.forecast.scoring import backtest, mean_ratio
from hushmote_models.model import Card, Model
from hushmote_tools.training.contest import Candidate, Report, TooLittleData
from hushmote_tools.training.forecast import network
from hushmote_tools.training.forecast.lessons import joined, lessons_from, simulated_lessons
from hushmote_tools.training.forecast.public import before

_MOST_CHANNELS, _MOST_DAYS = 300, 60  # which bound its time and memory
_LEAST_DAYS, _MOST_LATER_DAYS = 4, 7
_LEAST_SCORED = 24
_LESSONS, _SIMULATED_SITES = 150_000, 6  # the simulated ones keep it from forgetting what the site lacks
_STEPS, _RATE = 2000, 1.5e-3


def fit(store: Store, config: SiteConfig, old: Model | None, report: Report) -> Candidate:
    random, reader, series = np.random.default_rng(0), Reader(store), analogue(store.series.all())
    series = [series[at] for at in np.sort(random.permutation(len(series))[:_MOST_CHANNELS])]
    periods = latest_periods(reader, series, _LEAST_DAYS * DAY * BIN_MS, _MOST_DAYS * DAY * BIN_MS)
    window = Window(
        series, -(-periods[-1].end_ms // BIN_MS) if periods else 0, _MOST_DAYS * DAY, in_hindsight=True
    )
    window.read_all(reader)
    filled = window.first + np.flatnonzero(~np.isnan(window.values).all(0))
    if not len(filled) or length_ms(periods) < (_LEAST_DAYS * DAY - HOUR) * BIN_MS:
        raise TooLittleData(f"it takes {_LEAST_DAYS} days of analogue readings to train and test one.")

    week_ms = time_at(periods, max(0, 1 - _MOST_LATER_DAYS * DAY * BIN_MS / length_ms(periods)))
    split = max(int(filled[len(filled) * 3 // 4]), week_ms // BIN_MS)
    if old and old.card.until_ms:
        split = max(split, old.card.until_ms // BIN_MS)
    past = window.past(config)
    scorable = ~np.isnan(
        past.values[:, split - past.first + HOUR :] + past.values[:, split - past.first : -HOUR]
    )
    earlier = before(past, split)
    own = lessons_from(earlier, _LESSONS, random)
    if scorable.sum() < _LEAST_SCORED or not len(own.rows):
        raise TooLittleData(
            "too few readings have changed, or have one an hour after them, to train and test one."
        )
    report(0.1)

    lessons = joined([own, simulated_lessons(_SIMULATED_SITES, random)])
    weights = network.unpacked(old.floats) if old else network.fresh_weights(own.rows.shape[1], random)
    weights = network.learn(weights, lessons, _STEPS, _RATE, lambda done: report(0.2 + 0.6 * done))
    until = iso(split * BIN_MS)
    card = Card(
        LAYOUT,
        data=f"{len(series)} of this site's channels, from {iso(int(filled[0]) * BIN_MS)} to {until}, "
        "and simulated signals; it went on from the model that it replaced",
        split=f"scored from {until} to {iso(window.end * BIN_MS)}",
        scores={},
        until_ms=split * BIN_MS,
    )
    return Candidate(
        network.model_of(weights, lessons, card),
        'error over that of "no change"',
        lambda model: mean_ratio(backtest(model.run, past, split)),
    )
