"""Evidence that scatter is weather: it recurs at that time of day, or other sensors share it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hushmote_models.faults.neighbours import PAST_HOURS
from hushmote_models.faults.trace import LEVEL, PEAK, STEP, Floats, quantiles

RECURRING_COLUMNS = 5
MEDIAN_STEP, HIGH_STEP, HIGHEST_STEP, HIGH_PEAK, WARMTH = range(RECURRING_COLUMNS)
SHARED_COLUMNS = 3
PEER_MEDIAN_STEP, PEER_HIGH_STEP, PEER_RISE = range(SHARED_COLUMNS)

_DAYS = 6
_FEWEST_SENSORS = 3  # so that no quantile is the faulty sensor's own step


def recurring(hours: Floats, start: int, end: int) -> Floats:
    """What each sensor did around this time on earlier days, as [sensor, hour, column].

    `hours` is [sensor, hour, column], and holds a week before `start`.
    """
    then = np.arange(start, end)[:, None] - 24 * np.arange(1, _DAYS + 1)
    steps, peaks = (
        np.fmax.reduce([hours[:, then + shift, column] for shift in (-1, 0, 1)]) for column in (STEP, PEAK)
    )
    # Sunshine scatters readings in the warm part of the day, which is known without a clock.
    (warmth,) = quantiles(hours[:, then, LEVEL] - hours[:, then - 12, LEVEL], 0.5)
    return np.stack([*quantiles(steps, 0.49, 0.75, 1), *quantiles(peaks, 0.75), warmth], axis=-1)


def shared(steps: Floats, grain: float) -> Floats:
    """How much the whole group scatters, as [sensor, hour, column], from each one's hourly step.

    `steps` starts at a midnight, and its first `PAST_HOURS` are only looked back on. The result is 0
    while a sensor is calm, so that the others' late history seldom makes it be judged again.
    """
    count = steps.shape[1] - PAST_HOURS
    if len(steps) < _FEWEST_SENSORS:
        return np.zeros((len(steps), count, SHARED_COLUMNS), np.float32)
    lately = np.fmax(steps[:, PAST_HOURS - 24 :], steps[:, PAST_HOURS - 25 : -1])
    enough = np.count_nonzero(lately == lately, axis=0) >= _FEWEST_SENSORS
    median, high = (np.where(enough, each, np.nan) for each in quantiles(lately.T, 0.49, 0.72))
    (calm_high,) = quantiles(sliding_window_view(high[:-1], 24), 0.33)
    columns = np.stack([median[24:], high[24:], high[24:] / np.fmax(calm_high, grain / 2 + 1e-9)], axis=-1)

    (calm,) = quantiles(sliding_window_view(steps[:, :-1], PAST_HOURS, axis=1)[:, ::24], 0.33)
    lively = lately[:, 24:] > np.fmax(1.5 * calm, 2 * grain).repeat(24, axis=1)[:, :count]
    found: Floats = np.nan_to_num(columns * lively[..., None])
    return found
