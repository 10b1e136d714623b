"""A Zigbee network, through zigpy. Only this module and `settings` load without it."""

import asyncio
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from hushmote.actions.context import Pairing
from hushmote.config.table import Table
from hushmote.links.link import Port
from hushmote.links.zigbee.settings import LIBRARIES, ZigbeeSettings

if TYPE_CHECKING:
    from hushmote.links.zigbee.network import Network


@dataclass(frozen=True)
class ZigbeeLink(ZigbeeSettings):
    _running: "list[Network]" = field(default_factory=list, compare=False, repr=False)

    async def run(self, port: Port) -> None:
        # zigpy takes over a second to load, and receipts on other links cannot wait that long.
        library = await asyncio.to_thread(import_module, self.library.application)
        network = (await asyncio.to_thread(_load_network))(port)
        self._running[:] = [network]
        await network.run(library.ControllerApplication, self)

    async def pair(self, seconds: int | None) -> Pairing:
        return await self._running[0].pair(seconds)


def _load_network() -> "type[Network]":
    from hushmote.links.zigbee.network import Network

    return Network


def configure(table: Table) -> ZigbeeLink:
    table.allow("kind", "serial", "radio", "baud", "flow_control", "channel")
    library = LIBRARIES[table.choice("radio", LIBRARIES, "xbee")]
    if not (serial := table.text("serial")):
        table.fail("serial", 'must be the coordinator\'s serial port, like "/dev/ttyUSB0"')
    if not find_spec(library.package):
        table.fail("radio", f"this link needs {library.package}. Run: pip install '{library.requirement}'")
    baud = table.whole("baud", 1200, 2_000_000, library.baud)
    flow_control = table.choice("flow_control", library.flow_controls, library.flow_controls[0])
    return ZigbeeLink(serial, library, baud, table.whole("channel", 11, 25, 15), flow_control)
