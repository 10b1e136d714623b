"""Extends zigpy-xbee with set-up of blank modules, a watchdog, tolerance of noise, and unknown devices."""

import asyncio
import logging
from typing import Any

import zigpy.types as t
from zigpy.exceptions import NetworkNotFormed
from zigpy.zdo.types import LogicalType
from zigpy_xbee import api  # type: ignore[import-untyped]
from zigpy_xbee.zigbee import application  # type: ignore[import-untyped]

from hushmote.errors import UserError

log = logging.getLogger(__name__)

_EXPLICIT_FRAMES = 3  # the AO that zigpy-xbee sets, and does not save
_NO_ADDRESS = t.NWK.convert("fffe")
_NO_IEEE = t.EUI64.convert("ff:ff:ff:ff:ff:ff:ff:ff")
_MOST_DEVICES = 2000


class _Module(api.XBee):  # type: ignore[misc]
    def frame_received(self, data: bytes) -> None:
        try:
            super().frame_received(data)
        except (LookupError, ValueError, TypeError, asyncio.InvalidStateError):
            log.debug("an XBee frame was late, unknown or malformed: %s", data.hex())

    async def disconnect(self) -> None:
        """A plain close waits for unsent bytes, which a stalled stick never takes."""
        if self._uart and self._uart._transport:
            self._uart._transport.abort()
        await super().disconnect()


class ControllerApplication(application.ControllerApplication):  # type: ignore[misc]
    async def connect(self) -> None:
        """Holds the port from the start, so that a link which is stopped meanwhile can let it go."""
        self._api = module = _Module(self.config["device"])
        await module.connect()
        # zigpy-xbee ignores the setting, and turns XON/XOFF on, so one byte of noise would stop the port.
        rtscts = self.config["device"]["flow_control"] == "hardware"
        await module._uart._transport.reconfigure_port(xonxoff=False, rtscts=rtscts)
        module.set_application(self)

    async def load_network_info(self, *, load_devices: bool = False) -> None:
        """zigpy forms a network only if this raises."""
        await super().load_network_info(load_devices=load_devices)
        if self.state.node_info.logical_type != LogicalType.Coordinator:
            raise NetworkNotFormed
        if self.state.node_info.nwk != 0:  # it has only just been powered, and would be found wanting
            raise UserError("the XBee has not started its network yet")
        # The ID that zigpy-xbee reads may be 0, for "any".
        operating = await self._api._at_command("OP")
        self.state.network_info.extended_pan_id = t.ExtendedPanId(operating.to_bytes(8, "little"))

    async def start_network(self) -> None:
        try:
            await super().start_network()
        except NetworkNotFormed:
            raise UserError(
                "the XBee runs another network, which is not an encrypted Zigbee PRO one. "
                "To give that up, restore the module's defaults with XCTU"
            ) from None

    async def _watchdog_feed(self) -> None:
        if await self._api._at_command("AO") != _EXPLICIT_FRAMES or await self._api._at_command("AI"):
            raise UserError("the XBee has restarted, or lost its network")

    def handle_rx(self, ieee: t.EUI64, nwk: t.NWK, *rest: Any) -> None:
        """zigpy goes by the short address alone, which may have changed hands while it was not listening."""
        ieee, nwk = t.EUI64(ieee), t.NWK(nwk)  # type: ignore[no-untyped-call]  # from big-endian types
        known = self.devices.get(ieee)
        if nwk != 0 and ieee != _NO_IEEE and (known is None or known.nwk != nwk):
            if known is None and len(self.devices) >= _MOST_DEVICES:
                return
            for device in self.devices.values():
                if device.nwk == nwk:
                    device.nwk = _NO_ADDRESS
            self.handle_join(nwk, ieee, None, handle_rejoin=False)
        super().handle_rx(ieee, nwk, *rest)
