"""The devices in range, and the state of those that are adopted, from the site's files alone."""

import re
from dataclasses import dataclass

from hushmote.devices.sighting import Sighting
from hushmote.names import composed
from hushmote.nodes.liveness import Presence
from hushmote.nodes.summary import NodeSummary
from hushmote.site.config import MAX_NAME_LENGTH, DeviceConfig, SiteConfig
from hushmote.site.devices import OVER_MQTT
from hushmote.store.store import Store

_SIGN_OF_LIFE_MS = 90_000  # a running gateway leaves one more often than this


@dataclass(frozen=True)
class Listed:
    sighting: Sighting
    adopted_as: str = ""
    state: str = ""  # a Presence, if it is adopted


def list_devices(store: Store, config: SiteConfig, now_ms: int) -> list[Listed]:
    """Leaves out what has only ever said that it is online, as any program on a broker may."""
    sightings = {device_id: Sighting(device_id) for device_id in config.devices}
    sightings |= {row.id: Sighting.from_row(row) for row in store.devices.all()}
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
            seen = each.sighting
            by_name[name] = NodeSummary(name, each.state, "", seen.heard_ms, seen.samples, device=seen.id)
    return [by_name[name] for name in sorted(by_name)]


def suggested_name(sighting: Sighting) -> str:
    kind, _, address = sighting.id.partition(":")
    own = address if kind in OVER_MQTT else f"{kind}-{address.replace(':', '')[-6:].lower()}"
    return (re.sub(r"[/+#]+", "-", sighting.name or composed(own)).strip("- ") or kind)[: MAX_NAME_LENGTH - 5]


def _adopted(seen: Sighting, config: DeviceConfig, unwatched_ms: int | None) -> Listed:
    """With no gateway running to say that it is offline, the time says so."""
    overdue = unwatched_ms is not None and unwatched_ms >= seen.deadline_ms
    gone = overdue and seen.presence in (Presence.ONLINE, Presence.STALE)
    return Listed(seen, config.name, Presence.OFFLINE if gone else seen.presence)
