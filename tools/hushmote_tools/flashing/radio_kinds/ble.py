"""Checks a node's BLE radio."""

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table
from hushmote_tools.flashing.boards import CHIPS
from hushmote_tools.flashing.radio_kinds import RadioPlan

BOARDS = tuple(CHIPS)


def check(table: Table, config: SiteConfig) -> RadioPlan:
    if not config.links_of_kind("ble"):
        table.fail(None, "the gateway would not hear this node. Add [links.ble] to site.toml")
    return RadioPlan(
        {
            "kind": "ble",
            "connect_ms": table.whole("connect_ms", 1000, 9000, 5000),
            "listen_ms": table.whole("listen_ms", 200, 5000, 1000),
        }
    )
