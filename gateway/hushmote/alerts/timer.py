"""The rule by which a threshold's duration is counted. A node's is the same, in `core/limits.py`.

A sample past the level counts until the next sample. A failed read, a gap and a sample within the
hysteresis pause the count, and only a sample that is back resets it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushmote.config.thresholds import Threshold


class Zone(IntEnum):
    BACK = 0
    PAUSED = 1
    PAST = 2


class Crossing(NamedTuple):
    time_ms: int  # of the sample that settled it, so after the duration
    is_past: bool  # False on the way back
    began_ms: int  # of the excursion's first sample


@dataclass(slots=True)
class Timer:
    counted_ms: int = 0  # up to the latest sample
    past_ms: int | None = None  # the time of the latest sample, if it was past the level
    began_ms: int | None = None  # None unless an excursion is under way, however short so far
    is_held: bool = False  # it has lasted the duration

    def take(self, time_ms: int, zone: Zone, duration_s: int) -> Crossing | None:
        """Takes the next sample. To count a value that holds, give it again."""
        if self.past_ms is not None:
            time_ms = max(time_ms, self.past_ms)
            self.counted_ms += time_ms - self.past_ms
        self.past_ms = time_ms if zone is Zone.PAST else None
        was_held, began_ms = self.is_held, time_ms if self.began_ms is None else self.began_ms
        if zone is Zone.BACK:
            self.counted_ms, self.began_ms, self.is_held = 0, None, False
        elif zone is Zone.PAST:
            self.began_ms = began_ms
            self.is_held |= self.counted_ms >= duration_s * 1000
        return None if self.is_held == was_held else Crossing(time_ms, self.is_held, began_ms)

    def pause(self, time_ms: int = 0) -> None:
        """Counts up to this time, or else up to the latest sample."""
        self.take(time_ms, Zone.PAUSED, 0)

    def due_ms(self, duration_s: int) -> int | None:
        """When the duration is up, if the latest value holds."""
        if self.past_ms is None or self.is_held:
            return None
        return self.past_ms + duration_s * 1000 - self.counted_ms

    def follow(
        self, time_ms: NDArray[np.int64], zones: NDArray[np.int8], duration_s: int
    ) -> Iterator[Crossing]:
        """Takes many samples. Of a run in one zone, only its ends and the sample that is due matter."""
        edges = np.flatnonzero(np.diff(zones, prepend=-1, append=-1)).tolist()
        for start, stop in pairwise(edges):
            zone = Zone(zones[start])
            crossing = self.take(int(time_ms[start]), zone, duration_s)
            if (due_ms := self.due_ms(duration_s)) is not None:
                due = min(start + int(time_ms[start:stop].searchsorted(due_ms)), stop - 1)
                crossing = self.take(int(time_ms[due]), zone, duration_s)
            self.take(int(time_ms[stop - 1]), zone, duration_s)
            if crossing:
                yield crossing


def zones(threshold: Threshold, value: ArrayLike, bound: float = 0) -> NDArray[np.int8]:
    """With a bound, a value is past only if its reading must have been, and back if that may have been."""
    least = np.asarray(value, np.float64) - (bound if threshold.above else -bound)
    return np.asarray((threshold.excess(least) > 0).astype(np.int8) + ~threshold.is_back(least))


def holding(time_ms: NDArray[np.int64], until_ms: int) -> NDArray[np.int64]:
    """Each time, and then the last moment for which its value holds. Repeat the values to match."""
    last_ms = np.maximum(np.append(time_ms[1:] - 1, until_ms), time_ms)
    return np.column_stack([time_ms, last_ms]).ravel()


def crossings(
    threshold: Threshold, time_ms: ArrayLike, value: ArrayLike, is_past: bool = False
) -> list[Crossing]:
    """`is_past` is the state before the first sample. NaN stands for a failed read or a gap."""
    timer = Timer(is_held=is_past)
    return list(timer.follow(np.asarray(time_ms, np.int64), zones(threshold, value), threshold.duration_s))
