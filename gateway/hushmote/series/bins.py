"""Samples summed up by stretches of time, for ranges with more of them than a chart has room for.

Whole hours can come from the roll-ups. Those are only a short cut: all of them follow from the history.
"""

import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushmote.series.calibrating import calibration_of, stored
from hushmote.series.reader import Reader
from hushmote.series.samples import Samples
from hushmote.series.silences import affected_by, pages_with_gaps
from hushmote.store.rollups import Rollups
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import DAY_MS, HOUR_MS

Bins = NDArray[Any]  # of BIN, in order of time
BIN = np.dtype(
    [
        ("time_ms", "i8"),  # of its first sample
        ("readings", "u4"),
        ("missing", "?"),  # has it a sample without a reading?
        ("mean", "f8"),
        ("low", "f8"),  # no reading was lower, since this allows for the bound
        ("high", "f8"),
        ("last", "f8"),  # NaN if it ends in a gap
    ]
)

ROLLUPS = "rollups"  # the analysis that makes them

# In the store, a time counts from the day's start, and values have 7 digits.
_PACKED = np.dtype(
    [
        ("time_ms", "<u4"),
        ("readings", "<u4"),
        ("missing", "?"),
        *((name, "<f4") for name in ("mean", "low", "high", "last")),
    ]
)
_LARGEST = float(np.finfo(np.float32).max)


def one_each(samples: Samples) -> Bins:
    bins = np.empty(len(samples), BIN)
    bins["time_ms"], bins["missing"] = samples.time_ms, np.isnan(samples.value)
    bins["readings"] = ~bins["missing"]
    bins["mean"] = bins["last"] = samples.value
    bins["low"], bins["high"] = samples.value - samples.bound, samples.value + samples.bound
    return bins


def merged(bins: Bins, width_ms: int) -> Bins:
    """One for each multiple of the width that has any."""
    starts = np.append(0, np.flatnonzero(np.diff(bins["time_ms"] // width_ms)) + 1)
    if len(starts) >= len(bins):  # each is alone in its bin
        return bins
    wide: Bins = bins[starts]
    wide["readings"] = np.add.reduceat(bins["readings"], starts)
    wide["missing"] = np.logical_or.reduceat(bins["missing"], starts)
    total = np.add.reduceat(np.where(bins["readings"], bins["mean"] * bins["readings"], 0), starts)
    wide["mean"] = np.where(wide["readings"], total / np.maximum(wide["readings"], 1), np.nan)
    wide["low"], wide["high"] = np.fmin.reduceat(bins["low"], starts), np.fmax.reduceat(bins["high"], starts)
    wide["last"] = bins["last"][np.append(starts[1:], len(bins)) - 1]
    return wide


def calibration_stamp(store: Store, series: Series) -> int:
    """0 if it has none."""
    calibration = calibration_of(series, stored(store, series.node))
    return zlib.crc32(repr(calibration).encode()) + 1 if calibration else 0


def rolled_up(reader: Reader, series: Series, start_ms: int, end_ms: int) -> Iterator[tuple[int, bytes]]:
    """Each day that the range touches and that has samples, with its hours packed."""
    hours = _from_history(reader, series, start_ms // DAY_MS * DAY_MS, -(-end_ms // DAY_MS) * DAY_MS)
    days, hours["time_ms"] = np.divmod(hours["time_ms"], DAY_MS)
    for name in ("mean", "low", "high", "last"):
        hours[name] = np.clip(hours[name], -_LARGEST, _LARGEST)
    distinct, starts = np.unique(days, return_index=True)
    packed = hours.astype(_PACKED).tobytes()
    edges = pairwise([*(starts * _PACKED.itemsize).tolist(), len(packed)])
    for day, (start, end) in zip(distinct.tolist(), edges, strict=True):
        yield day, packed[start:end]


def hourly(store: Store, reader: Reader, series: Series, start_ms: int, end_ms: int, now_ms: int) -> Bins:
    """The history itself is read where the roll-ups may be behind it, and for parts of an hour."""
    kept = kept_hours(store, series, start_ms, end_ms)
    if kept is None:
        return _from_history(reader, series, start_ms, end_ms)
    today_ms = (now_ms - HOUR_MS * 2) // DAY_MS * DAY_MS
    unrolled = store.chunks.added_to(series.id, store.cursors.analyses[ROLLUPS].get())
    behind = map(reader.in_utc, unrolled)
    stale = [(start_ms, start_ms), (min(today_ms, end_ms), end_ms)]
    stale += (affected_by(reader, series, first_ms, last_ms + 1) for first_ms, last_ms in behind)
    parts, done_ms = [], start_ms
    for first_ms, until_ms in sorted(stale):
        first_ms = min(max(first_ms // HOUR_MS * HOUR_MS, done_ms), end_ms)
        until_ms = min(-(-until_ms // HOUR_MS) * HOUR_MS, end_ms)
        parts.append(kept[slice(*kept["time_ms"].searchsorted([done_ms, first_ms]).tolist())])
        if until_ms > first_ms:
            parts.append(_from_history(reader, series, first_ms, until_ms))
        done_ms = max(first_ms, until_ms)
    return np.concatenate(parts)


def kept_hours(store: Store, series: Series, start_ms: int, end_ms: int) -> Bins | None:
    """From the roll-ups alone, which may be an hour behind. None if they have yet to be made, or remade."""
    rollups = store.table(Rollups)
    if rollups.stamp(series.id) != calibration_stamp(store, series):
        return None
    rows = rollups.days(series.id, start_ms // DAY_MS, end_ms // DAY_MS)
    kept = np.frombuffer(b"".join(data for _, data in rows), _PACKED).astype(BIN)
    days = np.array([day for day, _ in rows], np.int64)
    kept["time_ms"] += np.repeat(days, [len(data) // _PACKED.itemsize for _, data in rows]) * DAY_MS
    return kept[(kept["time_ms"] >= start_ms) & (kept["time_ms"] < end_ms)]


def binned(reader: Reader, series: Series, start_ms: int, end_ms: int, width_ms: int) -> Bins:
    """From the history itself."""
    pages = [merged(one_each(page), width_ms) for page in pages_with_gaps(reader, series, start_ms, end_ms)]
    return merged(np.concatenate([np.empty(0, BIN), *pages]), width_ms)  # a bin may lie across two pages


def _from_history(reader: Reader, series: Series, start_ms: int, end_ms: int) -> Bins:
    return binned(reader, series, start_ms, end_ms, HOUR_MS)
