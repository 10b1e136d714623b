"""The chance that a packet gets from each place to each other: measured, or from the distance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STOREY_M = 3.5

_AT_A_METRE_DBM = -25  # 15 dBm out, less 40 dB
_HALF_LOST_DBM = -92
_SLOPE_DB = 2
_BEST = 0.98


@dataclass(frozen=True)
class Place:
    name: str
    x_m: float | None = None  # with measured links, it is only for the map
    y_m: float | None = None
    storey: int = 0


@dataclass(frozen=True)
class PathLoss:
    exponent: float
    floor_db: float
    shadow_db: float  # the deviation from pair to pair


@dataclass(frozen=True)
class Links:
    quality: NDArray[np.float64]  # [sender, receiver]
    signal_dbm: NDArray[np.float64]

    def connected(self, bridges: Sequence[int]) -> NDArray[np.bool_]:
        """Which places have any way to a bridge and back, through any others."""
        both_ways = (self.quality > 0.001) & (self.quality.T > 0.001)
        reached = np.isin(np.arange(len(both_ways)), bridges)
        while (wider := reached | both_ways[reached].any(axis=0)).sum() > reached.sum():
            reached = wider
        return reached

    def only_ways(self, bridges: Sequence[int]) -> list[int]:
        """The places without which some other place has no way to a bridge."""
        reached, found = self.connected(bridges).sum(), []
        for place in sorted(set(range(len(self.quality))) - set(bridges)):
            without = self.quality.copy()
            without[place] = 0
            if Links(without, self.signal_dbm).connected(bridges).sum() < reached - 1:
                found.append(place)
        return found


def by_distance(places: Sequence[Place], loss: PathLoss, seed: int) -> Links:
    """Log-distance path loss, with a fixed loss for each floor and log-normal shadowing."""
    x, y, storey = np.array([(each.x_m, each.y_m, each.storey) for each in places], float).T
    floors = np.abs(np.subtract.outer(storey, storey))
    distance_m = np.hypot(np.hypot(np.subtract.outer(x, x), np.subtract.outer(y, y)), floors * STOREY_M)
    shadow = np.triu(np.random.default_rng(seed).normal(0, loss.shadow_db, distance_m.shape), 1)
    signal_dbm = _AT_A_METRE_DBM - 10 * loss.exponent * np.log10(np.maximum(distance_m, 1))
    signal_dbm += shadow + shadow.T - floors * loss.floor_db
    quality = _BEST * (1 + np.tanh((signal_dbm - _HALF_LOST_DBM) / (2 * _SLOPE_DB))) / 2
    np.fill_diagonal(quality, 0)
    return Links(quality, signal_dbm)


def measured(places: Sequence[Place], chances: Mapping[tuple[str, str], float], bridges: int) -> Links:
    """The first places are bridges. One with no measured link of its own is given its nodes' links to it."""
    index = {place.name: at for at, place in enumerate(places)}
    quality = np.zeros((len(places), len(places)))
    for (sender, receiver), chance in chances.items():
        if sender in index and receiver in index and sender != receiver:
            quality[index[sender], index[receiver]] = chance
    for bridge in range(bridges):
        if not quality[bridge].any():
            quality[bridge] = quality[:, bridge]
    share = np.clip(quality, 1e-4, 1 - 1e-4)
    return Links(quality, _HALF_LOST_DBM + _SLOPE_DB * np.log(share / (1 - share)))
