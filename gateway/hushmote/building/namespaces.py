"""The vocabularies of the graph. Queries need not declare these prefixes."""

from pyoxigraph import NamedNode

from hushmote.building.naming import BASE

PREFIXES = {
    "bot": "https://w3id.org/bot#",
    "brick": "https://brickschema.org/schema/Brick#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "quantitykind": "http://qudt.org/vocab/quantitykind/",
    "qudt": "http://qudt.org/schema/qudt/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "schema": "http://schema.org/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "sosa": "http://www.w3.org/ns/sosa/",
    "ssn": "http://www.w3.org/ns/ssn/",
    "ssn-system": "http://www.w3.org/ns/ssn/systems/",
    "unit": "http://qudt.org/vocab/unit/",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "concept": f"{BASE}concept:",
    "hm": f"{BASE}term:",
} | {kind: f"{BASE}{kind}:" for kind in ("building", "storey", "room", "node", "relationship", "leading")}


class Vocabulary:
    """`BOT.Space` is that term's node."""

    def __init__(self, prefix: str) -> None:
        self._namespace = PREFIXES[prefix]

    def __getattr__(self, term: str) -> NamedNode:
        setattr(self, term, node := NamedNode(self._namespace + term))
        return node


BOT, HM, OWL, RDF, RDFS, SKOS, SOSA, SSN, XSD = map(
    Vocabulary, ("bot", "hm", "owl", "rdf", "rdfs", "skos", "sosa", "ssn", "xsd")
)
