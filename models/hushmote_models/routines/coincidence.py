"""Tests a routine's significance, to tell it from two devices that are merely busy at the same hours.

What follows an event is compared with what follows moments like it: a little earlier and later on
the same day, the same time on other days, and the same time in other weeks. It must beat them all,
and it must stop: where two devices share a busy spell, the moments after the window are as full as it.
"""

import math
from typing import NamedTuple

import numpy as np

from hushmote_models.routines.stream import DAY_MS, Stream, Window, at_most, is_weekend

_MOST_TRIALS = 1000
_LEAST_DAYS = 3
_LEAST_CONTRAST = 2  # of the rate in the window to the rate just after it
_NEARBY_MS = np.array([-47, -34, -21, 21, 34, 47]) * 60_000  # no multiples of a timer's usual periods
_OTHER_DAYS = np.array([-3, -2, -1, 1, 2, 3, -7, 7])
_OTHER_WEEKS = np.array([-21, -14, -7, 7, 14, 21])


class Verdict(NamedTuple):
    evidence: float  # a log likelihood ratio
    chance: float  # that the window holds an event anyway


def weigh(first: Stream, then: Stream, window: Window, needed: float = 0) -> Verdict:
    """Stops as soon as the evidence is less than what is `needed`."""
    trials = at_most(_MOST_TRIALS, first.trials[then.covers(first.time_ms[first.trials])])
    time_ms, day = first.time_ms[trials], first.wall_ms[trials] // DAY_MS
    hits = then.follows(time_ms, window)
    if len(np.unique(day[hits])) < _LEAST_DAYS:
        return Verdict(0, 0)
    afterwards = then.follows(time_ms + window[1] - window[0], window)
    if _rate(hits) < _LEAST_CONTRAST * _rate(afterwards):
        return Verdict(0, 0)
    evidence, chance = math.inf, 0.0
    for shifts_ms in (_NEARBY_MS, _OTHER_DAYS * DAY_MS, _OTHER_WEEKS * DAY_MS):
        moments = time_ms + shifts_ms[:, None]
        alike = is_weekend(day + (shifts_ms[:, None] + DAY_MS // 2) // DAY_MS) == is_weekend(day)
        controls = then.follows(moments[alike & then.covers(moments)], window)
        if len(controls) >= len(hits):  # a short log has no other weeks
            evidence, chance = min(evidence, _evidence(hits, controls)), max(chance, float(controls.mean()))
        if evidence < needed:
            break
    return Verdict(evidence if evidence < math.inf else 0, chance)


def _rate(hits: np.ndarray) -> float:
    """Of random events that would leave as many windows empty."""
    return -math.log(1 - hits.sum() / (len(hits) + 1))


def _evidence(hits: np.ndarray, controls: np.ndarray) -> float:
    """Half the statistic of a one-sided G-test."""
    (hit, tried), (chanced, moments) = ((int(each.sum()), len(each)) for each in (hits, controls))
    if hit * moments <= chanced * tried:
        return 0
    pooled = _likelihood(hit + chanced, tried + moments)
    return _likelihood(hit, tried) + _likelihood(chanced, moments) - pooled


def _likelihood(hits: int, trials: int) -> float:
    return sum(count * math.log(count / trials) for count in (hits, trials - hits) if count)
