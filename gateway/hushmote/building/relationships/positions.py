"""Points in metres, either on the site's own plan or on the globe."""

import math
from collections.abc import Mapping
from typing import NamedTuple

_EARTH_M = 6_371_000
_STOREY_M = 3
# A device with one of these pairs of channels carries its position with it.
_ON_PLAN, _ON_GLOBE = [("x", "y")], [("latitude", "longitude"), ("lat", "lon")]
TRACKING = {channel for pair in _ON_PLAN + _ON_GLOBE for channel in pair}


class Position(NamedTuple):
    x: float
    y: float
    z: float = 0
    on_globe: bool = False  # then it is measured from the earth's centre, which needs no projection

    def shown(self) -> dict[str, float]:
        if not self.on_globe:
            return {"x": self.x, "y": self.y, "z": self.z}
        latitude, longitude = math.atan2(self.z, math.hypot(self.x, self.y)), math.atan2(self.y, self.x)
        return {"latitude": round(math.degrees(latitude), 6), "longitude": round(math.degrees(longitude), 6)}


def on_plan(x: float, y: float, z: float | None = None, *, level: int | None = None) -> Position:
    return Position(x, y, (level or 0) * _STOREY_M if z is None else z)


def on_globe(latitude: float, longitude: float) -> Position:
    north, east = math.radians(latitude), math.radians(longitude)
    ring_m = _EARTH_M * math.cos(north)
    return Position(ring_m * math.cos(east), ring_m * math.sin(east), _EARTH_M * math.sin(north), True)


def tracking_channels(channels: Mapping[str, str]) -> tuple[str, ...]:
    """An accelerometer has `x` and `y` too, and gives itself away by its `z`."""
    named = {channel.lower(): channel for channel in channels}
    pairs = _ON_GLOBE if "z" in named else _ON_GLOBE + _ON_PLAN
    return next(((named[one], named[other]) for one, other in pairs if {one, other} <= named.keys()), ())


def tracked(channels: tuple[str, ...], first: float, second: float, level: int | None) -> Position | None:
    if channels[0].lower() == "x":
        return on_plan(first, second, level=level)
    # A receiver with no fix reports zeros.
    return on_globe(first, second) if (first or second) and abs(first) <= 90 else None
