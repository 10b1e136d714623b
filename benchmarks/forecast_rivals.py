"""What the forecaster is compared with. Each learns from one channel before the test, and is scored on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor

from hushmote_models.forecast import DAY, HOUR
from hushmote_models.forecast.features import MOMENTS, TRACKS
from hushmote_models.forecast.past import Floats, Past
from hushmote_tools.training.forecast import network


def boosted_trees(past: Past, split: int) -> float:
    """On recent changes, the site's mean, yesterday's change and the time of day."""
    steps = np.arange(past.first, past.end - HOUR)
    now, changes, learnt, tested = _task(past, split)
    columns = [now, steps % DAY + 0 * now, past.standing(steps - DAY + HOUR) - past.standing(steps - DAY)]
    columns += [now - past.standing(steps - ago) for ago in (1, 3, 10, 20)]
    columns += [np.ma.masked_invalid(each).mean(0).filled(np.nan) + 0 * now for each in (now, *columns[3:])]
    rows = np.stack(columns, -1)
    trees = HistGradientBoostingRegressor(loss="absolute_error", random_state=0)
    trees.fit(rows[learnt], changes[learnt][:, -1])
    return _ratio(trees.predict(rows[tested]), changes[tested][:, -1])


def plain_bi_lstm(past: Past, split: int) -> float:
    """The paper's, in the standard form: a window of standardised readings, a dense layer, squared error."""
    now, changes, learnt, tested = _task(past, split)
    mean, spread = now[learnt].mean(), now[learnt].std()
    window = past.standing(np.arange(past.first, past.end - HOUR)[:, None] + np.arange(1 - MOMENTS, 1))
    rows = np.zeros((*window.shape, TRACKS), np.float32)
    rows[..., 0] = (np.where(np.isnan(window), now[..., None], window) - mean) / spread
    rows = rows.reshape(*now.shape, -1)

    def forward(weights: network.Weights, rows: Any) -> Any:
        return network.both_ways(network.Jax(), weights, rows) @ weights["memory"][:, :HOUR]

    examples = network.Examples(rows[learnt], ((now[..., None] + changes - mean) / spread)[learnt])
    weights = network.learn(
        network.fresh_weights(rows.shape[-1], np.random.default_rng(0)),
        examples,
        steps=3000,
        rate=1e-2,
        report=lambda done: None,
        loss=lambda weights, rows, truth: (forward(weights, rows) - truth) ** 2,
    )
    levels = np.asarray(forward(weights, rows[tested]))[:, -1] * spread + mean
    return _ratio(levels - now[tested], changes[tested][:, -1])


def _task(past: Past, split: int) -> tuple[Floats, Floats, NDArray[np.bool_], NDArray[np.bool_]]:
    steps = np.arange(past.first, past.end - HOUR)
    now = past.reading(steps)
    changes = past.reading(steps[:, None] + np.arange(1, HOUR + 1)) - now[..., None]
    known = ~np.isnan(changes[..., -1])
    return now, changes, known & (steps + HOUR < split), known & (steps >= split)


def _ratio(said: Floats, came: Floats) -> float:
    return float(np.abs(came - said).sum() / np.abs(came).sum())
