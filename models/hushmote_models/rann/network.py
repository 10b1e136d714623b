"""Runs the network: z-scored inputs go through three ReLU layers of 200 to two sets of logits.

The softmax is taken here. In int8 its steps of 1/256 would leave nothing to choose by, once the rules
have struck out the likeliest relationship.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushmote_models.model import Model

LAYOUT = 1
NONE = ""  # the class of an unrelated pair
BAND_EDGES_M = (1, 10, 20, 50, 100, 400)
MOST_DEVIATIONS = 5  # a rare flag would otherwise take most of the input's 255 steps
_LOG_MIDDLES = np.log([0.5, 5, 15, 35, 75, 250, 1500])
_EDGES_M = np.array([1, 10, 15, 20, 50, 100, 400])

Floats = NDArray[np.floating]


class Prediction(NamedTuple):
    classes: list[str]
    chances: Floats  # [pairs, classes]
    distance_m: Floats


def distance_columns(distance_m: Floats) -> Floats:
    """One int8 step of a logarithm is several percent, so each of the paper's limits has its own column."""
    logarithm = np.log(distance_m[:, None] + 0.1)
    sides = np.tanh((logarithm - np.log(_EDGES_M + 0.1)) * 20)
    columns = np.column_stack([~np.isnan(distance_m), logarithm.clip(max=10), sides])
    return np.where(np.isnan(columns), 0.0, columns)


def z_scored(rows: Floats, mean: ArrayLike, deviation: ArrayLike) -> NDArray[np.float32]:
    scores = (rows - np.asarray(mean)) / np.asarray(deviation)
    return np.asarray(scores.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS), np.float32)


def predict(model: Model, rows: Floats) -> Prediction:
    settings = model.card.settings
    logits = model.run(z_scored(rows, settings["mean"], settings["deviation"]))
    kinds, bands = np.split(logits.astype(np.float64), [len(settings["classes"])], axis=1)
    return Prediction(settings["classes"], _softmax(kinds), np.exp(_softmax(bands) @ _LOG_MIDDLES))


def _softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(weights / weights.sum(1, keepdims=True))
