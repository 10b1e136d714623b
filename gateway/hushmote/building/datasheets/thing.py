"""A W3C Web of Things Thing Description 1.1, whose properties are the gateway's live topics."""

from collections.abc import Sequence
from typing import Any

from hushmote.building.datasheets.description import Description
from hushmote.building.datasheets.proposals import Proposal
from hushmote.building.namespaces import PREFIXES
from hushmote.building.naming import iri
from hushmote.config.mqtt import MqttConfig
from hushmote.topics import topic

_CLASSES = {"sensor": "sosa:Sensor", "actuator": "sosa:Actuator", "processor": "hm:Processor"}


def thing_description(
    description: Description, node: str, channels: Sequence[Proposal], mqtt: MqttConfig | None
) -> dict[str, Any]:
    scheme = "basic" if mqtt and mqtt.username else "nosec"
    return {
        "@context": [
            "https://www.w3.org/2022/wot/td/v1.1",
            {"mqv": "http://www.w3.org/2018/wot/mqtt#"} | {name: PREFIXES[name] for name in ("sosa", "hm")},
        ],
        "@type": _CLASSES.get(description.text("kind"), "Thing"),
        "id": iri("node", node),
        "title": node,
        "description": " ".join(description.texts("function")),
        "securityDefinitions": {"broker": {"scheme": scheme}},
        "security": "broker",
        "properties": {each.channel: _property(node, each, mqtt) for each in channels},
        "hm:fact": [
            {f"hm:{name}": value for name, value in vars(fact).items() if value is not None and value != ""}
            for fact in description.facts
        ],
    }


def _property(node: str, channel: Proposal, mqtt: MqttConfig | None) -> dict[str, Any]:
    value: dict[str, Any] = {"type": "number", **({"unit": channel.unit} if channel.unit else {})}
    if channel.plausible:  # not `minimum`: a reading outside it is still published
        value |= {"hm:low": channel.plausible.low, "hm:high": channel.plausible.high}
    broker = "mqtt://localhost:1883"
    if mqtt:
        host = f"[{mqtt.host}]" if ":" in mqtt.host else mqtt.host
        broker = f"{'mqtts' if mqtt.tls else 'mqtt'}://{host}:{mqtt.port}"
    form = {
        "href": broker,
        "op": ["readproperty", "observeproperty"],
        "contentType": "application/json",
        "mqv:filter": topic(mqtt.prefix if mqtt else "hushmote", "live", node, channel.channel),
        "mqv:retain": True,
    }
    return {
        "type": "object",
        "properties": {"value": {"oneOf": [value, {"type": "null"}]}, "status": {"type": "string"}},
        "readOnly": True,
        "observable": True,
        "forms": [form],
    }
