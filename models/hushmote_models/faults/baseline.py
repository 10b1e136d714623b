"""A sensor's baseline: its usual level, noise and repeats over the four days up to each hour."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hushmote_models.faults.trace import (
    COUNT,
    FINEST,
    LEVEL,
    LONGEST_RUN,
    PEAK,
    REPEATS,
    STEP,
    Floats,
    Prior,
    quantiles,
)

WINDOW_HOURS = 96
_GRAINS_IN_A_SPREAD = 50


@dataclass(frozen=True)
class Baseline:
    low: Floats  # levels
    middle: Floats
    high: Floats
    lowest: Floats  # until a day ago
    highest: Floats
    level_yesterday: Floats  # at this hour
    step_yesterday: Floats  # the largest around this hour
    grain: Floats
    step: Floats  # never less than the sensor resolves
    lively_step: Floats
    finest: Floats
    peak: Floats  # the largest step of a lively hour
    record: Floats  # and of the liveliest few
    repeats: Floats  # share of readings
    longest_run: Floats  # of repeats in an hour, but for the longest few
    flat: Floats  # share of hours
    hours: Floats  # with readings

    def __getitem__(self, which: Any) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))


def windows(hours: Floats) -> Floats:
    """From [sensor, hour, column] to [column, sensor, hour, the hours up to it]."""
    return sliding_window_view(np.ascontiguousarray(hours.transpose(2, 0, 1)), WINDOW_HOURS, axis=-1)


def standing_out(window: Floats, prior: Prior) -> tuple[Floats, Floats]:
    """The size of step, and the number of repeats in a row, that stand out. Every hour needs these."""
    (step,), (finest,) = quantiles(window[STEP], 0.33), quantiles(window[FINEST], 0.3)
    grain = _grain(window, prior)
    loud = np.fmax(3.5 * np.fmax(step, finest), 3 * grain)
    if prior.abruptness == 0:  # however noisy its short past has been
        loud = np.fmin(loud, 20 * grain)
    elif prior.abruptness == 1:
        loud = np.fmax(loud, 4 * quantiles(window[PEAK], 0.85)[0])
    (repeats,) = quantiles(window[REPEATS], 0.5)
    long = np.maximum(-12 / np.log(np.clip(repeats, 0.01, 0.999)), 4)
    return loud, np.fmax(long, window[COUNT, ..., -2] / 3)  # twenty minutes


def baseline_of(window: Floats, prior: Prior) -> Baseline:
    low, middle, high = quantiles(window[LEVEL], 0.15, 0.5, 0.85)
    before = window[LEVEL, ..., :-24]
    lowest, highest = np.fmin.reduce(before, axis=-1), np.fmax.reduce(before, axis=-1)
    yesterday = before[..., -1].copy(), np.fmax.reduce(window[STEP, ..., -26:-23], axis=-1)
    (step, lively), (finest,) = quantiles(window[STEP], 0.33, 0.75), quantiles(window[FINEST], 0.3)
    (peak, record), (repeats,) = quantiles(window[PEAK], 0.85, 0.975), quantiles(window[REPEATS], 0.5)
    (longest_run,) = quantiles(np.where(window[REPEATS] < 1, window[LONGEST_RUN], np.nan)[..., :-2], 0.9)
    known = np.count_nonzero(window[COUNT] > 0, axis=-1).astype(np.float32)
    flat = np.count_nonzero(window[REPEATS] == 1, axis=-1) / np.maximum(known, 1)
    grain = _grain(window, prior)
    step = np.fmax(np.fmax(step, finest), grain / 2)
    levels, steps = (low, middle, high, lowest, highest), (grain, step, lively, finest, peak, record)
    return Baseline(*levels, *yesterday, *steps, repeats, longest_run, flat, known)


def _grain(window: Floats, prior: Prior) -> Floats:
    if prior.grain:
        return np.full(window.shape[1:-1], prior.grain, np.float32)
    low, middle, high = quantiles(window[LEVEL], 0.15, 0.5, 0.85)
    return np.fmax(np.fmax((high - low) / _GRAINS_IN_A_SPREAD, np.abs(middle) * 1e-3), 1e-9)
