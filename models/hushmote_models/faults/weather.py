"""Evidence that scatter is weather: it recurs at that time of day, or other sensors share it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hushmote_models.faults.neighbours import PAST_HOURS
from hushmote_models.faults.trace import LEVEL, PEAK, STEP, Floats, Indices, quantiles

MEDIAN_STEP, HIGH_STEP, HIGHEST_STEP, HIGH_PEAK, WARMTH, HEAT, FOR_3_HOURS, FOR_8_HOURS, UNTIMELY = range(9)
SHARED_COLUMNS = 4
PEER_MEDIAN_STEP, PEER_HIGH_STEP, PEER_RISE, PEER_GUSTINESS = range(SHARED_COLUMNS)

_DAYS, _PEER_DAYS = 6, 5
_LASTING_HOURS = 8
_FEWEST_SENSORS = 3  # so that no quantile is the faulty sensor's own step


def recurring(hours: Floats, sensor: Indices, hour: Indices) -> Floats:
    """What a sensor did around this time on earlier days, and in the hours before. A row for each pair.

    `hours` is [sensor, hour, column], and holds a week before each hour asked about.
    """
    today = (sensor * hours.shape[1] + hour)[:, None] - np.arange(-1, _LASTING_HOURS + 2)
    rows = hours.reshape(-1, hours.shape[-1])
    level, step, peak = rows[:, LEVEL], rows[:, STEP], rows[:, PEAK]
    then = today[..., None] - 24 * np.arange(1, _DAYS + 1)
    steps = step[then]
    steps = np.fmax(np.fmax(steps[:, 2:], steps[:, 1:-1]), steps[:, :-2])  # [pair, hours back, days back]
    peaks = np.fmax.reduce(peak[then[:, :3]], axis=1)
    # Sunshine scatters readings in the warm part of the day, which is known without a clock.
    (warmth,) = quantiles(level[then[:, 1]] - level[then[:, 1] - 12], 0.5)
    levels = level[today[:, 1:]]
    heat = levels[:, 0] - np.fmin.reduce(levels, axis=1)

    # Weather passes. Noise goes on through the afternoon as it began in hours that are usually calm.
    lasting = np.minimum.accumulate(step[today[:, 2:-1]], axis=1)
    expected = np.maximum(quantiles(steps[:, 1:], 0.49)[0], lasting / 100 + 1e-9)
    untimely = np.fmax.reduce(lasting / expected, axis=1)
    usual = *quantiles(steps[:, 0], 0.49, 0.75, 1), *quantiles(peaks, 0.75)
    return np.column_stack([*usual, warmth, heat, lasting[:, 2], lasting[:, -1], untimely])


def shared(steps: Floats, grain: float) -> Floats:
    """How much the whole group scatters, as [sensor, hour, column], from each one's hourly step.

    `steps` starts at a midnight, and its first `PAST_HOURS` are only looked back on. The result is 0
    while a sensor is calm, so that the others' late history seldom makes it be judged again.
    """
    count = steps.shape[1] - PAST_HOURS
    if len(steps) < _FEWEST_SENSORS:
        return np.zeros((len(steps), count, SHARED_COLUMNS), np.float32)
    back = 24 * _PEER_DAYS
    lately = np.fmax(steps[:, PAST_HOURS - back :], steps[:, PAST_HOURS - back - 1 : -1])
    enough = np.count_nonzero(lately == lately, axis=0) >= _FEWEST_SENSORS
    median, high = (np.where(enough, each, np.nan) for each in quantiles(lately.T, 0.49, 0.72))
    before, least = sliding_window_view(high[:-1], back), grain / 2 + 1e-9
    (calm_high,), (at_this_time,) = quantiles(before[:, -24:], 0.33), quantiles(before[:, ::24], 0.49)
    rises = high[back:] / np.fmax(calm_high, least), high[back:] / np.maximum(at_this_time, least)
    columns = np.stack([median[back:], high[back:], *rises], axis=-1)

    (calm,) = quantiles(sliding_window_view(steps[:, :-1], PAST_HOURS, axis=1)[:, ::24], 0.33)
    lively = lately[:, back:] > np.fmax(1.5 * calm, 2 * grain).repeat(24, axis=1)[:, :count]
    found: Floats = np.nan_to_num(columns * lively[..., None])
    return found
