"""Rows gathered by what they have in common."""

from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Key = TypeVar("Key", bound=Hashable)


class Numbering(dict[Key, int]):
    """Numbers keys from 0, in the order in which they are first seen."""

    def __missing__(self, key: Key) -> int:
        self[key] = number = len(self)
        return number

    def number(self, keys: Iterable[Key]) -> NDArray[np.int64]:
        return np.fromiter(map(self.__getitem__, keys), np.int64)


def groups(codes: NDArray[np.int64]) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Each code from the lowest up, with the rows that have it, in their order."""
    order = np.argsort(codes, kind="stable")
    if len(order):
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            yield int(codes[rows[0]]), rows
