"""The [thresholds] table of site.toml."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from hushmote.config.table import Table
from hushmote.names import name_problem
from hushmote.quantities import quantity_of
from hushmote.units import SAME, conversion, symbol, tidy

if TYPE_CHECKING:  # every command reads site.toml, and many have no other use for numpy
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

MAX_DURATION_S = 7 * 86_400


@dataclass(frozen=True)
class Threshold:
    name: str
    node: str  # empty for every node that has the channel
    channel: str
    level: float
    above: bool
    hysteresis: float = 0  # how far back a value must come before the crossing is over
    duration_s: int = 0  # how long it must stay past the level to count
    unit: str = ""
    assumed_unit: str = ""  # where it states none: that of the channels that it first watched

    def in_unit(self, unit: str) -> Threshold | None:
        """For a channel in this unit, or None if that measures something else."""
        own, quantity = self.unit or self.assumed_unit, quantity_of(self.channel, unit)
        way = conversion(own, unit) or (quantity and quantity.conversion(own, unit)) if own and unit else SAME
        if not way:
            return None
        level, hysteresis = way.value(self.level), way.difference(self.hysteresis)
        level, hysteresis = (level, hysteresis) if way is SAME else (tidy(level), tidy(hysteresis))
        return replace(self, level=level, hysteresis=hysteresis, unit=unit or own, assumed_unit="")

    def excess(self, value: ArrayLike) -> NDArray[np.float64]:
        """How far past the level: positive beyond it, whichever way that is."""
        import numpy as np

        return (np.asarray(value, np.float64) - self.level) * (1 if self.above else -1)

    def is_back(self, value: ArrayLike) -> NDArray[np.bool_]:
        # A reading exactly at the edge is back, though 0.3 - 0.1 is not 0.2 in binary.
        return self.excess(value) <= -self.hysteresis * (1 - 1e-9)


class Thresholds(tuple[Threshold, ...]):
    """In the order of site.toml. Each of thousands of nodes may have its own."""

    def naming(self, node: str, channel: str) -> list[Threshold]:
        """By name, so that moving lines in site.toml changes no node's settings."""
        places = self._places.get(("", channel), []) + self._places.get((node, channel), [])
        return sorted((self[at] for at in places), key=lambda each: each.name) if places else []

    def watching(self, node: str, channel: str, unit: str) -> list[Threshold]:
        """The same, in the channel's unit."""
        return [found for each in self.naming(node, channel) if (found := each.in_unit(unit))]

    @cached_property
    def _places(self) -> dict[tuple[str, str], list[int]]:
        places: dict[tuple[str, str], list[int]] = {}
        for at, each in enumerate(self):
            places.setdefault((each.node, each.channel), []).append(at)
        return places


def read(root: Table) -> Thresholds:
    found = (it.attempt(partial(_threshold, name, it), None) for name, it in root.tables("thresholds"))
    return Thresholds(filter(None, found))


def _threshold(name: str, table: Table) -> Threshold:
    if problem := name_problem(name):
        table.fail(None, problem)
    table.allow("node", "channel", "above", "below", "hysteresis", "duration_s", "unit")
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
        symbol(table.text("unit", "")),
    )
