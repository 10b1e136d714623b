"""ESP-NOW, through any of the site's bridges."""

from hushmote.config.settings import SiteConfig
from hushmote.config.table import Table
from hushmote.links import bridge
from hushmote_node.core.bridging import CHANNELS
from hushmote_tools.flashing.boards import CHIPS
from hushmote_tools.flashing.radio_kinds import RadioPlan
from hushmote_tools.flashing.radio_kinds.wifi import tx_power

BOARDS = tuple(CHIPS)


def check(table: Table, config: SiteConfig) -> RadioPlan:
    links = [bridge.configure(link) for link in config.links_of_kind("bridge").values()]
    if not links:
        table.fail(
            None,
            "the gateway would not hear this node's ESP-NOW. Add [links.bridge] to site.toml, with "
            'board = "esp32c3" and serial = "/dev/ttyACM0" or the like, and run `hushmote flash-bridge`',
        )
    likeliest = next((link.channel for link in links if link.channel), CHANNELS[0])
    options = {
        "kind": "espnow",
        "channel": table.whole("channel", 1, max(CHANNELS), likeliest),
        "listen_ms": table.whole("listen_ms", 10, 5000, 150),
        "probe_ms": table.whole("probe_ms", 10, 500, 30),
    }
    return RadioPlan(options | tx_power(table))
