"""Clamps forecasts to a quantity's physical range."""

from collections.abc import Sequence

import numpy as np

from hushmote.quantities import possible_range
from hushmote.store.series import Series
from hushmote_models.forecast.forecaster import Outlook


class Limits:
    def __init__(self, series: Sequence[Series]) -> None:
        ranges = [possible_range(each.channel, each.unit) for each in series]
        self._least, self._most = np.array(ranges, float).reshape(-1, 2).T

    def apply(self, outlook: Outlook) -> Outlook:
        """A sensor that already reads beyond a limit is not held to it."""
        least = np.where(outlook.present < self._least, -np.inf, self._least)[:, None]
        most = np.where(outlook.present > self._most, np.inf, self._most)[:, None]
        value, low, high = (each.clip(least, most) for each in (outlook.value, outlook.low, outlook.high))
        return outlook._replace(value=value, low=low, high=high)
