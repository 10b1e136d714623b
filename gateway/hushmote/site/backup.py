"""A whole site in one zip file, which is checked before it counts as made."""

import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from hushmote.errors import UserError
from hushmote.site.folder import Site, sync_file
from hushmote.store.copies import copy_database, damage_in, is_database

MARK = b"Hushmote backup 1"  # the zip's comment

_FOLDERS = ("keys", "building", "drivers", "links", "models", "updates")
_SUFFIXES = (".toml", ".pem", ".crt", ".key")  # of files beside site.toml
_PASSING = ("-wal", "-shm", "-journal", ".draft", ".pyc")


def back_up(site: Site, target: Path) -> int:
    """Says how many files it holds. It needs room beside `target` for a copy of the store."""
    if target.exists():
        raise UserError(f"{target} exists, and has been left as it is. Name a new file.")
    if not target.parent.is_dir():
        raise UserError(f"there is no folder {target.parent}")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
        draft, copy = Path(folder, "draft"), Path(folder, "copy")
        draft.touch(mode=0o600)
        with zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            archive.comment = MARK
            for path in _files(site):
                name = path.relative_to(site.folder).as_posix()
                if is_database(path):
                    copy_database(path, copy)
                    if damage := damage_in(copy):
                        raise UserError(
                            f"{path} is damaged ({damage}). No backup was made: restore an earlier one."
                        )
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
    return count


def _files(site: Site) -> Iterator[Path]:
    """The store comes first, so that the backup has the key of every board in it."""
    if site.store_file.exists():
        yield site.store_file
    yield from sorted(path for path in site.folder.iterdir() if path.suffix in _SUFFIXES and path.is_file())
    for name in _FOLDERS:
        found = sorted((site.folder / name).rglob("*"))
        yield from (path for path in found if path.is_file() and not path.name.endswith(_PASSING))
