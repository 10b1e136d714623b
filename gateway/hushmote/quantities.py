"""The quantities that a channel may measure, and the function that tells which one it does.

To add a quantity, add a row to QUANTITIES. docs/reference/site-toml.md lists them for users.
"""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hushmote.units import SAME, Conversion, conversion, symbol, tidy

_ANY = (-math.inf, math.inf)


class Quantity(NamedTuple):
    """Every number here is in `unit`."""

    name: str
    unit: str = ""  # the usual one
    aliases: str = ""  # other names for it, parted by spaces
    equivalents: tuple[tuple[str, float], ...] = ()  # units of other dimensions, each with its size in `unit`
    implied_by: tuple[str, ...] = ()  # units in which a channel of any name measures this
    bounds: tuple[float, float] | None = None  # a node's default live and history bounds
    possible: tuple[float, float] = _ANY  # forecasts and estimates stay within this
    plausible: tuple[float, float] = _ANY  # what is ordinary in and around a building
    grain: float = 0  # a change too small to matter, or 0 if only the readings can say
    abruptness: float = 1  # 0 where real change takes time, as for temperature; 1 for light or power
    low: float | None = None  # a battery is low below this
    device_class: str = ""  # Home Assistant's
    class_units: tuple[str, ...] = ()  # the units besides `unit` that Home Assistant takes for that class
    is_total: bool = False  # a counter holds it
    service: str = ""  # the one that it provides to requests
    applications: tuple[str, ...] = ()  # that it is of use to, unless a profile says otherwise

    def conversion(self, source: str, target: str = "") -> Conversion | None:
        """Between two of its units, or None if either is not one. An empty unit stands for the usual one."""
        source, target = source or self.unit, target or self.unit
        one, other = self._size(source), self._size(target)
        if one is None or other is None:
            return None
        return conversion(source, target) or Conversion(one / other)

    def convert(self, value: float, source: str, target: str = "") -> float | None:
        way = self.conversion(source, target)
        return None if way is None else value if way is SAME else tidy(way.value(value))

    def convert_difference(self, difference: float, source: str, target: str = "") -> float | None:
        way = self.conversion(source, target)
        return None if way is None else difference if way is SAME else tidy(way.difference(difference))

    def is_called(self, name: str) -> bool:
        """The whole name is one of its own, however it is written."""
        return self in _BY_ALIAS.get("_".join(_words(name)), ())

    def other_words(self, name: str) -> set[str]:
        """Those of a name that do not name this quantity, such as "bme280" or "outdoor"."""
        return set(_words(name)) - set(_words(f"{self.name} {self.aliases}"))

    def takes(self, unit: str) -> bool:
        """One with no usual unit, such as motion, takes any."""
        return not (unit and self.unit) or self._size(unit) is not None

    def _size(self, unit: str) -> float | None:
        ways = ((conversion(unit, known), size) for known, size in ((self.unit, 1), *self.equivalents))
        return next((way.factor * size for way, size in ways if way), None)


_POSITIVE, _PERCENT = (0, math.inf), (0, 100)
_AIR, _WEATHER = ("air_quality",), ("weather",)
_PRESSURES = ("Pa", "kPa", "mbar", "bar", "psi", "inHg", "mmHg")

