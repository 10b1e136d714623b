"""The learnt routines, habits and unusual events, and the local time by which habits are kept.

The store keeps them as one JSON document.
"""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from hushmote.analyses.routines.sources import What
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store
from hushmote_models.routines.stream import DAY_MS, Times
from hushmote_models.routines.walks import Regression

LIKELY = 0.1  # a routine with a lower probability is only of use in a trail
VISIT_MS = 1_800_000  # within which a channel's unusual events are one


class Routine(NamedTuple):
    first: What
    then: What
    window_s: tuple[int, int]
    typical_s: float
    probability: float
    chance: float  # that the window holds the second event anyway
    hits: int
    occasions: int
    has_prior: bool


class Unusual(NamedTuple):
    what: What
    time_ms: int
    probability: float

    def event(self, zone: tzinfo, announce: bool) -> Event:
        what, odds = self.what, f"{self.probability:.2g}"
        message = f"{what} at an unusual time: {local(zone, self.time_ms):%A %H:%M} (probability {odds})"
        details = what.fields() | {"probability": self.probability}
        end_ms = self.time_ms + VISIT_MS
        return Event(
            EventKind.UNUSUAL, self.time_ms, message, what.node, what.channel, end_ms, details, announce
        )


class Habit(NamedTuple):
    what: What
    until_ms: int  # the last event that it was learnt from
    probabilities: list[float]  # by cell of the day


@dataclass(frozen=True)
class Knowledge:
    routines: list[Routine] = field(default_factory=list)  # the strongest first
    habits: list[Habit] = field(default_factory=list)
    unusual: list[Unusual] = field(default_factory=list)
    regressions: dict[str, Regression] = field(default_factory=dict)
    settings: str = ""  # a digest of what it was learnt under
    cursor: int = 0  # the last chunk that it was learnt from

    def as_json(self) -> str:
        return json.dumps(vars(self), default=asdict, separators=(",", ":"))

    @classmethod
    def load(cls, store: Store) -> Self:
        if not (kept := json.loads(store.learnt.routines.get())):
            return cls()
        return cls(
            [
                Routine(What(*first), What(*then), (opens_s, closes_s), *rest)
                for first, then, (opens_s, closes_s), *rest in kept["routines"]
            ],
            [Habit(What(*what), *rest) for what, *rest in kept["habits"]],
            [Unusual(What(*what), *rest) for what, *rest in kept["unusual"]],
            {kind: Regression(**fields) for kind, fields in kept["regressions"].items()},
            kept["settings"],
            kept["cursor"],
        )


def local(zone: tzinfo, time_ms: int) -> datetime:
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=time_ms)).astimezone(zone)


def wall_ms(zone: tzinfo, time_ms: int) -> int:
    return time_ms + (local(zone, time_ms).utcoffset() or timedelta()) // timedelta(milliseconds=1)


def wall_times_ms(zone: tzinfo, time_ms: Times) -> Times:
    """Asks the zone once a day, and for each time only on a day when the clocks changed."""
    days, day_of = np.unique(time_ms // DAY_MS, return_inverse=True)
    offsets = np.array(
        [(_offset_ms(zone, day), _offset_ms(zone, day + 1)) for day in days.tolist()], np.int64
    )
    morning, night = offsets.reshape(-1, 2)[day_of].T
    walls: Times = time_ms + morning
    walls[morning != night] = [wall_ms(zone, each) for each in time_ms[morning != night].tolist()]
    return walls


@lru_cache(maxsize=2000)
def _offset_ms(zone: tzinfo, day: int) -> int:
    return wall_ms(zone, day * DAY_MS) - day * DAY_MS
