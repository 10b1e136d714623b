"""The checksum of a row, and the search for the one flipped bit that would explain a wrong one.

It is the CRC-32 of the row's other cells joined by commas, less 2³¹ so that SQLite keeps it in 4 bytes.
A blob stands as it is, and any other cell as Python's `ascii` writes it.
"""

import sqlite3
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from zlib import crc32

Row = tuple[Any, ...]

BIAS = 1 << 31
WRONG_TYPE = (TypeError, ValueError, OverflowError)  # from a cell that its column cannot hold
# Each bit that is tried may match by chance, once in 2³². Trying those of a long cell is also slow.
_LONGEST_CORRECTED = 1024  # bytes


def decode_text(data: bytes) -> str:
    """Keeps bytes that are not UTF-8, so that damage fails a checksum rather than the whole query."""
    return data.decode("utf-8", "surrogateescape")


class Layout:
    """A table's columns, but for its checksum."""

    def __init__(self, db: sqlite3.Connection, table: str) -> None:
        query = 'SELECT name, type, "notnull" OR pk, pk FROM pragma_table_info(?)'
        columns = [column for column in db.execute(query, (table,)) if column[0] != "checksum"]
        self.table = table
        self.columns = [name for name, *_ in columns]
        self.key = [at for at, column in enumerate(columns) if column[3]]
        self.with_checksum = ", ".join(f'"{column[0]}"' for column in (*columns, ("checksum",)))
        self.into = f"INTO {table} ({self.with_checksum}) VALUES (?{', ?' * len(columns)})"
        formats = [_FORMATS.get((kind, bool(required)), b"%a") for _, kind, required, _ in columns]
        self.template = b",".join(formats)
        self._conversions = [
            (at, _CONVERSIONS.get(columns[at][1], _untyped)) for at, it in enumerate(formats) if it == b"%a"
        ]
        self._blobs = [kind == "BLOB" for _, kind, _, _ in columns]

    def sealed(self, row: Sequence[Any]) -> list[Any]:
        """The cells as SQLite will give them back, and then their checksum."""
        cells = list(row)
        for at, convert in self._conversions:
            if cells[at] is not None:
                cells[at] = convert(cells[at])
        cells.append(crc32(self.template % tuple(cells)) - BIAS)
        return cells

    def checksum(self, row: Row) -> int | None:
        try:
            return crc32(self.template % row) - BIAS
        except WRONG_TYPE:
            return None

    def matches(self, stored: Row) -> bool:
        """Takes a row with its checksum."""
        return self.checksum(stored[:-1]) == stored[-1] is not None

    def checksum_of_bytes(self, *cells: Any) -> int:
        """For SQL, which must pass text as blobs. A row that is plainly damaged gets a wrong checksum."""
        with suppress(UnicodeDecodeError):
            decoded = (
                cell.decode() if isinstance(cell, bytes) and not is_blob else cell
                for cell, is_blob in zip(cells, self._blobs, strict=True)
            )
            return self.checksum(tuple(decoded)) or 0
        return 0

    def corrected(self, stored: Row) -> Row | None:
        """What a row with its checksum was before one bit flipped. None if no single bit explains it."""
        row, checksum = stored[:-1], stored[-1]
        if checksum is None:
            return None
        if self.checksum(row) in _neighbours(checksum):
            return row
        for at, cell in enumerate(row):
            for other in _neighbours(cell):
                candidate = (*row[:at], other, *row[at + 1 :])
                if self.checksum(candidate) == checksum:
                    return candidate
        return None


def _real(value: float) -> float | None:
    """SQLite stores NaN as NULL, and -0 as 0."""
    return float(value) + 0.0 if value == value else None


def _untyped(value: int | str) -> int | str:
    return int(value) if isinstance(value, int) else str(value)


_FORMATS = {("INTEGER", True): b"%d", ("BLOB", True): b"%b"}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {"INTEGER": int, "REAL": _real, "TEXT": str}


def _neighbours(cell: Any) -> Iterator[Any]:
    """The values that are one bit of the file away."""
    if isinstance(cell, int):  # in as few bytes as it needs, so any of its bits may be the sign
        yield from (cell + (sign << bit) for bit in range(64) for sign in (1, -1))
    elif isinstance(cell, float):
        yield from (struct.unpack("d", data)[0] for data in _flips(struct.pack("d", cell)))
        if cell.is_integer():  # it may be stored as one
            yield from map(float, _neighbours(int(cell)))
    elif isinstance(cell, str):
        data = cell.encode("utf-8", "surrogateescape")
        yield data  # one bit of a row's header tells text from a blob
        yield from map(decode_text, _flips(data))
    elif isinstance(cell, bytes):
        yield decode_text(cell)
        yield from _flips(cell)


def _flips(data: bytes) -> Iterator[bytes]:
    if len(data) <= _LONGEST_CORRECTED:
        number = int.from_bytes(data)
        yield from ((number ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data)))
