"""The forecaster's input: some channels' history in 6-minute bins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hushmote_models.forecast import HOUR

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

HOLD = 2 * HOUR  # how long a reading stands for the bins after it
HINDSIGHT = HOUR + 1  # how long after a bin its marks are known


@dataclass(frozen=True)
class Past:
    """Bins are given by their number since 1970, wherever the arrays start."""

    first: int
    values: Floats  # [channels, bins]; NaN without a reading, or where it is marked
    groups: Indices  # [channels]: neighbours share a number, counted from 0
    zone_offsets: Indices  # [bins]: how many bins local time is ahead of UTC
    fresh: Floats  # the last so many bins as they looked when new: with no marks yet, or as live values

    @classmethod
    def plain(cls, first: int, values: Floats, groups: Indices | None = None) -> "Past":
        """With no marks and no time zone. By default all channels are neighbours."""
        groups = np.zeros(len(values), np.int64) if groups is None else groups
        return cls(first, values, groups, np.zeros(values.shape[1], np.int64), values)

    @property
    def end(self) -> int:
        return self.first + int(self.values.shape[1])

    def local(self, bins: Indices) -> Indices:
        return bins + self.zone_offsets.take(bins - self.first, mode="clip")

    def reading(self, bins: Indices, fresh: bool = False) -> Floats:
        """[channels, *bins.shape]: each bin's own value."""
        return self._take(self.fresh if fresh else self.values, bins)

    def standing(self, bins: Indices, fresh: bool = False) -> Floats:
        """The same, but an empty bin has the reading before it."""
        return self._take(self._held_fresh if fresh else self._held, bins)

    def _take(self, array: Floats, bins: Indices) -> Floats:
        columns = bins - self.end + array.shape[1]
        found: Floats = array.take(columns, axis=1, mode="clip")
        found[:, (columns < 0) | (bins >= self.end)] = np.nan
        return found

    @cached_property
    def _held(self) -> Floats:
        return holding(self.values)

    @cached_property
    def _held_fresh(self) -> Floats:
        return self._held if self.fresh is self.values else holding(self.fresh)


def holding(values: Floats) -> Floats:
    """A copy of [channels, bins] in which each reading stands for the empty bins after it."""
    held, width = values.copy(), values.shape[1]
    cells = held.reshape(-1)
    empty = np.isnan(cells)
    at = np.flatnonzero(empty[1:] > empty[:-1])  # each reading that an empty bin follows
    for _ in range(HOLD):
        at = at[empty.take(at + 1, mode="clip") & ((at + 1) % width > 0)] + 1
        cells[at] = cells[at - 1]
    return held
