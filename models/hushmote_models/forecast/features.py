"""The network's inputs. Nothing here looks at a bin later than the step that it describes.

Every input is a change from the present value, over a scale of the moment. So units and offsets
do not matter, and calm nights use the int8 range as fully as busy mornings.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote_models.forecast import DAY, DAYS, HOUR
from hushmote_models.forecast.live import Live
from hushmote_models.forecast.past import HINDSIGHT, HOLD, Floats, Indices, Past

# The moments that the Bi-LSTM walks through, in bins from now. Of those ahead, earlier days tell.
BEFORE = np.array([-30, -20, -10, -6, -3, -2, -1])
AHEAD = np.array([2, 4, 6, 8, 10])
MOMENTS = len(BEFORE) + len(AHEAD)
TRACKS = 7  # inputs at each moment
LIMIT = 4.0  # of every input

_EARLIER = np.array([-140, -90, -50])  # only to tell which days are like this one
_BEHIND = np.concatenate([_EARLIER, BEFORE])
_HOURS = 72  # over which a channel's habits are measured
_TINY = np.float32(1e-12)


class Inputs(NamedTuple):
    rows: Floats  # [channels, steps, inputs]: the tracks of each moment in turn, then the context
    present: Floats  # [channels, steps]; NaN where there is nothing to forecast from
    scale: Floats  # of this moment
    usual: Floats  # the mean change in an hour
    span: Floats  # the range of the values lately seen

    @property
    def has_moved(self) -> NDArray[np.bool_]:
        """If not, there is no scale, and no reason to expect a change."""
        return self.usual > 2 * _TINY


class _Days(NamedTuple):
    """What earlier days did around this time, as changes."""

    typical: Floats  # [channels, steps, moments], with little heed to odd days
    mean: Floats
    pull: Floats  # how much to add for starting at another level than they did
    spread: Floats  # [channels, steps], of the hour ahead
    misfit: Floats  # to the hours behind
    level: Floats  # less the present
    evidence: Floats  # how many days, by relevance


def in_blocks(past: Past, steps: Indices) -> Iterator[Indices]:
    """As many steps at a time as are quick to describe, in little memory."""
    size = max(2048 // max(len(past.values), 1), 1)
    return (steps[start : start + size] for start in range(0, len(steps), size))


def describe(past: Past, steps: Indices, live: Live | None = None) -> Inputs:
    """`live` has a column for each step. A channel's bins after its newest stored sample are not used."""

    def seen(ago: Indices, fresh: bool = False) -> Floats:
        bins = past.standing(steps[:, None] - ago, fresh)
        return live.bridged(bins, ago) if live else bins

    recent = seen(np.arange(HINDSIGHT), fresh=True)
    present = recent[..., 0]
    settled, fresh = seen(-_BEHIND[_BEHIND <= -HINDSIGHT]), recent[..., -_BEHIND[_BEHIND > -HINDSIGHT]]
    behind = np.concatenate([settled, fresh], -1) - present[..., None]
    own = _bridged(behind[..., len(_EARLIER) :])

    hourly = seen(HINDSIGHT + HOUR * np.arange(_HOURS)) - present[..., None]
    changes = np.concatenate([-own[..., BEFORE == -HOUR], -np.diff(hourly)], -1)
    usual = _mean(np.abs(changes)) + 0.05 * np.abs(own).mean(-1) + _TINY
    days = _earlier_days(past, steps, present, behind)

    def among_neighbours(track: Floats) -> Floats:
        shares = np.clip(track / usual[..., None], -6, 6)
        shared: Floats = group_mean(shares, ~np.isnan(present), past.groups) * usual[..., None]
        return shared

    own = np.pad(own, ((0, 0), (0, 0), (0, len(AHEAD))))
    shared = among_neighbours(own), among_neighbours(days.typical)
    tracks = np.stack([own, days.typical, *shared, days.mean, days.pull], -1)
    near = np.abs(tracks[..., 2:, :])  # the last hour and the next
    scale = 0.7 * near.mean((-1, -2)) + 0.2 * near.max((-1, -2)) + 0.3 * days.spread + 0.1 * usual
    live = live or Live.none(*present.shape)
    scale += 0.05 * np.nan_to_num(live.bound)

    last_day = np.nan_to_num(hourly[..., :24])
    levels = np.stack([last_day.mean(-1), last_day.min(-1), last_day.max(-1), days.level], -1)
    jumps = np.nan_to_num(np.diff(recent))
    sizes = [usual, days.spread, days.misfit, np.abs(jumps).mean(-1) * 3, _mean(np.abs(changes[..., :4]))]
    neighbours = np.bincount(past.groups).astype(np.float32)[past.groups, None]
    habits = [
        _likeness(jumps[..., 1:], jumps[..., :-1]),
        _likeness(changes[..., 1:], changes[..., :-1]),
        _likeness(changes[..., 25:], changes[..., 1:-24]),
        _mean(np.where(np.isnan(changes), changes, changes == 0)),
        (jumps == 0).mean(-1, dtype=np.float32),
        _age(past, steps) / HOUR * np.isnan(live.value),
        np.log1p(np.count_nonzero(~np.isnan(np.concatenate([recent, hourly], -1)), axis=-1)) / 3,
        np.log1p(days.evidence) / 2,
        np.broadcast_to(1 - 1 / np.sqrt(neighbours), present.shape),
    ]

    is_ahead = np.broadcast_to((np.arange(MOMENTS) >= len(BEFORE))[:, None], (*tracks.shape[:-1], 1))
    moments: Floats = np.concatenate([tracks / scale[..., None, None], is_ahead], -1)
    moments[..., :2, :] /= 2  # hours back, changes are larger
    rows = [
        moments.reshape(*present.shape, -1),
        np.arcsinh(levels / usual[..., None] / 2),
        np.log(np.stack(sizes, -1) / scale[..., None] + 0.05),
        2 * np.stack(habits, -1),
        _live_columns(live, present, scale, days.typical, shared[0]),
    ]
    levels_seen = np.nan_to_num(np.concatenate([hourly, recent - present[..., None], days.mean], -1))
    table = np.concatenate(rows, -1, dtype=np.float32).clip(-LIMIT, LIMIT)
    return Inputs(table, present, scale, usual, np.ptp(levels_seen, axis=-1))