# Where an alias is shared, the first row that takes the channel's unit has it. The equivalents of gases
# hold at 25 °C and sea level.
# fmt: off
_ROWS = (
    Quantity("temperature", "°C", "temp", implied_by=("°C", "°F"), bounds=(0.5, 0.1), plausible=(-40, 60),
             grain=0.1, abruptness=0, device_class="temperature", class_units=("°F", "K"),
             service="temperature", applications=_WEATHER),
    Quantity("dew_point", "°C", "dewpoint", plausible=(-40, 60), grain=0.1, abruptness=0,
             device_class="temperature", class_units=("°F", "K")),
    Quantity("humidity", "%", "rh hum", bounds=(2, 0.5), possible=_PERCENT, plausible=_PERCENT, grain=0.5,
             abruptness=0.5, device_class="humidity", service="humidity", applications=_WEATHER),
    Quantity("moisture", "%", possible=_PERCENT, device_class="moisture"),
    Quantity("pressure", "hPa", implied_by=("hPa", *_PRESSURES), bounds=(1, 0.2), grain=0.2, abruptness=0.5,
             device_class="pressure", class_units=_PRESSURES, service="pressure", applications=_WEATHER),
    Quantity("light", "lx", "illuminance lux luminosity brightness", implied_by=("lx",), bounds=(50, 20),
             possible=_POSITIVE, grain=20, device_class="illuminance",
             service="light", applications=("presence", "street_lights")),

    Quantity("co2", "ppm", "carbon_dioxide carbondioxide", (("%", 10_000),), bounds=(50, 25),
             possible=_POSITIVE, plausible=(250, math.inf), grain=12, abruptness=0.5,
             device_class="carbon_dioxide", service="co2", applications=(*_AIR, "presence")),
    Quantity("co", "ppm", "carbon_monoxide", (("mg/m³", 1 / 1.15),), possible=_POSITIVE,
             device_class="carbon_monoxide", service="co", applications=_AIR),
    Quantity("no2", "µg/m³", "nitrogen_dioxide", (("ppb", 1.88),), possible=_POSITIVE,
             device_class="nitrogen_dioxide", service="no2", applications=_AIR),
    Quantity("nox", "µg/m³", "", (("ppb", 1.88),), possible=_POSITIVE, service="nox", applications=_AIR),
    Quantity("o3", "µg/m³", "ozone", (("ppb", 1.96),), possible=_POSITIVE, device_class="ozone",
             service="o3", applications=_AIR),
    Quantity("pm25", "µg/m³", "pm2_5 pm_2_5", possible=_POSITIVE, device_class="pm25",
             service="aqi", applications=_AIR),
    Quantity("pm10", "µg/m³", possible=_POSITIVE, device_class="pm10", service="aqi", applications=_AIR),
    Quantity("voc", "ppb", "tvoc", possible=_POSITIVE, service="aqi", applications=_AIR),
    Quantity("aqi", "", "air_quality_index", possible=_POSITIVE, service="aqi", applications=_AIR),
    Quantity("mole_fraction", "ppm", implied_by=("ppm", "ppb"), possible=_POSITIVE),  # of any other gas
    Quantity("mass_concentration", "µg/m³", implied_by=("µg/m³", "mg/m³"), possible=_POSITIVE),

    # A node's chip needs 3.0 V, and the live value may be 0.1 V too high. 3.2 V leaves as much again for the
    # regulator and for the time it takes to change the cell, and lies under the plateau of a LiFePO4 cell.
    Quantity("battery", "V", "battery_voltage", bounds=(0.1, 0.02), grain=0.02, low=3.2,
             device_class="voltage", class_units=("mV",)),
    Quantity("battery_level", "%", "battery battery_percent battery_percentage", possible=_PERCENT, low=10,
             device_class="battery"),
    Quantity("voltage", "V", implied_by=("V", "mV"), bounds=(0.05, 0.02), grain=0.02,
             device_class="voltage", class_units=("mV",)),
    Quantity("current", "A", implied_by=("A", "mA"), device_class="current", class_units=("mA",)),
    Quantity("power", "W", implied_by=("W", "kW"), device_class="power", class_units=("kW",)),
    Quantity("signal_strength", "dBm", "rssi", implied_by=("dBm",), device_class="signal_strength"),
    Quantity("energy", "kWh", implied_by=("Wh", "kWh"), device_class="energy", class_units=("Wh",),
             is_total=True),
    Quantity("water", "L", device_class="water", class_units=("m³",), is_total=True),
    Quantity("gas", "m³", device_class="gas", class_units=("L",), is_total=True),

    Quantity("lamp", "", "street_light", possible=_POSITIVE,  # on or off
             service="light", applications=("street_lights",)),
    Quantity("motion", "", "movement pir occupancy presence", possible=_POSITIVE,
             service="movement", applications=("presence",)),
    Quantity("people", possible=_POSITIVE, service="movement", applications=("presence",)),  # how many
    Quantity("vehicles", "/min", "traffic", possible=_POSITIVE,
             service="movement", applications=("traffic",)),
    Quantity("parked", "", "parking bay", possible=_POSITIVE,  # on while the bay is taken
             service="movement", applications=("parking",)),
    Quantity("free_spaces", possible=_POSITIVE, service="movement", applications=("parking",)),
    Quantity("speed", "km/h", possible=_POSITIVE, service="device_moving", applications=("traffic",)),
    Quantity("moving", "", "vibration", possible=_POSITIVE,
             service="device_moving", applications=("presence", "traffic")),
    Quantity("acceleration", service="device_moving", applications=("presence", "traffic")),
)
# fmt: on
QUANTITIES = {row.name: row for row in _ROWS}

