"""How a command changes a site: through the gateway if one is running, and else under the lock."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from hushmote.daemon.config_loader import ConfigLoader
from hushmote.daemon.control import connect
from hushmote.site.folder import Site
from hushmote.site.lock import SiteBusy

_TRIES, _PAUSE_S = 20, 0.1  # a gateway that has just taken the lock is about to listen


@contextmanager
def session(site: Site) -> Iterator[Callable[..., Any]]:
    """Gives a function to call with an action's name and arguments."""
    (declarations := ConfigLoader(site)).read()
    with ExitStack() as stack:
        yield _open(site, declarations, stack)


def _open(site: Site, declarations: ConfigLoader, stack: ExitStack) -> Callable[..., Any]:
    for _ in range(_TRIES):
        try:
            return stack.enter_context(connect(site))
        except (FileNotFoundError, ConnectionRefusedError):
            from hushmote.daemon.alone import alone  # most of the gateway, so only if none is running
        try:
            return stack.enter_context(alone(site, declarations))
        except SiteBusy:
            time.sleep(_PAUSE_S)
    return stack.enter_context(alone(site, declarations))
