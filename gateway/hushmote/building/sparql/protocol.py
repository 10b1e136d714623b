"""The messages and limits shared by the gateway and the process that answers queries."""

from dataclasses import dataclass
from enum import StrEnum

from hushmote.errors import UserError

GRAPH_IRI = "urn:hushmote:graph"
MAX_QUERY_BYTES = 64_000

JSON, XML, CSV = "application/sparql-results+json", "application/sparql-results+xml", "text/csv"
TURTLE, N_TRIPLES, RDF_XML = "text/turtle", "application/n-triples", "application/rdf+xml"
TABLE_TYPES = JSON, XML, CSV  # for SELECT and ASK
GRAPH_TYPES = TURTLE, N_TRIPLES, RDF_XML  # for CONSTRUCT and DESCRIBE


class Why(StrEnum):
    MALFORMED = "malformed"
    FORBIDDEN = "forbidden"  # an update, SERVICE, or another graph
    NOT_ACCEPTABLE = "not_acceptable"  # this kind of query has none of the formats asked for
    QUERY_TOO_LARGE = "query_too_large"
    RESULT_TOO_LARGE = "result_too_large"
    TOO_SLOW = "too_slow"
    OUT_OF_MEMORY = "out_of_memory"
    BUSY = "busy"
    UNAVAILABLE = "unavailable"  # the site's own files are at fault, not the query


class Refused(UserError):
    def __init__(self, why: Why, message: str) -> None:
        super().__init__(message)
        self.why = why


@dataclass(frozen=True)
class Answer:
    media_type: str
    body: bytes


@dataclass(frozen=True)
class Limits:
    time_s: float = 10
    memory_bytes: int = 256_000_000  # on top of what the graph takes
    result_bytes: int = 16_000_000
    idle_s: float = 120  # then the process ends, and the next query has to load the graph again
