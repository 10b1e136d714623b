"""Copies of an SQLite file that is in use."""

import sqlite3
from contextlib import closing
from pathlib import Path

from hushmote.errors import UserError
from hushmote.store.checksums import decode_text

_MAGIC = b"SQLite format 3\0"


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def copy_database(source: Path, target: Path) -> None:
    """As it was at one moment. The writer is not held up."""
    target.unlink(missing_ok=True)
    target.touch(mode=0o600)
    try:
        with closing(open_unchecked(source)) as db, closing(sqlite3.connect(target)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, with no log beside it
    except sqlite3.DatabaseError as error:
        target.unlink()
        raise UserError(f"{source} cannot be copied to {target.parent} ({error})") from None


def open_unchecked(path: Path, factory: type[sqlite3.Connection] = sqlite3.Connection) -> sqlite3.Connection:
    """Read-only, whatever the file holds."""
    db = sqlite3.connect(
        f"{path.resolve().as_uri()}?mode=ro", factory=factory, uri=True, check_same_thread=False
    )
    db.text_factory = decode_text
    return db
