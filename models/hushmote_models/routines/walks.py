"""Estimates the time to walk from one place to another, by the paper's regression on hops and floors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

TO_LIFT, FROM_LIFT, ON_FOOT = "to_lift", "from_lift", "on_foot"

_LEAST_PAIRS = 8
_WILD_SPREADS = 5
_BORROWED_LAGS = 3


class Way(NamedTuple):
    kind: str
    hops: int
    floors: int  # between the rooms or, for a lift and as in the paper, the number of the room's storey


class Lag(NamedTuple):
    mean_s: float
    spread_s: float
    seen: float  # how many it was measured from


@dataclass(frozen=True)
class Regression:
    coefficients_s: Sequence[float]  # the intercept, for each hop, and for each floor
    margins_s: Sequence[float | None]  # of their 95% intervals; None for one that could not be fitted
    between_s: float  # how far a pair's mean lag strays from the line
    within_s: float  # and one lag from its pair's mean
    pairs: int

    def mean_s(self, way: Way) -> float:
        intercept, per_hop, per_floor = self.coefficients_s
        return intercept + per_hop * way.hops + per_floor * way.floors

    def prior(self, way: Way) -> Lag:
        return Lag(self.mean_s(way), math.hypot(self.between_s, self.within_s), 0)

    def posterior(self, way: Way, lag: Lag) -> Lag:
        """Where the next lag should fall, given a few."""
        variance = (lag.seen * lag.spread_s**2 + _BORROWED_LAGS * self.within_s**2) / (
            lag.seen + _BORROWED_LAGS
        )
        own, line = lag.seen / variance, 1 / self.between_s**2
        mean_s = (own * lag.mean_s + line * self.mean_s(way)) / (own + line)
        return Lag(mean_s, math.sqrt(variance + 1 / (own + line)), lag.seen)


# Until a site has pairs enough of its own: the coefficients of the paper's Table II, with round
# figures for the two spreads in its Table III.
PUBLISHED = {
    TO_LIFT: Regression((49.36, 12.86, 2.94), (None,) * 3, 25, 50, 0),
    FROM_LIFT: Regression((29.81, 14.74, 7.29), (None,) * 3, 25, 50, 0),
}


def regress(ways: Sequence[Way], lags: Sequence[Lag]) -> Regression | None:
    """Least squares on each pair's mean, since lags of one pair share whatever is odd about its way."""
    if len(ways) < _LEAST_PAIRS:
        return None
    design = np.array([(1, way.hops, way.floors) for way in ways], float)
    mean_s, spread_s, _ = np.array(lags).T
    # Not every routine between two rooms is somebody walking.
    astray_s = mean_s - design @ np.linalg.lstsq(design, mean_s)[0]
    astray_s = np.abs(astray_s - np.median(astray_s))
    kept = astray_s <= _WILD_SPREADS * max(1.48 * float(np.median(astray_s)), 1)
    design, mean_s = design[kept], mean_s[kept]

    columns = [0]
    for column in (1, 2):  # a flat has one floor
        if np.linalg.matrix_rank(design[:, [*columns, column]]) > len(columns):
            columns.append(column)
    design, freedom = design[:, columns], len(design) - len(columns)
    fitted = np.linalg.lstsq(design, mean_s)[0]
    between_s = math.sqrt(np.sum((mean_s - design @ fitted) ** 2) / freedom)
    margins = _student_95(freedom) * between_s * np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    coefficient_of, margin_of = (dict(zip(columns, each.tolist(), strict=True)) for each in (fitted, margins))
    return Regression(
        [coefficient_of.get(column, 0.0) for column in range(3)],
        [margin_of.get(column) for column in range(3)],
        max(between_s, 1),
        max(float(np.median(spread_s[kept])), 1),
        len(design),
    )


def _student_95(freedom: int) -> float:
    """The 97.5th percentile of Student's t, by its expansion about the normal's."""
    z = 1.96
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
