"""Classifies SQLite's errors, and gives the owner advice for each kind."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

MAKE_ROOM = "Check that the disk has room, and that the site's folder can be written."
RESTART = "Start or restart the gateway, which repairs it."
REPAIR = (
    "Stop the gateway, and run `hushmote restore` with the latest backup. "
    "With none, move store.sqlite* out of the site: nodes need no flashing."
)

_OF_THE_DISK = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


class Damaged(sqlite3.DatabaseError):
    """A row does not match its checksum, or is missing."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def is_of_the_disk(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _OF_THE_DISK


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT


@contextmanager
def up_to_damage() -> Iterator[None]:
    """Ends its block, with no error, where that meets damage."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
