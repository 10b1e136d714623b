"""Two estimates of a battery's life. The gateway measures neither current nor charge."""

from typing import NamedTuple

import numpy as np

from hushmote.errors import UserError
from hushmote.series.hours import DAY_MS, hourly
from hushmote.series.reader import Reader
from hushmote.site.charge import REPORT_MC, SLEEP, WAKE_MC
from hushmote.site.config import ChannelConfig, NodeConfig
from hushmote.site.table import Table
from hushmote.store.store import Store

CAPACITY_MAH = 2500

_TREND_DAYS, _FEWEST_DAYS = 60, 7
_NEW_BATTERY_BOUNDS = 2  # a rise from one day to the next of this many live bounds


class Trend(NamedTuple):
    channel: ChannelConfig
    days_seen: int
    fall_a_day: float
    days_left: float | None  # None if it has not clearly fallen


def modelled_days(node: NodeConfig, frames_a_day: float) -> float | None:
    """Sleep, wakes and frames alone, so an upper limit. None for a board or a radio with no known figures."""
    if not node.table:
        return None
    (chip, board), (radio, options) = _part(node.table, "board", ""), _part(node.table, "radio", "espnow")
    sleep = board.text("sleep", "auto") if board else "auto"
    if chip not in SLEEP or radio not in REPORT_MC or (options and "cluster" in options):
        return None
    light_ua, deep_ua = SLEEP[chip]
    wake_mc = board.number("wake_mc", 0, WAKE_MC) if board else WAKE_MC
    sleeps_ua = {"light": light_ua, "deep": deep_ua + wake_mc * 1000 / node.period_s}
    if not (resting_ua := min(sleeps_ua.values()) if sleep == "auto" else sleeps_ua.get(sleep)):
        return None
    return CAPACITY_MAH * 1000 / 24 / (resting_ua + frames_a_day * REPORT_MC[radio] * 1000 / 86_400)


def trend(store: Store, node: str, channel: ChannelConfig, now_ms: int) -> Trend | None:
    """A straight line through its daily means since the battery was changed, carried on to `low`."""
    if channel.low is None or not (named := store.series.named(node, channel.name)):
        return None
    hours = hourly(store, Reader(store), named[-1], now_ms - _TREND_DAYS * DAY_MS, now_ms, now_ms)
    hours = hours[hours["readings"] > 0]
    days, which = np.unique((hours["time_ms"] - now_ms) // DAY_MS, return_inverse=True)
    means = np.bincount(which, hours["mean"]) / np.bincount(which)
    first = int(np.flatnonzero(np.append(True, np.diff(means) > _NEW_BATTERY_BOUNDS * channel.live))[-1])
    if len(days[first:]) < _FEWEST_DAYS:
        return None
    slope, today = np.polyfit(days[first:] + 0.5, means[first:], 1)
    seen = int(days[-1] - days[first]) + 1
    has_fallen = -slope * seen > max(channel.history, 1e-9)
    return Trend(channel, seen, -slope, max((channel.low - today) / slope, 0) if has_fallen else None)


def _part(node: Table, key: str, default: str) -> tuple[str, Table | None]:
    """Its kind, with its table if it is more than a name."""
    if key not in node:
        return default, None
    try:
        return node.text(key), None
    except UserError:
        return node.table(key).text("kind", default), node.table(key)
