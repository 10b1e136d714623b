"""The process that answers queries, under the kernel's limits.

A request is a line of JSON. A reply is one too, and then a body.
"""

import json
import os
import re
import resource
import signal
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import pyoxigraph

from hushmote.building.graph import Graph
from hushmote.building.namespaces import HM, PREFIXES
from hushmote.building.snapshot import SiteSnapshot, take_snapshot
from hushmote.building.sparql.protocol import Answer, Limits, Refused, Why
from hushmote.building.sparql.readings import Readings
from hushmote.building.sparql.results import written
from hushmote.building.sparql.syntax_errors import NOT_KEYWORDS, explained
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.store.store import Store
from hushmote.times import wall_clock_ms

_USUAL_DESCRIPTORS = resource.getrlimit(resource.RLIMIT_NOFILE)[0]

_UPDATES = ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY")
_FORBIDDEN = dict.fromkeys(_UPDATES, "the graph is read-only. Edit site.toml, or import a file") | {
    "SERVICE": "a query cannot reach the network",
    "FROM": "there is one graph, and no other is fetched",
}


@contextmanager
def confined(limits: Limits) -> Iterator[None]:
    """With no descriptor to be had, no socket or file can be opened, however a query is spelt.

    SIGALRM has no handler, so it ends the process even inside the engine, and even if the parent has gone.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    with _limited(resource.RLIMIT_AS, _most_bytes(limits)), _limited(resource.RLIMIT_NOFILE, 0):
        signal.setitimer(signal.ITIMER_REAL, limits.time_s)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


def opening_files() -> AbstractContextManager[None]:
    """For our own functions, during which the engine waits. SQLite and numpy open files as they go."""
    return _limited(resource.RLIMIT_NOFILE, _USUAL_DESCRIPTORS)


def _most_bytes(limits: Limits) -> int:
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    return pages * resource.getpagesize() + limits.memory_bytes


@contextmanager
def _limited(what: int, most: int) -> Iterator[None]:
    before, hard = resource.getrlimit(what)
    resource.setrlimit(what, (most if hard == resource.RLIM_INFINITY else min(most, hard), hard))
    try:
        yield
    finally:
        resource.setrlimit(what, (before, hard))


def _answer(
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
    """Only for a clear message: the engine's `query` cannot write, and `confined` allows it no socket."""
    for word in re.findall(r"\w+", NOT_KEYWORDS.sub(" ", query).upper()):
        if word in _FORBIDDEN:
            raise Refused(Why.FORBIDDEN, f"{word} is not allowed: {_FORBIDDEN[word]}")


def serve(folder: Path, limits: Limits) -> None:
    """Until the parent goes."""
    os.nice(5)  # frames come first
    graph = Graph()
    known: SiteSnapshot | None = None
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            with Store.for_reading(Site(folder).store_file) as store:
                store.begin()
                known = take_snapshot(folder, store, wall_clock_ms(), known)
                found = _answer(known, graph.as_of(known), request["query"], request["accept"], limits)
            _reply(found.body, media_type=found.media_type)
        except (UserError, OSError, sqlite3.Error) as error:
            why = error.why if isinstance(error, Refused) else Why.UNAVAILABLE
            _reply(str(error).encode(errors="replace"), why=why)


def _reply(body: bytes, **head: str) -> None:
    sys.stdout.buffer.writelines((json.dumps({**head, "size": len(body)}).encode(), b"\n", body))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Limits(**json.loads(sys.argv[2])))
