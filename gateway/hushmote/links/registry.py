"""The kinds of link. Each module has `configure(table)`, and is imported only if a site uses it."""

from importlib import import_module

from hushmote.config.settings import SiteConfig
from hushmote.links.link import Link

KINDS = {
    "ble": "hushmote.links.ble",
    "bridge": "hushmote.links.bridge",
    "zigbee": "hushmote.links.zigbee",
    "udp": "hushmote.links.udp",
}


def configure_links(config: SiteConfig) -> dict[str, Link]:
    """A link that is named after its kind need not state it."""
    return {
        name: import_module(KINDS[table.choice("kind", KINDS, name if name in KINDS else None)]).configure(
            table
        )
        for name, table in config.links.items()
    }
