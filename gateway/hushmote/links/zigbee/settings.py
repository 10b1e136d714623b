"""The settings of a Zigbee link, and the zigpy library for each kind of coordinator."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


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