def _live_columns(live: Live, present: Floats, scale: Floats, *tracks: Floats) -> Floats:
    """The live model, the age of what is known, and what each track did while history was awaited.

    All are 0 for a channel that has no live model.
    """
    moments = np.append(BEFORE, 0)
    shares = (np.interp(-live.stored_age, moments, each) for each in np.eye(len(moments))[:-1])
    weights = np.stack(list(shares), -1)
    changes = [
        live.value - present,
        live.stored - present,
        live.start - live.stored,
        live.value - live.start,
        live.ahead - live.value,
        *((track[..., : len(BEFORE)] * weights).sum(-1) for track in tracks),
    ]
    columns = [
        *(change / scale for change in changes),
        2 * (live.value - present) / (live.bound + _TINY),
        np.log(live.bound / scale + 0.05),
        np.log1p(live.stored_age),
        np.log1p(live.frame_age),
        np.log1p(np.maximum(live.stored_age - live.frame_age, 0)) * 2,
        np.where(np.isnan(live.value), 0, 1),
    ]
    table: Floats = np.nan_to_num(np.stack(columns, -1))
    return table


def _earlier_days(past: Past, steps: Indices, present: Floats, behind: Floats) -> _Days:
    """A day counts for more if it is recent, of the same sort, and has gone the same way so far."""
    ago = np.arange(1, DAYS + 1)
    clock = past.local(steps[:, None])
    then = steps[:, None] - DAY * ago
    then += clock - DAY * ago - past.local(then)  # summer time may have begun or ended since
    paths = past.standing(then[..., None] + np.concatenate([[0], _BEHIND, AHEAD]))
    level = paths[..., 0].copy()
    paths = paths[..., 1:] - level[..., None]

    apart = paths[..., : behind.shape[-1]] - behind[..., None, :]
    lately = _mean(np.abs(apart[..., np.isin(_BEHIND, (-20, -10, -3))]))
    today = _mean(np.abs(np.diff(apart[..., _BEHIND <= -HOUR])))
    del apart
    known = ~np.isnan(paths[..., -1])
    distance = np.zeros_like(level)
    above = np.nan_to_num(level - present[..., None])
    for misfit, own_weight, shared_weight in (
        (lately, 1.0, 1.5),
        (today, 0.5, 0.7),
        (np.abs(above), 0.2, 0.5),
    ):
        compared = known & (misfit > 0)
        relative = misfit / (_mean(np.where(compared, misfit, np.nan))[..., None] + _TINY)
        relative = np.where(compared, relative, 1)
        shared = group_mean(relative, ~np.isnan(present), past.groups)
        distance += own_weight * relative + shared_weight * shared

    same_sort = _is_weekend(clock - DAY * ago) == _is_weekend(clock)
    prior = known * (np.exp(-ago / 10) * np.where(same_sort, 1, 0.12)).astype(np.float32)
    weights = _shares(prior * np.exp(-distance))
    paths = np.nan_to_num(paths[..., len(_EARLIER) :])
    mean = typical = _blend(weights, paths)
    hour = paths[..., -1]
    spread = (weights * np.abs(hour - mean[..., -1, None])).sum(-1)
    for _ in range(2):  # steps towards the median
        typical = _blend(
            _shares(weights / (np.abs(hour - typical[..., -1, None]) + 0.2 * spread[..., None] + _TINY)),
            paths,
        )
    offset = (weights * above).sum(-1)
    pull = _convergence(_shares(prior * np.exp(-distance / 3)), above, paths, past.groups) * offset[..., None]
    return _Days(typical, mean, pull, spread, (weights * lately).sum(-1), offset, prior.sum(-1))


