"""Writes a query's results in the format that was asked for, up to a size."""

import io
import re
from collections.abc import Sequence
from typing import Any

from pyoxigraph import (
    Literal,
    NamedNode,
    QueryBoolean,
    QueryResultsFormat,
    QuerySolutions,
    QueryTriples,
    RdfFormat,
)

from hushmote.building.sparql.protocol import CSV, GRAPH_TYPES, TABLE_TYPES, Answer, Refused, Why
from hushmote.series.export import csv_cells

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class _Bounded(io.BytesIO):
    def __init__(self, most_bytes: int) -> None:
        super().__init__()
        self._most_bytes = most_bytes

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > self._most_bytes:
            limit = f"{self._most_bytes / 1e6:g} MB"
            raise Refused(
                Why.RESULT_TOO_LARGE, f"the result is over the limit of {limit}. Use LIMIT and OFFSET."
            )
        return super().write(data)


def written(
    results: QuerySolutions | QueryBoolean | QueryTriples, accept: Sequence[str], most_bytes: int
) -> Answer:
    media_type = _chosen(GRAPH_TYPES if isinstance(results, QueryTriples) else TABLE_TYPES, accept)
    body = _Bounded(most_bytes)
    if isinstance(results, QueryTriples):
        results.serialize(body, RdfFormat.from_media_type(media_type))
    elif isinstance(results, QuerySolutions) and media_type == CSV:
        body.write(",".join(variable.value for variable in results.variables).encode() + b"\r\n")
        for row in results:
            # A row of one empty cell must not read as a blank line.
            body.write((",".join(map(_cell, row)) or '""').encode() + b"\r\n")
    else:
        results.serialize(body, QueryResultsFormat.from_media_type(media_type))
    return Answer(media_type, body.getvalue())


def _chosen(offered: Sequence[str], accept: Sequence[str]) -> str:
    for wanted in accept or ["*/*"]:
        for media_type in offered:
            # Most clients that ask for plain JSON or XML mean the form of it that SPARQL has.
            plain = "application/" + media_type.rpartition("+")[2]
            if wanted in (media_type, plain, "*/*", media_type.partition("/")[0] + "/*"):
                return media_type
    raise Refused(Why.NOT_ACCEPTABLE, f"this kind of query is answered as {', '.join(offered)}")


def _cell(term: object) -> str:
    """As SPARQL's CSV has it, except that a spreadsheet must not run a name as a formula."""
    if isinstance(term, Literal | NamedNode):
        return term.value if _NUMBER.fullmatch(term.value) else csv_cells(term.value)
    return "" if term is None else csv_cells(str(term))
