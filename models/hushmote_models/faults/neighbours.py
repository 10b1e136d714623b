"""Neighbours are sensors of one quantity whose hourly levels have moved together."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hushmote_models.faults.hours import quantiles
from hushmote_models.faults.trace import Floats, Places

PAST_DAYS = 7
PAST_HOURS = 24 * PAST_DAYS
COLUMNS = 5
GAP, MISSES, FOR_3_HOURS, FOR_10_HOURS, GROWTH = range(COLUMNS)

_FITTED_HOURS = 72
_FEWEST_HOURS = 20
_MOST = 5
_FEWEST = 2  # of two sensors that disagree, nothing says which is wrong
_LEAST_CORRELATION = 0.8
_MISSES_THAT_COUNT = 4
_LASTING_HOURS = 10
_PAIRS_AT_ONCE = 1 << 18
_FITS_KEPT = 16  # two days of each quantity


@dataclass(frozen=True)
class Neighbours:
    """Each is [sensor, neighbour]. The gain is NaN where a sensor has no more neighbours."""

    which: Places
    gain: Floats
    offset: Floats

    def expect(self, levels: Floats) -> Floats:
        """What each sensor should read, [sensor, hour]. It is the median, so one liar is outvoted."""
        votes = (levels[self.which] * self.gain[..., None] + self.offset[..., None]).transpose(0, 2, 1)
        low, high = quantiles(votes, 0.49, 0.51)
        # Where the middle two differ, the sensor has the benefit of the doubt.
        nearest = np.minimum(np.maximum(levels, low), high)
        quorum = np.maximum(np.count_nonzero(self.gain == self.gain, axis=1) // 2 + 1, _FEWEST)
        return np.where(np.count_nonzero(votes == votes, axis=-1) >= quorum[:, None], nearest, np.nan)


def find_neighbours(levels: Floats) -> Neighbours:
    """From [sensor, hour]."""
    low, middle, high = (each[:, None] for each in quantiles(levels, 0.05, 0.5, 0.95))
    present = (levels == levels).astype(np.float64)
    centred = np.nan_to_num(np.clip(levels, low, high) - middle).astype(np.float64)
    rows = max(_PAIRS_AT_ONCE // len(levels), 1)
    parts = [_closest(present, centred, slice(at, at + rows)) for at in range(0, len(levels), rows)]
    which, gain = map(np.concatenate, zip(*parts, strict=True))
    (offset,) = quantiles(levels[:, None] - levels[which] * gain[..., None], 0.5)
    return Neighbours(which, gain, offset)


def _closest(present: Floats, centred: Floats, some: slice) -> tuple[Places, Floats]:
    """For some of the sensors: their neighbours among all, and the gain from each."""
    shared, squares = present[some] @ present.T, centred**2
    with np.errstate(all="ignore"):
        # Over the hours that the pair shares.
        mean, others_mean = centred[some] @ present.T / shared, present[some] @ centred.T / shared
        spread = np.sqrt(squares[some] @ present.T / shared - mean**2)
        others_spread = np.sqrt(present[some] @ squares.T / shared - others_mean**2)
        correlation = (centred[some] @ centred.T / shared - mean * others_mean) / (spread * others_spread)
        correlation[~np.isfinite(correlation) | (shared < _FEWEST_HOURS)] = 0
        np.fill_diagonal(correlation[:, some], 0)
        which = np.argsort(-correlation, axis=1)[:, :_MOST].copy()
        chosen = np.arange(len(which))[:, None], which
        gain = spread[chosen] / others_spread[chosen]
    return which, np.where(correlation[chosen] >= _LEAST_CORRELATION, gain, np.nan)


@lru_cache(maxsize=_FITS_KEPT)
def _fitted(levels: bytes, dtype: np.dtype[Any], sensors: int) -> tuple[Neighbours, Floats]:
    """With how far each sensor is from them at worst. Every round of a day asks about the same past."""
    past = np.frombuffer(levels, dtype).reshape(sensors, -1)
    neighbours = find_neighbours(past)
    (miss,) = quantiles(np.abs(past - neighbours.expect(past)), 0.9)
    return neighbours, miss


def departures(levels: Floats, grain: float) -> Floats:
    """How each sensor departs from its neighbours: [sensor, hour, column], all 0 while it keeps close.

    `levels` starts at a midnight, and its first `PAST_HOURS` are only looked back on. Each day is
    judged by the oldest days of the week before it, so a fault takes days to become the new normal.
    """
    found = np.zeros((len(levels), levels.shape[1] - PAST_HOURS, COLUMNS), np.float32)
    if len(levels) <= _FEWEST:
        return found
    for day in range(0, found.shape[1], 24):
        past = levels[:, day : day + PAST_HOURS]
        past = past[:, np.count_nonzero(past == past, axis=0) > _FEWEST][:, :_FITTED_HOURS]
        if past.shape[1] < _FEWEST_HOURS:
            continue
        neighbours, miss = _fitted(past.tobytes(), past.dtype, len(past))
        low, high = quantiles(past, 0.1, 0.9)
        miss = np.fmax(miss, np.fmax((high - low) / 20, max(2 * grain, 1e-9)))

        today = levels[:, day + PAST_HOURS - _LASTING_HOURS + 1 : day + PAST_HOURS + 24]
        gap = np.nan_to_num(today - neighbours.expect(today))
        window = sliding_window_view(gap / miss[:, None], _LASTING_HOURS, axis=1)
        window = window * np.sign(window[..., -1:])
        columns = (
            gap[:, _LASTING_HOURS - 1 :],
            window[..., -1],
            window[..., -3:].min(axis=-1),
            window.min(axis=-1),
            np.diff(window).sum(axis=-1) / (np.abs(np.diff(window)).sum(axis=-1) + 1e-6),
        )
        found[:, day : day + 24] = np.stack(columns, axis=-1) * (window[..., -1:] >= _MISSES_THAT_COUNT)
    return found
