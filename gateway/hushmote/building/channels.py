"""Each node's channels, stored or only declared, and what each measures."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from hushmote.building.naming import iri, words
from hushmote.building.places import room_in_name
from hushmote.building.plan import Plan
from hushmote.config.settings import Kind, SiteConfig
from hushmote.quantities import Quantity, ambient_quantity
from hushmote.store.series import Series
from hushmote.units import find_unit

_NAMELESS = ("value", "state")  # what a file of one column calls it
_OF_THE_ROOM = re.compile(r".*\d.*|air|ambient|analog|indoor|inside|level|local|relative|room|sensor|value")


@dataclass(frozen=True)
class Channel:
    node: str
    name: str
    quantity: str
    kind: str
    unit: str  # the present one
    series: tuple[Series, ...]  # one for each unit that it has had

    @property
    def measures(self) -> Quantity | None:
        """What it measures of its room. A "bme280 temperature" does, but a "flow temperature" may not."""
        found = ambient_quantity(self.quantity, self.unit) if self.kind == Kind.ANALOGUE else None
        if not found or not found.unit:
            return None
        others = found.other_words(self.quantity)
        if self.name.casefold() not in _NAMELESS:  # ESPHome's "study" has a "study temperature"
            others -= found.other_words(self.node)
        return found if all(_OF_THE_ROOM.fullmatch(word) or find_unit(word) for word in others) else None

    @property
    def quantities(self) -> list[str]:
        """A "bme280 temperature" is also a "temperature"."""
        return list(dict.fromkeys([self.quantity, *([words(it.name)] if (it := self.measures) else [])]))

    @property
    def iri(self) -> str:
        return iri("channel", self.node, self.name)


def list_channels(config: SiteConfig, plan: Plan, stored: Iterable[Series]) -> list[Channel]:
    series: dict[tuple[str, str], list[Series]] = {}
    for each in stored:
        series.setdefault((each.node, each.channel), []).append(each)
    scales = {key: (each[-1].kind, each[-1].unit) for key, each in series.items()}
    for node in config.nodes.values():
        scales |= {(node.name, channel.name): (str(channel.kind), channel.unit) for channel in node.channels}
    return [
        Channel(*key, _quantity(plan, *key), *scale, tuple(series.get(key, ())))
        for key, scale in scales.items()
    ]


def _quantity(plan: Plan, node: str, channel: str) -> str:
    if channel.casefold() not in _NAMELESS:
        return words(channel)
    fitting = plan.fittings.get(node)
    return (fitting and fitting.quantity) or words(
        plan.types.get(node) or room_in_name(plan, node)[1] or channel
    )
