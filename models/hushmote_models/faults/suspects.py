"""Picks the samples that stand out at all. It only saves work: whether one is faulty is the ELM's to say."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hushmote_models.faults.hours import LEVEL, LONGEST_RUN, PEAK, REPEATS
from hushmote_models.faults.neighbours import MISSES
from hushmote_models.faults.trace import AHEAD_MS, BEHIND_HOURS, HOUR_MS, Flags, Floats, Nature, Places, Trace
from hushmote_models.faults.usual import Usual

_NEAR = 3  # samples
_SHORTEST_RUN = 4
_SLOT_MS = 600_000
_SUDDEN = 4  # times the steps around it


def restless(hours: Floats, usual: Usual, departures: Floats, nature: Nature) -> Flags:
    """Which hours of `usual` may hold suspects. The rest need not be read. `hours` goes on for one more."""
    count = usual.low.shape[1]
    around = sliding_window_view(
        np.nan_to_num(hours[:, -count - BEHIND_HOURS - 1 :]), BEHIND_HOURS + 2, axis=1
    )
    level = hours[:, -count - 1 : -1, LEVEL]
    found: Flags = (
        (around[:, :, PEAK].max(axis=-1) > usual.loud)
        | (around[:, :, LONGEST_RUN, -3:].max(axis=-1) >= usual.long / 2)
        | (around[:, :, REPEATS, -3:].max(axis=-1) == 1)
        | (departures[..., MISSES] > 0)
        | (level < nature.low)
        | (level > nature.high)
    )
    return found & ~np.isnan(level)


@dataclass(frozen=True)
class Case:
    """Some hours of one sensor to be judged. The trace reaches `BEHIND_HOURS` before and an hour after."""

    trace: Trace
    nature: Nature
    first_hour: int
    summary: Floats  # this and the rest have a row for each hour
    earlier: Floats  # the summary of the hour before
    usual: Usual
    departures: Floats
    restless: Flags

    @cached_property
    def judged(self) -> slice:
        edges_ms = np.array([self.first_hour, self.first_hour + len(self.summary)]) * HOUR_MS
        return slice(*self.trace.time_ms.searchsorted(edges_ms).tolist())

    def hour(self, at: Places) -> Places:
        return self.trace.time_ms[at] // HOUR_MS - self.first_hour

    def horizon(self, at: Places) -> tuple[Places, Places]:
        """The first and the last sample that a verdict on each may rest on."""
        time_ms = self.trace.time_ms
        first = time_ms.searchsorted(time_ms[at] - BEHIND_HOURS * HOUR_MS)
        return first, time_ms.searchsorted(time_ms[at] + AHEAD_MS, "right") - 1

    @cached_property
    def run_end(self) -> Places:
        starts = np.flatnonzero(~self.trace.repeats)
        return np.repeat(np.append(starts[1:], len(self.trace)) - 1, np.diff(starts, append=len(self.trace)))

    @cached_property
    def jumps(self) -> Places:
        """Steps far larger than those on either side, as when an offset comes or goes."""
        trace = self.trace
        at = 2 + np.flatnonzero(trace.size[2:-2] > np.fmax(_SUDDEN * trace.size[1:-3], 5 * self.nature.grain))
        around = np.max([np.abs(trace.step[at + offset]) for offset in (-2, -1, 1, 2)], axis=0)
        found: Places = at[
            (trace.size[at] > _SUDDEN * np.maximum(around, trace.bound[at]))
            & (trace.time_ms[at + 2] - trace.time_ms[at - 3] <= AHEAD_MS)
        ]
        return found

    def last_jump(self, at: Places) -> tuple[Places, Flags]:
        """Its place, and whether there is one in sight."""
        jump = np.append(0, self.jumps)[self.jumps.searchsorted(at, "right")]
        return jump, self.trace.time_ms[at] - self.trace.time_ms[jump] < (BEHIND_HOURS - 1) * HOUR_MS * (
            jump > 0
        )

    def suspects(self) -> tuple[Places, Places]:
        """The suspects, and for each the sample whose verdict it takes.

        Where nothing happens from one sample to the next, one verdict serves for ten minutes.
        """
        trace, usual, nature = self.trace, self.usual, self.nature
        at = np.arange(self.judged.start, self.judged.stop)
        at = at[self.restless[self.hour(at)]]
        hour, time_ms = self.hour(at), trace.time_ms[at]
        loud = usual.loud[hour]

        nearby = at + np.arange(1 - _NEAR, _NEAR + 1)[:, None]
        in_time = np.abs(trace.time_ms.take(nearby, mode="clip") - time_ms) <= AHEAD_MS
        rough = (trace.size.take(nearby, mode="clip") * in_time).max(axis=0) > loud

        start = trace.run_start[at]
        level = self.summary[:, LEVEL]
        lasting = (self.departures[:, MISSES] > 0) | (level < nature.low) | (level > nature.high)
        jump, in_sight = self.last_jump(at)
        quiet = lasting[hour] | (in_sight & (trace.size[jump] > 2 * loud) & (nature.abruptness < 1))
        maybe = np.flatnonzero(self.run_end[at] - start + 1 >= _SHORTEST_RUN)
        length = self.run_end[at[maybe]] - start[maybe] + 1
        maybe = maybe[(length >= usual.long[hour[maybe]]) | (trace.size[start[maybe]] > loud[maybe])]
        first, last = self.horizon(at[maybe])
        length = np.minimum(self.run_end[at[maybe]], last) - np.maximum(start[maybe], first) + 1
        entered = (start[maybe] > first) & (trace.size[start[maybe]] > loud[maybe])
        quiet[maybe] |= (length >= usual.long[hour[maybe]]) | (entered & (length >= _SHORTEST_RUN))
        if nature.abruptness == 1:  # darkness, or a machine that is off
            off = np.abs(trace.value[at]) <= trace.bound[at]
            rough, quiet = rough & ~off, quiet & ~off

        keep = rough | quiet
        at, rough, slot = at[keep], rough[keep], time_ms[keep] // _SLOT_MS
        in_run = at - trace.run_start[at] >= _SHORTEST_RUN
        fresh = np.ones(len(at), bool)
        fresh[1:] = (np.diff(at) > 1) | (np.diff(slot) > 0) | rough[1:] | rough[:-1]
        fresh[1:] |= ~trace.repeats[at[1:]] & in_run[:-1]
        return at, np.maximum.accumulate(at * fresh)
