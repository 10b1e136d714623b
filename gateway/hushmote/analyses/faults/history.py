"""Reads stored history in the forms that the fault model takes: grouped by quantity, and in one unit."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hushmote.config.settings import Kind
from hushmote.quantities import is_setpoint, quantity_of
from hushmote.series.reader import Reader
from hushmote.series.samples import Samples
from hushmote.store.series import Series
from hushmote.units import SAME, Conversion, symbol
from hushmote_models.faults.trace import COLUMNS, HOUR_MS, LONGEST_STEP_MS, Floats, Prior, Trace, summarise

_HOURS_AHEAD = 6  # so that the turn of an hour does not make every quiet series be read again
_MOST_UNPACKED = 400  # series, which take 2 MB

_TOLD_BY_UNIT = ("temperature", "light")  # other units, such as V, serve signals of every size
_PIPE_UNITS = ("bar", "psi")  # a boiler's or a tyre's pressure does not follow the weather


def by_quantity(every: Iterable[Series]) -> dict[tuple[str, Prior], list[Series]]:
    """Leaves out what cannot be faulty in the model's sense: states, counters and setpoints."""
    groups = defaultdict(list)
    for series in every:
        if series.kind == Kind.ANALOGUE and (found := prior_of(series.node, series.channel, series.unit)):
            groups[found.group, found.prior].append(series)
    return groups


def conversion_of(series: Series) -> Conversion:
    """To the unit in which the model judges it, which is the same for all its neighbours."""
    return found.conversion if (found := prior_of(series.node, series.channel, series.unit)) else SAME


def trace_of(series: Series, samples: Samples) -> Trace:
    way, present = conversion_of(series), np.isfinite(samples.value)
    trace = Trace(samples.time_ms, way.value(samples.value), way.difference(samples.bound), samples.steady)
    return trace if present.all() else trace[present]


def _read_hours(reader: Reader, series: Series, start_hour: int, end_hour: int) -> Floats:
    samples = reader.read(series.id, start_hour * HOUR_MS - LONGEST_STEP_MS, end_hour * HOUR_MS)
    return summarise(trace_of(series, samples), start_hour, end_hour - start_hour)


class _Held(NamedTuple):
    first: int  # hour
    end: int  # the rows from this hour on are out of date
    rows: Floats | bytes  # one for each hour


class Summaries:
    """Remembers each series' hourly summary for the days last asked about, so that a step reads little."""

    def __init__(self) -> None:
        self._held: dict[int, _Held] = {}

    def changed(self, series: int, start_ms: int) -> None:
        if held := self._held.get(series):
            self._held[series] = held._replace(end=min(held.end, max(start_ms // HOUR_MS, held.first)))

    def hours(self, reader: Reader, series: Series, start_hour: int, end_hour: int) -> Floats:
        held = self._held.get(series.id)
        if not held or not held.first <= start_hour <= held.end:
            held = _Held(start_hour, start_hour, np.empty((0, COLUMNS), np.float32))
        first, rows = held.first, _unpacked(held.rows)[: held.end - held.first]
        if held.end < end_hour:
            more = _read_hours(reader, series, held.end, end_hour + _HOURS_AHEAD)
            spare = max(start_hour - 24 - first, 0)  # a day, for history that comes just after midnight
            first, rows = first + spare, np.concatenate([rows[spare:], more])
            kept = rows if len(self._held) < _MOST_UNPACKED else _packed(rows)
            self._held[series.id] = _Held(first, first + len(rows), kept)
        return rows[start_hour - first : end_hour - first]


def _packed(rows: Floats) -> bytes:
    """Like bytes of like numbers are put together, and then shrink to a half or less."""
    return zlib.compress(rows.view(np.uint8).T.tobytes(), 1)


def _unpacked(rows: Floats | bytes) -> Floats:
    if not isinstance(rows, bytes):
        return rows
    return np.frombuffer(zlib.decompress(rows), np.uint8).reshape(COLUMNS * 4, -1).T.copy().view(np.float32)


class ChannelPrior(NamedTuple):
    group: str  # neighbours share it
    prior: Prior
    conversion: Conversion = SAME  # from the channel's unit to that of its group and prior


@lru_cache(maxsize=4096)
def prior_of(node: str, channel: str, unit: str) -> ChannelPrior | None:
    """None for a setpoint. A channel of no known quantity is judged by its own past alone."""
    name = node if channel == "value" else channel  # a file of one column is named for what it holds
    if is_setpoint(name):
        return None
    found = quantity_of(name, unit)
    if found and found.grain and symbol(unit) not in _PIPE_UNITS:
        is_named = quantity_of(name) is found
        if (is_named or found.name in _TOLD_BY_UNIT) and (conversion := found.conversion(unit)):
            return ChannelPrior(
                found.name, Prior(found.grain, found.abruptness, *found.plausible), conversion
            )
    return ChannelPrior(f"{name.casefold()} in {symbol(unit)}", Prior())
