"""The worker itself. Pickled requests come on standard input, and each runs on a thread.

It only reads the store, and ends as soon as the gateway has gone.
"""

import logging
import os
import pickle
import signal
import struct
import sys
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import BinaryIO, NamedTuple

from hushmote.analyses.base import Analysis, Step, take_step
from hushmote.analyses.registry import all_analyses
from hushmote.config.settings import SiteConfig
from hushmote.daemon.process import give_back, share_one_heap
from hushmote.state.present import Source, State
from hushmote.store.failures import is_damage
from hushmote.store.rows import suspects
from hushmote.store.store import Connections, Store

log = logging.getLogger("hushmote.worker")

LENGTH = struct.Struct("!Q")  # before each pickle
_NICENESS = 10
_HEAVY_S = 0.05  # of CPU. Such work has needed memory that the worker should not hold until the next round


class Update(NamedTuple):
    """What has changed since the last request."""

    config: SiteConfig | None = None
    sources: Mapping[str, Source] = {}
    gone: Collection[str] = ()
    is_afresh: bool = False


class Request(NamedTuple):
    number: int
    function: Callable[..., object]
    arguments: tuple[object, ...]
    update: Update | None  # with one, the function is given the `Site` first


class Reply(NamedTuple):
    number: int
    result: object
    error: Exception | None
    suspects: set[str]  # the tables in which damage was met


class Site(NamedTuple):
    connections: Connections
    analyses: Mapping[str, Analysis]
    config: SiteConfig
    sources: Mapping[str, Source]

    def updated(self, update: Update) -> "Site":
        kept = {name: each for name, each in self.sources.items() if name not in update.gone}
        analyses = _fresh_analyses() if update.is_afresh else self.analyses
        return Site(self.connections, analyses, update.config or self.config, kept | dict(update.sources))


def step(site: Site, analysis: str, now_ms: int) -> Step:
    state = State(now_ms, site.sources)
    return site.connections.read(lambda store: take_step(site.analyses[analysis], site.config, state, store))


def take(site: Site) -> None:
    """The request's update is all that it brings."""


def read(site: Site, query: Callable[[Store], object]) -> object:
    return site.connections.read(query)


def serve(store_file: Path) -> None:
    os.nice(_NICENESS)
    share_one_heap()
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # or a terminal may stop it for logging
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    requests, replies, writing = sys.stdin.buffer, os.fdopen(os.dup(1), "wb"), Lock()
    os.dup2(2, 1)  # whatever a library prints must not pass for a reply
    site, threads = (
        Site(Connections(store_file), _fresh_analyses(), SiteConfig({}), {}),
        ThreadPoolExecutor(16),
    )
    while len(head := requests.read(LENGTH.size)) == LENGTH.size:
        request: Request = pickle.loads(requests.read(*LENGTH.unpack(head)))
        if request.update:
            site = site.updated(request.update)
            request = request._replace(arguments=(site, *request.arguments))
        threads.submit(_answer, request, replies, writing)
    os._exit(0)  # without waiting for the threads


def _answer(request: Request, replies: BinaryIO, writing: Lock) -> None:
    began_s = time.thread_time()
    try:
        data = pickle.dumps(Reply(request.number, request.function(*request.arguments), None, _met()))
    except Exception as error:
        if request.function is step and not is_damage(error):  # the traceback cannot travel
            log.exception("the %s analysis failed, and will be tried again", request.arguments[1])
        try:
            data = pickle.dumps(Reply(request.number, None, pickle.loads(pickle.dumps(error)), _met()))
        except Exception:
            data = pickle.dumps(Reply(request.number, None, RuntimeError(repr(error)), _met()))
    with writing, suppress(BrokenPipeError):
        replies.write(LENGTH.pack(len(data)) + data)
        replies.flush()
    if time.thread_time() - began_s > _HEAVY_S:
        give_back()


def _fresh_analyses() -> dict[str, Analysis]:
    return {each.name: each for each in all_analyses()}


def _met() -> set[str]:
    met = set(suspects)
    suspects.difference_update(met)
    return met


if __name__ == "__main__":
    from hushmote.daemon import worker_process  # pickles name its classes so, and not as __main__'s

    worker_process.serve(Path(sys.argv[1]))
