"""What to tell the owner when the store cannot be used. A full disk calls for no restore."""

import sqlite3

MAKE_ROOM = "Check that the disk has room, and that the site's folder can be written."
REPAIR = (
    "Stop the gateway, and run `hushmote restore` with the latest backup. "
    "With none, move store.sqlite* out of the site: nodes need no flashing."
)

_OF_THE_DISK = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def is_of_the_disk(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _OF_THE_DISK
