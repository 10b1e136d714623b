"""Profiles and relationships, for the building's graph."""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode

from hushmote.building.namespaces import HM
from hushmote.building.naming import iri
from hushmote.building.relationships.graph import RelationshipGraph, gather
from hushmote.building.relationships.positions import TRACKING
from hushmote.building.relationships.readings import Readings
from hushmote.building.relationships.rules import load_rules
from hushmote.building.snapshot import SiteSnapshot
from hushmote.building.sources import TripleSource
from hushmote.building.turtle import Statement
from hushmote.state.present import State
from hushmote.store.building import Decisions

MOST_PARTNERS = 16  # of each device. Alike devices in one building are all related, in a quarter million ways


def _version(known: SiteSnapshot) -> object:
    readings = Readings(known.store, State(known.now_ms))
    tracks = (readings.of(each.node, each.name) for each in known.channels if each.name.lower() in TRACKING)
    positions = [(each.value, each.is_usable) for each in tracks if each]
    return load_rules(known.config.folder), known.store.table(Decisions).stamp(), positions


def _statements(known: SiteSnapshot) -> Iterator[Statement]:
    social_graph = gather(known.config, known.store, known.now_ms, known.places)
    nodes = [NamedNode(iri("node", profile.name)) for profile in social_graph.profiles]
    for node, profile in zip(nodes, social_graph.profiles, strict=True):
        yield node, HM.public, Literal(profile.public)
        texts = [(HM.deviceType, profile.type), (HM.brand, profile.brand), (HM.owner, profile.owner)]
        texts += [(HM.protocol, each) for each in profile.protocols]
        texts += [(HM.service, each) for each in profile.services]
        if profile.name not in known.places.nodes:
            texts.append((HM.name, profile.name))
        yield from ((node, verb, Literal(text)) for verb, text in texts if text)
    yield from _relationships(social_graph, nodes)


def _relationships(social_graph: RelationshipGraph, nodes: list[NamedNode]) -> Iterator[Statement]:
    verbs: dict[int, list[NamedNode]] = {}
    for a, b, bits in social_graph.nearest_pairs(MOST_PARTNERS):
        columns = a.tolist(), b.tolist(), bits.tolist(), social_graph.permitted(a, b, bits).tolist()
        for one, other, held, answers in zip(*columns, strict=True):
            if held not in verbs:
                kinds = social_graph.rules.named(held)
                named = (iri("leading", kinds[0]), *(iri("relationship", kind) for kind in kinds))
                verbs[held] = [HM.relatedTo, *map(NamedNode, named)]
            yield from ((nodes[one], verb, nodes[other]) for verb in verbs[held])
            if answers:
                yield nodes[one], HM.mayAnswer, nodes[other]


RELATIONSHIPS = TripleSource(_version, _statements)
