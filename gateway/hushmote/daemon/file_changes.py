"""Waits for site.toml, the keys or the building's files to change."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress

from asyncinotify import Inotify, Mask

from hushmote.building.files import FOLDER
from hushmote.daemon.config_loader import declared_stamp
from hushmote.site.folder import Site

_EVENTS = Mask.CLOSE_WRITE | Mask.MOVE | Mask.CREATE | Mask.DELETE | Mask.ATTRIB
_STILL_S = 0.4
_UNWATCHED_S = 30  # when the kernel has no watches to spare
_UNNOTICED_S = 300  # it tells nothing of edits over NFS


async def file_changes(site: Site, applied: object) -> AsyncIterator[None]:
    """Yields once the files hold still, so that nobody reads one that an editor has half written."""
    with ExitStack() as stack:
        inotify = None
        with suppress(OSError):
            inotify = stack.enter_context(Inotify())
        while True:
            folders = site.folder, site.config_file.resolve().parent, site.keys_folder, site.folder / FOLDER
            pause_s = _UNNOTICED_S if inotify else _UNWATCHED_S
            for folder in folders:  # each time, since one may be new
                try:
                    if inotify:
                        inotify.add_watch(folder, _EVENTS)
                except FileNotFoundError:  # its parent's watch will tell when it is made
                    continue
                except OSError:
                    pause_s = _UNWATCHED_S
            if (seen := declared_stamp(site)) == applied:
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause_s):
                        await (inotify.get() if inotify else asyncio.Event().wait())
                continue
            await asyncio.sleep(_STILL_S)
            if declared_stamp(site) == seen:
                applied = seen
                yield
