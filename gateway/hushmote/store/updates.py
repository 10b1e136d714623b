"""Each board's latest update."""

import sqlite3
from dataclasses import astuple, dataclass

from hushmote.store.rows import Rows


@dataclass(slots=True)
class UpdateRow:
    board: int
    name: str
    contents: str
    size: int
    index_size: int
    state: str
    reached: int = 0  # the furthest byte that the node has asked for
    resume_ms: int = 0  # when a paused download goes on
    why: str = ""  # it failed


class Updates:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "updates")

    def of(self, board: int) -> UpdateRow | None:
        row = self._rows.first("WHERE board = ?", board)
        return UpdateRow(*row) if row else None

    def save(self, row: UpdateRow) -> None:
        self._rows.put(astuple(row))
