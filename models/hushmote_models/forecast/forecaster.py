"""Makes forecasts step by step, with the same code live and in a backtest."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote_models.forecast import DAY, HOUR
from hushmote_models.forecast.features import describe, in_blocks
from hushmote_models.forecast.live import Live
from hushmote_models.forecast.past import Floats, Indices, Past
from hushmote_models.forecast.track_record import PendingForecast, TrackRecord

Network = Callable[[Floats], Floats]

WARM_UP = 4 * DAY
_WARM_UP_FORECASTS = 100_000
_DOUBT = 0.7  # of its bound: how far off the live value of a channel that has never moved may be
_MOST_SPANS = 2  # on each side of the interval. A few minutes of history say little of how far a value can go
_STRIDES = (1, 3, 7, 13, 23, 47)  # none divides an hour, so that each meets a sensor that reports hourly


class Outlook(NamedTuple):
    """Of the ten bins after a step, each [channels, HOUR]. NaN where a channel has no recent reading."""

    step: int
    present: NDArray[np.float64]  # [channels]
    value: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


class Forecaster:
    def __init__(self, network: Network, past: Past, start: int) -> None:
        """Runs over the days before `start` first, so that it begins with a track record."""
        self._network = network
        self._record = TrackRecord(past.groups)
        first = max(start - WARM_UP, past.first)
        forecasts = len(past.values) * (start - first)
        stride = next((each for each in _STRIDES if forecasts <= each * _WARM_UP_FORECASTS), _STRIDES[-1])
        for _ in self._walk(past, np.arange(first, start, stride), stride, None):
            pass

    def outlooks(self, past: Past, steps: Indices, live: Live | None = None) -> Iterator[Outlook]:
        """Steps must go forward. `live` has a column for each."""
        return self._walk(past, steps, 1, live)

    def _walk(self, past: Past, steps: Indices, stride: int, live: Live | None) -> Iterator[Outlook]:
        record = self._record
        for block in in_blocks(past, steps):
            now = live and live.at(steps.searchsorted(block))
            inputs = describe(past, block, now)
            bound = np.nan_to_num(now.bound) if now else np.zeros_like(inputs.span)
            narrowest, widest = _DOUBT * bound * ~inputs.has_moved, _MOST_SPANS * inputs.span + bound
            moving = ~np.isnan(inputs.present) & inputs.has_moved
            said = np.zeros((*moving.shape, 3, HOUR), np.float32)
            said[moving] = self._network(inputs.rows[moving]).reshape(-1, 3, HOUR)
            said[:, :, 1:] = np.exp(said[:, :, 1:])
            said *= (inputs.scale * moving)[..., None, None]
            # For a node, "no change" is its live value, and so that is what a poor forecast is shrunk to.
            unchanged = np.where(np.isnan(now.value), inputs.present, now.value) if now else inputs.present
            said[:, :, 0] += ((inputs.present - unchanged) * moving)[..., None]
            units = _units(unchanged, inputs.usual)

            for at in np.flatnonzero(~np.isnan(inputs.present).all(0)):
                record.catch_up(past, step := int(block[at]))
                present, change = unchanged[:, at], said[:, at, 0]
                below, above = np.clip(
                    said[:, at, 1:].swapaxes(0, 1) * record.widening[:, None],
                    narrowest[:, at, None],
                    widest[:, at, None],
                )
                believed = change * record.gain[:, None]
                paths = believed, np.minimum(change - below, believed), np.maximum(change + above, believed)
                value, low, high = _rounded(
                    present[:, None] + np.array(paths, np.float64), units[:, at, None]
                )
                ends = low[:, -1].astype(np.float32), high[:, -1].astype(np.float32)
                record.note(
                    PendingForecast(step, stride, present, inputs.usual[:, at], change[:, -1].copy(), *ends)
                )
                yield Outlook(step, _rounded(present, units[:, at]), value, low, high)


def _units(present: Floats, usual: Floats) -> NDArray[np.float64]:
    """The power of ten to round to: far below an hour's change, but within the digits of a 32-bit float."""
    finest = np.fmax(np.abs(present).astype(np.float64) * 1e-6, usual.astype(np.float64) * 1e-3)
    units: NDArray[np.float64] = np.floor(np.log10(finest))
    return units


def _rounded(values: NDArray[np.floating], units: NDArray[np.float64]) -> NDArray[np.float64]:
    # Only whole powers of ten are exact, and an inexact one would print as 21.300000000000001.
    up, down = 10 ** np.maximum(-units, 0), 10 ** np.maximum(units, 0)
    rounded: NDArray[np.float64] = np.rint(values * up / down) * down / up + 0.0
    return rounded
