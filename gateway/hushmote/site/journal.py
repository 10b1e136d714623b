"""Makes a correction whole or not at all, though it spans the store and several files.

It is written in the journal before anything changes, and from then on it counts as made. Every step can be
repeated, so if the process is killed, the next one to open the site takes all the steps again.
"""

import json
import sqlite3
import tomllib
from collections.abc import Iterator

import msgspec

from hushmote.errors import UserError
from hushmote.series.deleting import Steps, delete_range, delete_series, undo_import
from hushmote.site.config_editor import Draft, edited
from hushmote.site.folder import Site, sync_file, write_private
from hushmote.site.keys import drop_revoked, load_keys, revocation_file
from hushmote.site.references import removing
from hushmote.site.renaming import follow_renames, load_renames, renamed_files, settings_files
from hushmote.store.audit_log import AuditEntry, AuditLog
from hushmote.store.deletions import Deletions
from hushmote.store.imports import Imports, ImportState
from hushmote.store.names import Rename
from hushmote.store.store import Store


class Renaming(msgspec.Struct, tag=True):
    rename: Rename
    room: str  # to list the node in, if only its old name placed it there

    def files(self, site: Site) -> Iterator[Draft]:
        return renamed_files(site, self.rename, self.room)

    def steps(self, site: Site, store: Store) -> Steps:
        follow_renames(store, load_renames(site))
        yield


class Deletion(msgspec.Struct, tag=True):
    node: str
    series: list[int]  # that go whole
    ranges_ms: dict[int, tuple[int, int]]  # by series
    is_whole_node: bool
    log: list[AuditEntry]

    def files(self, site: Site) -> Iterator[Draft]:
        """site.toml comes first."""
        if not self.is_whole_node:
            return
        for path in settings_files(site):
            values = tomllib.loads((before := path.read_bytes()).decode("utf-8-sig"))
            after = edited(before, removing(values, self.node))
            if path == site.config_file and values and not tomllib.loads(after.decode("utf-8-sig")):
                after = edited(after, {("nodes",): {}})  # an empty file is taken for an accident
            if path == site.config_file or after != before:
                yield Draft(path, before, after)
        for key in load_keys(site):
            if key.node == self.node:
                yield Draft(revocation_file(site, key), None, json.dumps(key.node).encode())

    def steps(self, site: Site, store: Store) -> Steps:
        store.table(AuditLog).add_once(self.log)
        for number, range_ms in self.ranges_ms.items():
            yield from delete_range(store, store.series.get(number), *range_ms)
        yield from delete_series(store, [each for each in store.series.all() if each.id in self.series])
        if self.is_whole_node:
            store.table(Deletions).delete_node(self.node)


class Undo(msgspec.Struct, tag=True):
    number: int  # of the import
    log: list[AuditEntry]

    def files(self, site: Site) -> Iterator[Draft]:
        return iter(())

    def steps(self, site: Site, store: Store) -> Steps:
        store.table(AuditLog).add_once(self.log)
        if undone := store.table(Imports).get(self.number):
            store.table(Imports).save(undone._replace(state=ImportState.UNDONE))
            yield from undo_import(store, self.number)


Correction = Renaming | Deletion | Undo


def open_journal(site: Site, correction: Correction) -> None:
    """It names rows of the store, so what has been committed goes on the disk first."""
    _sync_store(site)
    write_private(site.journal_file, msgspec.json.encode(correction))


def close_journal(site: Site, correction: Correction) -> None:
    """After the store's last commit."""
    _sync_store(site)
    if isinstance(correction, Deletion) and correction.is_whole_node:
        drop_revoked(site, correction.node)
    site.journal_file.unlink()
    sync_file(site.folder)


def finish(site: Site) -> None:
    """For the holder of the lock, before it opens the store."""
    if not site.journal_file.exists():
        return
    try:
        correction: Correction = msgspec.json.decode(site.journal_file.read_bytes(), type=Correction)
        for draft in correction.files(site):
            draft.install()
            draft.sync()
        with Store.for_writing(site.store_file) as store:
            for _ in correction.steps(site, store):
                store.commit()
            store.commit()
            close_journal(site, correction)
    except (UserError, ValueError, sqlite3.Error) as problem:
        raise UserError(
            f"a correction was broken off, and cannot be finished: {problem}\n"
            f"Put that right and try again. To give the correction up, delete {site.journal_file}."
        ) from None
    for leftover in site.folder.glob("**/.*.draft"):
        leftover.unlink()


def _sync_store(site: Site) -> None:
    sync_file(site.store_file.with_name(site.store_file.name + "-wal"))
