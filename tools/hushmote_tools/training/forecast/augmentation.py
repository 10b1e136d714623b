"""Makes more varied training data from a few recordings: degraded copies, and simulated signals."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hushmote_models.forecast import DAY, HOUR
from hushmote_models.forecast.past import Floats, Past

Random = np.random.Generator
Signal = NDArray[np.float64]


def copies(past: Past, random: Random) -> Iterator[tuple[Past, Floats]]:
    """Each with the truth that it is to forecast. Half are upside down, so that no direction is learnt."""
    for kind in ("whole", "whole", "few", "alone", "young", "hourly", "coarse", "patchy"):
        for sign in (1, -1):
            truth, first = past.values * np.float32(sign), past.first
            groups = np.zeros(len(truth), np.int64)
            if kind == "alone" or (kind != "whole" and random.random() < 0.3):
                groups = np.arange(len(truth))
            elif kind != "whole":
                groups = random.permutation(len(truth)) // random.integers(2, 9)
            if kind == "young":
                start = int(random.integers(truth.shape[1] - 2 * DAY))
                truth, first = truth[:, start : start + 2 * DAY], first + start
            if kind == "coarse":
                truth = _on_change(truth, random)
            seen = truth.copy()
            if kind == "hourly":
                seen[:, np.arange(seen.shape[1]) % random.choice([5, HOUR, HOUR]) > 0] = np.nan
            if kind == "patchy":
                seen[random.random(seen.shape) < random.uniform(0.3, 0.8, (len(seen), 1))] = np.nan
            yield Past.plain(first, seen, groups), truth


def regrouped(past: Past, random: Random) -> Past:
    """Perhaps upside down, and with all, few or none of its neighbours."""
    count = len(past.values)
    groups = random.permutation(count) // random.choice([1, 1, int(random.integers(2, 9)), count, count])
    return Past.plain(past.first, past.values * np.float32(random.choice([1, -1])), groups)


def first_hours(past: Past, count: int, random: Random) -> Past:
    """Lone channels that have only just been switched on, cut from anywhere in a recording."""
    bins = random.integers(past.values.shape[1] - 4 * HOUR, size=(count, 1)) + np.arange(4 * HOUR)
    values = past.values[random.integers(len(past.values), size=(count, 1)), bins]
    return Past.plain(
        past.first, values * random.choice(np.array([1, -1], np.float32), (count, 1)), np.arange(count)
    )


def _on_change(values: Floats, random: Random) -> Floats:
    """As from a sensor with coarse steps, which reports when it has moved by one."""
    usual = np.nanmean(np.abs(values[:, HOUR:] - values[:, :-HOUR]))
    step = usual * random.uniform(0.2, 2, (len(values), 1))
    stepped: Floats = (np.round(values / step) * step).astype(np.float32)
    return stepped


def simulated(random: Random, channels: int = 12, days: int = 15) -> Past:
    """Rooms with a timetable, machines that cycle, things that happen and fade, drift and noise."""
    clock = np.arange(days * DAY) + random.integers(7 * DAY)
    weather = _lagged(_lagged(random.normal(size=len(clock)), 300), random.uniform(2, 20))
    seasons = _lagged(_lagged(random.normal(size=len(clock)), 500), 100)
    sun = np.maximum(np.sin(2 * np.pi * clock / DAY), random.uniform(-1, 0.2))
    sun *= np.exp(0.3 * _unit(_lagged(random.normal(size=len(clock)), 100)))
    shared_timetable, values = _timetable(clock, random), []
    thermostats = random.random() < 0.4
    for _ in range(channels):
        parts = [
            weather,
            _lagged(sun, random.uniform(1, 30)),
            _lagged(_timetable(clock, random), 10 ** random.uniform(-0.5, 1.5)),
            _lagged(_happenings(len(clock), random), 10 ** random.uniform(-0.5, 1.3)),
            _lagged(_cycles(len(clock), random), random.uniform(1, 6)),
            random.normal(size=len(clock)).cumsum(),
            random.normal(size=len(clock)),
        ]
        strengths = random.exponential([0.4, 1, 1, 1, 0.5, 0.3, 0.2]) * (random.random(len(parts)) < 0.5)
        signal = strengths @ np.array([_unit(part, HOUR) for part in parts])
        if thermostats:
            signal += random.uniform(3, 8) * _unit(seasons)
            held = _lagged(shared_timetable, random.uniform(1, 10)) * random.uniform(0.4, 1)
            signal += held * (random.normal(0, 4) + signal.mean() - _lagged(signal, 5))
        values.append(signal + 0.01 * random.normal(size=len(clock)))
    return Past.plain(int(clock[0]), np.array(values, np.float32))


def _timetable(clock: NDArray[np.int64], random: Random) -> Signal:
    day = clock // DAY
    start = random.integers(DAY) + random.normal(0, random.choice([0, 2, 8]), day[-1] + 1)
    kept = random.random(day[-1] + 1) < random.uniform(0.7, 1.2)
    if random.random() < 0.5:
        kept &= (np.arange(len(kept)) + 3) % 7 < 5
    return np.where(((clock - start[day]) % DAY < random.uniform(HOUR, DAY / 2)) & kept[day], 1.0, 0)


def _happenings(length: int, random: Random) -> Signal:
    signal, usual_length = np.zeros(length), 10 ** random.uniform(0, 1.3)
    for start in random.integers(length, size=int(length / DAY * random.uniform(1, 6))):
        signal[start : start + 1 + int(random.exponential(usual_length))] += random.exponential()
    return signal


def _cycles(length: int, random: Random) -> Signal:
    pace = np.exp(0.15 * _unit(_lagged(random.normal(size=length), 20))) / random.uniform(5, 30)
    return np.where(pace.cumsum() % 1 < random.uniform(0.25, 0.6), 1.0, 0)


def _lagged(signal: Signal, bins: float) -> Signal:
    response = np.exp(-np.arange(int(6 * bins) + 1) / bins)
    return np.convolve(signal, response / response.sum())[: len(signal)]


def _unit(signal: Signal, lag: int = 0) -> Signal:
    """Scaled by its size, or by that of its changes over a lag."""
    return signal / float(np.abs(signal[lag:] - signal[:-lag] if lag else signal).mean() + 1e-9)
