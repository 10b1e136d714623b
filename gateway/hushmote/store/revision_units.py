"""The units in force under each revision of a board's settings."""

import json
import sqlite3
from functools import lru_cache
from typing import NamedTuple

from hushmote.store.rows import Rows


class ChannelUnits(NamedTuple):
    board: str  # what the board reads in
    series: str  # what its samples are given in


Units = tuple[ChannelUnits, ...]  # in the order of the board's channels


class RevisionUnits:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._rows = Rows(db, "revision_units")

    def of(self, board: int) -> dict[int, Units]:
        return {number: _parsed(text) for _, number, text in self._rows.under(board)}

    def add(self, board: int, number: int, units: Units) -> None:
        self._rows.put((board, number, json.dumps(units)))


@lru_cache(256)  # most boards have the same
def _parsed(text: str) -> Units:
    return tuple(ChannelUnits(*pair) for pair in json.loads(text))
