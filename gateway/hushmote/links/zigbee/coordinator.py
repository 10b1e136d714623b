"""Starts zigpy on a stick, forming a network if it has none, and always lets go of it afterwards."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import zigpy.types as t
from zigpy.application import ControllerApplication
from zigpy.exceptions import APIException

from hushmote.errors import UserError
from hushmote.links.zigbee.frames import CLUSTER, ENDPOINT, PROFILE
from hushmote.links.zigbee.settings import ZigbeeSettings, read_pan_id, write_pan_id

log = logging.getLogger(__name__)

_START_LIMIT_S = 120  # zigpy-xbee may try every baud rate
_FEED_S, _ANSWER_LIMIT_S = 3, 10


@asynccontextmanager
async def opened(
    application: type[ControllerApplication], link: ZigbeeSettings, folder: Path
) -> AsyncIterator[ControllerApplication]:
    """With its database loaded, and its radio not yet started."""
    if not Path(link.serial).exists():
        raise UserError(f"there is no {link.serial}. Is the coordinator plugged in?")
    for name in ("zigpy", link.library.package):
        logging.getLogger(name).setLevel(logging.ERROR)  # they warn of every sleeping device
    database = folder / "zigpy.sqlite"
    database.touch(0o600)  # it may hold the network's key. SQLite gives its other files the same mode
    loading = asyncio.create_task(application.new(_config(link, database), start_radio=False))
    try:
        yield await asyncio.shield(loading)  # a load that is cut short leaves a thread that never ends
    finally:
        try:
            app = await loading
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"{database} cannot be used ({error}). If it is damaged, delete it: devices stay paired"
            ) from None
        await app.shutdown()


async def start(app: ControllerApplication, link: ZigbeeSettings, folder: Path) -> None:
    try:
        async with asyncio.timeout(_START_LIMIT_S):
            await app.startup(auto_form=True)
    except (TimeoutError, APIException):
        raise UserError(
            f"nothing on {link.serial} answers as a coordinator. Check `serial` and `radio`"
        ) from None
    pan_id = app.state.network_info.extended_pan_id.serialize()[::-1].hex()
    if read_pan_id(folder) not in (None, pan_id):
        log.warning("%s runs another Zigbee network than before. Flash its nodes again.", link.serial)
    await asyncio.to_thread(write_pan_id, folder, pan_id)


async def watch(app: ControllerApplication, link: ZigbeeSettings, lost: asyncio.Event) -> None:
    """Raises once the stick is unplugged or falls silent."""
    while True:
        try:
            await asyncio.wait_for(lost.wait(), _FEED_S)
        except TimeoutError:
            pass
        else:
            raise UserError(f"{link.serial} was closed or unplugged")
        try:
            async with asyncio.timeout(_ANSWER_LIMIT_S):  # Python 3.11's wait_for can drop a cancellation
                await app.watchdog_feed()
        except TimeoutError:
            raise UserError(f"the coordinator on {link.serial} has stopped answering") from None


def _config(link: ZigbeeSettings, database: Path) -> dict[str, Any]:
    """zigpy draws a new network's key from os.urandom."""
    network: dict[str, Any] = {"channel": link.channel}
    if pan_id := read_pan_id(database.parent):  # so that nodes can join a spare stick as they are
        network["extended_pan_id"] = t.ExtendedPanId(bytes.fromhex(pan_id)[::-1])
    ours = {"endpoint": ENDPOINT, "profile": PROFILE, "device_type": 0, "device_version": 0}
    flow_control = None if link.flow_control == "none" else link.flow_control
    return {
        **link.library.config,
        "device": {"path": link.serial, "baudrate": link.baud, "flow_control": flow_control},
        "database_path": str(database),
        "network": network,
        "additional_endpoints": [ours | {"input_clusters": [CLUSTER], "output_clusters": [CLUSTER]}],
        "ota": {"enabled": False},  # it would fetch other makers' firmware from the internet
        "topology_scan_enabled": False,
        "watchdog_enabled": False,  # `watch` feeds it, far more often
    }
