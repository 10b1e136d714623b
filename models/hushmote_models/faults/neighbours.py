"""Measures how far each sensor departs from its neighbours: those whose hourly levels moved with its own."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hushmote_models.faults.trace import Flags, Floats, Indices, quantiles

PAST_DAYS = 7
PAST_HOURS = 24 * PAST_DAYS
COLUMNS = 6
GAP, MISSES, FOR_3_HOURS, FOR_10_HOURS, GROWTH, CONSENSUS = range(COLUMNS)

_FITTED_HOURS = 72
_FEWEST_HOURS = 20
_MOST = 5
_FEWEST = 2  # of two sensors that disagree, nothing says which is wrong
_LEAST_CORRELATION = 0.8
_MISSES_THAT_COUNT = 4
_LASTING_HOURS = 10
_PAIRS_AT_ONCE, _FEWEST_AT_ONCE = 1 << 15, 48  # products of fewer sensors are slow
_SENSOR_DAYS_AT_ONCE = 256
_FITS_KEPT = 16  # two days of each quantity


@dataclass(frozen=True)
class Neighbours:
    """Each is [sensor, neighbour]. The gain is NaN where a sensor has no more neighbours."""

    which: Indices
    gain: Floats
    offset: Floats

    def expect(self, levels: Floats) -> Floats:
        """What each sensor should read, [sensor, hour]. The median outvotes one faulty neighbour."""
        votes = (levels[self.which] * self.gain[..., None] + self.offset[..., None]).transpose(0, 2, 1)
        low, high = quantiles(votes, 0.49, 0.51)
        # Where the middle two differ, the sensor has the benefit of the doubt.
        nearest = np.minimum(np.maximum(levels, low), high)
        quorum = np.maximum(np.count_nonzero(self.gain == self.gain, axis=1) // 2 + 1, _FEWEST)
        return np.where(np.count_nonzero(votes == votes, axis=-1) >= quorum[:, None], nearest, np.nan)


def find_neighbours(levels: Floats, days: int = 1) -> Neighbours:
    """From [sensor, hour]. With several days, each has its own rows, and its neighbours among them."""
    low, middle, high = (each[:, None] for each in quantiles(levels, 0.05, 0.5, 0.95))
    shape = days, (sensors := len(levels) // days), levels.shape[1]
    present = (levels == levels).astype(np.float64).reshape(shape)
    centred = np.nan_to_num(np.clip(levels, low, high) - middle).astype(np.float64).reshape(shape)
    rows = max(_PAIRS_AT_ONCE // len(levels), _FEWEST_AT_ONCE)
    parts = [_closest(present, centred, slice(at, at + rows)) for at in range(0, sensors, rows)]
    which, gain = (np.concatenate(each, axis=1).reshape(len(levels), -1) for each in zip(*parts, strict=True))
    which += np.arange(len(levels))[:, None] // sensors * sensors
    (offset,) = quantiles(levels[:, None] - levels[which] * gain[..., None], 0.5)
    return Neighbours(which, gain, offset)


def _closest(present: Floats, centred: Floats, some: slice) -> tuple[Indices, Floats]:
    """For some of the sensors in [day, sensor, hour]: their neighbours among all, and the gain from each."""

    def products(own: Floats, others: Floats) -> Floats:
        return own[:, some] @ others.swapaxes(1, 2)

    shared, squares = products(present, present), centred**2
    with np.errstate(all="ignore"):
        # Over the hours that the pair shares.
        mean, others_mean = products(centred, present) / shared, products(present, centred) / shared
        spread = np.sqrt(products(squares, present) / shared - mean**2)
        others_spread = np.sqrt(products(present, squares) / shared - others_mean**2)
        correlation = (products(centred, centred) / shared - mean * others_mean) / (spread * others_spread)
        correlation[~np.isfinite(correlation) | (shared < _FEWEST_HOURS)] = 0
        rows = np.arange(correlation.shape[1])
        correlation[:, rows, rows + some.start] = 0
        which = np.argsort(-correlation)[..., :_MOST].copy()
        chosen = np.arange(len(which))[:, None, None], rows[:, None], which
        gain = spread[chosen] / others_spread[chosen]
    return which, np.where(correlation[chosen] >= _LEAST_CORRELATION, gain, np.nan)


@lru_cache(maxsize=_FITS_KEPT)
def _fitted(levels: bytes, dtype: np.dtype[Any], days: int) -> tuple[Neighbours, Floats]:
    """With how far each sensor is from them at worst. Every round of a day asks about the same past."""
    past = np.frombuffer(levels, dtype).reshape(-1, _FITTED_HOURS)
    neighbours = find_neighbours(past, days)
    (miss,) = quantiles(np.abs(past - neighbours.expect(past)), 0.9)
    low, high = quantiles(past, 0.1, 0.9)
    return neighbours, np.fmax(miss, (high - low) / 20)


def departures(levels: Floats, grain: float) -> Floats:
    """How each sensor departs from its neighbours: [sensor, hour, column], all 0 while it keeps close.

    `levels` starts at a midnight, and its first `PAST_HOURS` are only looked back on. Each day is
    judged by the oldest days of the week before it, so a fault takes days to become the new normal.
    """
    sensors, hours = len(levels), levels.shape[1] - PAST_HOURS
    found = np.zeros((sensors, -(-hours // 24), 24, COLUMNS), np.float32)
    if sensors > _FEWEST and hours:
        levels = np.pad(levels, ((0, 0), (0, -hours % 24)), constant_values=np.nan)
        weeks = sliding_window_view(levels, PAST_HOURS + 24, axis=1)[:, ::24].swapaxes(0, 1)
        attended = np.count_nonzero(levels == levels, axis=0) > _FEWEST
        attended = sliding_window_view(attended[:-24], PAST_HOURS)[::24]
        days = np.flatnonzero(attended.sum(axis=1) >= _FEWEST_HOURS)
        for at in range(0, len(days), at_once := max(_SENSOR_DAYS_AT_ONCE // sensors, 1)):
            some = days[at : at + at_once]
            found[:, some] = _on_days(weeks[some], attended[some], grain).swapaxes(0, 1)
    return found.reshape(sensors, found.shape[1] * 24, COLUMNS)[:, :hours]


def _on_days(weeks: Floats, attended: Flags, grain: float) -> Floats:
    """From [day, sensor, hour of the week before it and of itself], and the hours with enough sensors."""
    oldest = np.argsort(~attended, kind="stable")[:, None, :_FITTED_HOURS]
    past = np.take_along_axis(np.where(attended[:, None], weeks[..., :PAST_HOURS], np.nan), oldest, axis=-1)
    neighbours, miss = _fitted(past.tobytes(), past.dtype, len(weeks))
    miss = np.fmax(miss, max(2 * grain, 1e-9))

    today = weeks[..., PAST_HOURS - _LASTING_HOURS + 1 :].reshape(len(miss), -1)
    gap = np.nan_to_num(today - neighbours.expect(today))
    window = sliding_window_view(gap / miss[:, None], _LASTING_HOURS, axis=1)
    far = np.abs(window[..., -1]) >= _MISSES_THAT_COUNT
    window = window[far] * np.sign(window[far][:, -1:])
    found = np.zeros((*far.shape, COLUMNS), np.float32)
    sensor, hour = far.nonzero()
    votes = today[neighbours.which[sensor], hour[:, None] + _LASTING_HOURS - 1]
    low, high = quantiles(votes * neighbours.gain[sensor] + neighbours.offset[sensor], 0.2, 0.8)
    columns = (
        gap[:, _LASTING_HOURS - 1 :][far],
        window[:, -1],
        window[:, -3:].min(axis=-1),
        window.min(axis=-1),
        np.diff(window).sum(axis=-1) / (np.abs(np.diff(window)).sum(axis=-1) + 1e-6),
        window[:, -1] / (1 + (high - low) / miss[sensor]),  # less if the neighbours disagree among themselves
    )
    found[far] = np.stack(columns, axis=-1)
    return found.reshape(*weeks.shape[:2], 24, COLUMNS)
