"""A Zigbee link's settings, the zigpy library for each coordinator, and the network's extended PAN id."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hushmote.site.folder import write_private

_FILE = "pan_id"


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
class ZigbeeSettings:
    serial: str
    library: Library
    baud: int
    channel: int  # for a new network
    flow_control: str = "none"


def read_pan_id(folder: Path) -> str | None:
    """16 hex digits, or None if the link has never been up."""
    path = folder / _FILE
    text = path.read_text(errors="replace").strip() if path.exists() else ""
    return text if re.fullmatch(r"[0-9a-f]{16}", text) else None


def write_pan_id(folder: Path, pan_id: str) -> None:
    if read_pan_id(folder) != pan_id:
        write_private(folder / _FILE, f"{pan_id}\n".encode())
