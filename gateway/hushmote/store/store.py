"""One connection, with the queries for each part of the store."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from types import TracebackType
from typing import Self, TypeVar

from hushmote.store.boards import BOOT_BITS, Boards
from hushmote.store.bookmarks import Cursors, LastRun, Learnt, note_replacement
from hushmote.store.chunks import Chunks, Coding
from hushmote.store.contacts import Contacts
from hushmote.store.database import open_empty, open_for_reading, open_for_writing
from hushmote.store.devices import DeviceTables
from hushmote.store.events import Events
from hushmote.store.maintenance import Logs, Updates
from hushmote.store.marks import Marks
from hushmote.store.rows import Rows
from hushmote.store.series import SeriesTable
from hushmote.store.terms import Calibrations

Table = TypeVar("Table")
Result = TypeVar("Result")

_CACHE_KB = 256  # and only during a query, since the next commit would make it worthless anyway


class Store:
    """Writes gather in a transaction until `commit`. Closing drops what was not committed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.boards = Boards(db)
        self.cursors = Cursors(db)
        self.last_run = LastRun(db)
        self.learnt = Learnt(db)
        self.calibrations = Calibrations(db)
        self.chunks = Chunks(db)
        self.contacts = Contacts(db)
        self.devices = DeviceTables(db)
        self.events = Events(db)
        self.logs = Logs(db)
        self.marks = Marks(db)
        self.series = SeriesTable(db)
        self.updates = Updates(db)

    @classmethod
    def for_writing(cls, path: Path) -> Self:
        """Only for the holder of the site's lock."""
        return cls(open_for_writing(path))

    @classmethod
    def for_reading(cls, path: Path) -> Self:
        return cls(open_for_reading(path))

    @classmethod
    def in_memory(cls) -> Self:
        return cls(open_empty(":memory:"))

    def table(self, queries: Callable[[sqlite3.Connection], Table]) -> Table:
        """The queries of a feature that keeps a table of its own."""
        return queries(self._db)

    @property
    def changes(self) -> int:
        """Rises with each row that this connection writes."""
        return self._db.total_changes

    def serialize(self) -> bytes:
        self._db.commit()
        return self._db.serialize()

    def merge(self, serialized: bytes) -> None:
        """Takes over what nodes sent to another store, since replay runs each node into a store of its own.

        The other store's ids are moved up past ours. It must know other nodes than this one does.
        """
        db = self._db
        board, series, chunk, event = (
            Rows(db, it).last_id() for it in ("boards", "series", "chunks", "events")
        )
        boot = board << BOOT_BITS
        with closing(sqlite3.connect(":memory:")) as other:
            other.deserialize(serialized)
            codings = {
                row[0]: self.chunks.coding_id(Coding(*row[1:])) for row in Rows(other, "codings").select()
            }
            Rows(db, "calibrations").put_many(Rows(other, "calibrations").select())
            moves = {
                "boards": board,
                "revisions": board,
                "revision_units": board,
                "boots": boot,
                "contacts": boot,
                "series": series,
                "events": event,
            }
            for table, by in moves.items():
                Rows(db, table).put_many(
                    ((row[0] + by, *row[1:]) for row in Rows(other, table).select()), "INSERT"
                )
            Rows(db, "chunks").put_many(
                (row[0] + chunk, row[1] + series, row[2] + boot, *row[3:6], codings.get(row[6]), *row[7:])
                for row in Rows(other, "chunks").select()
            )

    def note_replacement(self, now_ms: int) -> None:
        note_replacement(self._db, now_ms)
        self.last_run.alerts_in_doubt.set(1)

    def begin(self) -> None:
        """Until `commit`, a reader sees the store as it is now, whatever the gateway adds."""
        self._db.execute("BEGIN")

    def commit(self) -> None:
        self._db.commit()

    def rollback(self) -> None:
        self._db.rollback()

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.close()


class Connections:
    """For any number of threads. A connection is made when none is free."""

    def __init__(self, store_file: Path) -> None:
        self._store_file = store_file
        self._idle: list[Store] = []

    def read(self, query: Callable[[Store], Result]) -> Result:
        try:
            store = self._idle.pop()
        except IndexError:
            store = Store.for_reading(self._store_file)
            store._db.execute(f"PRAGMA cache_size = {-_CACHE_KB}")
        store.begin()
        try:
            return query(store)
        finally:
            store.rollback()
            store._db.execute("PRAGMA shrink_memory")
            self._idle.append(store)

    def close(self) -> None:
        for store in self._idle:
            store.close()
