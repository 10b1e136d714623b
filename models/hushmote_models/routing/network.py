"""The routing network's inputs from readings, and its output as an expected error.

Sizes are logarithms of ratios to the spread of the candidates' readings, so one network suits any quantity.
"""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hushmote_models.model import Model

PAST_HOURS = 7 * 24
FEWEST_HOURS = 3  # that two devices must share for their agreement to count
LIMIT = 4.0  # of every input, and of the output

_HALF_LIFE_HOURS = 96
_TIME_OF_DAY_HOURS = 1.5  # the deviation of the bell curve over the hours around now
_PLACE_PENALTY = 0.015  # for each place in the rules' order, which thus decides between near equals
# Powers. With no shared past, a close call goes to the nearest, and to the one that reads as the nearest do.
_DISTANCE_PENALTY, _ODDNESS_PENALTY = 0.2, 0.3

Floats = NDArray[np.floating[Any]]


class Agreement(NamedTuple):
    """How each candidate's hourly means compared with the requester's. NaN if they share too few hours."""

    hours: Floats
    age_h: Floats  # of the newest shared hour
    error: Floats  # the mean absolute difference
    error_lately: Floats  # in the last shared hours
    error_at_this_time: Floats  # of day
    bias: Floats  # to add to the candidate's reading
    bias_at_this_time: Floats
    scatter: Floats  # around the bias
    scatter_at_this_time: Floats

    @classmethod
    def of(cls, own: Floats, others: Floats, lag_h: float) -> Self:
        """From [hour] and [candidate, hour], which end `lag_h` hours before now."""
        apart = own - others
        shared = ~np.isnan(apart)
        apart, hours = np.nan_to_num(apart), shared.sum(1)
        ago_h = lag_h + np.arange(len(own))[::-1] + 0.5
        recency = 0.5 ** ((ago_h - lag_h) / _HALF_LIFE_HOURS)
        clock = np.exp(-0.5 * (((ago_h + 12) % 24 - 12) / _TIME_OF_DAY_HOURS) ** 2) + 0.003
        weights = np.array([recency, recency**8, recency * clock])[:, None] * shared
        weights /= np.where(hours >= FEWEST_HOURS, weights.sum(-1), np.nan)[..., None]
        errors, biases = (weights * np.abs(apart)).sum(-1), (weights[::2] * apart).sum(-1)
        scatters = (weights[::2] * np.abs(apart - biases[..., None])).sum(-1)
        age_h = lag_h + shared[:, ::-1].argmax(1)
        return cls(
            *np.where(hours >= FEWEST_HOURS, np.vstack([hours, age_h, errors, biases, scatters]), np.nan)
        )

    @classmethod
    def unknown(cls, candidates: int) -> Self:
        return cls(*np.full((len(cls._fields), candidates), np.nan))

    def take(self, which: list[int]) -> Self:
        return type(self)(*(column[which] for column in self))


class Inputs(NamedTuple):
    rows: Floats  # one for each candidate
    readings: Floats
    scale: float  # in the quantity's unit
    handicap: Floats  # a factor on each one's error, for ranking only


def describe(
    pairs: Floats, distance_m: Floats, readings: Floats, past: Agreement, hour_of_day: float, tolerance: float
) -> Inputs:
    """For candidates in the rules' order.

    `pairs` has what the profiles say. `tolerance` is a difference that is too small to matter.
    """
    middle = statistics.median(readings.tolist())
    scale = float(np.abs(readings - middle).mean() + tolerance)

    def sizes(*differences: Any) -> Floats:
        logarithms: Floats = np.log(np.abs(_table(differences, len(readings))) / scale + 0.04)
        return logarithms

    # With no past of its own, the requester probably reads what the devices nearest to it do.
    unplaced, further = np.isnan(distance_m), np.ones(len(readings))
    if not unplaced.all():
        further = (np.fmin(distance_m, np.fmax.reduce(distance_m)) + 1) / (np.fmin.reduce(distance_m) + 1)
    weights = further ** np.array([[0], [-2], [-5]])
    nearby = weights @ np.abs(readings[:, None] - readings) / weights.sum(1, keepdims=True)
    columns = [*sizes(*nearby, readings - middle), np.log(further), np.log1p(distance_m) / 2, unplaced]

    # With one, each candidate's reading plus its usual bias is an estimate of the requester's.
    known, evidence = ~np.isnan(past.hours), []
    for bias, scatter in ((past.bias, past.scatter), (past.bias_at_this_time, past.scatter_at_this_time)):
        consensus = doubt = np.nan
        if known.any():
            weights, estimates = (scatter[known] / scale + 0.02) ** -3, (readings + bias)[known]
            consensus = weights @ estimates / weights.sum()
            doubt = weights @ np.abs(estimates - consensus) / weights.sum()
        evidence += [readings - consensus, doubt, bias, scatter, np.fmin.reduce(scatter)]
    columns += [*sizes(*evidence, past.error, past.error_lately, past.error_at_this_time)]
    columns += [known, np.log(past.hours / 24), np.log1p(past.age_h / 24)]

    turn = 2 * math.pi * hour_of_day / 24
    columns += [math.sin(turn), math.cos(turn), math.log(len(readings)), math.log(tolerance / scale)]
    table = _table(columns, len(readings)).T
    rows = np.hstack([pairs, np.where(np.isnan(table), 0, table.clip(-LIMIT, LIMIT))], dtype=np.float32)
    unproven = further**_DISTANCE_PENALTY * (nearby[1] / scale + 0.04) ** _ODDNESS_PENALTY
    handicap = (1 + _PLACE_PENALTY * np.arange(len(rows))) * np.where(known, 1, unproven / unproven.min())
    return Inputs(rows, readings, scale, handicap)


def _table(columns: Sequence[Any], candidates: int) -> Floats:
    """Each column is a value for each candidate, or one for all."""
    table = np.empty((len(columns), candidates))
    for at, column in enumerate(columns):
        table[at] = column
    return table


def expected_errors(model: Model, inputs: Inputs) -> Floats:
    """Equal readings are equally wrong, so they share one error."""
    equal = inputs.readings[:, None] == inputs.readings
    errors: Floats = np.exp(equal @ model.run(inputs.rows)[:, 0] / equal.sum(1)) * inputs.scale
    return errors


def best_first(errors: Floats, inputs: Inputs, rejected: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Those that the owner has rejected come last, whatever they read."""
    return np.lexsort((errors * inputs.handicap, rejected))
