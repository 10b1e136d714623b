"""Fits the window of lags in which one event follows another, allowing for those that come by chance."""

import math

import numpy as np

from hushmote_models.routines.stream import LONGEST_LAG_MS, Times, Window
from hushmote_models.routines.walks import Lag

_SPREADS = 2.33  # a window holds 98% of the lags
_OFFSET_S = 5  # keeps the logarithm gentle where lags are as short as a clock's tick
_NARROWEST = 0.04
_ROUNDS = 12
_LONGEST_S = LONGEST_LAG_MS / 1000


def fit_lags(lag_ms: Times, rough: Window, chance: float) -> tuple[Lag, Window] | None:
    """Fits a log-normal peak over the wait for a random event, by expectation-maximisation.

    `lag_ms` is from each occasion to the next event, and `chance` is that of one in the `rough` window.
    """
    lag_ms = lag_ms[(lag_ms > 0) & (lag_ms <= LONGEST_LAG_MS)]
    own = ((lag_ms > rough[0]) & (lag_ms <= rough[1])).astype(float)
    if not own.any():
        return None
    lag_s = lag_ms / 1000
    logs = np.log(lag_s + _OFFSET_S)
    rate_per_s = max(-math.log(1 - min(chance, 0.99)) / (rough[1] - rough[0]) * 1000, 1e-6)
    waiting = rate_per_s * np.exp(-rate_per_s * lag_s) / -math.expm1(-rate_per_s * _LONGEST_S)
    for _ in range(_ROUNDS):
        seen = float(own.sum())
        centre = float(own @ logs) / seen
        width = max(math.sqrt(own @ (logs - centre) ** 2 / seen), _NARROWEST)
        peak = np.exp(-0.5 * ((logs - centre) / width) ** 2 - logs) * seen / (width * math.sqrt(2 * math.pi))
        own = peak / (peak + waiting * (len(own) - seen + 1))
    mean_s = float(np.average(lag_s, weights=own))
    spread_s = math.sqrt(np.average((lag_s - mean_s) ** 2, weights=own))
    reach = _SPREADS * width * math.sqrt(1 + 3 / seen)  # a few lags understate their spread
    opens_s, closes_s = (math.exp(centre + each) - _OFFSET_S for each in (-reach, reach))
    return Lag(mean_s, spread_s, seen), _window(opens_s, closes_s)


def window_of(lag: Lag) -> Window:
    return _window(lag.mean_s - _SPREADS * lag.spread_s, lag.mean_s + _SPREADS * lag.spread_s)


def _window(opens_s: float, closes_s: float) -> Window:
    opens = min(max(math.floor(opens_s), 0), int(_LONGEST_S) - 1)
    return opens * 1000, min(max(math.ceil(closes_s), opens + 1), int(_LONGEST_S)) * 1000
