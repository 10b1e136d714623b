"""One sensor's readings, and their hourly summary, which is all that the model keeps of its past."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

HOUR_MS = 3_600_000
AHEAD_MS = HOUR_MS  # the furthest that a verdict looks forward
BEHIND_HOURS = 12  # and back, sample by sample
LONGEST_STEP_MS = 2 * HOUR_MS  # readings further apart are not compared

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

_NARROW, _MANY_ROWS = 6, 1000
SUDDEN = 4  # times the steps around it

COLUMNS = 8
LEVEL, STEP, PEAK, LEAP, FINEST, REPEATS, LONGEST_RUN, COUNT = range(COLUMNS)


@dataclass(frozen=True)
class Prior:
    """What the model is told of a quantity beforehand."""

    grain: float = 0  # a change too small to matter, or 0 if only the readings can say
    abruptness: float = 1  # 0 where real change takes time, as for temperature; 1 for light or power
    low: float = -np.inf  # what is ordinary in and around a building
    high: float = np.inf


@dataclass(frozen=True)
class Trace:
    time_ms: NDArray[np.int64]  # in order
    value: Floats  # never NaN
    bound: Floats  # 0 for an exact reading
    steady: Flags  # a node says that the raw readings here were all the same

    def __len__(self) -> int:
        return len(self.time_ms)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(self.time_ms[which], self.value[which], self.bound[which], self.steady[which])

    @classmethod
    def exact(cls, time_ms: Any, value: Any) -> Self:
        count = len(value)
        return cls(np.asarray(time_ms, np.int64), np.asarray(value), np.zeros(count), np.zeros(count, bool))

    @cached_property
    def step(self) -> Floats:
        """The change from the reading before. NaN if there is none to compare with."""
        step = np.full(len(self), np.nan, np.float32)
        step[1:] = np.clip(self.value[1:] - self.value[:-1], -1e30, 1e30)
        step[1:][self.time_ms[1:] - self.time_ms[:-1] > LONGEST_STEP_MS] = np.nan
        return step

    @cached_property
    def size(self) -> Floats:
        """Of each step, and 0 where there is none."""
        return np.fmax(np.abs(self.step), 0)

    @cached_property
    def leaps(self) -> Flags:
        """Is the step far larger than the two before it? Sparse readings cannot say."""
        size, found = self.size, np.zeros(len(self), bool)
        found[3:] = size[3:] > SUDDEN * np.maximum(size[2:-1], size[1:-2])
        found[3:] &= self.time_ms[3:] - self.time_ms[:-3] <= AHEAD_MS
        return found

    @cached_property
    def repeats(self) -> Flags:
        """Is the raw reading the same as the one before? A flat line in coded history does not say so."""
        same: Flags = self.step == 0
        if self.bound.any():
            vouched = self.steady & np.roll(self.steady, 1) & (np.abs(self.step) <= self.bound)
            return np.where(self.bound > 0, vouched, same)
        return same

    @cached_property
    def run_start(self) -> Indices:
        """Where each reading's run of repeats begins."""
        return np.maximum.accumulate(np.arange(len(self)) * ~self.repeats)


def summarise(trace: Trace, first_hour: int, count: int) -> Floats:
    """A row for each hour, NaN if it has no readings. Give the trace from `LONGEST_STEP_MS` earlier."""
    rows = np.full((count, COLUMNS), np.nan, np.float32)
    edges = trace.time_ms.searchsorted(np.arange(first_hour, first_hour + count + 1) * HOUR_MS)
    counts = edges[1:] - edges[:-1]
    filled = counts.nonzero()[0]
    if not len(filled):
        return rows
    part, starts, counts = slice(edges[0], edges[-1]), edges[filled] - edges[0], counts[filled]
    size, repeats = trace.size[part], trace.repeats[part]
    run = np.arange(part.start, part.stop) - np.maximum(trace.run_start[part], edges[filled].repeat(counts))
    moves = np.where(size > 0, np.maximum(size, trace.bound[part]), np.nan)

    found = np.empty((COLUMNS, len(filled)))
    found[LEVEL] = np.clip(np.add.reduceat(trace.value[part], starts) / counts, -1e30, 1e30)
    found[PEAK] = np.maximum.reduceat(size, starts)
    found[LEAP] = np.maximum.reduceat(size * trace.leaps[part], starts)
    found[REPEATS] = np.add.reduceat(repeats, starts) / counts
    # A mean of roots, so that a spike or two hardly count. A stuck hour says nothing of a sensor's noise.
    found[STEP] = np.where(found[REPEATS] < 1, (np.add.reduceat(np.sqrt(size), starts) / counts) ** 2, np.nan)
    found[FINEST] = np.fmin.reduceat(moves, starts)
    found[LONGEST_RUN] = np.maximum.reduceat(run, starts) + 1
    found[COUNT] = counts
    rows[filled] = found.T
    return rows


def quantiles(values: Floats, *shares: float) -> list[Floats]:
    """Along the last axis, leaving NaN out. Far quicker than `np.nanquantile`, which goes row by row."""
    *shape, width = values.shape
    rows = np.arange(values.size // width).reshape(shape)
    if width <= _NARROW and rows.size > _MANY_ROWS:  # np.sort takes longer to begin a row than to sort it
        columns = [values[..., at].copy() for at in range(width)]
        for end in range(1, width):
            for at in range(end, 0, -1):
                pair = columns[at - 1 : at + 1]
                columns[at - 1 : at + 1] = np.fmin(*pair), np.maximum(*pair)
        ordered, first, stride = np.array(columns), rows, rows.size
        known = (ordered == ordered).sum(axis=0, dtype=np.int8)
    else:
        ordered, first, stride = np.sort(values, axis=-1), rows * width, 1
        known = np.einsum("...i->...", (ordered == ordered).astype(np.int32))
    # NaN is last, and is taken only where there is nothing else.
    places = (np.arange(-1, width).clip(0) * np.array(shares)[:, None] + 0.49).astype(np.intp) * stride
    return [ordered.take(first + each.take(known)) for each in places]
