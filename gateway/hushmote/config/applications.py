"""The applications and services that a request may name, and the thresholds that give their statuses.

The [applications] table of site.toml changes those thresholds.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from hushmote.config.table import Table
from hushmote.quantities import QUANTITIES, ambient_quantity

# These three are answered from a device's profile, and go with every application.
PLACE_SERVICES = ("location", "landmark", "poi")
# The R-ANN paper's twelve, and then three that it lacks and most sites measure.
SERVICES = (
    *PLACE_SERVICES,
    *("no2", "o3", "co", "nox", "aqi", "device_moving", "movement", "pressure", "humidity"),
    *("temperature", "co2", "light"),
)

# Each application's measured services, the most telling first.
APPLICATIONS = {
    "air_quality": ("aqi", "co2", "no2", "o3", "co", "nox"),
    "weather": ("temperature", "humidity", "pressure"),
    "presence": ("movement", "co2", "light", "device_moving"),
    "traffic": ("movement", "device_moving"),
    "parking": ("movement", "device_moving"),
    "street_lights": ("light", "movement", "device_moving"),
}

# The quantities that provide a service.
MEASURES = {name: quantity for name, quantity in QUANTITIES.items() if quantity.service}


def measure_in(name: str) -> str:
    """The key of MEASURES that a name such as "BME280 Temperature" says of its place. Or else empty."""
    found = ambient_quantity(name)
    return found.name if found and found.service else ""


@dataclass(frozen=True)
class Scale:
    """Cuts a quantity, in its usual unit, into words. A value at a limit takes the word above it."""

    quantity: str
    limits: tuple[float, ...]  # rising. Without any, the scale is not used
    words: tuple[str, ...]
    rank: int = 0  # a reading of a lower rank is more telling, and silences those of a higher


@dataclass(frozen=True)
class StatusRules:
    precedence: tuple[str, ...]  # where readings of one rank disagree, the earlier word wins
    scales: tuple[Scale, ...]
    pooled: bool = False  # does every device count, or only the best for each quantity?


_ON = (0.5,)
_AIR, _USE, _FLOW = ("good", "moderate", "bad"), ("vacant", "occupied"), ("light", "moderate", "heavy")

DEFAULTS = {
    "air_quality": StatusRules(
        _AIR[::-1],
        (
            # Where the US EPA's index becomes "moderate", and then unhealthy for some.
            Scale("aqi", (51, 101), _AIR),
            Scale("pm25", (9.1, 35.5), _AIR),
            Scale("pm10", (55, 155), _AIR),
            Scale("no2", (102, 190), _AIR),
            Scale("o3", (108, 139), _AIR),
            Scale("co", (4.5, 9.5), _AIR),
            Scale("co2", (1000, 1500), _AIR),
            Scale("nox", (102, 190), _AIR, rank=1),  # as if all of it were NO₂
            Scale("voc", (220, 660), _AIR, rank=1),
        ),
    ),
    "weather": StatusRules(
        ("freezing", "hot", "damp", "unsettled", "cold", "mild", "dry", "settled"),
        (
            Scale("temperature", (0, 10, 30), ("freezing", "cold", "mild", "hot")),
            Scale("humidity", (90,), ("dry", "damp")),
            Scale("pressure", (), ("unsettled", "settled")),  # what is low depends on the site's height
        ),
    ),
    "presence": StatusRules(
        _USE[::-1],
        (
            Scale("people", _ON, _USE),
            Scale("motion", _ON, _USE),
            Scale("moving", _ON, _USE, rank=1),
            Scale("co2", (800,), _USE, rank=1),
            Scale("light", (300,), _USE, rank=1),
        ),
    ),
    "traffic": StatusRules(
        _FLOW[::-1],
        (
            Scale("vehicles", (5, 15), _FLOW),
            Scale("speed", (15, 30), _FLOW[::-1], rank=1),
            Scale("motion", _ON, _FLOW[:2], rank=2),
            Scale("moving", _ON, _FLOW[:2], rank=2),
        ),
    ),
    "parking": StatusRules(
        ("free", "full"),
        (
            Scale("free_spaces", _ON, ("full", "free")),
            Scale("parked", _ON, ("free", "full")),
            Scale("motion", _ON, ("free", "full"), rank=1),  # an occupancy sensor over a bay
        ),
        pooled=True,
    ),
    "street_lights": StatusRules(
        ("on", "off", "dark", "bright"),
        (Scale("lamp", _ON, ("off", "on")), Scale("light", (30,), ("dark", "bright"), rank=1)),
    ),
}


def read(root: Table) -> Mapping[str, StatusRules]:
    root.table("applications").allow(*DEFAULTS)
    found = dict(DEFAULTS)
    for name, table in root.tables("applications"):
        scales = DEFAULTS[name].scales
        table.allow(*(scale.quantity for scale in scales))
        changed = (replace(it, limits=_limits(table, it)) if it.quantity in table else it for it in scales)
        found[name] = replace(DEFAULTS[name], scales=tuple(changed))
    return found


def _limits(table: Table, scale: Scale) -> tuple[float, ...]:
    if table.is_off(scale.quantity):
        return ()
    value, count = table.layers[0][1][scale.quantity], len(scale.words) - 1
    limits = value if type(value) is list else [value]
    numeric = all(type(limit) in (int, float) and abs(limit) < 1e15 for limit in limits)
    if not numeric or len(limits) != count or any(low >= high for low, high in pairwise(limits)):
        wanted = f"a list of {count} rising numbers" if count > 1 else "a number"
        table.fail(scale.quantity, f"must be {wanted}, to tell {' from '.join(scale.words)}, or false")
    return tuple(map(float, limits))
