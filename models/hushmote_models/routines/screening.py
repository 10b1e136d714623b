"""Screens every pair of streams quickly, for the few that are worth a significance test."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hushmote_models.routines.stream import (
    DAY_MS,
    LONGEST_LAG_MS,
    SLOT_MS,
    SLOTS,
    Floats,
    Stream,
    Times,
    Window,
    at_most,
    cell_of,
)

_EDGES_S = np.array([0, 2, 5, 10, 20, 30, 45, 60, 80, 100, 130, 170, 220, 300, 420, LONGEST_LAG_MS // 1000])
_BIN_OF_SECOND = np.repeat(np.arange(len(_EDGES_S) - 1), np.diff(_EDGES_S))
_OPENS, _CLOSES = np.triu_indices(len(_EDGES_S), 1)

_MOST_OCCASIONS = 1000
_MOST_FOLLOWERS = 400_000
_MOST_LEADS = 40
_LEAST_SIGMAS, _LEAST_SIGMAS_OF_FEW = 4.5, 3.5  # the approximation understates a handful of hits
FEW_OCCASIONS = 60
LEAST_HITS = 4


class Lead(NamedTuple):
    then: int
    window: Window


class Screen:
    def __init__(self, streams: Sequence[Stream]) -> None:
        self._streams = streams
        self._groups = np.array([each.group for each in streams])
        self._rates = np.array([_rates_per_s(each) for each in streams])
        time_ms = np.concatenate([each.time_ms for each in streams])
        order = np.argsort(time_ms, kind="stable")
        self._time_ms = time_ms[order]
        sizes = [len(each.time_ms) for each in streams]
        self._stream = np.repeat(np.arange(len(streams), dtype=np.int32), sizes)[order]
        self._quiet_ms = np.concatenate([_quiet_ms(each.time_ms) for each in streams])[order]

    def leads(self, first: int) -> list[Lead]:
        """The streams that follow one more than the time of day explains, each with its best window."""
        stream = self._streams[first]
        chosen = at_most(_MOST_OCCASIONS, stream.occasions)
        crowd = int(np.diff(self._ranges(stream.time_ms[chosen]), axis=0).sum())
        chosen = at_most(max(len(chosen) * _MOST_FOLLOWERS // max(crowd, 1), 20), chosen)
        counts = self._first_followers(stream.time_ms[chosen])
        others = np.flatnonzero((counts.sum(axis=1) >= LEAST_HITS) & (self._groups != stream.group))

        hours = np.bincount(cell_of(stream.wall_ms[chosen]), minlength=2 * SLOTS) / len(chosen)
        waiting = len(chosen) * np.exp(-np.outer((self._rates @ hours)[others], _EDGES_S)).astype(np.float32)
        reached = np.pad(counts[others].cumsum(axis=1, dtype=np.float32), ((0, 0), (1, 0)))
        seen, expected = reached[:, _CLOSES] - reached[:, _OPENS], waiting[:, _OPENS] - waiting[:, _CLOSES]
        sigmas = 2 * (np.sqrt(seen + 0.375) - np.sqrt(expected + 0.375))  # Anscombe's transform
        best, height = sigmas.argmax(axis=1), sigmas.max(axis=1)
        opens_ms, closes_ms = _EDGES_S[_OPENS[best]] * 1000, _EDGES_S[_CLOSES[best]] * 1000
        return [
            Lead(int(others[at]), (int(opens_ms[at]), int(closes_ms[at])))
            for at in np.argsort(-height)[:_MOST_LEADS]
            if height[at] >= (_LEAST_SIGMAS if len(chosen) > FEW_OCCASIONS else _LEAST_SIGMAS_OF_FEW)
        ]

    def _ranges(self, time_ms: Times) -> Times:
        return np.searchsorted(self._time_ms, [time_ms, time_ms + LONGEST_LAG_MS], "right")

    def _first_followers(self, time_ms: Times) -> Times:
        """By stream and lag: after how many of these times its next event came then."""
        starts, ends = self._ranges(time_ms)
        sizes = ends - starts
        places = np.arange(sizes.sum()) + np.repeat(ends - sizes.cumsum(), sizes)
        lag_ms = self._time_ms[places] - np.repeat(time_ms, sizes)
        is_next = self._quiet_ms[places] >= lag_ms
        bins = len(_EDGES_S) - 1
        cells = self._stream[places[is_next]] * bins + _BIN_OF_SECOND[(lag_ms[is_next] - 1) // 1000]
        return np.bincount(cells, minlength=len(self._streams) * bins).reshape(-1, bins)


def _quiet_ms(time_ms: Times) -> np.ndarray:
    """Since the stream's previous event, as far as it matters."""
    return np.minimum(np.diff(time_ms, prepend=time_ms[0] - LONGEST_LAG_MS), LONGEST_LAG_MS).astype(np.int32)


def _rates_per_s(stream: Stream) -> Floats:
    days = max((stream.recorded_ms[1] - stream.recorded_ms[0]) / DAY_MS, 1) * np.repeat([5, 2], SLOTS) / 7
    counts = np.bincount(cell_of(stream.wall_ms[stream.occasions]), minlength=2 * SLOTS)
    return np.asarray(counts / (days * SLOT_MS / 1000))
