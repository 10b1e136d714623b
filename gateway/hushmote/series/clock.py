"""Dates a node's samples. A node counts from its boot, on a clock that drifts by percent.

Each answered frame ties node time to UTC. Between two such contacts the map is a straight line,
and beyond the last it goes on at the rate last measured.
"""

import math
from collections import deque
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushmote.store.boards import BOOT_BITS, BootRow
from hushmote.store.store import Store

CONTACT_ERROR_S = 0.5  # from a frame's way through the air and the gateway
_MAPS_KEPT, _DATINGS_KEPT = 16, 4
_LEAST_DATING_KEPT = 1000  # samples

Times = NDArray[np.int64]


@dataclass(frozen=True)
class ClockMap:
    node_ms: NDArray[np.float64]
    utc_ms: NDArray[np.float64]
    rate: float
    drift: float
    error_s: NDArray[np.float64]  # of each contact

    def to_utc(self, node_ms: ArrayLike) -> NDArray[np.int64]:
        return _along(node_ms, self.node_ms, self.utc_ms, self.rate)

    def to_node(self, utc_ms: ArrayLike) -> NDArray[np.int64]:
        return _along(utc_ms, self.utc_ms, self.node_ms, 1 / self.rate)

    def time_error_s(self, node_ms: ArrayLike) -> NDArray[np.float64]:
        """The worst case for a clock that ran at either end of its range, turning at this moment."""
        times = np.asarray(node_ms, np.float64)
        inside = _within(times, self.node_ms)
        error_ms = 2 * self.drift * np.abs(times - inside)
        if len(self.node_ms) > 1:
            before = self.node_ms[1:-1].searchsorted(inside, "right")
            lengths = self.node_ms[1:] - self.node_ms[:-1]
            length, since = lengths[before], inside - self.node_ms[before]
            error_ms += 2 * self.drift * since * (length - since) / length
            # More than drift can explain means that the gateway's own clock was wrong at one end.
            unexplained = np.abs(self.utc_ms[1:] - self.utc_ms[:-1] - lengths) - self.drift * lengths
            if (unexplained > 0).any():
                error_ms += np.where((since > 0) & (since < length), np.maximum(unexplained, 0)[before], 0)
        return np.asarray(np.interp(inside, self.node_ms, self.error_s) + error_ms / 1000)


def _within(times: NDArray[np.float64], known: NDArray[np.float64]) -> NDArray[np.float64]:
    """np.clip is far slower on a few values."""
    return np.asarray(np.minimum(np.maximum(times, known[0]), known[-1]))


def _along(
    at: ArrayLike, known: NDArray[np.float64], images: NDArray[np.float64], rate: float
) -> NDArray[np.int64]:
    times = np.asarray(at, np.float64)
    inside = _within(times, known)
    return np.asarray(np.rint(np.interp(inside, known, images) + (times - inside) * rate), np.int64)


def clock_map(
    store: Store, boot: int, by: Literal["node_ms", "utc_ms"], start_ms: int, end_ms: int
) -> ClockMap:
    """The part of a boot's map that covers a range of either clock."""
    drift, row = store.boards.drift_of(boot >> BOOT_BITS), store.boards.boot(boot) or BootRow(boot)
    contacts = store.contacts.around(boot, by, start_ms, end_ms)
    if not contacts:
        return _guess(store, row, drift)
    node_ms, utc_ms, late_s = np.fromiter(chain.from_iterable(contacts), np.float64).reshape(-1, 3).T.copy()
    return ClockMap(node_ms, utc_ms, row.rate, drift, CONTACT_ERROR_S + late_s * (1 + drift))


class Clocks:
    """Remembers the last few maps and datings. A node's channels are mostly read in turn, for one range."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._maps: deque[tuple[int, int, int, ClockMap]] = deque(maxlen=_MAPS_KEPT)
        self._datings: deque[tuple[ClockMap, Times, Times, NDArray[np.float64]]] = deque(maxlen=_DATINGS_KEPT)

    def covering(self, boot: int, start_ms: int, end_ms: int) -> ClockMap:
        """At least this range of UTC."""
        for its_boot, from_ms, to_ms, clock in self._maps:
            if its_boot == boot and from_ms <= start_ms and end_ms <= to_ms:
                return clock
        clock = clock_map(self._store, boot, "utc_ms", start_ms, end_ms)
        self._maps.appendleft((boot, start_ms, end_ms, clock))
        return clock

    def dates(self, clock: ClockMap, node_ms: Times) -> tuple[Times, NDArray[np.float64]]:
        """Each time in UTC, and its error in seconds."""
        for its_clock, known_ms, utc_ms, error_s in self._datings:
            if its_clock is clock:
                run = slice(at := int(known_ms.searchsorted(node_ms[0])), at + len(node_ms))
                if np.array_equal(known_ms[run], node_ms):
                    return utc_ms[run].copy(), error_s[run].copy()
        utc_ms, error_s = clock.to_utc(node_ms), clock.time_error_s(node_ms)
        if len(node_ms) >= _LEAST_DATING_KEPT:
            self._datings.appendleft((clock, node_ms, utc_ms.copy(), error_s.copy()))
        return utc_ms, error_s


def utc_at(store: Store, boot: int, node_ms: int) -> int:
    return int(clock_map(store, boot, "node_ms", node_ms, node_ms).to_utc(node_ms))


def _guess(store: Store, undated: BootRow, drift: float) -> ClockMap:
    """A boot that never reached the gateway. It is put as late as the boots after it allow."""
    earliest_ms, length_ms = -math.inf, 0
    for row in store.boards.boots_of(undated.id >> BOOT_BITS):
        if not store.contacts.last(row.id):
            length_ms += row.last_node_ms + 1000 if row.id >= undated.id else 0
            continue
        edge_ms = row.last_node_ms if row.id < undated.id else 0
        clock = clock_map(store, row.id, "node_ms", edge_ms, edge_ms)
        utc_ms, error_ms = float(clock.to_utc(edge_ms)), 1000 * float(clock.time_error_s(edge_ms))
        if row.id > undated.id:
            start_ms, latest_ms = utc_ms - length_ms, utc_ms + error_ms - length_ms * (1 - drift)
            break
        earliest_ms = utc_ms - error_ms
    else:  # no later boot has a contact, which only damage brings about
        start_ms, latest_ms = max(earliest_ms, 0.0), math.inf
    error_s = max(start_ms - earliest_ms, latest_ms - start_ms) / 1000
    return ClockMap(np.zeros(1), np.array([start_ms]), 1.0, drift, np.array([error_s]))
