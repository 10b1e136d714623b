"""One run of the link: sorts what the coordinator hears, and opens the network when the owner asks."""

import asyncio
import logging
import time
from typing import Any

import zigpy.types as t
from zigpy.application import ControllerApplication
from zigpy.device import ZigbeeDevice
from zigpy.zdo.types import ZDOCmd

from hushmote.actions.context import Pairing
from hushmote.links.link import Port
from hushmote.links.zigbee import coordinator
from hushmote.links.zigbee.frames import PROFILE, Frames, is_frame
from hushmote.links.zigbee.sensors import Sensors, describe, device_id
from hushmote.links.zigbee.settings import ZigbeeSettings

log = logging.getLogger(__name__)

_PERMIT_LIMIT_S = 15


class Network:
    _app: ControllerApplication
    _frames: Frames

    def __init__(self, port: Port) -> None:
        self._port = port
        self._sensors = Sensors(port)
        self._lost = asyncio.Event()
        self._nodes: set[t.EUI64] = set()
        self._joined: dict[t.EUI64, None] = {}  # since the network was last opened, in order
        self._open_until_s = 0.0

    async def run(self, application: type[ControllerApplication], link: ZigbeeSettings) -> None:
        folder = self._port.folder
        async with coordinator.opened(application, link, folder) as app:
            await coordinator.start(app, link, folder)
            self._app, self._frames = app, Frames(app, self._port)
            # zigpy has no hook for a packet from a device that it has not interviewed.
            self._to_zigpy = app.packet_received
            app.packet_received = self._received  # type: ignore[method-assign]
            app.add_listener(self)
            for device in app.devices.values():
                if isinstance(device, ZigbeeDevice) and device.nwk != 0:
                    self._sensors.list(device)
            self._port.up("zigbee")
            await coordinator.watch(app, link, self._lost)

    async def pair(self, seconds: int | None) -> Pairing:
        """Opens the network, closes it with 0, or leaves it with None. Gives who has joined."""
        if seconds is not None:
            async with asyncio.timeout(_PERMIT_LIMIT_S):
                await self._app.permit(0)  # an XBee restarts its timer only if the time changes
                if seconds:
                    self._joined.clear()
                    await self._app.permit(seconds)
            self._open_until_s = time.monotonic() + seconds
        devices = [self._app.devices.get(ieee) for ieee in self._joined]
        return {
            "left_s": max(self._open_until_s - time.monotonic(), 0),
            "devices": [self._progress(each) for each in devices if isinstance(each, ZigbeeDevice)],
        }

    def _progress(self, device: ZigbeeDevice) -> dict[str, Any]:
        listing = describe(device).listing()
        if device.ieee in self._nodes:
            state = "node"
        elif any(each.profile_id == PROFILE for each in device.non_zdo_endpoints):
            state = "xbee"
        elif not self._sensors.is_set_up(device):
            state = "joined"
        else:
            state = "ready" if listing.readings else "other"
        return {
            "id": device_id(device),
            "model": listing.model,
            "channels": list(listing.readings),
            "state": state,
            "adopted": self._port.adopted(device_id(device)) is not None,
        }

    def _received(self, packet: t.ZigbeePacket) -> None:
        if is_frame(packet):
            self._frames.received(packet)
            if node := self._sender(packet):
                self._nodes.add(node.ieee)
                node.cancel_initialization()  # an interview would only fill its parent's buffers
            return
        try:
            self._from_device(packet)
        except (ValueError, LookupError, TypeError) as error:  # what zigpy's parsers raise
            log.debug("a malformed packet from %s: %r", packet.src, error)

    def _from_device(self, packet: t.ZigbeePacket) -> None:
        self._to_zigpy(packet)  # first, as an announcement makes its sender known
        if device := self._sender(packet):
            if packet.src_ep == 0 and packet.cluster_id == ZDOCmd.Device_annce:
                self._joined[device.ieee] = None
                self._sensors.announced(device)
            self._sensors.received(device, packet)

    def _sender(self, packet: t.ZigbeePacket) -> ZigbeeDevice | None:
        try:
            device = packet.src and self._app.get_device_with_address(packet.src)
        except KeyError:
            return None
        return device if isinstance(device, ZigbeeDevice) and device.nwk != 0 else None

    # zigpy calls the rest by name.

    def connection_lost(self, error: Exception | None) -> None:
        self._lost.set()

    def device_initialized(self, device: object) -> None:
        if isinstance(device, ZigbeeDevice):
            self._sensors.list(device)
            self._sensors.awake(device)

    def device_init_failure(self, device: ZigbeeDevice) -> None:
        """If it dozed off after naming its clusters, zigpy would neither save it nor ask again."""
        if device.is_initialized:
            self._app.device_initialized(device)
