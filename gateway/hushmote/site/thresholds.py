"""The [thresholds] table of site.toml, and when samples cross one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from hushmote.site.config import SiteConfig, name_problem
from hushmote.site.table import Table

if TYPE_CHECKING:  # every command reads site.toml, and many have no other use for numpy
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

MAX_DURATION_S = 7 * 86_400


class Crossing(NamedTuple):
    time_ms: int  # of the sample that settled it, so after the duration
    is_past: bool  # False on the way back


@dataclass(frozen=True)
class Threshold:
    name: str
    node: str  # empty for every node that has the channel
    channel: str
    level: float
    above: bool
    hysteresis: float = 0  # how far back a value must come before the crossing is over
    duration_s: int = 0  # how long it must stay past the level to count

    def excess(self, value: ArrayLike) -> NDArray[np.float64]:
        """How far past the level: positive beyond it, whichever way that is."""
        import numpy as np

        return (np.asarray(value, np.float64) - self.level) * (1 if self.above else -1)

    def is_back(self, value: ArrayLike) -> NDArray[np.bool_]:
        # A reading exactly at the edge is back, though 0.3 - 0.1 is not 0.2 in binary.
        return self.excess(value) <= -self.hysteresis * (1 - 1e-9)

    def crossings(self, time_ms: ArrayLike, value: ArrayLike, is_past: bool = False) -> list[Crossing]:
        """`is_past` is the state before the first sample. A gap (NaN) only restarts the duration.

        To carry on from earlier samples, give the last `duration_s` of them again.
        """
        import numpy as np

        times, beyond = np.asarray(time_ms, np.int64), self.excess(value) > 0
        run_start = np.maximum.accumulate(np.where(beyond, 0, np.arange(1, len(times) + 1)))
        held = beyond & (times - times[np.minimum(run_start, len(times) - 1)] >= self.duration_s * 1000)
        settled = np.flatnonzero(held | self.is_back(value))
        flips = settled[np.diff(held[settled], prepend=is_past)]
        return [Crossing(int(times[at]), bool(held[at])) for at in flips]


class Thresholds(tuple[Threshold, ...]):
    """In the order of site.toml. Each of thousands of nodes may have its own."""

    def watching(self, node: str, channel: str) -> list[Threshold]:
        places = self._places.get(("", channel), []) + self._places.get((node, channel), [])
        return [self[at] for at in sorted(places)] if places else []

    @cached_property
    def _places(self) -> dict[tuple[str, str], list[int]]:
        places: dict[tuple[str, str], list[int]] = {}
        for at, each in enumerate(self):
            places.setdefault((each.node, each.channel), []).append(at)
        return places


_NONE = Thresholds()


def read(root: Table) -> Thresholds:
    found = (it.attempt(partial(_threshold, name, it), None) for name, it in root.tables("thresholds"))
    return Thresholds(filter(None, found))


def thresholds_of(config: SiteConfig) -> Thresholds:
    found: Thresholds = config.parts.get("thresholds", _NONE)
    return found


def thresholds_on(config: SiteConfig, node: str, channel: str) -> tuple[Threshold, ...]:
    """By name, so that moving lines in site.toml changes no node's settings."""
    return tuple(sorted(thresholds_of(config).watching(node, channel), key=lambda each: each.name))


def _threshold(name: str, table: Table) -> Threshold:
    if problem := name_problem(name):
        table.fail(None, problem)
    table.allow("node", "channel", "above", "below", "hysteresis", "duration_s")
    above = "above" in table
    if above == ("below" in table):
        table.fail(None, "give either `above` or `below`. A range takes two thresholds")
    return Threshold(
        name,
        table.text("node", ""),
        table.text("channel"),
        table.number("above" if above else "below"),
        above,
        table.number("hysteresis", 0, 0.0),
        table.whole("duration_s", 0, MAX_DURATION_S, 0),
    )
