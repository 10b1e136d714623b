"""The devices in range, and the state of those that are adopted, from the site's files alone."""

import re
from dataclasses import dataclass

from hushmote.config.devices import OVER_MQTT
from hushmote.config.settings import DeviceConfig, SiteConfig
from hushmote.ingest.devices.discovered import DiscoveredDevice
from hushmote.ingest.nodes.liveness import Presence
from hushmote.ingest.nodes.summary import NodeSummary
from hushmote.names import MAX_NAME_LENGTH, composed
from hushmote.store.store import Store

_SIGN_OF_LIFE_MS = 90_000  # a running gateway leaves one more often than this


@dataclass(frozen=True)
class Listed:
    discovered: DiscoveredDevice
    adopted_as: str = ""
    state: str = ""  # a Presence, if it is adopted


def list_devices(store: Store, config: SiteConfig, now_ms: int) -> list[Listed]:
    """Leaves out what has only ever said that it is online, as any program on a broker may."""
    sightings = {device_id: DiscoveredDevice(device_id) for device_id in config.devices}
    sightings |= {row.id: DiscoveredDevice.from_row(row) for row in store.devices.all()}
    watched = abs(now_ms - store.bookmarks.get("alive_ms", 0)) < _SIGN_OF_LIFE_MS
    return [
        _adopted(seen, config.devices[seen.id], None if watched else now_ms)
        if seen.id in config.devices
        else Listed(seen)
        for _, seen in sorted(sightings.items())
        if seen.id in config.devices or seen.channels or seen.model or seen.problem
    ]


def with_devices(nodes: list[NodeSummary], listed: list[Listed]) -> list[NodeSummary]:
    by_name = {node.node: node for node in nodes}
    for each in listed:
        if name := each.adopted_as:
            seen = each.discovered
            by_name[name] = NodeSummary(name, each.state, "", seen.heard_ms, seen.samples, device=seen.id)
    return [by_name[name] for name in sorted(by_name)]


def suggested_name(discovered: DiscoveredDevice) -> str:
    kind, _, address = discovered.id.partition(":")
    own = address if kind in OVER_MQTT else f"{kind}-{address.replace(':', '')[-6:].lower()}"
    return (re.sub(r"[/+#]+", "-", discovered.name or composed(own)).strip("- ") or kind)[
        : MAX_NAME_LENGTH - 5
    ]


def _adopted(seen: DiscoveredDevice, config: DeviceConfig, unwatched_ms: int | None) -> Listed:
    """With no gateway running to say that it is offline, the time says so."""
    overdue = unwatched_ms is not None and unwatched_ms >= seen.deadline_ms
    gone = overdue and seen.presence in (Presence.ONLINE, Presence.STALE)
    return Listed(seen, config.name, Presence.OFFLINE if gone else seen.presence)
