"""Bluetooth LE through BlueZ: connects to nodes that call, and listens to BTHome sensors."""

import re
from dataclasses import dataclass

from hushmote.config.table import Table
from hushmote.links.link import Port


@dataclass(frozen=True)
class BleLink:
    adapter: str  # empty for the first that is switched on
    connections: int
    quiet_s: float

    async def run(self, port: Port) -> None:
        from hushmote.links.ble.advertisements import listen  # checking site.toml needs no bleak

        await listen(port, self.adapter, self.connections, self.quiet_s)


def configure(table: Table) -> BleLink:
    table.allow("kind", "adapter", "connections", "quiet_s")
    adapter = table.text("adapter", "")
    if not re.fullmatch(r"(hci[0-9]+)?", adapter):
        table.fail("adapter", 'must be like "hci0". `ls /sys/class/bluetooth` lists them')
    return BleLink(adapter, table.whole("connections", 2, 16, 4), table.number("quiet_s", 0.2, 20))
