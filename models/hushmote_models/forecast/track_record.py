"""Calibrates each channel's forecasts by their past errors: the gain, and the interval's width."""

from collections import deque
from typing import NamedTuple

import numpy as np

from hushmote_models.forecast import DAY, HOUR
from hushmote_models.forecast.features import group_mean
from hushmote_models.forecast.past import HOLD, Floats, Indices, Past

_GAINS = np.array([0, 0.2, 0.4, 0.6, 0.8, 1, 1.2], np.float32)
_PRIOR = 2 * (_GAINS - 0.8) ** 2  # some hours' worth of losses
_CHANGE_PENALTY = 0.03  # on each unit of change forecast, so that a draw goes to "no change"
_HALF_LIFE = 4 * DAY
_NEIGHBOURS_WEIGHT = 0.5

_MISSES = 0.1
_PACE = 0.01
_WIDENING = (-1.2, 2.0)  # as logarithms


class PendingForecast(NamedTuple):
    """What the network said of the bin an hour after a step. Each is [channels]."""

    step: int
    weight: int  # how many steps it stands for
    present: Floats
    usual: Floats
    change: Floats
    low: Floats  # as published
    high: Floats


class TrackRecord:
    """A forecast is judged once its hour has passed, and history and marks have had time to arrive."""

    def __init__(self, groups: Indices) -> None:
        self._groups = groups
        self._waiting: deque[PendingForecast] = deque()
        self._losses = np.zeros((len(groups), len(_GAINS)), np.float32)
        self._log_widening = np.zeros(len(groups), np.float32)
        self.gain = np.full(len(groups), _GAINS[_PRIOR.argmin()])  # 0 is "no change"

    @property
    def widening(self) -> Floats:
        return np.exp(self._log_widening)

    def note(self, forecast: PendingForecast) -> None:
        self._waiting.append(forecast)

    def catch_up(self, past: Past, step: int) -> None:
        while self._waiting and self._waiting[0].step + HOUR + HOLD <= step:
            forecast = self._waiting.popleft()
            truth = past.reading(np.array([forecast.step + HOUR]))[:, 0]
            if not np.isnan(truth + forecast.present).all():
                self._judge(forecast, truth)

    def _judge(self, forecast: PendingForecast, truth: Floats) -> None:
        came = (truth - forecast.present)[:, None]
        judged = ~np.isnan(came)
        said = forecast.change[:, None] * _GAINS
        regret = (np.abs(came - said) + _CHANGE_PENALTY * np.abs(said) - np.abs(came)) / forecast.usual[
            :, None
        ]
        later = self._losses * 0.5 ** (forecast.weight / _HALF_LIFE) + forecast.weight * regret.clip(-10, 10)
        self._losses = np.where(judged, later, self._losses)
        shared = group_mean(self._losses[:, None], np.ones_like(judged), self._groups)[:, 0]
        self.gain = _GAINS[(self._losses + _NEIGHBOURS_WEIGHT * shared + _PRIOR).argmin(1)]

        # Adaptive conformal inference (Gibbs and Candès, 2021): a miss widens as much as nine hits narrow.
        surprise = np.where((truth < forecast.low) | (truth > forecast.high), 1 - _MISSES, -_MISSES).astype(
            np.float32
        )
        shared = group_mean(surprise[:, None, None], judged, self._groups)[:, 0, 0]
        moved = _PACE * min(forecast.weight, 3) * judged[:, 0] * (surprise + shared)
        self._log_widening = (self._log_widening + moved).clip(*_WIDENING).astype(np.float32)
