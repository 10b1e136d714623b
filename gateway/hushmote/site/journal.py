"""Makes a correction whole or not at all, though it spans the store and several files.

It is written in the journal before anything changes, and from then on it counts as made. Every step can be
repeated, so if the process is killed, the next one to open the site takes all the steps again.
"""

from contextlib import suppress

import msgspec

from hushmote.errors import UserError
from hushmote.site.folder import Site, sync_file, write_private
from hushmote.site.lock import SiteBusy, locked
from hushmote.site.renaming import follow_renames, load_renames, renamed_files
from hushmote.store.names import Rename
from hushmote.store.store import Store


class Renaming(msgspec.Struct, tag=True):
    rename: Rename
    room: str  # to list the node in, if only its old name placed it there


Correction = Renaming


def open_journal(site: Site, correction: Correction) -> None:
    write_private(site.journal_file, msgspec.json.encode(correction))


def close_journal(site: Site) -> None:
    """After the store's last commit, which must be on the disk before the journal goes."""
    sync_file(site.store_file.with_name(site.store_file.name + "-wal"))
    site.journal_file.unlink()
    sync_file(site.folder)


def finish_if_free(site: Site) -> None:
    """For a process that is about to read the site. One that holds the lock is finishing it already."""
    with suppress(SiteBusy), locked(site):
        finish(site)


def finish(site: Site) -> None:
    """For the holder of the lock, before it opens the store."""
    if not site.journal_file.exists():
        return
    try:
        correction = msgspec.json.decode(site.journal_file.read_bytes(), type=Correction)
        for draft in renamed_files(site, correction.rename, correction.room):
            draft.install()
            draft.sync()
        with Store.for_writing(site.store_file) as store:
            follow_renames(store, load_renames(site))
            store.commit()
            close_journal(site)
    except (UserError, ValueError) as problem:
        raise UserError(
            f"the correction in {site.journal_file} was broken off, and cannot be finished: {problem}"
        ) from None
    for leftover in site.folder.glob("**/.*.draft"):
        leftover.unlink()
