"""Describes each node's entities to Home Assistant, in the form of its MQTT device discovery.

Names go only into JSON strings and encoded topic levels, never into a template or an id.
"""

import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

from hushmote.building.places import locate
from hushmote.config.settings import Kind, SiteConfig
from hushmote.mqtt.messages import as_json
from hushmote.names import topic
from hushmote.quantities import quantity_of
from hushmote.state.present import Presence
from hushmote.store.names import Names
from hushmote.store.store import Store
from hushmote.units import symbol

Fields = dict[str, Any]
LiveUnits = Mapping[tuple[str, str], str]  # by node and channel: what its values are published in now

ALERTS, EVENTS = "node_alerts", "node_event"  # topics that only these entities read
OTHER = "other"
EVENT_TYPES = (
    *("online", "offline", "restart", "fault", "degraded", "recovered", "gap", "battery_low", "battery_ok"),
    *("threshold", "threshold_over", "threshold_ahead", "unusual", "node_error", "updated", "update_failed"),
    *("working_conditions", "implausible", "unreliable", "unreliable_over", "unwatched", "unwatched_over"),
    *("cloned", "cloned_over", "sampler", "sampler_over", OTHER),
)

_FORECAST_LAPSE_S = 1800
_IS_LIVE = "{{ 'online' if value and value_json.status in ('live', 'degraded') else 'offline' }}"

_BINARY_CLASSES = (
    "door",
    "window",
    "opening",
    "motion",
    "occupancy",
    "presence",
    "smoke",
    "tamper",
    "vibration",
)
_BINARY_BY_WORD = {word: word for word in _BINARY_CLASSES} | {
    "contact": "opening",
    "leak": "moisture",
    "wet": "moisture",
    "pir": "motion",
    "monoxide": "carbon_monoxide",
    "battery": "battery",  # on is low
    "charging": "battery_charging",
}


class _Channel(NamedTuple):
    name: str
    kind: str
    unit: str


class Retained(NamedTuple):
    packed: bytes  # its payload, which is kept for as long as the connection and shrinks to a tenth
    platforms: dict[str, str]  # of an announcement's components

    @classmethod
    def of(cls, fields: Fields, platforms: dict[str, str]) -> "Retained":
        return cls(zlib.compress(as_json(fields).encode(), 1), platforms)

    @property
    def payload(self) -> str:
        return zlib.decompress(self.packed).decode()


def retained_announcements(
    config: SiteConfig, prefix: str, now_ms: int, units: LiveUnits, store: Store
) -> dict[str, Retained]:
    found: dict[str, Retained] = {}
    alike: dict[object, dict[str, str]] = {}  # most nodes have the same components
    for name, fields in announcements(config, prefix, now_ms, store, units):
        platforms = {key: each["platform"] for key, each in fields["components"].items()}
        found[name] = Retained.of(fields, alike.setdefault(tuple(platforms.items()), platforms))
    return found


def announcements(
    config: SiteConfig, prefix: str, now_ms: int, store: Store, units: LiveUnits
) -> Iterator[tuple[str, Fields]]:
    """Each with its topic. Every id hangs on the gateway's own prefix, so gateways can share a broker."""
    settings = config.home_assistant
    if not settings.discovery:
        return
    origin, places = {"name": "Hushmote", "sw_version": version("hushmote")}, locate(config, store, now_ms)
    ids = store.table(Names).ids()

    def whole(node: str, device: Fields, components: dict[str, Fields]) -> tuple[str, Fields]:
        own_id = _device_id(prefix, ids.get(node, node))
        return f"{settings.prefix}/device/{own_id}/config", {
            "device": {"identifiers": [own_id], "manufacturer": "Hushmote", **device},
            "origin": origin,
            "qos": 1,
            "components": {key: {**each, "unique_id": f"{own_id}_{key}"} for key, each in components.items()},
        }

    yield whole(
        "", {"name": f"Hushmote gateway ({prefix})", "model": "Gateway"}, {"running": _running(prefix)}
    )
    for node, channels in _channels(config, store).items():
        is_ours = node in config.nodes
        device = {"name": node, "model": "Node" if is_ours else "Adopted sensor"}
        device["via_device"] = _device_id(prefix, "")
        if room := places.at(node, now_ms).room:
            device["suggested_area"] = room.name
        components = dict(_about_the_node(prefix, node))
        for declared in channels:
            channel = declared._replace(unit=units.get((node, declared.name), declared.unit))
            key = _digest(channel.name)
            if is_ours or node in settings.devices:
                components[key] = _reading(prefix, node, channel)
                components[f"{key}_status"] = _status(prefix, node, channel)
            if channel.kind == Kind.ANALOGUE and "forecasts" not in config.models.off:
                components[f"{key}_forecast"] = _forecast(prefix, node, channel)
        yield whole(node, device, components)


