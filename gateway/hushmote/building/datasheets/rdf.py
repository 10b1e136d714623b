"""A description in RDF: SOSA and SSN for the device, SSN-System for what it can do, QUDT for units."""

from collections.abc import Iterator, Mapping

from pyoxigraph import Literal, NamedNode

from hushmote.building.datasheets.description import Description, Fact, Part, attached_in, described_quantity
from hushmote.building.datasheets.ontology import MEASURANDS, QUDT_UNITS, Concept, concepts_with
from hushmote.building.namespaces import HM, RDF, RDFS, SOSA, SSN, Vocabulary
from hushmote.building.naming import iri
from hushmote.building.snapshot import SiteSnapshot
from hushmote.building.sources import TripleSource
from hushmote.building.turtle import Statement
from hushmote.store.descriptions import Descriptions

SYSTEM, QUDT, UNIT, QUANTITY_KIND, SCHEMA, CONCEPT = map(
    Vocabulary, ("ssn-system", "qudt", "unit", "quantitykind", "schema", "concept")
)
_CLASSES = {"sensor": SOSA.Sensor, "actuator": SOSA.Actuator, "processor": HM.Processor}
_NAMES = {"title": RDFS.label, "maker": HM.maker, "model": HM.model, "kind": HM.deviceKind}
_LISTS = {"measures": HM.measures, "interface": HM.interface, "network": HM.network}
_RANGES = {"supply_voltage": HM.supplyVoltage, "operating_temperature": HM.operatingTemperature}
_RANGES["operating_humidity"] = HM.operatingHumidity
# How the device leads to a group of facts, that group's class, and how the group leads to a fact.
_CAPABILITY = SYSTEM.hasSystemCapability, SYSTEM.SystemCapability, SYSTEM.hasSystemProperty
_OPERATING = SYSTEM.hasOperatingRange, SYSTEM.OperatingRange, SYSTEM.hasOperatingProperty
_SURVIVAL = SYSTEM.hasSurvivalRange, SYSTEM.SurvivalRange, SYSTEM.hasSurvivalProperty


def device_statements(device: NamedNode, description: Description) -> Iterator[Statement]:
    """Types the device, for a file of its own. In a site's graph the channels are the sensors instead."""
    yield device, RDF.type, SSN.System
    if kind := _CLASSES.get(description.text("kind")):
        yield device, RDF.type, kind
    for name in description.texts("measures"):
        yield device, SOSA.observes, NamedNode(iri("quantity", name))


def description_statements(
    device: NamedNode, description: Description, concepts: Mapping[str, Concept]
) -> Iterator[Statement]:
    yield from (
        (device, verb, Literal(text)) for name, verb in _NAMES.items() if (text := description.text(name))
    )
    yield from (
        (device, verb, Literal(text)) for name, verb in _LISTS.items() for text in description.texts(name)
    )
    for name in description.texts("measures"):
        yield (quantity := NamedNode(iri("quantity", name))), RDF.type, SOSA.ObservableProperty
        if MEASURANDS[name].qudt:
            yield quantity, QUDT.hasQuantityKind, getattr(QUANTITY_KIND, MEASURANDS[name].qudt)
    chosen = {description.working_range(name): verb for name, verb in _RANGES.items()}
    for number, fact in enumerate(description.facts):
        node = NamedNode(f"{device.value}:{number}")
        yield device, HM.fact, node
        if fact in chosen:
            yield device, chosen[fact], node
        yield from _fact(node, fact, fact in chosen)
        if concept := concepts.get(fact.concept):
            yield from _in_ssn(device, node, fact, concept)


def _fact(node: NamedNode, fact: Fact, is_a_range: bool) -> Iterator[Statement]:
    if fact.concept and not fact.is_absolute_maximum:
        yield node, RDF.type, NamedNode(iri("concept", fact.concept))
    low, high = fact.span if is_a_range and fact.span else (fact.low, fact.high)
    values: dict[NamedNode, str | float | None] = {
        HM.part: str(fact.part),
        RDFS.label: fact.label,
        HM.words: fact.words,
        HM.page: fact.page,
        HM.section: fact.section,
        HM.quantity: fact.quantity,
        HM.unit: fact.unit,
        SCHEMA.minValue: low,
        SCHEMA.value: fact.text or fact.typical,
        SCHEMA.maxValue: high,
    }
    yield from ((node, verb, Literal(value)) for verb, value in values.items() if value not in (None, ""))
    if fact.unit in QUDT_UNITS:
        yield node, QUDT.hasUnit, getattr(UNIT, QUDT_UNITS[fact.unit])


def _in_ssn(device: NamedNode, node: NamedNode, fact: Fact, concept: Concept) -> Iterator[Statement]:
    if fact.is_absolute_maximum or concept.is_a in ("SurvivalProperty", "SystemLifetime", "BatteryLifetime"):
        has, kind, holds = _SURVIVAL
    elif concept.part in (Part.PERFORMANCE, Part.WORKING_CONDITION):
        has, kind, holds = _CAPABILITY if concept.part == Part.PERFORMANCE else _OPERATING
    else:
        return
    group = NamedNode(f"{device.value}:{kind.value.rpartition('/')[2]}")
    yield device, has, group
    yield group, RDF.type, kind
    yield group, SYSTEM.inCondition if concept.is_a == "Condition" else holds, node
    if fact.is_absolute_maximum:
        yield node, HM.limits, NamedNode(iri("concept", concept.name))
    elif concept.is_a:
        yield node, RDF.type, getattr(SYSTEM, concept.is_a)


def ontology_statements(concepts: Mapping[str, Concept]) -> Iterator[Statement]:
    for concept in concepts.values():
        node = NamedNode(iri("concept", concept.name))
        yield node, RDFS.subClassOf, NamedNode(iri("concept", concept.parent or "property"))
        yield from ((node, RDFS.label, Literal(label)) for label in concept.labels)
        if concept.is_a:
            yield node, RDFS.subClassOf, getattr(SYSTEM, concept.is_a)
        if concept.companion:
            yield node, HM.listedWith, NamedNode(iri("concept", concept.companion))
    for part in Part:
        yield NamedNode(iri("concept", part)), RDFS.subClassOf, CONCEPT.property
    yield CONCEPT.property, RDFS.subClassOf, SSN.Property


def _statements(known: SiteSnapshot) -> Iterator[Statement]:
    """Puts the attached descriptions in the building's graph."""
    if not (attached := attached_in(known.store)):
        return
    concepts = concepts_with(known.store.table(Descriptions).lessons())
    yield from ontology_statements(concepts)
    channels: dict[str, list[str]] = {}
    for channel in known.channels:
        channels.setdefault(channel.node, []).append(channel.name)
    # Nodes of one model share its description, so five hundred of them cost no more than one.
    for digest, description in {each.description.digest: each.description for each in attached}.items():
        yield from description_statements(NamedNode(iri("datasheet", digest)), description, concepts)
    for each in attached:
        sheet, own = NamedNode(iri("datasheet", each.description.digest)), channels.get(each.node, [])
        yield NamedNode(iri("node", each.node)), HM.describedBy, sheet
        for name in own:
            if described_quantity(name, each.description, len(own) == 1):
                yield NamedNode(iri("channel", each.node, name)), HM.measuredBy, sheet


DATASHEETS = TripleSource(lambda known: known.store.table(Descriptions).revision(), _statements)
