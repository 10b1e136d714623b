"""Two estimates of a battery's life. The gateway measures neither current nor charge."""

from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from hushmote.config import charge, sampler
from hushmote.config.driver_options import find_driver, read_options
from hushmote.config.settings import ChannelConfig, NodeConfig
from hushmote.config.table import Table
from hushmote.errors import UserError
from hushmote.series.bins import kept_hours
from hushmote.store.rollups import Rollups
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import DAY_MS, HOUR_MS

_TREND_DAYS, _FEWEST_DAYS = 60, 7
_NEW_BATTERY_BOUNDS = 2  # a rise from one day to the next of this many live bounds


class Trend(NamedTuple):
    channel: ChannelConfig
    days_seen: int
    fall_a_day: float
    days_left: float | None  # None if it has not clearly fallen


def modelled_ua(node: NodeConfig, frames_a_day: float, has_ulp_failed: bool = False) -> float | None:
    """The mean current. None for a board or a radio with no known figures."""
    if not node.table:
        return None
    (chip, board), (radio, options) = _part(node.table, "board", ""), _part(node.table, "radio", "espnow")
    if chip not in charge.CHIPS or radio not in charge.RADIOS or (options and "cluster" in options):
        return None
    drivers = {name: _driver(table) for name, table in node.table.tables("sensors")}
    sensors = charge.together(sensor_charge for _, sensor_charge in drivers.values())
    hardware = charge.read_hardware(chip, board) if board else charge.Hardware(chip)
    hardware = replace(hardware, radio=radio, sensors=sensors)
    sleep = board.choice("sleep", ("auto", *charge.Sleep), "auto") if board else "auto"
    if sleep in ("auto", charge.Sleep.SAMPLER):
        why_not = has_ulp_failed or sampler.obstacle(
            chip, {name: sensor for name, (sensor, _) in drivers.items()}
        )
        is_sampled = not why_not and node.period_s in sampler.USUAL_PERIODS_S
        sleep = charge.Sleep.SAMPLER if is_sampled else hardware.cheaper_sleep(node.period_s)
    day = charge.expected_day(charge.Sleep(sleep), node.period_s, frames_a_day)
    return sum(charge.currents_ua(hardware, day).values())


# It changes little in an hour, and a page may list hundreds.
@cached(
    LRUCache(4096),
    lambda store, series, channel, now_ms: (
        series,
        channel,
        now_ms // HOUR_MS,
        store.table(Rollups).stamp(series.id),
    ),
    Lock(),
)
def trend(store: Store, series: Series, channel: ChannelConfig, now_ms: int) -> Trend | None:
    """A straight line through its daily means since the battery was changed, carried on to `low`."""
    if (
        channel.low is None
        or (hours := kept_hours(store, series, now_ms - _TREND_DAYS * DAY_MS, now_ms)) is None
    ):
        return None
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


def _driver(sensor: Table) -> tuple[sampler.Sensor, charge.SensorCharge | None]:
    """What it declares. Flashing says what is wrong with one that cannot be read."""
    try:
        driver = find_driver(sensor, sensor.document.path.parent)
        options = read_options(driver, sensor) | {"kind": driver.module}
        return sampler.Sensor(options, "sampling" in driver), charge.sensor_charge(driver, options)
    except (ValueError, UserError):
        return sampler.Sensor({"kind": ""}, False), None


def _part(node: Table, key: str, default: str) -> tuple[str, Table | None]:
    """Its kind, with its table if it is more than a name."""
    if key not in node:
        return default, None
    try:
        return node.text(key), None
    except UserError:
        return node.table(key).text("kind", default), node.table(key)
