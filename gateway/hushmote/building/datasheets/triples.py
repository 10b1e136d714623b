"""Puts attached descriptions in the building's graph."""

from collections.abc import Iterator

from pyoxigraph import NamedNode

from hushmote.building.datasheets.description import attached_in, described_quantity
from hushmote.building.datasheets.ontology import concepts_with
from hushmote.building.datasheets.rdf import description_statements, ontology_statements
from hushmote.building.namespaces import HM
from hushmote.building.naming import iri
from hushmote.building.snapshot import SiteSnapshot
from hushmote.building.sources import TripleSource
from hushmote.building.turtle import Statement
from hushmote.store.descriptions import Descriptions


def _statements(known: SiteSnapshot) -> Iterator[Statement]:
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
