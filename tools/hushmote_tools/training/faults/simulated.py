"""Healthy sensors in places of which there is no public recording. Each function gives [sensor, sample]."""

import numpy as np
from numpy.random import Generator

from hushmote_models.faults.trace import Floats
from hushmote_tools.training.faults.injection import log_uniform


def _lagged(values: Floats, hours: Floats, lag_hours: float) -> Floats:
    """As felt through a thermal mass."""
    step = float(hours[1] - hours[0])
    kernel = np.exp(-np.arange(min(int(8 * lag_hours / step) + 1, len(values))) * step / lag_hours)
    padded = np.append(np.full(len(kernel), values[0]), values)
    size = 1 << (len(padded) + len(kernel)).bit_length()
    felt = np.fft.irfft(np.fft.rfft(padded, size) * np.fft.rfft(kernel / kernel.sum(), size))
    return felt[len(kernel) : len(padded)]


def _wander(hours: Floats, lag_hours: float, chance: Generator) -> Floats:
    noise = chance.normal(size=len(hours))
    noise[0] = 0
    wander = _lagged(noise, hours, lag_hours)
    return np.asarray((wander - wander.mean()) / wander.std())


def _spells(hours: Floats, a_day: float, shortest: float, longest: float, chance: Generator) -> Floats:
    """Above 0 while something lasts."""
    spells = np.zeros(len(hours))
    for start in chance.uniform(hours[0], hours[-1], chance.poisson(a_day * np.ptp(hours) / 24)):
        end = start + log_uniform(chance, shortest, longest)
        spells[slice(*hours.searchsorted([start, end]))] = chance.uniform(0.4, 1)
    return spells


def outdoors(hours: Floats, count: int, chance: Generator) -> Floats:
    """Weather, with gusts, showers, and sun on the housing for part of the day."""
    sun = np.maximum(np.sin((hours - 6) * np.pi / 12), 0)
    clear = np.clip(0.7 + 0.35 * _wander(hours, 12, chance) + 0.2 * _wander(hours, 0.3, chance), 0, 1)
    air = chance.uniform(-5, 24) + 2 * _lagged(_wander(hours, 20, chance), hours, 2)
    air += chance.uniform(3, 12) * _lagged(sun * clear, hours, 1.5)
    air -= 5 * _lagged(_spells(hours, 0.4, 0.5, 4, chance), hours, 0.2)
    rough, sensors = log_uniform(chance, 0.05, 0.9), []
    for _ in range(count):
        exposed = np.abs(hours % 24 - chance.uniform(8, 17)) < chance.uniform(0.5, 5)
        heat = log_uniform(chance, 0.5, 14) * _lagged(
            exposed * sun * clear, hours, log_uniform(chance, 0.05, 1)
        )
        gusts = _wander(hours, log_uniform(chance, 0.01, 0.4), chance) * (0.4 + chance.uniform(0, 1.5) * sun)
        gusts *= np.exp(chance.uniform(0, 0.5) * _wander(hours, log_uniform(chance, 0.2, 10), chance))
        own = chance.normal(0, 1.5) + 0.4 * _wander(hours, 4, chance)
        sensors.append(air + heat + own + gusts * rough * log_uniform(chance, 0.6, 1.6))
    return np.array(sensors)


