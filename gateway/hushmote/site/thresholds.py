"""The [thresholds] table of site.toml, and when samples cross one."""

from __future__ import annotations

from dataclasses import dataclass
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

    def watches(self, node: str, channel: str) -> bool:
        return channel == self.channel and self.node in ("", node)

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


def read(root: Table) -> tuple[Threshold, ...]:
    return tuple(_threshold(name, table) for name, table in root.tables("thresholds"))


def thresholds_of(config: SiteConfig) -> tuple[Threshold, ...]:
    found: tuple[Threshold, ...] = config.parts.get("thresholds", ())
    return found


def thresholds_on(config: SiteConfig, node: str, channel: str) -> tuple[Threshold, ...]:
    """By name, so that moving lines in site.toml changes no node's settings."""
    watching = (each for each in thresholds_of(config) if each.watches(node, channel))
    return tuple(sorted(watching, key=lambda each: each.name))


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
