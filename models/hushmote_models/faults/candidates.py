"""Gathers the evidence on each sensor of a group, and picks the samples that stand out at all.

Picking only saves work. The ELM decides whether a candidate is faulty.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from hushmote_models.faults import neighbours, weather
from hushmote_models.faults.baseline import WINDOW_HOURS, Baseline, baseline_of, standing_out, windows
from hushmote_models.faults.neighbours import MISSES, PAST_HOURS, departures
from hushmote_models.faults.trace import (
    AHEAD_MS,
    BEHIND_HOURS,
    HOUR_MS,
    LEAP,
    LEVEL,
    LONGEST_RUN,
    PEAK,
    REPEATS,
    STEP,
    SUDDEN,
    Flags,
    Floats,
    Indices,
    Prior,
    Trace,
    summarise,
)

_NEAR = 3  # samples
_SHORTEST_RUN = 4
_SLOT_MS = 600_000

_SENSOR_HOURS_AT_ONCE = 4096
_UNREAD = Trace.exact([], [])


def active(hours: Floats, loud: Floats, long: Floats, departures: Floats, prior: Prior) -> Flags:
    """Which of the last hours may hold candidates. The rest need not be read. `hours` has one more."""
    count = loud.shape[1]

    def most(column: int, back: int) -> Floats:
        """From so many hours before to the hour after."""
        shifted = (hours[:, -count - ago : -ago or None, column] for ago in range(back + 2))
        return reduce(np.fmax, shifted)

    level, run = hours[:, -count - 1 : -1, LEVEL], most(LONGEST_RUN, 1)
    stirring = (
        (most(PEAK, 1) > loud)
        | (most(LEAP, BEHIND_HOURS) > 2 * loud) & (prior.abruptness < 1)
        | (most(PEAK, BEHIND_HOURS) > loud) & (run >= _SHORTEST_RUN / 2)
        | (run >= long / 2)
        | (most(REPEATS, 1) == 1)
        | (departures[..., MISSES] > 0)
        | (level < prior.low)
        | (level > prior.high)
    )
    is_off = (level == 0) & (hours[:, -count - 1 : -1, PEAK] == 0) & (prior.abruptness == 1)
    found: Flags = stirring & ~np.isnan(level) & ~is_off
    return found


@dataclass(frozen=True)
class Case:
    """Some hours of one sensor to be judged. The trace reaches `BEHIND_HOURS` before and an hour after."""

    trace: Trace
    prior: Prior
    first_hour: int
    summary: Floats  # these have a row for each hour
    earlier: Floats  # the summary of the hour before
    loud: Floats  # a larger step stands out
    long: Floats  # and so does a run of this many repeats
    departures: Floats
    shared: Floats
    active: Flags
    baseline: Baseline  # these have a row for each active hour only
    recurring: Floats

    @cached_property
    def judged(self) -> slice:
        edges_ms = np.array([self.first_hour, self.first_hour + len(self.summary)]) * HOUR_MS
        return slice(*self.trace.time_ms.searchsorted(edges_ms).tolist())

    def hour(self, at: Indices) -> Indices:
        return self.trace.time_ms[at] // HOUR_MS - self.first_hour

    def usual(self, hour: Indices) -> tuple[Baseline, Floats]:
        """The baseline and what recurs, for active hours."""
        rows = self.active.cumsum()[hour] - 1
        return self.baseline[rows], self.recurring[rows]

    def horizon(self, at: Indices) -> tuple[Indices, Indices]:
        """The first and the last sample that a verdict on each may rest on."""
        time_ms = self.trace.time_ms
        first = time_ms.searchsorted(time_ms[at] - BEHIND_HOURS * HOUR_MS)
        return first, time_ms.searchsorted(time_ms[at] + AHEAD_MS, "right") - 1

    @cached_property
    def run_end(self) -> Indices:
        starts = np.flatnonzero(~self.trace.repeats)
        return np.repeat(np.append(starts[1:], len(self.trace)) - 1, np.diff(starts, append=len(self.trace)))

    @cached_property
    def jumps(self) -> Indices:
        """Steps far larger than those on either side, as when an offset comes or goes."""
        trace = self.trace
        at = np.flatnonzero(trace.leaps[:-2] & (trace.size[:-2] > 5 * self.prior.grain))
        around = np.max([np.abs(trace.step[at + offset]) for offset in (-2, -1, 1, 2)], axis=0)
        found: Indices = at[
            (trace.size[at] > SUDDEN * np.maximum(around, trace.bound[at]))
            & (trace.time_ms[at + 2] - trace.time_ms[at - 3] <= AHEAD_MS)
        ]
        return found

    def last_jump(self, at: Indices) -> tuple[Indices, Flags]:
        """Its place, and whether there is one in sight."""
        jump = np.append(0, self.jumps)[self.jumps.searchsorted(at, "right")]
        return jump, self.trace.time_ms[at] - self.trace.time_ms[jump] < (BEHIND_HOURS - 1) * HOUR_MS * (
            jump > 0
        )

    def candidates(self) -> tuple[Indices, Indices]:
        """The candidates, and for each the sample whose verdict it takes.

        Where nothing happens from one sample to the next, one verdict serves for ten minutes.
        """
        trace, prior = self.trace, self.prior
        at = np.arange(self.judged.start, self.judged.stop)
        at = at[self.active[self.hour(at)]]
        hour, time_ms = self.hour(at), trace.time_ms[at]
        loud, long = self.loud[hour], self.long[hour]

        nearby = at + np.arange(1 - _NEAR, _NEAR + 1)[:, None]
        in_time = np.abs(trace.time_ms.take(nearby, mode="clip") - time_ms) <= AHEAD_MS
        rough = (trace.size.take(nearby, mode="clip") * in_time).max(axis=0) > loud

        start = trace.run_start[at]
        level = self.summary[:, LEVEL]
        lasting = (self.departures[:, MISSES] > 0) | (level < prior.low) | (level > prior.high)
        jump, in_sight = self.last_jump(at)
        quiet = lasting[hour] | (in_sight & (trace.size[jump] > 2 * loud) & (prior.abruptness < 1))
        maybe = np.flatnonzero(self.run_end[at] - start + 1 >= _SHORTEST_RUN)
        length = self.run_end[at[maybe]] - start[maybe] + 1
        maybe = maybe[(length >= long[maybe]) | (trace.size[start[maybe]] > loud[maybe])]
        first, last = self.horizon(at[maybe])
        length = np.minimum(self.run_end[at[maybe]], last) - np.maximum(start[maybe], first) + 1
        entered = (start[maybe] > first) & (trace.size[start[maybe]] > loud[maybe])
        quiet[maybe] |= (length >= long[maybe]) | (entered & (length >= _SHORTEST_RUN))
        if prior.abruptness == 1:  # darkness, or a machine that is off
            off = np.abs(trace.value[at]) <= trace.bound[at]
            rough, quiet = rough & ~off, quiet & ~off

        keep = rough | quiet
        at, rough, slot = at[keep], rough[keep], time_ms[keep] // _SLOT_MS
        in_run = at - trace.run_start[at] >= _SHORTEST_RUN
        fresh = np.ones(len(at), bool)
        fresh[1:] = (np.diff(at) > 1) | (np.diff(slot) > 0) | rough[1:] | rough[:-1]
        fresh[1:] |= ~trace.repeats[at[1:]] & in_run[:-1]
        return at, np.maximum.accumulate(at * fresh)


@dataclass(frozen=True)
class Group:
    """The sensors of one quantity, over some hours."""

    prior: Prior
    first_hour: int  # a midnight
    hours: Floats  # [sensor, hour, column], from `PAST_HOURS` before it to an hour past the last to be judged
    departures: Floats  # [sensor, hour, column], from it
    shared: Floats  # the same

    @classmethod
    def of(cls, prior: Prior, first_hour: int, hours: Floats, related: Sequence[bool]) -> "Group":
        """Only the `related` have neighbours, or serve as one."""
        found = np.zeros((len(hours), hours.shape[1] - PAST_HOURS, neighbours.COLUMNS), np.float32)
        shared = np.zeros((*found.shape[:2], weather.SHARED_COLUMNS), np.float32)
        if prior.abruptness < 1:  # one lamp or machine is free to differ from the next
            which = np.flatnonzero(related)
            found[which] = departures(hours[which, :, LEVEL], prior.grain)
            shared[which] = weather.shared(hours[which, :, STEP], prior.grain)
        return cls(prior, first_hour, hours, found, shared)

    def dependent_on_others(self, start_hour: int) -> set[int]:
        """The sensors whose verdicts from that hour on depend on the others' readings."""
        since = slice(start_hour - self.first_hour, None)
        dependent = self.departures[:, since].any(axis=(1, 2)) | self.shared[:, since].any(axis=(1, 2))
        return set(np.flatnonzero(dependent).tolist())

    def cases(self, sensors: Sequence[int], start_hour: int, end_hour: int) -> Iterator[Case]:
        """One for each sensor, with its trace still to be filled in."""
        start, end = start_hour - self.first_hour, end_hour - self.first_hour
        size = max(_SENSOR_HOURS_AT_ONCE // (end - start), 1)
        for at in range(0, len(sensors), size):
            which = list(sensors[at : at + size])
            weeks = self.hours[which, start : PAST_HOURS + end + 1]
            hours = weeks[:, PAST_HOURS - WINDOW_HOURS :]
            window, departing = windows(hours[:, 1:-1]), self.departures[which, start:end]
            loud, long = standing_out(window, self.prior)
            stirring = active(hours, loud, long, departing, self.prior)
            sensor, hour = stirring.nonzero()
            baseline = baseline_of(window[:, sensor, hour], self.prior)
            recurring = weather.recurring(weeks, sensor, PAST_HOURS + hour)
            shared, edges = self.shared[which, start:end], sensor.searchsorted(range(len(which) + 1))
            for row, own in enumerate(hours[:, WINDOW_HOURS - 1 : -1]):
                hourly = own[1:], own[:-1], loud[row], long[row], departing[row], shared[row], stirring[row]
                part = slice(edges[row], edges[row + 1])
                yield Case(_UNREAD, self.prior, start_hour, *hourly, baseline[part], recurring[part])


def whole_cases(traces: Sequence[Trace], prior: Prior) -> list[Case]:
    """For traces that are all in memory, as in training."""
    first_hour = min(int(trace.time_ms[0]) for trace in traces) // HOUR_MS // 24 * 24
    count = (max(int(trace.time_ms[-1]) for trace in traces) // HOUR_MS // 24 + 1) * 24 - first_hour
    hours = np.array([summarise(trace, first_hour - PAST_HOURS, PAST_HOURS + count + 1) for trace in traces])
    group = Group.of(prior, first_hour, hours, [True] * len(traces))
    cases = group.cases(range(len(traces)), first_hour, first_hour + count)
    return [replace(case, trace=trace) for case, trace in zip(cases, traces, strict=True)]
