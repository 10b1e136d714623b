"""Stores devices' samples, which come one at a time.

A sample is first appended to `recent`, which costs the disk one page for all devices together. At most
once a minute those are sealed into a chunk for each series, which the outbox and the analyses then see.
Small chunks are later joined.

Their times are the gateway's. Until its clock is known to be right, they move when that is set.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from hushmote.series.chunk_formats import decode_points, encode_points
from hushmote.store.chunks import LIVE, Chunk, Form
from hushmote.store.devices import Recent
from hushmote.store.rollups import OUTDATED, Rollups
from hushmote.store.store import Store

SEAL_MS = 60_000
_FULL = 512  # samples in a chunk that is not worth joining to another
_SEALS_IN_A_ROUND = 30  # over which every series is tidied once, so that no moment has all the work


class Recorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._untidy: dict[int, None] = {}  # series, in the order of their turns
        self._sealed_ms: int | None = None
        self._unproven_after: int | None = 0  # a chunk's id. None while the clock is known to be right
        self._kept = store.last_run.unproven_after  # the same, with -1 for None
        self._earlier_until = 0  # the id of the last chunk that an earlier run stamped
        self.due_ms: int | None = None

    def resume(self, error_ms: int, is_same_clock: bool) -> None:
        """Corrects the last run's stamps by its clock's error. If that clock runs on, they stay unproven."""
        self._earlier_until, after = self._store.chunks.last_id(), self._kept.get()
        if after >= 0 and error_ms:
            self._move(after, error_ms)
        self._doubt(after if after >= 0 and is_same_clock else self._earlier_until)

    def add(self, samples: Sequence[Recent], now_ms: int) -> None:
        self._store.devices.add_recent(samples)
        self.due_ms = now_ms if self._sealed_ms is None else self._sealed_ms + SEAL_MS

    def add_gap(self, series: int, cause: str, now_ms: int) -> None:
        self._store.chunks.add(Chunk(series, LIVE, now_ms, now_ms, Form.GAP, None, 0, cause.encode()))

    def last_sample_ms(self, series: int) -> int:
        """Of those that are sealed. It is 0 if there is none, or a gap follows it."""
        return max((chunk.last_ms for _, chunk in self._store.chunks.newest_points(series, 1)), default=0)

    def advance(self, now_ms: int) -> None:
        if self.due_ms is not None and self.due_ms <= now_ms:
            for series in list(islice(self._untidy, len(self._untidy) // _SEALS_IN_A_ROUND + 1)):
                del self._untidy[series]
                self._tidy(series)
            self.seal()
            self._sealed_ms, self.due_ms = now_ms, None

    @property
    def clock_is_proven(self) -> bool:
        return self._unproven_after is None

    def clock_is_right(self) -> None:
        if self._unproven_after is not None:
            self.seal()
            self._doubt(None)

    def clock_jumped(self, by_ms: int) -> None:
        self.seal()
        self._sealed_ms = self.due_ms = None
        if self._unproven_after is None:
            self._doubt(self._store.chunks.last_id())
        else:
            self._move(self._unproven_after, by_ms)

    def seal(self) -> None:
        for series, samples in (recent := self._store.devices.recent()).items():
            time_ms, values = zip(*sorted(samples, key=lambda sample: sample[0]), strict=True)
            self._store.chunks.add(_chunk(series, np.array(time_ms), np.array(values, np.float64)))
            self._untidy[series] = None
        if recent:
            self._store.devices.clear_recent()

    def _doubt(self, after: int | None) -> None:
        self._unproven_after = after
        self._kept.set(-1 if after is None else after)

    def _move(self, after: int, by_ms: int) -> None:
        for chunk_id, chunk in self._store.chunks.from_devices(after):
            if chunk.form == Form.POINTS:
                time_ms, values = decode_points(chunk.data)
                chunk = chunk._replace(data=encode_points(time_ms + by_ms, values))
            moved = chunk._replace(first_ms=chunk.first_ms + by_ms, last_ms=chunk.last_ms + by_ms)
            self._store.chunks.replace([chunk_id], moved)
            if chunk_id <= self._earlier_until:  # the roll-ups follow a jump only for what this run dated
                self._store.table(Rollups).set_stamp(chunk.series, OUTDATED)

    def _tidy(self, series: int) -> None:
        """Chunks are never joined across a cursor, so each reader still meets each sample once.

        Nor are those that the broker may have, since they must come again under the same ids.
        """
        cursors = self._store.cursors
        sent, offered = cursors.history.get(), cursors.offered.get()
        fences = sorted([*(each.get() for each in cursors.of_chunks()), offered, self._unproven_after or 0])
        newest = self._store.chunks.newest_points(series, 4 * _SEALS_IN_A_ROUND)
        chunks = (each for each in newest if not sent < each[0] <= offered)
        for _, fenced in groupby(chunks, lambda each: bisect_left(fences, each[0])):
            for group in _groups(fenced):
                parts = [decode_points(chunk.data) for chunk in group.values()]
                time_ms, values = (np.concatenate(column) for column in zip(*parts, strict=True))
                order = np.argsort(time_ms, kind="stable")
                self._store.chunks.replace(list(group), _chunk(series, time_ms[order], values[order]))


def _groups(chunks: Iterator[tuple[int, Chunk]]) -> list[dict[int, Chunk]]:
    """Neighbours that together fill a chunk, or are all that is left."""
    groups: list[dict[int, Chunk]] = [{}]
    readings = 0
    for chunk_id, chunk in chunks:
        if readings >= _FULL or chunk.readings >= _FULL:
            groups.append({})
            readings = 0
        groups[-1][chunk_id] = chunk
        readings += chunk.readings
    return [group for group in groups if len(group) > 1]


def _chunk(series: int, time_ms: NDArray[np.int64], values: NDArray[np.float64]) -> Chunk:
    readings, data = int(np.count_nonzero(~np.isnan(values))), encode_points(time_ms, values)
    return Chunk(series, LIVE, int(time_ms[0]), int(time_ms[-1]), Form.POINTS, None, readings, data)
