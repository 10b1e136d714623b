"""Finds how far a series' next chunks reach, without decoding them."""

import sqlite3

_MOST_CHUNKS = 64  # a chunk's gaps take memory too, but are not among its readings


class Lookahead:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def reach_ms(self, series: int, boot: int, from_ms: int, readings: int) -> int | None:
        """The end of the chunks that hold about so many readings, on the boot's clock. None if no more."""
        last_ms: int | None = None
        rows = self._db.execute(
            "SELECT last_ms, readings FROM chunks WHERE series = ? AND boot = ? AND last_ms >= ?"
            " ORDER BY last_ms LIMIT ?",
            (series, boot, from_ms, _MOST_CHUNKS),
        )
        for row in rows.fetchall():
            last_ms, readings = row[0], readings - row[1]
            if readings <= 0:
                break
        return last_ms
