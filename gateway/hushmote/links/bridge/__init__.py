"""An ESP32 with our bridge firmware, which carries ESP-NOW frames. Each bridge is a link of its own."""

from dataclasses import dataclass
from ipaddress import IPv4Address

from hushmote.config.table import Table
from hushmote.config.wiring import BOARD_KEYS, WIFI_KEYS
from hushmote.links.bridge.session import BridgeSession, Deduplicator
from hushmote.links.bridge.transports import Network, Usb
from hushmote.links.link import Port
from hushmote_node.core.bridging import CHANNELS

DEFAULT_PORT = 47801

_FOR_FLASHING = ("board", "tx_power_dbm")
_ECHOES = Deduplicator()  # one for all the bridges, since a process runs one site


@dataclass(frozen=True)
class BridgeLink:
    cable: Usb | Network
    channel: int = 0  # 0 leaves it to the router

    async def run(self, port: Port) -> None:
        async with self.cable.open() as cable:
            await BridgeSession(cable, self.channel, port, _ECHOES).run()


def configure(table: Table) -> BridgeLink:
    if ("serial" in table) == ("wifi" in table):
        table.fail(
            None,
            'a bridge needs one of serial = "/dev/serial/by-id/..." for its USB port, and '
            'wifi = { ssid = "...", password = "...", gateway = "this machine\'s IP address" }',
        )
    if table.is_table("board"):
        table.table("board").allow_values("kind", *BOARD_KEYS)
    if "serial" in table:
        table.allow_values("kind", "serial", "channel", *_FOR_FLASHING, tables=["board"])
        return BridgeLink(Usb(table.text("serial")), table.whole("channel", 1, max(CHANNELS), CHANNELS[0]))
    if "channel" in table:
        table.fail("channel", "a bridge on Wi-Fi has to use its router's channel. Remove this line")
    table.allow_values("kind", "wifi", "listen", "port", *_FOR_FLASHING, tables=["board", "wifi"])
    table.table("wifi").allow_values(*WIFI_KEYS)
    try:
        listen = IPv4Address(table.text("listen", "0.0.0.0"))
    except ValueError:
        table.fail("listen", 'must be one of this machine\'s IPv4 addresses, or "0.0.0.0" for all')
    return BridgeLink(Network(str(listen), table.whole("port", 1, 65535, DEFAULT_PORT)))
