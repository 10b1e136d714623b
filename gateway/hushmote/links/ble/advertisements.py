"""Hands each advertisement to the part that it is for."""

import asyncio
import time
from functools import cache, partial
from pathlib import Path

from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData

from hushmote.adapters import bthome
from hushmote.links.ble.connection_slots import ConnectionSlots
from hushmote.links.ble.gatt_session import SERVICE, visit
from hushmote.links.ble.scanning import scan
from hushmote.links.ble.state_file import StateFile
from hushmote.links.link import Port

_UNHEARD_DBM = -127  # what bleak gives for a device that BlueZ only remembers


async def listen(port: Port, adapter: str, connections: int, quiet_s: float) -> None:
    packets, sensors = _sensors(port.folder.parent)
    proven = StateFile(port.folder / "nodes.json", bool)

    def heard(device: BLEDevice, advertisement: AdvertisementData) -> None:
        if advertisement.rssi == _UNHEARD_DBM:
            return
        if call := advertisement.service_data.get(SERVICE):
            slots.hear(device, call)
        if data := advertisement.service_data.get(bthome.SERVICE):
            name = advertisement.local_name or ""
            if observation := sensors.hear(device.address, name, data, port.adopted, time.monotonic()):
                port.observe(observation)

    async with asyncio.TaskGroup() as tasks:
        slots = ConnectionSlots(connections, proven, partial(visit, port), tasks)
        tasks.create_task(packets.keep())
        tasks.create_task(proven.keep())
        await scan(adapter, quiet_s, heard, partial(port.up, "bthome"))


@cache
def _sensors(links_folder: Path) -> tuple[StateFile[bthome.Last], bthome.BtHome]:
    """One for all of a site's adapters: what one has heard is a repeat, or a replay, at the next."""
    packets = StateFile(links_folder / "bthome.json", bthome.Last._make)
    return packets, bthome.BtHome(packets)
