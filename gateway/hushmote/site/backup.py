"""A whole site in one zip file, which is checked before it counts as made."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from hushmote.errors import UserError
from hushmote.series.damage import check_file
from hushmote.site.folder import Site, sync_file
from hushmote.store.database import copy_database, is_database, open_unchecked
from hushmote.store.events import Event, EventKind
from hushmote.store.repair import write_repaired
from hushmote.store.store import Store
from hushmote.times import wall_clock_ms

MARK = b"Hushmote backup 1"  # the zip's comment

_FOLDERS = ("keys", "building", "drivers", "links", "mip", "models", "updates")
_CERTIFICATES = (".pem", ".crt", ".cer", ".key")  # in any folder of the site
_PASSING = ("-wal", "-shm", "-journal", ".draft", ".pyc")


class Backup(NamedTuple):
    files: int
    damage: str  # in the site's store, which the backup holds repaired


def back_up(site: Site, target: Path) -> Backup:
    """It needs room beside `target` for a copy of the store."""
    if target.exists():
        raise UserError(f"{target} exists, and has been left as it is. Name a new file.")
    if site.journal_file.exists():
        raise UserError("a rename, a deletion or an undo is under way. Try again when it has finished.")
    if not target.parent.is_dir():
        raise UserError(f"there is no folder {target.parent}")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
        draft, copy, damage = Path(folder, "draft"), Path(folder, "copy"), ""
        draft.touch(mode=0o600)
        with zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            archive.comment = MARK
            for path in _files(site):
                name = path.relative_to(site.folder).as_posix()
                if is_database(path):
                    damage += _copy_soundly(path, copy)
                    archive.write(copy, name)
                else:
                    archive.write(path, name)
        with zipfile.ZipFile(draft) as archive:
            if bad := archive.testzip():
                raise UserError(
                    f"{bad} did not read back as it was written. Is the disk at {target.parent} failing?"
                )
            count = len(archive.namelist())
        sync_file(draft)
        draft.replace(target)
    sync_file(target.parent)
    return Backup(count, damage)


def _copy_soundly(path: Path, copy: Path) -> str:
    """Says what had to be repaired in the copy."""
    copy_database(path, copy)
    damage, words = check_file(copy)
    if damage and not damage.can_be_repaired:
        raise UserError(f"{path} is damaged ({words}). No backup was made: restore an earlier one.")
    if damage:
        with closing(open_unchecked(copy)) as db:
            write_repaired(db, repaired := copy.with_name("repaired"))
        repaired.replace(copy)
        with Store.for_writing(copy) as store:
            message = f"the store was damaged ({words}), and was repaired for a backup"
            store.events.add(Event(EventKind.STORE_DAMAGED, wall_clock_ms(), message))
            store.commit()
    return words


def _files(site: Site) -> Iterator[Path]:
    """The store comes first, so that the backup has the key of every board in it."""
    if site.store_file.exists():
        yield site.store_file
    found = {*site.folder.glob("*.toml"), site.renames_file}
    found.update(path for name in _FOLDERS for path in (site.folder / name).rglob("*"))
    for suffix in _CERTIFICATES:
        found.update(site.folder.rglob(f"*{suffix}"))
    yield from sorted(path for path in found if path.is_file() and not path.name.endswith(_PASSING))
