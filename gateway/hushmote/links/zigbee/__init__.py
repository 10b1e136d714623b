"""A Zigbee network, through zigpy. This module and `pan_id` are the only ones that load without it."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from hushmote.actions.context import Pairing
from hushmote.config.table import Table
from hushmote.links.link import Port

if TYPE_CHECKING:
    from hushmote.links.zigbee.network import Network


@dataclass(frozen=True)
class Library:
    package: str
    application: str  # the module with its ControllerApplication
    requirement: str
    baud: int
    flow_controls: tuple[str, ...] = ("none",)  # the first is the default
    config: Mapping[str, Any] = field(default_factory=dict)  # added to zigpy's


LIBRARIES = {
    "xbee": Library(
        "zigpy_xbee", "hushmote.links.zigbee.xbee", "hushmote[zigbee]", 57_600, ("none", "hardware")
    ),
    "ezsp": Library("bellows", "bellows.zigbee.application", "bellows", 115_200, ("software", "hardware")),
    "znp": Library(
        "zigpy_znp",
        "zigpy_znp.zigbee.application",
        "zigpy-znp",
        115_200,
        ("none", "hardware"),
        # Otherwise receipts leave from endpoint 1, in its profile, and an XBee does not pass them on.
        {"znp_config": {"prefer_endpoint_1": False}},
    ),
    "deconz": Library("zigpy_deconz", "zigpy_deconz.zigbee.application", "zigpy-deconz", 38_400),
}


@dataclass(frozen=True)
class ZigbeeLink:
    serial: str
    library: Library
    baud: int
    channel: int  # for a new network
    flow_control: str = "none"
    _running: "list[Network]" = field(default_factory=list, compare=False, repr=False)

    async def run(self, port: Port) -> None:
        # zigpy takes over a second to load, and receipts on other links cannot wait that long.
        library = await asyncio.to_thread(import_module, self.library.application)
        network = (await asyncio.to_thread(import_module, f"{__name__}.network")).Network(port)
        self._running[:] = [network]
        await network.run(library.ControllerApplication, self)

    async def pair(self, seconds: int | None) -> Pairing:
        return await self._running[0].pair(seconds)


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
