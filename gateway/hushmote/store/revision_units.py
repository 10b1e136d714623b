"""The units in force under each revision of a board's settings."""

import json
import sqlite3
from functools import lru_cache
from typing import NamedTuple


class ChannelUnits(NamedTuple):
    board: str  # what the board reads in
    series: str  # what its samples are given in


Units = tuple[ChannelUnits, ...]  # in the order of the board's channels


class RevisionUnits:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of(self, board: int) -> dict[int, Units]:
        rows = self._db.execute("SELECT number, units FROM revision_units WHERE board = ?", (board,))
        return {number: _parsed(text) for number, text in rows}

    def add(self, board: int, number: int, units: Units) -> None:
        self._db.execute("INSERT INTO revision_units VALUES (?, ?, ?)", (board, number, json.dumps(units)))


@lru_cache(256)  # most boards have the same
def _parsed(text: str) -> Units:
    return tuple(ChannelUnits(*pair) for pair in json.loads(text))
