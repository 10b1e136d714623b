"""Estimates the usual times of day of one kind of event, to find those at unusual times.

The density is a kernel estimate on the circle of the day. Its width, and whether weekends differ,
are whichever would have foretold the days so far best. No day is judged on itself or a later one.
"""

import numpy as np

from hushmote_models.routines.stream import DAY_MS, SLOT_MS, SLOTS, Floats, Times, cell_of, is_weekend

UNUSUAL = 0.01  # the probability below which an event is
LEAST_DAYS = 7  # on which it must have happened before

_WIDTHS_H = np.array([0.5, 1, 2, 4])
_BORROWED_DAYS = np.array([1000, 2, 0.05])  # that weekdays and weekends each take from the whole week
_ANY_TIME = 0.05  # of an event, spread over the day, so that no time is impossible
_STRAYS = 0.03  # the share of events that no model is blamed for, so that one odd night widens no habit
_FREE_SURPRISES = 2  # days
_WEEK = np.array([5, 2]) / 7


def _kernels() -> Floats:
    apart = np.abs(np.subtract.outer(np.arange(SLOTS), np.arange(SLOTS)))
    hours = np.minimum(apart, SLOTS - apart) * 24 / SLOTS
    bells = np.exp(-0.5 * (hours / _WIDTHS_H[:, None, None]) ** 2)
    return np.asarray(bells / bells.sum(axis=2, keepdims=True))


_KERNELS = _kernels()


def judge(wall_ms: Times) -> tuple[Floats, Floats | None]:
    """Each event's probability given the days before it (1 while they are too few), and the same
    for each cell of a day still to come.

    It is the chance that a day holds an event at so unlikely a time or, for what happens less than
    daily, that an event falls at one.
    """
    days, day_of = np.unique(wall_ms // DAY_MS, return_inverse=True)
    if len(days) < LEAST_DAYS:
        return np.ones(len(wall_ms)), None
    seen = np.zeros((len(days), SLOTS))
    seen[day_of, wall_ms % DAY_MS // SLOT_MS] = 1  # a burst is one visit
    shares = _shares(days, seen)
    daily = _so_far(seen.sum(axis=1)) / np.maximum(np.arange(len(days) + 1), 1)
    probability = _tails(shares) * daily[:, None]
    probability[:LEAST_DAYS] = 1

    # What has surprised more often than it should have is less regular than the estimate says.
    surprised = np.bincount(day_of, probability[day_of, cell_of(wall_ms)] < UNUSUAL) > 0
    deserved = UNUSUAL * np.maximum(np.arange(len(days) + 1), 1)
    doubt = np.maximum((_so_far(surprised.astype(float)) - _FREE_SURPRISES) / deserved, 1)
    probability = np.minimum(probability * doubt[:, None], 1)
    return probability[day_of, cell_of(wall_ms)], probability[-1]


def _shares(days: Times, seen: Floats) -> Floats:
    """For each day, and one more: the share of events that each cell has had before it."""
    kind = is_weekend(days).astype(np.intp)
    counts = _so_far(seen[:, None, :] * np.eye(2)[kind][:, :, None])  # day, kind, slot
    calendar = np.arange(days[0], days[-1] + 1)
    elapsed = _so_far(np.eye(2)[is_weekend(calendar).astype(np.intp)])[[*(days - days[0]), -1]]
    smooth = (counts.reshape(-1, SLOTS) @ _KERNELS).reshape(-1, *counts.shape)  # by width, too
    whole = (smooth[:, :, 0] + smooth[:, :, 1] + _ANY_TIME / SLOTS) / np.maximum(elapsed.sum(axis=1), 1)[
        :, None
    ]

    # Each day's events, scored by each model as it stood that morning.
    borrowed = _BORROWED_DAYS[:, None, None]
    day, slot = np.nonzero(seen)
    own = smooth.reshape(len(smooth), -1).take((2 * day + kind[day]) * SLOTS + slot, axis=1)
    rate = own + borrowed * whole.reshape(len(whole), -1).take(day * SLOTS + slot, axis=1)
    total = (counts.sum(axis=2) + borrowed * whole[0].sum(axis=1)[:, None]) / (elapsed + borrowed) @ _WEEK
    scale = total[:, None, :-1] * (elapsed[np.arange(len(days)), kind] + borrowed)
    scores = np.log(rate / scale.take(day, axis=2) + _STRAYS / SLOTS).reshape(-1, len(day))
    before = _so_far(np.add.reduceat(scores, np.flatnonzero(np.diff(day, prepend=-1)), axis=1).T)
    pooling, width = np.divmod(before.round(6).argmax(axis=1), len(_WIDTHS_H))

    each, chosen = np.arange(len(days) + 1), _BORROWED_DAYS[pooling][:, None, None]
    rates = (smooth[width, each] + chosen * whole[width, each][:, None]) / (elapsed[:, :, None] + chosen)
    return np.asarray((rates * _WEEK[:, None]).reshape(len(each), -1) / total[pooling, each][:, None])


def _tails(shares: Floats) -> Floats:
    """For each cell, the share of all cells where events come no faster than there."""
    # Rounded, so that the hours in which nothing ever happens count as equals.
    rates = np.rint(4 * np.log(shares / np.repeat(_WEEK, SLOTS))).astype(np.intp)
    rates -= rates.min()
    width, row = rates.max() + 1, np.arange(len(shares))[:, None]
    by_rate = np.bincount((row * width + rates).ravel(), shares.ravel(), len(shares) * width)
    return np.asarray(by_rate.reshape(-1, width).cumsum(axis=1)[row, rates])


def _so_far(values: Floats) -> Floats:
    """The sum of the rows before each, and then of all."""
    return np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
