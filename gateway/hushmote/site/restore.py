"""Brings a site back from a backup. The store is replaced; other files that survived stay."""

import errno
import lzma
import os
import shutil
import tempfile
import time
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from hushmote.config.table import read_toml
from hushmote.errors import UserError
from hushmote.series.damage import check_file
from hushmote.site.backup import MARK
from hushmote.site.folder import Site, sync_file
from hushmote.site.keys import read_key
from hushmote.site.lock import locked
from hushmote.site.renaming import follow_renames, load_renames
from hushmote.store.database import is_database
from hushmote.store.events import Event, EventKind
from hushmote.store.store import Store
from hushmote.times import wall_clock_ms

_BESIDE_A_DATABASE = ("-wal", "-shm", "-journal", "")
_DAMAGE = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError


@dataclass
class Restored:
    aside: Path  # where replaced files went
    replaced: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # settings that differ from the backup's


def restore(backup: Path, site: Site) -> Restored:
    """Nothing in the site changes until the whole backup has been unpacked and checked."""
    restored = Restored(site.folder / time.strftime("before-restore-%Y%m%d-%H%M%S"))
    with _opened(backup) as archive:
        site.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(site), tempfile.TemporaryDirectory(dir=site.folder, prefix=".restore-") as folder:
            staged = Site(Path(folder))
            _unpack(archive, backup, staged)
            paths = sorted(path for path in staged.folder.rglob("*") if path.is_file())
            for path in sorted(paths, key=lambda path: path == staged.store_file):  # the store last
                _put_back(path, path.relative_to(staged.folder), site, restored)
            with Store.for_writing(site.store_file) as store:
                follow_renames(store, load_renames(site))  # those made since the backup
                store.commit()
            sync_file(site.folder)
    return restored


def _opened(backup: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(backup)
    except _DAMAGE:
        raise UserError(f"{backup} is not a backup, or has been cut short") from None
    if archive.comment != MARK:
        raise UserError(f"{backup} was not made by this release's `hushmote backup`")
    if min(len(archive.infolist()), 0xFFFF) != _stated_count(backup):
        raise UserError(f"{backup} is damaged (its list of files is cut short). The site is as it was.")
    return archive


def _stated_count(backup: Path) -> int:
    """From the zip's last record. zipfile ignores it, so one wrong length can hide files in silence."""
    with backup.open("rb") as file:
        file.seek(-len(MARK) - 12, os.SEEK_END)
        return int.from_bytes(file.read(2), "little")


def _unpack(archive: zipfile.ZipFile, backup: Path, staged: Site) -> None:
    needed, free = sum(entry.file_size for entry in archive.infolist()), shutil.disk_usage(staged.folder).free
    if needed > free:
        raise UserError(f"{backup} needs {needed // 10**6} MB, and the disk has {free // 10**6} MB free")
    try:
        archive.extractall(staged.folder)
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # it is the disk's own
            raise
        raise UserError(f"{backup} is damaged ({error}). The site is as it was.") from None
    if staged.store_file.exists() and (damage := check_file(staged.store_file).words):
        raise UserError(f"the store in {backup} is damaged ({damage}). The site is as it was.")
    with Store.for_writing(staged.store_file) as store:
        store.note_replacement(now_ms := wall_clock_ms())
        store.events.add(Event(EventKind.RESTORE, now_ms, f"the site was restored from {backup.name}"))
        store.commit()


def _put_back(staged: Path, name: Path, site: Site, restored: Restored) -> None:
    target = site.folder / name
    if target.exists() and target != site.store_file and _is_sound(target, site):
        if target.suffix == ".toml" and target.read_bytes() != staged.read_bytes():
            restored.kept.append(str(name))
            target = target.with_name(f"{target.name}.from-backup")
        else:
            return
    else:
        # Its log too, which SQLite would otherwise play into the restored file.
        for old in filter(Path.exists, (Path(f"{target}{suffix}") for suffix in _BESIDE_A_DATABASE)):
            (restored.aside / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            old.replace((restored.aside / name).with_name(old.name))
            restored.replaced += [str(name)] if old == target else []
    for folder in reversed(name.parents):  # `parents=True` would leave the upper ones open to all
        (site.folder / folder).mkdir(mode=0o700, exist_ok=True)
    staged.chmod(0o600)
    sync_file(staged)
    staged.replace(target)
    sync_file(target.parent)


def _is_sound(path: Path, site: Site) -> bool:
    """A power cut leaves files empty or full of rubbish."""
    try:
        if path.suffix == ".toml":
            read_toml(path)
        elif path.parent == site.keys_folder and path.suffix == ".json":
            read_key(path)
    except UserError:
        return False
    return path.stat().st_size > 0 and not (is_database(path) and check_file(path).damage)
