"""Opens the store, brings an older one up to date, and copies and checkpoints one that is in use."""

import sqlite3
from contextlib import closing
from pathlib import Path

from hushmote.errors import UserError
from hushmote.store.audit_log import remove_secrets
from hushmote.store.checksums import decode_text
from hushmote.store.failures import MAKE_ROOM, REPAIR, is_of_the_disk
from hushmote.store.rows import SPARED, Rows
from hushmote.store.schema import layouts, migrations, run_scripts

_APPLICATION_ID = 0x48757368  # "Hush"
_LOGGED_SECRETS = 7  # the version of release 0.1.0

_MAGIC = b"SQLite format 3\0"

_CHECKPOINT_ROWS = 1000  # changed between two checkpoints; each is a page or two of the log
_LAST_RESORT_PAGES = 16_000
_CHECKPOINT = "PRAGMA wal_checkpoint(PASSIVE)"


def open_for_writing(path: Path) -> sqlite3.Connection:
    """A commit outlasts the process at once. It outlasts a power cut once the log is synced."""
    if not path.exists():
        path.touch(mode=0o600)
    db = sqlite3.connect(path)
    db.text_factory = decode_text
    version = _version(db, path)
    if version == _LOGGED_SECRETS:  # before the copy, which would keep them
        remove_secrets(db)
    if 0 < version < len(migrations()):
        copy_database(path, path.with_suffix(f".v{version}.sqlite"))  # which the earlier release can open
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA journal_size_limit = 32000000")
    _migrate(db, version)
    return db


def open_for_reading(path: Path) -> sqlite3.Connection:
    """A site where nothing has been stored yet reads as empty."""
    if path.exists():
        db = open_unchecked(path)
        version = _version(db, path)
        if version == len(migrations()):
            return db
        db.close()
        if version:
            raise UserError(f"{path} is from an earlier release. Start `hushmote run` once to upgrade it.")
    return open_empty(":memory:")


def open_empty(address: str | Path) -> sqlite3.Connection:
    """A new store that is no site's yet. An empty address gives a temporary file."""
    db = sqlite3.connect(address, check_same_thread=False)
    _migrate(db, 0)
    return db


def is_current(db: sqlite3.Connection) -> bool:
    """Is it a store of this release?"""
    query = "SELECT * FROM pragma_application_id, pragma_user_version"
    return bool(db.execute(query).fetchone() == (_APPLICATION_ID, len(migrations())))


def fill_in_checksums(db: sqlite3.Connection) -> None:
    """Of rows that SQL has made or changed, and left with NULL there."""
    for table, layout in layouts().items():
        db.create_function("row_checksum", -1, layout.checksum_of_bytes)
        cells = ", ".join(
            f"""iif(typeof("{name}") = 'text', CAST("{name}" AS BLOB), "{name}")""" for name in layout.columns
        )
        db.execute(f"UPDATE {table} SET checksum = row_checksum({cells}) WHERE checksum IS NULL")
    keep_spares(db)


def keep_spares(db: sqlite3.Connection) -> None:
    """Writes the second copy of each sound row that should have one."""
    for table in SPARED:
        layout = layouts()[table]
        for stored in db.execute(f"SELECT {layout.with_checksum} FROM {table}").fetchall():
            if layout.matches(stored):
                Rows(db, table).keep_spare(stored[:-1])


def _version(db: sqlite3.Connection, path: Path) -> int:
    try:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # it may quote a damaged schema
        advice = MAKE_ROOM if is_of_the_disk(error) else REPAIR
        raise UserError(f"{path} cannot be read ({error}). It has been left as it is. {advice}") from None
    if tables and application != _APPLICATION_ID:
        raise UserError(f"{path} is not a Hushmote store")
    if version > len(migrations()):
        raise UserError(f"{path} was written by a later release of Hushmote. Upgrade to open it.")
    return int(version)


def _migrate(db: sqlite3.Connection, version: int) -> None:
    """In one transaction, so that no store is left with rows that lack their checksums."""
    if scripts := migrations()[version:]:
        stamp = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {version + len(scripts)};"
        run_scripts(db, [*scripts, stamp])
        if version:
            fill_in_checksums(db)
        db.commit()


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


def open_unchecked(path: Path) -> sqlite3.Connection:
    """Read-only, whatever the file holds."""
    db = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False)
    db.text_factory = decode_text
    return db


class Checkpoints:
    """Moves the WAL into the store without holding up the writer.

    Left to itself, SQLite does that within a commit, and syncs twice. On an SD card a node may have stopped
    listening for its receipt by then.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._changes = db.total_changes
        db.execute(f"PRAGMA wal_autocheckpoint = {_LAST_RESORT_PAGES}")

    def is_due(self) -> bool:
        return self._db.total_changes - self._changes >= _CHECKPOINT_ROWS

    def copy_most_pages(self, path: Path) -> None:
        """For another thread. Each pass has only what was written during the one before."""
        with closing(sqlite3.connect(path)) as db:
            for _ in range(3):
                db.execute(_CHECKPOINT)

    def finish(self) -> None:
        """Between two commits. The log starts again from the top only once all of it has been moved."""
        self._db.execute(_CHECKPOINT)
        self._changes = self._db.total_changes