def _convergence(weights: Floats, levels: Floats, paths: Floats, groups: Indices) -> Floats:
    """What share of the differences between days is gone at each moment ahead, as under a thermostat."""
    apart = levels - (weights * levels).sum(-1, keepdims=True)
    variance = (weights * apart**2).sum(-1, keepdims=True)
    own = (-_blend(weights * apart, paths) / (variance + _TINY)).clip(-0.5, 1)
    own[..., : len(BEFORE)] = 0
    share: Floats = (own + group_mean(own, variance[..., 0] > 0, groups)) / 2
    return share


def _is_weekend(clock: Indices) -> NDArray[np.bool_]:
    return (clock // DAY + 3) % 7 >= 5  # 1970 began on a Thursday


def _bridged(behind: Floats) -> Floats:
    """Before a gap, or before the first reading, the value is taken to have been flat."""
    bridged, later = behind.copy(), np.zeros_like(behind[..., 0])
    for moment in reversed(range(behind.shape[-1])):
        later = bridged[..., moment] = np.where(np.isnan(behind[..., moment]), later, behind[..., moment])
    return bridged


def _age(past: Past, steps: Indices) -> Floats:
    read = ~np.isnan(past.reading(steps[:, None] - np.arange(HOLD + 1), fresh=True))
    age: Floats = read.argmax(-1).astype(np.float32)
    return age


def group_mean(values: Floats, counted: NDArray[np.bool_], groups: Indices) -> Floats:
    """For each channel, the mean of its group. `values` is [channels, steps, any]."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    weights = counted[order, :, None].astype(np.float32)
    means: Floats = np.add.reduceat(values[order] * weights, starts)
    means /= np.maximum(np.add.reduceat(weights, starts), 1)
    return means[groups]


def _mean(values: NDArray[Any]) -> Floats:
    """Of what is known along the last axis, or else 0."""
    known = ~np.isnan(values)
    mean: Floats = np.where(known, values, 0).sum(-1) / np.maximum(known.sum(-1, dtype=np.float32), 1)
    return mean


def _likeness(a: Floats, b: Floats) -> Floats:
    """Like a correlation, from -1 to 1, but not ruled by the largest values."""
    together, apart = _mean(np.abs(a + b)), _mean(np.abs(a - b))
    likeness: Floats = (together - apart) / (together + apart + _TINY)
    return likeness


def _shares(weights: Floats) -> Floats:
    shares: Floats = weights / (weights.sum(-1, keepdims=True) + np.float32(1e-30))
    return shares


def _blend(weights: Floats, paths: Floats) -> Floats:
    return (weights[..., None, :] @ paths)[..., 0, :]
