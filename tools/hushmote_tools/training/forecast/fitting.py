"""Fits the forecaster: the shipped one from public data, or a site's own, going on from the one in use."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hushmote.analyses.forecasts.window import Window, analogue
from hushmote.config.settings import SiteConfig
from hushmote.series.periods import latest_periods, length_ms, time_at
from hushmote.series.reader import Reader
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_models.forecast import BIN_MS, DAY, HOUR, LAYOUT, REACH
from hushmote_models.forecast.past import Past
from hushmote_models.forecast.scoring import backtest, mean_ratio
from hushmote_models.model import Card, Model
from hushmote_tools.training.forecast import network, public
from hushmote_tools.training.forecast.dataset import (
    examples_from,
    joined,
    live_examples,
    simulated_examples,
    varied_examples,
)
from hushmote_tools.training.model_promotion import Candidate, Report, TooLittleData

# For each channel: the examples from each copy of it, and how many of the copies are made by nodes.
_INTEL = {"temperature": (11_000, 10), "humidity": (9000, 7), "light": (1500, 2), "voltage": (600, 0)}
_OFFICE = {"temperature": (600, 40), "humidity": (500, 24), "light": (200, 8), "co2": (500, 24)}
_SHIPPED_SIMULATED_SITES = 56
_SHIPPED_STEPS, _SHIPPED_RATE = 14_000, 6e-3

_DATA = (
    "Intel Berkeley Lab (Bodik, Hong, Guestrin, Madden, Paskin and Thibaux), 28 February to 12 March 2004; "
    "an office's training period (Candanedo and Feldheim, 2016); simulated signals"
)
_SPLIT = (
    "Scored on recordings that it did not learn from, after their first two days: Santander's outdoor "
    "temperatures (de Bruijn, Nguyen, Bucur and Tei, 2016) and the office's last period. Both helped to "
    "choose its first design. Each score is the error an hour ahead over that of no change."
)

_MOST_CHANNELS, _MOST_DAYS = 300, 60  # which bound its time and memory
_LEAST_DAYS, _MOST_LATER_DAYS = 4, 7
_LEAST_SCORED = 24
_MOST_LIVE_CHANNELS = 60  # whose last weeks are played through simulated nodes
_EXAMPLES, _SIMULATED_SITES = 150_000, 6  # the simulated ones keep it from forgetting what the site lacks
_STEPS, _RATE = 2000, 1.5e-3


def rebuild(data: Path, report: Report) -> Model:
    random = np.random.default_rng(0)
    intel = public.trace(data / "intel_lab/six_minutes.csv.xz")
    office = public.office(data / "occupancy/datatraining.txt")
    sources = [(public.before(intel[channel], public.INTEL_TEST), count) for channel, count in _INTEL.items()]
    sources += [(office[channel], count) for channel, count in _OFFICE.items()]
    real = [varied_examples(past, *counts, random) for past, counts in sources]
    examples = joined([*real, simulated_examples(_SHIPPED_SIMULATED_SITES, random)])
    weights = network.fresh_weights(examples.rows.shape[1], random)
    weights = network.learn(weights, examples, _SHIPPED_STEPS, _SHIPPED_RATE, report)
    model = network.model_of(weights, examples, Card(LAYOUT, _DATA, _SPLIT, {}))

    unseen = {
        "Santander": public.trace(data / "faults/santander_clean.csv.xz"),
        "office": public.office(data / "occupancy/datatest2.txt"),
    }
    scores = {
        f"{place} {channel}": round(backtest(model.run, past, past.first + 2 * DAY)[0].ratio, 3)
        for place, recording in unseen.items()
        for channel, past in recording.items()
    }
    return replace(model, card=replace(model.card, scores=scores))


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
    earlier = public.before(past, split)
    own = examples_from(earlier, _EXAMPLES, random)
    if scorable.sum() < _LEAST_SCORED or not len(own.rows):
        raise TooLittleData(
            "too few readings have changed, or have one an hour after them, to train and test one."
        )
    report(0.1)

    live = live_examples(_sample_of(earlier, random), _EXAMPLES // 2, random)
    examples = joined([own, live, simulated_examples(_SIMULATED_SITES, random)])
    weights = network.unpacked(old.floats) if old else network.fresh_weights(own.rows.shape[1], random)
    weights = network.learn(weights, examples, _STEPS, _RATE, lambda done: report(0.2 + 0.6 * done))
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
        network.model_of(weights, examples, card),
        'error over that of "no change"',
        lambda model: mean_ratio(backtest(model.run, past, split)),
    )


def _sample_of(past: Past, random: np.random.Generator) -> Past:
    rows = np.sort(random.permutation(len(past.values))[:_MOST_LIVE_CHANNELS])
    values, groups = past.values[rows, -REACH:], np.unique(past.groups[rows], return_inverse=True)[1]
    return Past(past.end - values.shape[1], values, groups, past.zone_offsets[-REACH:], values)
