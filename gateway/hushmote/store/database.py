"""Opens the store, and brings an older one up to date."""

import sqlite3
from importlib.resources import files
from pathlib import Path

from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.store.copies import copy_database
from hushmote.store.failures import MAKE_ROOM, REPAIR, is_of_the_disk
from hushmote.store.secrets import remove_secrets

_APPLICATION_ID = 0x48757368  # "Hush"
_LOGGED_SECRETS = 7  # the version of release 0.1.0


def open_for_writing(path: Path) -> sqlite3.Connection:
    """A commit outlasts the process at once. It outlasts a power cut once the log is synced."""
    if not path.exists():
        path.touch(mode=0o600)
    db = sqlite3.connect(path)
    version = _version(db, path)
    if version == _LOGGED_SECRETS:  # before the copy, which would keep them
        remove_secrets(db)
    if 0 < version < len(_migrations()):
        copy_database(path, path.with_suffix(f".v{version}.sqlite"))  # which the earlier release can open
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA journal_size_limit = 32000000")
    _migrate(db, version)
    return db


def open_for_reading(
    path: Path, factory: type[sqlite3.Connection] = sqlite3.Connection
) -> sqlite3.Connection:
    """A site where nothing has been stored yet reads as empty."""
    if path.exists():
        address = f"{path.resolve().as_uri()}?mode=ro"
        db = sqlite3.connect(address, factory=factory, uri=True, check_same_thread=False)
        version = _version(db, path)
        if version == len(_migrations()):
            return db
        db.close()
        if version:
            raise UserError(f"{path} is from an earlier release. Start `hushmote run` once to upgrade it.")
    return open_in_memory()


def open_in_memory() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    _migrate(db, 0)
    return db


def _version(db: sqlite3.Connection, path: Path) -> int:
    try:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    except sqlite3.DatabaseError as error:
        advice = MAKE_ROOM if is_of_the_disk(error) else REPAIR
        raise UserError(f"{path} cannot be read ({error}). It has been left as it is. {advice}") from None
    if tables and application != _APPLICATION_ID:
        raise UserError(f"{path} is not a Hushmote store")
    if version > len(_migrations()):
        raise UserError(f"{path} was written by a later release of Hushmote. Upgrade to open it.")
    return int(version)


def _migrations() -> list[str]:
    scripts = sorted((files(__package__) / "migrations").iterdir(), key=lambda script: script.name)
    return [script.read_text() for script in scripts if script.name.endswith(".sql")]


def _migrate(db: sqlite3.Connection, version: int) -> None:
    db.create_function("composed", 1, composed, deterministic=True)
    for number, script in enumerate(_migrations()[version:], version + 1):
        stamp = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {number};"
        db.executescript(f"BEGIN; {script}\n{stamp} COMMIT;")
