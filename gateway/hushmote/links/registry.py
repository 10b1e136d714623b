"""The kinds of link. Each loads its radio's library only when it runs."""

from collections.abc import Callable

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table
from hushmote.links import ble, bridge, udp, zigbee
from hushmote.links.link import Link

KINDS: dict[str, Callable[[Table], Link]] = {
    "ble": ble.configure,
    "bridge": bridge.configure,
    "zigbee": zigbee.configure,
    "udp": udp.configure,
}


def configure_links(config: SiteConfig) -> dict[str, Link]:
    """A link that is named after its kind need not state it."""
    return {
        name: KINDS[table.choice("kind", KINDS, name if name in KINDS else None)](table)
        for name, table in config.links.items()
    }
