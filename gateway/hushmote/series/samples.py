"""Samples of one series, as the reader gives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hushmote.store.marks import GOOD

# Why there is no value. Outside the gateway each is the quality `gap`.
NO_READING = "gap:no_reading"  # the sensor gave none, or a file's cell was empty
RESTART = "gap:restart"  # the node lost power or was reset, with what it had not yet put in flash
LOST = "gap:lost"  # the node no longer holds it: an old backup was restored, or the backlog overflowed
REPLACED = "gap:replaced"  # the node got another board or key, without what the last had not delivered
OFFLINE = "gap:offline"  # another maker's sensor, which keeps no backlog, was offline
UNHEARD = "gap:unheard"  # or the gateway was not listening to it
# And from store/chunks.py, DAMAGED: the store can no longer give it; and DELETED: the owner has deleted it.


@dataclass(frozen=True)
class Samples:
    time_ms: NDArray[np.int64]
    value: NDArray[np.float64]  # NaN in a gap
    bound: NDArray[np.float64]  # how far the value may be from the reading
    time_error_s: NDArray[np.float64]  # how far the time may be off; infinite if it is a guess
    quality: NDArray[np.object_]  # GOOD, a gap above, or "fault:KIND" from a mark
    steady: NDArray[np.bool_]  # on a stretch where a node says that its raw readings were all the same

    def __len__(self) -> int:
        return len(self.time_ms)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(*[column[which] for column in vars(self).values()])

    def between(self, start_ms: int, end_ms: int) -> Self:
        """Of samples that are in order. The end is not included."""
        return self[slice(*self.time_ms.searchsorted([start_ms, end_ms]).tolist())]

    @classmethod
    def of(
        cls, time_ms: Any, value: Any, bound: Any = 0.0, cause: str = NO_READING, steady: Any = False
    ) -> Self:
        values = np.array(value, np.float64)
        quality = np.array([GOOD], object).repeat(len(values))
        quality[np.isnan(values)] = cause
        zeros, flags = np.zeros(len(values)), np.zeros(len(values), bool)
        return cls(np.asarray(time_ms, np.int64), values, zeros + bound, zeros, quality, flags | steady)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """In order of time. Samples of the same moment keep their order."""
        if not parts:
            return cls.of([], [])
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        joined = cls(*map(np.concatenate, columns)) if len(parts) > 1 else parts[0]
        in_order = (joined.time_ms[1:] >= joined.time_ms[:-1]).all()
        return joined if in_order else joined[np.argsort(joined.time_ms, kind="stable")]
