"""Converts times to the site's local wall time."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

import numpy as np

from hushmote_models.routines.stream import DAY_MS, Times


def local(zone: tzinfo, time_ms: int) -> datetime:
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=time_ms)).astimezone(zone)


def wall_ms(zone: tzinfo, time_ms: int) -> int:
    return time_ms + (local(zone, time_ms).utcoffset() or timedelta()) // timedelta(milliseconds=1)


def wall_times_ms(zone: tzinfo, time_ms: Times) -> Times:
    """Asks the zone once a day, and for each time only on a day when the clocks changed."""
    days, day_of = np.unique(time_ms // DAY_MS, return_inverse=True)
    offsets = np.array(
        [(_offset_ms(zone, day), _offset_ms(zone, day + 1)) for day in days.tolist()], np.int64
    )
    morning, night = offsets.reshape(-1, 2)[day_of].T
    walls: Times = time_ms + morning
    walls[morning != night] = [wall_ms(zone, each) for each in time_ms[morning != night].tolist()]
    return walls


@lru_cache(maxsize=2000)
def _offset_ms(zone: tzinfo, day: int) -> int:
    return wall_ms(zone, day * DAY_MS) - day * DAY_MS
