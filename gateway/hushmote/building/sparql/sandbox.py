"""The kernel's limits on the process that answers queries."""

import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from hushmote.building.sparql.protocol import Limits

_USUAL_DESCRIPTORS = resource.getrlimit(resource.RLIMIT_NOFILE)[0]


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
    if sys.platform != "linux":  # macOS does not enforce this limit
        return resource.RLIM_INFINITY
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
