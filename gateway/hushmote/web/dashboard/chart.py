"""One series, cut down to what a chart has room for. Its band still holds every reading."""

import json
import math
from bisect import bisect_left
from datetime import datetime, timedelta, tzinfo
from threading import Lock

import numpy as np
from aiohttp import web
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from hushmote.config.settings import Kind
from hushmote.series.bins import BIN, Bins, binned, hourly, merged, one_each
from hushmote.series.reader import ALWAYS, Reader
from hushmote.store.boards import BoardRow
from hushmote.store.marks import Mark, faults_among
from hushmote.store.recent_activity import RecentActivity
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import DAY_MS, HOUR_MS, parse_iso
from hushmote.units import SAME, Conversion, conversion
from hushmote.web.dashboard.forms import whole
from hushmote.web.dashboard.rendering import View, viewed
from hushmote.web.dashboard.window import PARAMETERS, Window
from hushmote.web.route import Parameter, Refusal, Route, answer, encoded

COLUMNS = 800
_MOST_SAMPLES = 100_000  # that are read from the history itself
_FORTNIGHT_S = 14 * 86_400  # no clocks change twice within one
_STATES = (Kind.BINARY, Kind.STATE)


async def get_chart(request: web.Request) -> web.Response:
    number, window, unit = whole(request.query["series"]), Window.of(request), request.query.get("unit")
    return answer(await viewed(request, lambda view: encoded(chart(view, number, window, unit))))


