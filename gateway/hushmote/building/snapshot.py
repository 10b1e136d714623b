"""A snapshot of the site's places and channels, from which the graph is built.

Only the parts that have changed are read again.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from hushmote.building.files import Stamps, imported_files, stamps
from hushmote.building.naming import iri, words
from hushmote.building.places import Places, locate, room_in_name
from hushmote.building.plan import Plan
from hushmote.config.parsing import load_config
from hushmote.config.settings import Kind, SiteConfig
from hushmote.errors import UserError
from hushmote.quantities import Quantity, ambient_quantity
from hushmote.site.folder import Site
from hushmote.store.building import Stays
from hushmote.store.series import Series
from hushmote.store.store import Store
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


@dataclass(frozen=True)
class SiteSnapshot:
    store: Store
    now_ms: int
    config: SiteConfig
    places: Places
    channels: list[Channel]
    files: Stamps  # site.toml, then the imported ones
    stored: object  # all that `places` and `channels` took from the store


def take_snapshot(
    folder: Path, store: Store, now_ms: int, before: SiteSnapshot | None = None
) -> SiteSnapshot:
    site = Site(folder).require()
    files = stamps([site.config_file, *imported_files(folder)])
    series = store.series.by_last_use()
    stored = series, store.table(Stays).all()
    if before and (before.files, before.stored) == (files, stored):
        return replace(before, store=store, now_ms=now_ms)
    config = before.config if before and before.files == files else load_config(site.config_file)
    places = locate(config, store, now_ms)
    if places.problem:
        raise UserError(places.problem)
    return SiteSnapshot(
        store, now_ms, config, places, list_channels(config, places.plan, series), files, stored
    )
