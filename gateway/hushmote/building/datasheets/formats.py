"""Writes a description as text, as Turtle or N3, or as a W3C Thing Description."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyoxigraph
from tabulate import tabulate

from hushmote.building.datasheets.description import Description, Fact
from hushmote.building.datasheets.ontology import Concept
from hushmote.building.datasheets.proposals import Proposal
from hushmote.building.datasheets.rdf import description_statements, device_statements, ontology_statements
from hushmote.building.namespaces import PREFIXES
from hushmote.building.naming import iri
from hushmote.config.mqtt import MqttConfig
from hushmote.names import topic

_QUOTED = 70  # characters of a fact's words, in a terminal


def value_of(fact: Fact) -> str:
    if not fact.numbers:
        return fact.text
    if fact.low is not None and fact.high is not None:
        return f"{fact.low:g} to {fact.high:g} {fact.unit}".strip()
    named = ("min ", fact.low), ("", fact.typical), ("max ", fact.high)
    return ", ".join(f"{name}{number:g} {fact.unit}".strip() for name, number in named if number is not None)


def as_text(description: Description) -> str:
    if not description.facts:
        return f"unknown: {description.note}"
    names = "maker", "model", "kind", "measures", "interface", "network"
    summary = [
        (name, ", ".join(description.texts(name)[: 1 if name in names[:3] else None])) for name in names
    ]
    for name in ("supply_voltage", "operating_temperature"):
        summary.append((name, value_of(fact) if (fact := description.working_range(name)) else ""))
    rows = [
        (
            "absolute maximum" if fact.is_absolute_maximum else fact.part,
            f"{fact.quantity} {fact.concept or '?'}".strip(),
            _cut(value_of(fact), 30),
            fact.page or "",
            _cut(fact.words, _QUOTED),
        )
        for fact in description.facts
        if fact.concept not in ("title", "function")
    ]
    known = [
        (name.replace("_", " "), value or "unknown") for name, value in summary if value or name != "network"
    ]
    rows.sort(key=lambda row: (row[0] == "absolute maximum", row[0]))
    table = tabulate(rows, ("part", "concept", "value", "page", "words"), disable_numparse=True)
    return f"{tabulate(known, tablefmt='plain', disable_numparse=True)}\n\n{table}"


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def as_rdf(descriptions: Sequence[Description], concepts: Mapping[str, Concept], syntax: str) -> str:
    statements = []
    for description in descriptions:
        device = pyoxigraph.NamedNode(iri("datasheet", description.digest))
        statements += [
            *device_statements(device, description),
            *description_statements(device, description, concepts),
        ]
    used = {fact.concept for description in descriptions for fact in description.facts}
    statements += ontology_statements({name: concept for name, concept in concepts.items() if name in used})
    ordered = sorted(dict.fromkeys(statements), key=lambda each: (len(each[0].value), each[0].value))
    prefixes = {name: it for name, it in PREFIXES.items() if name not in ("bot", "brick", "owl", "skos")}
    prefixes = {
        name: it for name, it in prefixes.items() if name in ("hm", "concept") or it.startswith("http")
    }
    format_ = pyoxigraph.RdfFormat.N3 if syntax == "n3" else pyoxigraph.RdfFormat.TURTLE
    triples = (pyoxigraph.Triple(*statement) for statement in ordered)
    return (pyoxigraph.serialize(triples, format=format_, prefixes=prefixes) or b"").decode()


_CLASSES = {"sensor": "sosa:Sensor", "actuator": "sosa:Actuator", "processor": "hm:Processor"}


def thing_description(
    description: Description, node: str, channels: Sequence[Proposal], mqtt: MqttConfig | None
) -> dict[str, Any]:
    """A W3C Web of Things Thing Description 1.1, whose properties are the gateway's live topics."""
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
