"""Warns once when a forecast crosses a threshold that the channel has not yet crossed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hushmote.alerts.timer import crossings
from hushmote.analyses.base import Context, Findings
from hushmote.config.thresholds import Threshold
from hushmote.store.events import Event, EventKind
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_models.forecast import BIN_MS, HOUR
from hushmote_models.forecast.forecaster import Outlook

_LONGEST_DURATION_S = 1800  # of a longer one, only this much need be foreseen
_QUIET_MS = HOUR * BIN_MS  # after a warning, however the forecast wavers
_ARMED = 0


def warn(
    context: Context, series: Sequence[Series], outlook: Outlook, now_ms: int, findings: Findings
) -> None:
    """When each warning was given is kept in the store, so that a restart does not repeat it."""
    changed: dict[str, int] = {}
    thresholds = context.config.thresholds
    watched: dict[Threshold, list[int]] = defaultdict(list)
    for row in np.flatnonzero(~np.isnan(outlook.present)).tolist():
        for threshold in thresholds.watching(series[row].node, series[row].channel, series[row].unit):
            watched[threshold].append(row)
    for threshold, rows in watched.items():
        for row in rows:
            each = series[row]
            key = f"{each.id}:{threshold.name}"
            path = np.append(outlook.present[row], outlook.value[row])
            if (warned_ms := context.store.learnt.warned_ms[key].get()) != _ARMED:
                if threshold.is_back(path).all() and abs(now_ms - warned_ms) >= _QUIET_MS:
                    changed[key] = _ARMED
            elif threshold.excess(path[0]) > 0:  # too late to warn
                changed[key] = now_ms
            elif (in_ms := _crossing_in_ms(threshold, path)) is not None:
                changed[key] = now_ms
                findings.events.append(_event(threshold, each, float(path[0]), now_ms, in_ms))
    for key, time_ms in changed.items():
        findings.writes.append(partial(_remember, key, time_ms))


def _remember(key: str, time_ms: int, store: Store) -> None:
    store.learnt.warned_ms[key].set(time_ms)


def _crossing_in_ms(threshold: Threshold, path: NDArray[np.float64]) -> int | None:
    minutes_ms = np.arange(0, HOUR * BIN_MS + 1, 60_000)
    values = np.interp(minutes_ms, np.arange(len(path)) * BIN_MS, path)
    duration_s = min(threshold.duration_s, _LONGEST_DURATION_S)
    found = crossings(replace(threshold, duration_s=duration_s), minutes_ms, values)
    return found[0].began_ms if found else None


def _event(threshold: Threshold, series: Series, value: float, now_ms: int, in_ms: int) -> Event:
    level = f"{threshold.level:,.10g} {series.unit}".strip()
    way, minutes = "over" if threshold.above else "under", max(5 * round(in_ms / 300_000), 5)
    message = f"{series.node} {series.channel} {way} {level} in about {minutes} minutes"
    details = {"threshold": threshold.name, "level": threshold.level, "value": value}
    details["expected"] = iso(now_ms + in_ms)
    return Event(EventKind.THRESHOLD_AHEAD, now_ms, message, series.node, series.channel, details=details)
