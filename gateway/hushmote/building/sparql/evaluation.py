"""Answers one query from the graph."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import pyoxigraph

from hushmote.building.namespaces import HM, PREFIXES
from hushmote.building.snapshot import SiteSnapshot
from hushmote.building.sparql.protocol import Answer, Limits, Refused, Why
from hushmote.building.sparql.readings import Readings
from hushmote.building.sparql.results import written
from hushmote.building.sparql.sandbox import confined, opening_files
from hushmote.building.sparql.syntax_errors import NOT_KEYWORDS, explained
from hushmote.errors import UserError

_UPDATES = ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY")
_FORBIDDEN = dict.fromkeys(_UPDATES, "the graph is read-only. Edit site.toml, or import a file") | {
    "SERVICE": "a query cannot reach the network",
    "FROM": "there is one graph, and no other is fetched",
}


def answer(
    known: SiteSnapshot, graph: pyoxigraph.Store, query: str, accept: Sequence[str], limits: Limits
) -> Answer:
    # To the engine, a function that fails just has no value. That would pass for "no readings".
    failures: list[Exception] = []

    def watched(
        function: Callable[..., pyoxigraph.Literal | None],
    ) -> Callable[..., pyoxigraph.Literal | None]:
        def call(*arguments: object) -> pyoxigraph.Literal | None:
            try:
                with opening_files():
                    return None if failures else function(*arguments)
            except Exception as failure:
                failures.append(failure)
                return None

        return call

    functions: dict[pyoxigraph.NamedNode, Any] = {
        getattr(HM, name): watched(each) for name, each in Readings(known, graph).functions().items()
    }
    query = query.removeprefix("\ufeff")
    with confined(limits):
        _explain_if_forbidden(query)
        try:
            results = graph.query(query, prefixes=PREFIXES, custom_functions=functions)
            found = written(results, accept, limits.result_bytes)
        except SyntaxError as error:
            raise Refused(
                Why.MALFORMED, f"this is not valid SPARQL: {explained(str(error), query, PREFIXES)}"
            ) from None
        except (RuntimeError, UnicodeError) as error:
            raise Refused(Why.MALFORMED, f"the query cannot be run: {error}") from None
        except OSError:
            raise Refused(Why.FORBIDDEN, _FORBIDDEN["SERVICE"]) from None
    if failures:
        raise Refused(Why.MALFORMED, str(failures[0])) if isinstance(failures[0], UserError) else failures[0]
    return found


def _explain_if_forbidden(query: str) -> None:
    """Only for a clear message. The engine's `query` changes nothing, and `confined` keeps it indoors."""
    for word in re.findall(r"\w+", NOT_KEYWORDS.sub(" ", query).upper()):
        if word in _FORBIDDEN:
            raise Refused(Why.FORBIDDEN, f"{word} is not allowed: {_FORBIDDEN[word]}")
