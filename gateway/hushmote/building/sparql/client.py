"""Runs queries in a child process, because nothing else can stop one. It lives while it is in use."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from hushmote.building.sparql.protocol import GRAPH_IRI, MAX_QUERY_BYTES, Answer, Limits, Refused, Why
from hushmote.subprocesses import kill

_MOST_WAITING = 8
_LOADING_S = 120  # for the graph, before a query's own time starts


class Sparql:
    def __init__(self, site_folder: Path, limits: Limits | None = None) -> None:
        self._folder = site_folder
        self._limits = limits or Limits()
        self._child: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._dismissal: asyncio.TimerHandle | None = None

    async def ask(self, query: str, accept: Sequence[str] = (), graphs: Sequence[str] = ()) -> Answer:
        """Raises `Refused`. `accept` has media types, the best first, and `graphs` the dataset's IRIs."""
        if len(query.encode(errors="replace")) > MAX_QUERY_BYTES:
            raise Refused(Why.QUERY_TOO_LARGE, f"the query is over the limit of {MAX_QUERY_BYTES:,} bytes")
        if set(graphs) - {GRAPH_IRI}:
            raise Refused(Why.FORBIDDEN, f"there is one graph, {GRAPH_IRI}, and no other is fetched")
        if self._waiting >= _MOST_WAITING:
            raise Refused(Why.BUSY, f"{_MOST_WAITING} queries are waiting. Try again shortly.")
        self._waiting += 1
        try:
            async with self._turn:
                head, body = await self._exchange({"query": query, "accept": list(accept)})
        finally:
            self._waiting -= 1
        if "why" in head:
            raise Refused(Why(head["why"]), body.decode())
        return Answer(head["media_type"], body)

    async def close(self) -> None:
        if self._dismissal:
            self._dismissal.cancel()
        if child := self._child:
            self._child = None
            kill(child)
            await child.communicate()

    async def _exchange(self, request: dict[str, object]) -> tuple[dict[str, str], bytes]:
        child = await self._running()
        assert child.stdin
        assert child.stdout
        try:
            async with asyncio.timeout(_LOADING_S + self._limits.time_s):
                child.stdin.write(json.dumps(request).encode() + b"\n")
                head = json.loads(await child.stdout.readuntil())
                body = await child.stdout.readexactly(head["size"])
        except asyncio.IncompleteReadError:
            self._child = None
            _, last_words = await child.communicate()
            raise self._cause_of_death(child.returncode, last_words.decode(errors="replace")) from None
        except TimeoutError:
            await self.close()
            raise Refused(Why.UNAVAILABLE, f"the graph took over {_LOADING_S} s to load") from None
        except asyncio.CancelledError:  # or the next caller would get this one's answer
            await self.close()
            raise
        self._dismissal = asyncio.get_running_loop().call_later(self._limits.idle_s, child.stdin.close)
        return head, body

    async def _running(self) -> asyncio.subprocess.Process:
        if self._dismissal:
            self._dismissal.cancel()
        child = self._child
        if not (child and child.returncode is None and child.stdin and not child.stdin.is_closing()):
            await self.close()
            child = self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", f"{__package__}.worker"),
                *(self._folder.absolute(), json.dumps(asdict(self._limits))),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent
            )
        return child

    def _cause_of_death(self, status: int | None, last_words: str) -> Refused:
        if status == -signal.SIGALRM:
            return Refused(Why.TOO_SLOW, f"the query was stopped at the limit of {self._limits.time_s:g} s")
        if status == -signal.SIGSEGV:
            return Refused(Why.OUT_OF_MEMORY, "the query nests too deeply")
        if status in (-signal.SIGABRT, -signal.SIGKILL) or "MemoryError" in last_words:
            limit = f"{self._limits.memory_bytes // 10**6} MB"
            return Refused(Why.OUT_OF_MEMORY, f"the query was stopped at the limit of {limit} of memory")
        cause = last_words.strip().rpartition("\n")[2]
        return Refused(
            Why.UNAVAILABLE, f"the process that answers queries ended with status {status}: {cause}"
        )