def sunshine(hours: Floats, count: int, chance: Generator) -> Floats:
    """What the sun adds to unshielded sensors: heat that clouds and gusts take away from minute to minute.

    Each is in the sun for its own part of the day, and days differ in how sunny and windy they are.
    """
    daylight = np.clip(3 * np.sin((hours % 24 - 6) * np.pi / 15), 0, 1)
    sunny = np.clip(chance.uniform(0.2, 1) + chance.uniform(0.1, 0.7) * _wander(hours, 14, chance), 0.05, 1.3)
    if chance.random() < 0.3:  # whole days are overcast
        days = (hours // 24 - hours[0] // 24).astype(int)
        sunny = np.where(chance.random(days[-1] + 1) < 0.45, 1.2, 0.02)[days]
    clouds, wind = _wander(hours, log_uniform(chance, 0.02, 0.3), chance), _wander(hours, 3, chance)
    street, unlike = chance.uniform(10, 18), chance.uniform(0.05, 1)
    strength, housing_hours, sensors = log_uniform(chance, 0.4, 3.5), log_uniform(chance, 0.01, 0.2), []
    for _ in range(count):
        from_noon = np.abs(hours % 24 - chance.normal(street, 3 * unlike)) / chance.uniform(4 - 3 * unlike, 4)
        lit = _lagged(daylight * sunny * np.exp(-(from_noon ** chance.choice([2, 6]))), hours, 0.1)
        flicker = chance.uniform(0, 0.7) * clouds + _wander(hours, log_uniform(chance, 0.01, 0.15), chance)
        flicker *= np.exp(chance.uniform(0, 0.3) * wind + chance.uniform(0, 0.4) * _wander(hours, 1, chance))
        if chance.random() < 0.35:  # either in the sun or in a shadow
            flicker = 1.5 * np.tanh(3 * (flicker + chance.normal(0, 0.7)))
        flicker = _lagged(flicker, hours, housing_hours) * (1 + 4 * housing_hours)
        sensors.append(
            strength * log_uniform(chance, 0.3, 1.4) ** unlike * lit * (chance.uniform(0, 4) + flicker)
        )
    return np.array(sensors)


def sunlit_streets(hours: Floats, count: int, chance: Generator) -> Floats:
    return outdoors(hours, count, chance) + sunshine(hours, count, chance)


def rooms(hours: Floats, count: int, chance: Generator) -> Floats:
    """Heated by day, and aired now and then."""
    shared = 19 + chance.uniform(1, 4) * _lagged((np.abs(hours % 24 - 14) < 7) * 1.0, hours, 2)
    shared += 0.7 * _lagged(_wander(hours, 20, chance), hours, 2)
    sensors = []
    for _ in range(count):
        window = _spells(hours, log_uniform(chance, 0.15, 2), 0.1, 5, chance)
        chill = 0.6 * _lagged(window, hours, log_uniform(chance, 0.03, 0.3)) + 0.4 * _lagged(
            window, hours, 0.7
        )
        own = chance.normal(0, 1) + 0.15 * _lagged(_wander(hours, 3, chance), hours, 0.3)
        sensors.append(shared + own - log_uniform(chance, 3, 14) * chill)
    return np.array(sensors)


def freezers(hours: Floats, count: int, chance: Generator) -> Floats:
    """Compressor cycles, opened doors, and a thaw. Fridges too."""
    sensors = []
    for _ in range(count):
        phase = hours / log_uniform(chance, 0.4, 2.5) + 0.3 * _lagged(_wander(hours, 8, chance), hours, 1)
        cycle = _lagged((phase % 1 > chance.uniform(0.3, 0.6)) * 1.0, hours, 0.25)
        door = _lagged(_spells(hours, chance.uniform(0.5, 8), 0.01, 0.1, chance), hours, 0.04)
        cold = chance.choice([-78, -24, -18, -18, 4]) + log_uniform(chance, 1, 7) * cycle
        cold += log_uniform(chance, 4, 22) * (0.6 * door + 0.8 * _lagged(door, hours, 0.2))
        off = _spells(hours, 0.15, 5, 50, chance) > 0
        thaw = _lagged(off * 1.0, hours, log_uniform(chance, 3, 20)) * _lagged(off * 1.0, hours, 0.7)
        cold += (cold.mean() - cold) * _lagged(off * 1.0, hours, 0.2)
        sensors.append(cold + (18 - cold) * thaw)
    return np.array(sensors)


def heaters(hours: Floats, count: int, chance: Generator) -> Floats:
    """Pipes, tanks and saunas, which are often far hotter than a room."""
    sensors = []
    for _ in range(count):
        firing = (_spells(hours, log_uniform(chance, 1, 12), 0.3, 4, chance) > 0) * 1.0
        heat = chance.choice([10, 20, 30, 35, 180], p=[0.25, 0.25, 0.2, 0.2, 0.1]) * _lagged(
            firing, hours, log_uniform(chance, 0.08, 1)
        )
        sensors.append(chance.choice([18, 22, 45, 62]) + heat + 0.3 * _wander(hours, 5, chance))
    return np.array(sensors)


def bathrooms(hours: Floats, count: int, chance: Generator) -> Floats:
    """Humidity, with showers and airing."""
    shared, sensors = 48 + 5 * _lagged(_wander(hours, 20, chance), hours, 2), []
    for _ in range(count):
        shower = _spells(hours, log_uniform(chance, 0.3, 3), 0.1, 0.5, chance)
        damp = _lagged(shower, hours, log_uniform(chance, 0.03, 0.2)) + 0.6 * _lagged(shower, hours, 1)
        aired = _lagged(_spells(hours, 1, 0.1, 2, chance), hours, 0.1)
        sensors.append(np.minimum(shared + chance.uniform(5, 70) * damp - 15 * aired, 100))
    return np.array(sensors)


def damp_air(hours: Floats, count: int, chance: Generator) -> Floats:
    """Humidity out of doors, which rests at 100% in fog."""
    warmth = outdoors(hours, count, chance)
    return np.asarray(np.clip(chance.uniform(65, 92) - 3.5 * (warmth - np.median(warmth)), 8, 100))


def meetings(hours: Floats, count: int, chance: Generator) -> Floats:
    """CO2, from a sensor that gives nothing under 400 ppm."""
    sensors = []
    for _ in range(count):
        people = _lagged(_spells(hours, 2, 0.5, 8, chance), hours, log_uniform(chance, 0.2, 2))
        aired = _lagged(_spells(hours, 1, 0.1, 1, chance), hours, 0.08)
        level = chance.uniform(380, 480) + log_uniform(chance, 300, 2500) * people * (1 - aired)
        sensors.append(np.maximum(level + chance.normal(0, log_uniform(chance, 2, 15), len(hours)), 400))
    return np.array(sensors)


def daylight(hours: Floats, count: int, chance: Generator) -> Floats:
    """Light indoors: clouds, a patch of sun, blinds and lamps."""
    sun = np.maximum(np.sin((hours - 6) * np.pi / 12) + chance.uniform(-0.4, 0.4), 0)
    sky = np.exp(
        0.7 * _wander(hours, 15, chance) + 0.5 * _wander(hours, log_uniform(chance, 0.03, 0.5), chance)
    )
    sensors = []
    for _ in range(count):
        patch = np.abs(hours % 24 - chance.uniform(8, 17)) < chance.uniform(0.2, 2)
        direct = (
            patch
            * (_wander(hours, 0.2, chance) + _wander(hours, 20, chance) > 0.5)
            * log_uniform(chance, 1, 30)
        )
        blinds = 1 - _spells(hours, 0.5, 1, 40, chance)
        lamp = log_uniform(chance, 20, 600) * (
            _spells(hours, log_uniform(chance, 0.5, 8), 0.02, 4, chance) > 0
        )
        sensors.append(np.rint(log_uniform(chance, 15, 800) * sun * (sky + direct) * blinds + lamp))
    return np.array(sensors)


def traffic(hours: Floats, count: int, chance: Generator) -> Floats:
    """Dust, fumes or sound: rush hours and bursts, on days that differ severalfold."""
    rush = sum(np.exp(-(((hours % 24 - peak) / 1.7) ** 2)) for peak in (8, 18.5))
    sensors = []
    for _ in range(count):
        bursts = log_uniform(chance, 0.05, 0.7) * _wander(hours, log_uniform(chance, 0.02, 2), chance)
        plume = _lagged(_spells(hours, 0.4, 0.1, 2, chance), hours, log_uniform(chance, 0.05, 2))
        level = chance.uniform(0, 2) * rush + chance.uniform(0.1, 0.8) * _wander(hours, 20, chance) + bursts
        sensors.append(
            20 * (np.exp(level) + log_uniform(chance, 0.5, 30) * plume) + chance.choice([0, 0, 200])
        )
    return np.array(sensors).round(1)


def machines(hours: Floats, count: int, chance: Generator) -> Floats:
    """Loads, lamps and valves: they switch at once, rest at one value, and may be noisy while on."""
    sensors = []
    for _ in range(count):
        load = np.full(len(hours), chance.choice([0, 0.01, 0.2, 3]))
        for _ in range(chance.integers(1, 4)):
            on = _spells(hours, log_uniform(chance, 0.7, 20), 0.01, log_uniform(chance, 0.1, 12), chance)
            flutter = chance.choice([0, 0, 0.01, 0.2]) * chance.normal(size=len(hours))
            load += log_uniform(chance, 0.1, 1) * on * (1 + flutter)
        sensors.append(load * 1000)
    return np.array(sensors)