_BY_ALIAS: dict[str, list[Quantity]] = {}
for _row in _ROWS:
    for _alias in (_row.name, *_row.aliases.split()):
        _BY_ALIAS.setdefault(_alias, []).append(_row)
_BY_UNIT = {unit: row for row in _ROWS for unit in row.implied_by}
_MOST_WORDS = 3  # in an alias

# After a quantity's name, one of these words makes it something else, as in "humidity_ratio".
_DERIVED = re.compile(
    "alarm|alert|calibration|change|correction|count|delta|detected|diff|difference|error|factor|index"
    "|low|mode|offset|precision|rate|ratio|raw|sensitivity|state|status|threshold|timeout|trend|unit"
)
_CHOSEN = re.compile(r"(?:^|_)(?:set_?point|target)")
# With one of these words, a channel is not about the place that its device is in.
_ELSEWHERE = re.compile(
    "battery|blood|board|brightness|chip|colou?r|cpu|device|dew|esp32|fan|freezer|fridge|internal|led"
    "|max|min|oven|pipe|rotational|soil|tyre|water|wind"
)


@lru_cache(maxsize=4096)
def quantity_of(channel: str, unit: str = "") -> Quantity | None:
    """What a channel measures, going by its name and its unit.

    The last quantity that the name holds and that can be in this unit counts, so "bme280_temperature" and
    "BatteryTemp2" are temperatures, and "battery" is a voltage in V and a level in %. Failing that, a unit
    such as °F may tell.
    """
    return _named(channel, unit) or _BY_UNIT.get(symbol(unit))


@lru_cache(maxsize=4096)
def ambient_quantity(channel: str, unit: str = "") -> Quantity | None:
    """The quantity, if the name says that it is of the place where the device is. A CPU's heat is not."""
    found = _named(channel, unit)
    is_elsewhere = found and any(map(_ELSEWHERE.fullmatch, set(_words(channel)) - set(_words(found.name))))
    return None if is_elsewhere or is_setpoint(channel) else found


def default_unit(channel: str) -> str:
    """For a channel that states none. Only a name such as "temperature", and nothing more, is sure enough."""
    found = QUANTITIES.get(channel)
    return found.unit if found and found.bounds else ""


def default_bounds(
    channel: str, unit: str, live: float | None, history: float | None
) -> tuple[float, float] | None:
    """Fills in the bounds that are None. Gives None if nothing says what scale the channel has."""
    unit = unit or default_unit(channel)
    found = quantity_of(channel, unit)
    if unit and found and found.bounds and (unit == default_unit(channel) or live is history is None):
        usual_live, usual_history = (found.convert_difference(it, "", unit) or it for it in found.bounds)
        live = max(usual_live, history or 0) if live is None else live
        return live, min(usual_history, live) if history is None else history
    if live is not None:
        return live, live / 5 if history is None else history
    return None if history is None else (history * 5, history)


def possible_range(channel: str, unit: str) -> tuple[float, float]:
    """The least and the most that a channel can read, in its own unit."""
    found = quantity_of(channel, unit)
    way = found and (found.conversion("", unit) or SAME)
    return (way.value(found.possible[0]), way.value(found.possible[1])) if found and way else _ANY


def is_setpoint(channel: str) -> bool:
    """Somebody chooses its value. Nothing measures it."""
    return bool(_CHOSEN.search("_".join(_words(channel))))


def _named(channel: str, unit: str) -> Quantity | None:
    return next((each for each in _mentioned(_words(channel)) if each.takes(unit)), None)


def _mentioned(words: list[str]) -> Iterator[Quantity]:
    """From the end of the name, and the longest alias first."""
    for end in range(len(words), 0, -1):
        if _DERIVED.fullmatch(words[end - 1]) and "_".join(words[end - _MOST_WORDS : end]) not in _BY_ALIAS:
            return
        for start in range(max(end - _MOST_WORDS, 0), end):
            text = "_".join(words[start:end])
            yield from _BY_ALIAS.get(
                text if text in _BY_ALIAS else re.sub(r"(?<=[a-z]{3})\d+$", "", text), []
            )


def _words(name: str) -> list[str]:
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", name).casefold().replace("₂", "2").replace("₃", "3")
    return re.findall(r"[^\W_]+", parted)
