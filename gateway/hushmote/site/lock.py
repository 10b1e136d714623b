"""One process writes a site. The kernel frees the lock however that process ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hushmote.errors import UserError
from hushmote.site.folder import Site


class SiteBusy(UserError):
    pass


@contextmanager
def locked(site: Site) -> Iterator[None]:
    with (site.folder / "lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SiteBusy(
                f"another hushmote process is writing to {site.folder}. Stop it, or let it finish."
            ) from None
        yield


def settled(site: Site) -> Site:
    """Finishes any correction that was broken off, so that nobody reads half of one.

    If another process holds the lock, that one is finishing it already.
    """
    if os.path.exists(site.journal_file):  # noqa: PTH110  # pathlib's raises for a name that is too long
        from hushmote.site.journal import finish  # it loads the store and numpy, which few commands need

        with suppress(SiteBusy), locked(site):
            finish(site)
    return site
