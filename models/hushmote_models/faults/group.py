"""The sensors of one quantity, over some hours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hushmote_models.faults import neighbours
from hushmote_models.faults.hours import LEVEL, summarise
from hushmote_models.faults.neighbours import PAST_HOURS, departures
from hushmote_models.faults.suspects import Case, restless
from hushmote_models.faults.trace import HOUR_MS, Floats, Nature, Trace
from hushmote_models.faults.usual import WINDOW_HOURS, usual_of

_SENSOR_HOURS_AT_ONCE = 4096
_UNREAD = Trace.exact([], [])


@dataclass(frozen=True)
class Group:
    nature: Nature
    first_hour: int  # a midnight
    hours: Floats  # [sensor, hour, column], from `PAST_HOURS` before it to an hour past the last to be judged
    departures: Floats  # [sensor, hour, column], from it

    @classmethod
    def of(cls, nature: Nature, first_hour: int, hours: Floats, related: Sequence[bool]) -> "Group":
        """Only the `related` have neighbours, or serve as one."""
        found = np.zeros((len(hours), hours.shape[1] - PAST_HOURS, neighbours.COLUMNS), np.float32)
        if nature.abruptness < 1:  # one lamp or machine is free to differ from the next
            which = np.flatnonzero(related)
            found[which] = departures(hours[which, :, LEVEL], nature.grain)
        return cls(nature, first_hour, hours, found)

    def cases(self, sensors: Sequence[int], start_hour: int, end_hour: int) -> Iterator[Case]:
        """One for each sensor, with its trace still to be filled in."""
        start, end = start_hour - self.first_hour, end_hour - self.first_hour
        size = max(_SENSOR_HOURS_AT_ONCE // (end - start), 1)
        for at in range(0, len(sensors), size):
            which = list(sensors[at : at + size])
            hours = self.hours[which, PAST_HOURS + start - WINDOW_HOURS : PAST_HOURS + end + 1]
            usual, departing = (
                usual_of(hours[:, :-1], end - start, self.nature),
                self.departures[which, start:end],
            )
            stirring = restless(hours, usual, departing, self.nature)
            for row, own in enumerate(hours[:, WINDOW_HOURS - 1 : -1]):
                hourly = own[1:], own[:-1], usual[row], departing[row], stirring[row]
                yield Case(_UNREAD, self.nature, start_hour, *hourly)


def whole_cases(traces: Sequence[Trace], nature: Nature) -> list[Case]:
    """For traces that are all in memory, as in training."""
    first_hour = min(int(trace.time_ms[0]) for trace in traces) // HOUR_MS // 24 * 24
    count = (max(int(trace.time_ms[-1]) for trace in traces) // HOUR_MS // 24 + 1) * 24 - first_hour
    hours = np.array([summarise(trace, first_hour - PAST_HOURS, PAST_HOURS + count + 1) for trace in traces])
    group = Group.of(nature, first_hour, hours, [True] * len(traces))
    cases = group.cases(range(len(traces)), first_hour, first_hour + count)
    return [replace(case, trace=trace) for case, trace in zip(cases, traces, strict=True)]
