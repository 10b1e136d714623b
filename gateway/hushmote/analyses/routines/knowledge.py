"""The learnt routines, habits and unusual events. The store keeps them as one JSON document."""

import json
from dataclasses import asdict, dataclass, field
from datetime import tzinfo
from typing import NamedTuple, Self

from hushmote.analyses.routines.sources import What
from hushmote.analyses.routines.wall_time import local
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store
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
