"""What attached datasheets add to devices' profiles."""

from collections.abc import Mapping
from typing import NamedTuple

from hushmote.building.datasheets.attached import attached_in, described_quantity
from hushmote.config.profiles import PROTOCOLS
from hushmote.config.services import MEASURES
from hushmote.config.settings import SiteConfig
from hushmote.store.store import Store

_WIRED = ("ethernet", "rs485", "rs232")


class Described(NamedTuple):
    type: str
    brand: str
    protocols: tuple[str, ...]
    channels: Mapping[str, str]


def described(config: SiteConfig, store: Store) -> dict[str, Described]:
    found: dict[str, Described] = {}
    attached = attached_in(store)
    channels: dict[str, set[str]] = {
        name: {c.name for c in node.channels} for name, node in config.nodes.items()
    }
    for series in store.series.all() if attached else ():
        channels.setdefault(series.node, set()).add(series.channel)
    for each in attached:
        sheet, own = each.description, channels.get(each.node, set())
        quantities = {name: described_quantity(name, sheet, len(own) == 1) for name in own}
        networks = ["wired" if name in _WIRED else name for name in sheet.texts("network")]
        if each.node in config.nodes:  # it speaks by the radio that it was flashed with, whatever else it has
            networks = []
        before = found.get(each.node, Described("", "", (), {}))
        found[each.node] = Described(
            "+".join(filter(None, (before.type, sheet.text("model")))),
            before.brand or sheet.text("maker"),
            tuple(name for name in PROTOCOLS if name in (*before.protocols, *networks)),
            {**before.channels, **{name: it for name, it in quantities.items() if it in MEASURES}},
        )
    return found
