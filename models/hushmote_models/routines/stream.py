"""The times of one kind of event, and the local day in half hours.

A wall time is what the site's clocks showed, in ms since 1970.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

BURST_MS = 60_000  # an event this soon after its like starts nothing new
LONGEST_LAG_MS = 600_000

Window = tuple[int, int]  # lags in ms: after the one, up to and including the other

DAY_MS = 86_400_000
SLOTS = 48
SLOT_MS = DAY_MS // SLOTS

Times = NDArray[np.int64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Stream:
    time_ms: Times  # in order, and not empty
    wall_ms: Times
    recorded_ms: tuple[int, int]  # its channel's first and last events: outside them, nothing is known
    group: int  # streams of one group, such as a door's on and off, make no routine

    @cached_property
    def occasions(self) -> Times:
        """The places of the events that start a burst."""
        return np.flatnonzero(np.diff(self.time_ms, prepend=self.time_ms[0] - BURST_MS) >= BURST_MS)

    @cached_property
    def trials(self) -> Times:
        """Occasions so far apart that no event can be taken to follow two of them."""
        time_ms = self.time_ms[self.occasions]
        spread = np.flatnonzero(np.diff(time_ms // (2 * LONGEST_LAG_MS), prepend=-(1 << 60)))
        apart = np.diff(time_ms[spread], prepend=-(1 << 60)) >= LONGEST_LAG_MS
        return np.asarray(self.occasions[spread[apart]])

    def covers(self, time_ms: Times) -> np.ndarray:
        return (time_ms >= self.recorded_ms[0] - LONGEST_LAG_MS) & (time_ms <= self.recorded_ms[1])

    def next_after(self, time_ms: Times) -> Times:
        """The lag to its next event. Where there is none, it is not above 0."""
        following = np.minimum(np.searchsorted(self.time_ms, time_ms, "right"), len(self.time_ms) - 1)
        return np.asarray(self.time_ms[following] - time_ms)

    def follows(self, time_ms: Times, window: Window) -> np.ndarray:
        lag_ms = self.next_after(time_ms + window[0])
        return (lag_ms > 0) & (lag_ms <= window[1] - window[0])


def at_most(count: int, values: Times) -> Times:
    """Spread evenly over all of them."""
    return values if len(values) <= count else values[np.arange(count) * len(values) // count]


def is_weekend(day: Any) -> Any:
    """Day 0 was a Thursday."""
    return (day + 3) % 7 >= 5


def cell_of(wall_ms: Any) -> Any:
    """A weekday's slots come first, and then those of the weekend."""
    return is_weekend(wall_ms // DAY_MS) * SLOTS + wall_ms % DAY_MS // SLOT_MS
