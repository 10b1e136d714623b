"""Batches of samples, and the grouping of rows by which they are made."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Batch:
    """Some rows of one node, in file order: not necessarily sorted, and with repeats kept."""

    node: str
    time_ms: NDArray[np.int64]  # UTC
    values: dict[str, NDArray[np.float64]]  # by channel, as long as time_ms; NaN where there is no value
    binary: frozenset[str]  # channels whose cells were words such as on and off, given as 1.0 and 0.0
    units: dict[str, str]  # by channel, where an option or the file states one; nothing is converted


class Numbering(dict[Key, int]):
    """Numbers keys from 0, in the order in which they are first seen."""

    def __missing__(self, key: Key) -> int:
        self[key] = number = len(self)
        return number

    def number(self, keys: Iterable[Key]) -> NDArray[np.int64]:
        return np.fromiter(map(self.__getitem__, keys), np.int64)


def groups(codes: NDArray[np.int64]) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Yields each code from the lowest up, with the rows that have it, in their order."""
    order = np.argsort(codes, kind="stable")
    if len(order):
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            yield int(codes[rows[0]]), rows
