"""Puts faults into clean readings, over wide ranges of size and length.

The kinds follow de Bruijn, Nguyen, Bucur and Tei (2016), with quiet offsets, slow drift and the runaway
of a dying battery added.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from hushmote_models.faults.classifier import DRIFT, GOOD, NOISE, OFFSET, SPIKE, STUCK, Kinds
from hushmote_models.faults.trace import HOUR_MS, Floats, Prior, Trace

UNCLEAR = -1  # altered, but by too little to call it either

_Fault = Callable[[Floats], tuple[Floats, Kinds | int]]
_CHANCES = {SPIKE: 0.19, NOISE: 0.23, STUCK: 0.25, OFFSET: 0.22, DRIFT: 0.11}


def log_uniform(chance: Generator, low: float, high: float) -> float:
    return float(np.exp(chance.uniform(np.log(low), np.log(max(low, high)))))


def inject(clean: Trace, prior: Prior, chance: Generator) -> tuple[Floats, Kinds]:
    """The altered values, and the truth about each."""
    values, truth = clean.value.copy(), np.zeros(len(clean), np.int8)
    sensor = _Sensor(clean, prior, chance)
    pause_hours, at = log_uniform(chance, 4, 90), 0
    while True:
        start = sensor.after(at, chance.exponential(pause_hours)) + int(chance.integers(1, 4))
        kind = int(chance.choice(list(_CHANCES), p=list(_CHANCES.values())))
        hours = log_uniform(chance, 8, 150) if kind == DRIFT else log_uniform(chance, 0.25, 24)
        if prior.abruptness == 1 and kind == DRIFT:  # nothing says where such a quantity should be
            kind = STUCK
        at = min(max(sensor.after(min(start, len(clean) - 1), hours), start + 6), len(clean))
        if at - start < 6:
            return values, truth
        make: dict[int, _Fault] = {
            SPIKE: sensor.spikes,
            NOISE: sensor.noise,
            STUCK: sensor.stuck,
            OFFSET: sensor.offset,
        }
        values[start:at], truth[start:at] = make.get(kind, sensor.drift)(clean.value[start:at])
        if at == len(clean):
            return values, truth


class _Sensor:
    def __init__(self, clean: Trace, prior: Prior, chance: Generator) -> None:
        self.time_ms, self.prior, self.chance = clean.time_ms, prior, chance
        low, high = np.quantile(clean.value, [0.05, 0.95])
        self.grain = prior.grain or max((high - low) / 50, abs(high) * 1e-3, 1e-6)
        self.spread = max(high - low, 10 * self.grain)
        # A fault that is no larger than the sensor's own doings cannot be told from them.
        lively, liveliest = np.quantile(clean.size, [0.95, 0.999]).tolist()
        self.least = max(3 * self.grain, 1.3 * lively, prior.abruptness**2 * 2.5 * liveliest)
        if prior.abruptness == 1:
            self.least = max(self.least, self.spread)
        self.leap = max(4, 1.5 * liveliest / self.least)  # the least spike or offset, in units of that
        self.most = max(6 * self.spread, 250 * self.grain, 6 * self.least)

    def after(self, at: int, hours: float) -> int:
        return int(self.time_ms.searchsorted(self.time_ms[at] + int(hours * HOUR_MS)))

    def _size(self, least: float, most: float = 1) -> float:
        return log_uniform(self.chance, least * self.least, most * self.most)

    def _sign(self) -> int:
        return 1 if self.chance.random() < 0.6 else -1

    def spikes(self, clean: Floats) -> tuple[Floats, Kinds]:
        hit = self.chance.random(len(clean)) < min(log_uniform(self.chance, 1, 40) / len(clean), 0.25)
        signs = self._sign() if self.chance.random() < 0.6 else self.chance.choice([-1, 1], len(clean))
        sizes = self._size(self.leap * 1.3, 3) * self.chance.uniform(0.6, 1.6, len(clean))
        return clean + hit * signs * sizes, np.where(hit, SPIKE, GOOD).astype(np.int8)

    def noise(self, clean: Floats) -> tuple[Floats, Kinds]:
        """What is lost in an afternoon's scatter may be plain at night."""
        scatter = np.convolve(np.pad(np.abs(np.diff(clean)), (7, 6), "reflect"), np.full(13, 1 / 13), "valid")
        least = max(3 * self.grain, 3 * float(np.quantile(scatter, 0.3)))
        least = min(least, self.least) if self.prior.abruptness == 0 else self.least
        size = log_uniform(
            self.chance, least, 0.6 * self.most if self.chance.random() < 0.75 else 4 * self.least
        )
        kinds = np.where(scatter > 0.7 * size, UNCLEAR, NOISE).astype(np.int8)
        return clean + self.chance.normal(0, size, len(clean)), kinds

    def stuck(self, clean: Floats) -> tuple[Floats, int]:
        if self.chance.random() < 0.45:  # frozen where it was, which shows only if the truth moves on
            moved = np.ptp(clean) > 2 * self.least and len(clean) > 12 and clean[0] != 0
            return (np.full(len(clean), clean[0]), STUCK) if moved else (clean, GOOD)
        return np.full(len(clean), clean.mean() + self._sign() * self._size(1.5, 2)), STUCK

    def offset(self, clean: Floats) -> tuple[Floats, int]:
        size = self._size(self.leap, 1.5)
        noise = self._size(0.8, 0.3) if self.chance.random() < 0.5 + self.prior.abruptness / 2 else 0
        return clean + self._sign() * size + self.chance.normal(0, noise, len(clean)), OFFSET

    def drift(self, clean: Floats) -> tuple[Floats, Kinds]:
        along = np.linspace(0, 1, len(clean))
        if self.chance.random() < 0.4 and np.isfinite(self.prior.high):  # runs away to the sensor's limit
            span = self.prior.high - self.prior.low
            limit = self.prior.high + span * self.chance.uniform(0.1, 0.9)
            if self.chance.random() < 0.1 + self.prior.abruptness:
                limit = self.prior.low - span * log_uniform(self.chance, 0.02, 0.3)
            share = np.minimum(along * log_uniform(self.chance, 1, 8), 1) ** self.chance.uniform(1, 2.5)
            jitter = self.chance.normal(0, self.grain * log_uniform(self.chance, 0.2, 10), len(clean))
            values = np.where(share < 1, clean + (limit - clean + jitter) * share, limit)
            twitch = (share == 1) & (self.chance.random(len(clean)) < self.chance.choice([0, 0.01, 0.3]))
            values, kinds = values + twitch * jitter, np.where(share < 1, DRIFT, STUCK)
        else:
            size = self._sign() * self.spread * log_uniform(self.chance, 1.5, 12)
            values, kinds = clean + size * along ** self.chance.uniform(0.7, 2), np.full(len(clean), DRIFT)
        return values, np.where(np.abs(values - clean) > self.spread / 2, kinds, UNCLEAR).astype(np.int8)
