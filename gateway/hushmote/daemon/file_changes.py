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
_UNNOTICED_S = 30  # the kernel tells nothing of edits over NFS, and may have no watches to spare


async def file_changes(site: Site, applied: object) -> AsyncIterator[None]:
    """Yields once the files hold still, so that nobody reads one that an editor has half written."""
    with ExitStack() as stack:
        inotify = None
        with suppress(OSError):
            inotify = stack.enter_context(Inotify())
        while True:
            folders = site.folder, site.config_file.resolve().parent, site.keys_folder, site.folder / FOLDER
            if inotify:
                for folder in folders:  # each time, since one may be new
                    with suppress(OSError):
                        inotify.add_watch(folder, _EVENTS)
            if (seen := declared_stamp(site)) == applied:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_UNNOTICED_S):
                        await (inotify.get() if inotify else asyncio.Event().wait())
                continue
            await asyncio.sleep(_STILL_S)
            if declared_stamp(site) == seen:
                applied = seen
                yield
