"""The process that answers queries. A request is a line of JSON; a reply is one too, and then a body."""

import json
import os
import sqlite3
import sys
import time
from pathlib import Path

from hushmote.building.graph import Graph
from hushmote.building.snapshot import SiteSnapshot, look
from hushmote.building.sparql.evaluation import answer
from hushmote.building.sparql.protocol import Limits, Refused, Why
from hushmote.errors import UserError
from hushmote.site.folder import Site
from hushmote.store.store import Store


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
                known = look(folder, store, time.time_ns() // 1_000_000, known)
                found = answer(known, graph.as_of(known), request["query"], request["accept"], limits)
            _reply(found.body, media_type=found.media_type)
        except (UserError, OSError, sqlite3.Error) as error:
            why = error.why if isinstance(error, Refused) else Why.UNAVAILABLE
            _reply(str(error).encode(errors="replace"), why=why)


def _reply(body: bytes, **head: str) -> None:
    sys.stdout.buffer.writelines((json.dumps({**head, "size": len(body)}).encode(), b"\n", body))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Limits(**json.loads(sys.argv[2])))
