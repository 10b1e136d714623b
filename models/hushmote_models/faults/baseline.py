"""A sensor's baseline: its usual level, noise and repeats over the four days up to each hour."""

from dataclasses import dataclass, fields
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
    Flags,
    Floats,
    Indices,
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
    loud: Floats  # a larger step stands out
    long: Floats  # and so does a run of this many repeats

    def __getitem__(self, which: Any) -> Self:
        return type(self)(*(getattr(self, column.name)[which] for column in fields(self)))


def baseline_of(hours: Floats, count: int, prior: Prior) -> Baseline:
    """For the last `count` hours of each sensor in [sensor, hour, column]."""
    recent = np.ascontiguousarray(hours[:, -(count + WINDOW_HOURS - 1) :].transpose(2, 0, 1))
    window = sliding_window_view(recent, WINDOW_HOURS, axis=-1)
    low, middle, high = quantiles(window[LEVEL], 0.15, 0.5, 0.85)
    before = window[..., :-24]
    lowest, highest = np.fmin.reduce(before[LEVEL], axis=-1), np.fmax.reduce(before[LEVEL], axis=-1)
    yesterday = before[LEVEL, ..., -1], np.fmax.reduce(window[STEP, ..., -26:-23], axis=-1)
    (step, lively), (finest,) = quantiles(window[STEP], 0.33, 0.75), quantiles(window[FINEST], 0.3)
    (peak, record), (repeats,) = quantiles(window[PEAK], 0.85, 0.975), quantiles(window[REPEATS], 0.5)
    (longest_run,) = quantiles(np.where(window[REPEATS] < 1, window[LONGEST_RUN], np.nan)[..., :-2], 0.9)
    known = _in_each_window(recent[COUNT] > 0).astype(np.float32)
    flat = _in_each_window(recent[REPEATS] == 1) / np.maximum(known, 1)

    own_grain = np.fmax(np.fmax((high - low) / _GRAINS_IN_A_SPREAD, np.abs(middle) * 1e-3), 1e-9)
    grain = np.full_like(low, prior.grain) if prior.grain else own_grain
    step = np.fmax(np.fmax(step, finest), grain / 2)
    loud = np.fmax(3.5 * step, 3 * grain)
    if prior.abruptness == 0:  # however noisy its short past has been
        loud = np.fmin(loud, 20 * grain)
    elif prior.abruptness == 1:
        loud = np.fmax(loud, 4 * peak)
    long = np.maximum(-12 / np.log(np.clip(repeats, 0.01, 0.999)), 4)
    long = np.fmax(long, window[COUNT, ..., -2] / 3)  # twenty minutes
    levels, steps = (low, middle, high, lowest, highest), (grain, step, lively, finest, peak, record)
    return Baseline(*levels, *yesterday, *steps, repeats, longest_run, flat, known, loud, long)


def _in_each_window(flags: Flags) -> Indices:
    so_far = flags.cumsum(axis=-1)
    counts: Indices = so_far[:, WINDOW_HOURS - 1 :] - (so_far - flags)[:, : 1 - WINDOW_HOURS]
    return counts