def chart(view: View, number: int, window: Window, unit: str | None = None) -> dict[str, object]:
    """Times are in seconds. Values are in the series' own unit, unless another is asked for."""
    series = view.series_numbered(number)
    if not (way := SAME if unit in (None, series.unit) else conversion(series.unit, unit or "")):
        raise Refusal(400, f"{series.unit or 'a plain number'} cannot be converted to {unit}")
    start_ms, end_ms = window.range_ms(view.now_ms)
    reader, width_ms = view.reader, (end_ms - start_ms) // COLUMNS
    bins = _columns(view, reader, series, start_ms, end_ms, width_ms)
    is_state, live = series.kind in _STATES, view.live(series)
    gaps_ms = bins["time_ms"][bins["missing"]]
    if is_state:
        # A device that is heard vouches for its present state, but not for that of a series that it has left.
        heard_ms = view.state.source(series.node).heard_ms if live else None
        known_ms = heard_ms, reader.last_reading_ms(series.id, ALWAYS[1]), *bins["time_ms"][-1:].tolist()
        until_ms = min(max(filter(None, known_ms), default=start_ms - 1), end_ms)
        if until_ms >= start_ms:
            bins = _held(np.concatenate([_state_before(reader, series, start_ms), bins]), width_ms, until_ms)
    else:
        bins = _with_breaks(bins)

    is_current = window.end_ms is None and live is not None and live.is_current
    forecast = _forecast(view, series) if is_current and not unit and window.length_ms <= DAY_MS else None
    faults = faults_among(view.store.marks.within(series.id, start_ms, end_ms))
    return {
        "name": f"{series.node} {series.channel}",
        "offsets": _offsets(view.config.time_zone, start_ms // 1000, (end_ms + DAY_MS) // 1000),
        "range": [start_ms / 1000, max([end_ms / 1000, *(forecast[0] if forecast else ())])],
        "stepped": is_state,
        "binary": series.kind == Kind.BINARY,
        "history": [
            _listed(bins["time_ms"] / 1000),
            *(_listed(way.value(bins[name])) for name in ("last" if is_state else "mean", "low", "high")),
        ],
        "gaps": _listed(gaps_ms / 1000),
        "live": _live(view, series, way) if is_current else None,
        "forecast": forecast,
        "sent": _sent(view, series.node, start_ms, end_ms, width_ms),
        "faults": _stretches(faults, width_ms),
        "thresholds": [
            way.value(each.level)
            for each in view.config.thresholds.watching(series.node, series.channel, series.unit)
        ],
    }


def _columns(view: View, reader: Reader, series: Series, start_ms: int, end_ms: int, width_ms: int) -> Bins:
    if end_ms - start_ms > DAY_MS:
        hours = hourly(view.store, reader, series, start_ms, end_ms, view.now_ms)
        if hours["readings"].sum() > _MOST_SAMPLES or (width_ms > HOUR_MS / 2 and len(hours) > COLUMNS / 2):
            return merged(hours, math.ceil(width_ms / HOUR_MS) * HOUR_MS)
    return binned(reader, series, start_ms, end_ms, width_ms)


def _state_before(reader: Reader, series: Series, start_ms: int) -> Bins:
    since_ms = reader.last_reading_ms(series.id, start_ms)
    # A chunk that runs on into the range holds the later changes before it.
    before = one_each(reader.read(series.id, ALWAYS[0] if since_ms is None else since_ms, start_ms))[-1:]
    before["time_ms"] = start_ms - 1
    return before


def _held(bins: Bins, width_ms: int, until_ms: int) -> Bins:
    """Each column's last state lasts until the next change or gap, and the very last while it is known."""
    settled = bins.copy()
    settled["low"] = settled["high"] = bins["last"]
    ending = settled.copy()
    ending["time_ms"] = np.append(bins["time_ms"][1:] - 1, until_ms)[: len(bins)]
    settled["time_ms"] = np.minimum(bins["time_ms"] + width_ms, ending["time_ms"])
    settled = settled[(bins["low"] != bins["high"]) & (settled["time_ms"] > bins["time_ms"])]
    held = np.concatenate([bins, settled, ending[ending["time_ms"] > bins["time_ms"]]])
    return held[np.unique(held["time_ms"], return_index=True)[1]]


def _with_breaks(bins: Bins) -> Bins:
    """An empty bin breaks the line after each column that ends in a gap. One within a column is `missing`."""
    after = np.flatnonzero(np.isnan(bins["last"][:-1]) & (bins["readings"][:-1] > 0))
    breaks = np.array([(time_ms, 0, True, *[np.nan] * 4) for time_ms in bins["time_ms"][after]], BIN)
    return np.insert(bins, after + 1, breaks)


def _stretches(faults: list[Mark], width_ms: int) -> list[list[float]]:
    """Those that are less than a column apart are joined."""
    joined: list[list[float]] = []
    for mark in faults:
        if joined and mark.start_ms - joined[-1][1] * 1000 < width_ms:
            joined[-1][1] = mark.end_ms / 1000
        else:
            joined.append([mark.start_ms / 1000, mark.end_ms / 1000])
    return joined


def _sent(view: View, node: str, start_ms: int, end_ms: int, width_ms: int) -> list[float | None]:
    """At most one moment for each column."""
    boards = view.store.boards.of_node(node)
    return _sent_by(view.store, boards, start_ms // width_ms, end_ms // width_ms + 1, width_ms)


# A page's charts all ask the same, and a year has tens of thousands of contacts.
@cached(
    LRUCache(8),
    lambda _, boards, *columns: (*((b.fingerprint, b.heard_ms) for b in boards), *columns),
    Lock(),
)
def _sent_by(store: Store, boards: list[BoardRow], first: int, end: int, width_ms: int) -> list[float | None]:
    lately, span_ms = store.table(RecentActivity), (first * width_ms, end * width_ms)
    times = np.array([each for row in boards for each in lately.contact_times(row.id, *span_ms)], np.int64)
    return _listed(times[np.unique(times // width_ms, return_index=True)[1]] / 1000)


def _live(view: View, series: Series, way: Conversion) -> list[float] | None:
    """History comes up to a heartbeat late, so the present is drawn apart from it."""
    live = view.live(series)
    if not live or live.status != "live" or live.value is None:
        return None
    value = live.value == "on" if isinstance(live.value, str) else live.value
    return [view.now_ms / 1000, way.value(float(value)), way.difference(live.bound or 0)]


def _forecast(view: View, series: Series) -> list[list[float]] | None:
    if not (found := view.unstored.derived.get(("forecast", series.node, series.channel))):
        return None
    fields = json.loads(found)
    start_s, step_s = parse_iso(fields["time"]) / 1000, fields["step_s"]
    if view.now_ms / 1000 > start_s + 2 * step_s:  # it was not renewed, so the node has gone quiet
        return None
    times = [start_s + step * step_s for step in range(len(fields["value"]))]
    return [times, fields["value"], fields["low"], fields["high"]]


def _offsets(zone: tzinfo, start_s: int, end_s: int) -> list[tuple[int, float]]:
    """The zone's offset from UTC at the start, and at each change of the clocks."""

    def offset_s(time_s: int) -> float:
        return (datetime.fromtimestamp(time_s, zone).utcoffset() or timedelta()).total_seconds()

    found = [(start_s, offset_s(start_s))]
    for first_s in range(start_s, end_s, _FORTNIGHT_S):
        if (later_s := offset_s(first_s + _FORTNIGHT_S)) != found[-1][1]:
            seconds = range(first_s, first_s + _FORTNIGHT_S + 1)
            found.append(
                (seconds[bisect_left(seconds, True, key=lambda it: offset_s(it) == later_s)], later_s)
            )
    return found


def _listed(values: NDArray[np.float64]) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


_SERIES = Parameter("series", "Give a series' id.", required=True)
_UNIT = Parameter("unit", "To convert the values to.")
ROUTES = [Route("GET", "/chart", get_chart, "A chart's data", {}, [_SERIES, _UNIT, *PARAMETERS])]
