"""Chains a day's events along known routines, into the path that somebody probably took."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hushmote.analyses.routines.knowledge import Routine
from hushmote.analyses.routines.sources import EventSource, What
from hushmote.series.reader import Reader

_MOST_STEPS = 12


class Step(NamedTuple):
    what: What
    time_ms: int
    routine: Routine | None = None  # that leads to it

    @property
    def confidence(self) -> float:
        """Of the times that this routine's second event follows its first, the share that are no accident."""
        return 1 - self.routine.chance / self.routine.probability if self.routine else 1


class Trails:
    def __init__(
        self,
        reader: Reader,
        sources: Sequence[EventSource],
        routines: Sequence[Routine],
        start_ms: int,
        end_ms: int,
    ) -> None:
        self._times_ms: dict[What, list[int]] = {}
        for source in sources:
            for time_ms, value in zip(
                *(each.tolist() for each in source.events(reader, start_ms, end_ms)), strict=True
            ):
                self._times_ms.setdefault(source.what(value), []).append(time_ms)
        self._routines: dict[What, list[Routine]] = {}
        for routine in routines:
            self._routines.setdefault(routine.first, []).append(routine)

    def starts(self) -> list[Step]:
        """Every event, in order."""
        steps = (Step(what, at) for what, times_ms in self._times_ms.items() for at in times_ms)
        return sorted(steps, key=lambda step: step.time_ms)

    def follow(self, start: Step) -> list[Step]:
        path = [start]
        while len(path) < _MOST_STEPS and (options := list(self._options(path))):
            path.append(max(options, key=lambda option: option[0])[1])
        return path

    def _options(self, path: Sequence[Step]) -> Iterator[tuple[float, Step]]:
        """Each with the rate at which its routine leads to an event at just that lag."""
        # The last step may be a side effect, such as a lift's doors shutting, which leads nowhere.
        for last, routine in (
            (step, each) for step in path[-2:] for each in self._routines.get(step.what, ())
        ):
            if any(_repeats(routine.then, step.what) for step in path):
                continue
            times_ms = self._times_ms.get(routine.then, [])
            opens, closes = (
                bisect_right(times_ms, last.time_ms + lag_s * 1000) for lag_s in routine.window_s
            )
            spread_s = (routine.window_s[1] - routine.window_s[0]) / 4
            for time_ms in times_ms[max(opens, bisect_right(times_ms, path[-1].time_ms)) : closes]:
                astray = ((time_ms - last.time_ms) / 1000 - routine.typical_s) / spread_s
                rate = (routine.probability - routine.chance) * math.exp(-(astray**2) / 2) / spread_s
                yield rate, Step(routine.then, time_ms, routine)


def _repeats(what: What, earlier: What) -> bool:
    """A path passes each sensor once, except that a lift goes on to other floors."""
    return what == earlier or (what[:2] == earlier[:2] and type(what.state) is str)
