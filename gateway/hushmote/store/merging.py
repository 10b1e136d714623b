"""Takes over what nodes sent to another store. Replay runs each node into a store of its own."""

import sqlite3
from contextlib import closing

from hushmote.store.boards import BOOT_BITS
from hushmote.store.chunks import Chunks, Coding
from hushmote.store.rows import Rows


def merge(db: sqlite3.Connection, serialized: bytes) -> None:
    """The other store's ids are moved up past ours. It must know other nodes than this one does."""
    board, series, chunk, event = (Rows(db, it).last_id() for it in ("boards", "series", "chunks", "events"))
    boot = board << BOOT_BITS
    with closing(sqlite3.connect(":memory:")) as other:
        other.deserialize(serialized)
        codings = {row[0]: Chunks(db).coding_id(Coding(*row[1:])) for row in Rows(other, "codings").select()}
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
