"""Copies of an SQLite file that is in use, and checks of them."""

import sqlite3
from contextlib import closing
from pathlib import Path

from hushmote.errors import UserError
from hushmote.store.failures import MAKE_ROOM, is_of_the_disk

_MAGIC = b"SQLite format 3\0"


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def copy_database(source: Path, target: Path) -> None:
    """As it was at one moment. The writer is not held up."""
    target.unlink(missing_ok=True)
    target.touch(mode=0o600)
    try:
        with closing(_read_only(source)) as db, closing(sqlite3.connect(target)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, with no log beside it
    except sqlite3.DatabaseError as error:
        target.unlink()
        raise UserError(f"{source} cannot be copied to {target.parent} ({error})") from None


def damage_in(path: Path) -> str:
    """The first thing that SQLite finds wrong, or nothing. It reads the whole file."""
    try:
        with closing(_read_only(path)) as db:
            finding = str(db.execute("PRAGMA integrity_check(1)").fetchone()[0])
    except sqlite3.DatabaseError as error:
        if is_of_the_disk(error):
            raise UserError(f"{path} cannot be checked ({error}). {MAKE_ROOM}") from None
        return str(error)
    return "" if finding == "ok" else " ".join(finding.split())


def _read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
