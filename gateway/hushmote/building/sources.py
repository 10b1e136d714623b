"""The triples of the building itself: imported files, zones, nodes and channels."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from hushmote.building.namespaces import BOT, HM, RDF, RDFS, SOSA, XSD
from hushmote.building.naming import iri
from hushmote.building.plan import Form
from hushmote.building.snapshot import SiteSnapshot
from hushmote.building.turtle import Statement, read_statements
from hushmote.series.reader import ALWAYS
from hushmote.times import iso

_CLASSES = {Form.BUILDING: BOT.Building, Form.STOREY: BOT.Storey, Form.ROOM: BOT.Space, Form.LIFT: HM.Lift}
_CONTAINS = {Form.STOREY: BOT.hasStorey, Form.ROOM: BOT.hasSpace, Form.LIFT: BOT.hasSpace}


class TripleSource(NamedTuple):
    version: Callable[[SiteSnapshot], object]  # when this changes, the graph is built again
    statements: Callable[[SiteSnapshot], Iterable[Statement]]


def moment(time_ms: int) -> Literal:
    return Literal(iso(time_ms), datatype=XSD.dateTime)


def _imported(known: SiteSnapshot) -> list[Statement]:
    return read_statements([path for path, *_ in known.files if path.suffix == ".ttl"])


def _zones(known: SiteSnapshot) -> Iterator[Statement]:
    plan = known.places.plan
    for zone in plan.zones.values():
        node = NamedNode(zone.iri)
        yield node, RDF.type, _CLASSES[zone.form]
        yield from ((node, HM.name, Literal(name)) for name in zone.names)
        yield node, HM.bestName, Literal(zone.name)
        if zone.within:
            yield NamedNode(zone.within), _CONTAINS[zone.form], node
        if zone.level is not None:
            yield node, HM.level, Literal(zone.level)
        yield from ((node, BOT.intersectsZone, NamedNode(storey)) for storey in zone.serves)
        yield from ((node, BOT.adjacentZone, NamedNode(other)) for other in plan.neighbours.get(zone.iri, ()))
    for fitting in plan.fitted:
        node = NamedNode(fitting.iri)
        yield NamedNode(fitting.zone), BOT.containsElement, node
        if fitting.is_sensor:
            yield node, RDF.type, SOSA.Sensor
        if fitting.quantity:
            yield node, HM.quantity, Literal(fitting.quantity)


def _present_zones(known: SiteSnapshot) -> dict[str, str]:
    stays = ((node, stay) for node in known.places.arrivals for stay in known.places.stays(node))
    return {node: stay.zone for node, stay in stays if stay.start_ms <= known.now_ms < stay.end_ms}


def _nodes(known: SiteSnapshot) -> Iterator[Statement]:
    plan, zones = known.places.plan, _present_zones(known)

    def element(node: NamedNode, owner: str, channel: str = "") -> Iterator[Statement]:
        yield from ((node, verb, Literal(channel or owner)) for verb in (RDFS.label, HM.name))
        yield node, RDF.type, BOT.Element
        yield node, HM.ucode, Literal(known.places.ucode(owner, channel))
        if owner in zones:
            yield NamedNode(zones[owner]), BOT.containsElement, node

    for name in known.places.nodes:
        node = NamedNode(iri("node", name))
        yield from element(node, name)
        yield from ((node, RDF.type, kind) for kind in (HM.Node, SOSA.Platform))
        if name in plan.types:
            yield node, HM.type, Literal(plan.types[name])
        if name in plan.fittings:
            yield node, HM.standsFor, NamedNode(plan.fittings[name].iri)
        for number, (zone, start_ms, end_ms) in enumerate(known.places.stays(name)):
            yield node, HM.stay, (stay := NamedNode(iri("stay", name, str(number))))
            yield stay, HM.zone, NamedNode(zone)
            ends = (HM.since, start_ms), (HM.until, end_ms)
            yield from ((stay, verb, moment(time_ms)) for verb, time_ms in ends if time_ms not in ALWAYS)

    for channel in known.channels:
        node, host = NamedNode(channel.iri), NamedNode(iri("node", channel.node))
        yield from element(node, channel.node, channel.name)
        yield from ((node, RDF.type, kind) for kind in (HM.Channel, SOSA.Sensor))
        yield from ((host, verb, node) for verb in (SOSA.hosts, BOT.hasSubElement))
        for name in channel.quantities:
            yield node, SOSA.observes, (quantity := NamedNode(iri("quantity", name)))
            yield quantity, RDF.type, SOSA.ObservableProperty
            yield quantity, RDFS.label, Literal(name)
        facts = [(HM.quantity, name) for name in channel.quantities]
        facts += [(HM.kind, channel.kind), (HM.unit, channel.unit)]
        yield from ((node, verb, Literal(text)) for verb, text in facts if text)


SOURCES = (
    TripleSource(lambda known: known.files, _imported),
    TripleSource(lambda known: known.files, _zones),
    TripleSource(lambda known: (known.stored, _present_zones(known)), _nodes),
)
