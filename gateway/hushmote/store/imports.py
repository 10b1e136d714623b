"""Which history each import has stored, so that it can be taken back."""

import json
import sqlite3
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from hushmote.store.rows import Rows


class ImportState(StrEnum):
    UNFINISHED = auto()  # under way, or broken off
    STORED = auto()
    UNDONE = auto()


class Import(NamedTuple):
    id: int
    time_ms: int
    files: list[str]  # the paths that were given
    building: list[str]  # the names under which it kept files of the building
    state: ImportState


class Piece(NamedTuple):
    series: int
    first_chunk: int
    last_chunk: int  # before the first, if nothing was stored
    first_ms: int
    last_ms: int
    stored: int
    known: int


class Imports:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._imports, self._pieces = Rows(db, "imports"), Rows(db, "import_pieces")

    def all(self) -> list[Import]:
        """Oldest first."""
        return self._select("ORDER BY id")

    def get(self, number: int) -> Import | None:
        return next(iter(self._select("WHERE id = ?", number)), None)

    def begin(self, files: Sequence[str], now_ms: int) -> int:
        """The same files again go on with an import that was broken off, so that one undo takes all of it."""
        for last in self._select("ORDER BY id DESC LIMIT 1"):
            if last.state is ImportState.UNFINISHED and last.files == list(files):
                return last.id
        return self._imports.add((now_ms, json.dumps(files), "[]", ImportState.UNFINISHED.value))

    def save(self, it: Import) -> None:
        self._imports.put((it.id, it.time_ms, json.dumps(it.files), json.dumps(it.building), it.state.value))

    def add_piece(self, number: int, piece: Piece) -> None:
        self._pieces.add((number, *piece))

    def pieces(self, number: int) -> list[Piece]:
        return [Piece(*row[2:]) for row in self._pieces.select("WHERE import = ? ORDER BY id", number)]

    def _select(self, clauses: str, *values: int) -> list[Import]:
        return [
            Import(number, time_ms, json.loads(files), json.loads(building), ImportState(state))
            for number, time_ms, files, building, state in self._imports.select(clauses, *values)
        ]