def _channels(config: SiteConfig, store: Store) -> dict[str, Sequence[_Channel]]:
    """An adopted device's are those that it has sent."""
    stored: dict[str, dict[str, _Channel]] = defaultdict(dict)
    for series in store.series.ever_live():
        stored[series.node][series.channel] = _Channel(series.channel, series.kind, series.unit)
    found: dict[str, Sequence[_Channel]] = {
        name: [_Channel(each.name, each.kind, each.unit) for each in node.channels]
        for name, node in config.nodes.items()
    }
    for device in config.devices.values():
        ignored = {each.name for each in device.channels.values() if each.ignore}
        found[device.name] = [
            each for name, each in sorted(stored[device.name].items()) if name not in ignored
        ]
    return found


def _running(prefix: str) -> Fields:
    return {
        "platform": "binary_sensor",
        "name": "Running",
        "device_class": "connectivity",
        "entity_category": "diagnostic",
        "state_topic": topic(prefix, "status"),
        "payload_on": "online",
        "payload_off": "offline",
    }


def _about_the_node(prefix: str, node: str) -> Iterator[tuple[str, Fields]]:
    """These stay available while the node is offline, since that is when they matter."""
    presence = _entity("sensor", "Presence", prefix, "node", node)
    presence |= {"device_class": "enum", "options": list(Presence), "entity_category": "diagnostic"}
    yield "presence", presence | {"value_template": "{{ value or None }}"}
    alert = _entity("binary_sensor", "Alert", prefix, ALERTS, node)
    alert |= {"device_class": "problem", "json_attributes_topic": alert["state_topic"]}
    yield "alert", alert | {"value_template": "{{ 'ON' if value and value_json.alerts else 'OFF' }}"}
    yield "event", _entity("event", "Event", prefix, EVENTS, node) | {"event_types": EVENT_TYPES}


def _reading(prefix: str, node: str, channel: _Channel) -> Fields:
    is_binary = channel.kind == Kind.BINARY
    fields = _entity(
        "binary_sensor" if is_binary else "sensor", channel.name, prefix, "live", node, channel.name
    )
    fields["value_template"] = "{{ value_json.value if value else None }}"
    fields["availability"].append({"topic": fields["state_topic"], "value_template": _IS_LIVE})
    if "battery" in _words(channel):
        fields["entity_category"] = "diagnostic"
    if is_binary:
        fields |= {"payload_on": "on", "payload_off": "off"}
    elif channel.kind != Kind.STATE:
        fields["state_class"] = "total_increasing" if channel.kind == Kind.COUNTER else "measurement"
    return fields | _measure(channel)


def _status(prefix: str, node: str, channel: _Channel) -> Fields:
    fields = _entity("sensor", f"{channel.name} status", prefix, "live", node, channel.name)
    return fields | {
        "value_template": "{{ value_json.status if value else None }}",
        "entity_category": "diagnostic",
    }


def _forecast(prefix: str, node: str, channel: _Channel) -> Fields:
    """It has no state class, which keeps it out of long-term statistics."""
    fields = _entity("sensor", f"{channel.name} in an hour", prefix, "forecast", node, channel.name)
    fields |= {"value_template": "{{ value_json.value[-1] }}", "expire_after": _FORECAST_LAPSE_S}
    return fields | _measure(channel) | {"enabled_by_default": False}


def _entity(platform: str, name: str, prefix: str, *levels: str) -> Fields:
    return {
        "platform": platform,
        "name": name[0].upper() + name[1:],
        "state_topic": topic(prefix, *levels),
        "availability": [{"topic": topic(prefix, "status")}],
        "availability_mode": "all",
    }


def _measure(channel: _Channel) -> Fields:
    """Home Assistant refuses a class with a unit that is not one of its own, in its own spelling."""
    device_class, unit = "", channel.unit
    if channel.kind == Kind.BINARY:
        device_class, unit = next(filter(None, map(_BINARY_BY_WORD.get, _words(channel))), ""), ""
    elif channel.kind != Kind.STATE and (quantity := quantity_of(channel.name, unit)):
        fits = symbol(unit) in (quantity.unit, *quantity.class_units)
        if fits and quantity.device_class and quantity.is_total == (channel.kind == Kind.COUNTER):
            device_class, unit = quantity.device_class, symbol(unit)
    fields = {"device_class": device_class, "unit_of_measurement": unit}
    return {name: value for name, value in fields.items() if value}


def _words(channel: _Channel) -> list[str]:
    """The last first, since it names the thing: "door_battery" is a battery."""
    return "".join(each if each.isalnum() else " " for each in channel.name.lower()).split()[::-1]


def _device_id(prefix: str, node: str) -> str:
    return f"hushmote_{_digest(prefix, node)}"


def _digest(*names: str) -> str:
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]
