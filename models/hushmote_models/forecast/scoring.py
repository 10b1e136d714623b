"""Scores forecasts an hour ahead against the readings that followed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote_models.forecast import HOUR
from hushmote_models.forecast.forecaster import Forecaster, Network, Outlook
from hushmote_models.forecast.past import Floats, Indices, Past


class Score(NamedTuple):
    ratio: float  # of the mean absolute error to that of "no change"
    covered: float  # the share inside the interval
    scored: int
    error: float  # the mean absolute one
    unchanged_error: float


class Scorer:
    def __init__(self, channels: int) -> None:
        self._sums = np.zeros((4, channels))

    def add(self, outlook: Outlook, unchanged: NDArray[np.floating], actual: Floats) -> None:
        """A channel counts if it has a forecast, a value for "no change", and a reading an hour later."""
        low, high = (end[:, -1].astype(np.float32) for end in (outlook.low, outlook.high))
        errors = np.abs(actual - outlook.value[:, -1]), np.abs(actual - unchanged)
        counted = ~np.isnan(errors[0] + errors[1])
        self._sums += np.where(counted, [*errors, (low <= actual) & (actual <= high), counted], 0)

    def scores(self, groups: Indices) -> list[Score]:
        totals = np.array([np.bincount(groups, row) for row in self._sums])
        means = (totals[:3] / np.maximum(totals[3], 1)).T.tolist()
        return [
            Score(error / unchanged if unchanged else 1.0, inside, int(count), error, unchanged)
            for (error, unchanged, inside), count in zip(means, totals[3], strict=True)
        ]


def backtest(network: Network, past: Past, start: int) -> list[Score]:
    """A score for each group, over the steps from `start` that have a reading, and one an hour later."""
    scorer = Scorer(len(past.values))
    for outlook in Forecaster(network, past, start).outlooks(past, np.arange(start, past.end - HOUR)):
        scorer.add(outlook, *past.reading(np.array([outlook.step, outlook.step + HOUR])).T)
    return scorer.scores(past.groups)


def mean_ratio(scores: Iterable[Score]) -> float:
    ratios, _, counts, *_ = zip(*scores, strict=True)
    return float(np.average(ratios, weights=counts))
