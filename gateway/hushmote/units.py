"""Units of measurement: how they are spelled, and conversion between units of one dimension.

Every command imports this to read site.toml, so it uses no units library and compiles its patterns lazily.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

_Numbers = TypeVar("_Numbers")  # a float, or an array of them


class Unit(NamedTuple):
    symbol: str
    base: str  # the symbol of the unit that all of this dimension are measured against
    spelling: str  # a pattern for it in running text, in either case
    prefixes: str = ""  # the SI prefixes that it takes
    size: float = 1  # in base units
    zero: float = 0  # what it reads where the base unit reads 0

    @property
    def pattern(self) -> str:
        return f"{f'[{self.prefixes}]?' if self.prefixes else ''}(?i:{self.spelling})"


_DEGREE = r"(?:[°º˚o*]|deg(?:rees?)?\.?)[ \xa0._]?"
_MICRO = "uμµ"
_CUBIC_METRE = r"m\^?[3³]"

UNITS = (
    Unit("V", "V", r"v(?:olts?)?(?: ?dc)?", f"{_MICRO}mkK"),
    Unit("A", "A", r"a|amps?|amperes?", f"n{_MICRO}m"),
    Unit("W", "W", r"w|watts?", f"{_MICRO}mkK"),
    Unit("Wh", "Wh", r"wh", "mkKM"),
    Unit("J", "Wh", r"(?-i:J)|joules?", "kM", 1 / 3600),
    Unit("VA", "VA", r"(?-i:VA)", "k"),
    Unit("Ah", "Ah", r"ah", "m"),
    Unit("Ω", "Ω", r"Ω|ohms?", "mkKM"),
    Unit("°C", "°C", rf"(?:{_DEGREE})?(?:c|cel|celsius|centigrade)|℃"),
    Unit("°F", "°C", rf"{_DEGREE}(?:f|fahrenheit)|fahrenheit|℉|(?-i:F)", size=5 / 9, zero=32),
    Unit("K", "°C", r"kelvin", zero=273.15),
    Unit("%", "%", r"% ?(?:r\.?[hf]\.?|hr)|rh ?%|%|percent"),
    Unit("ppm", "ppm", r"ppm"),
    Unit("ppb", "ppm", r"ppb", size=1e-3),
    Unit("ppt", "ppt", r"ppt"),  # parts per thousand to some and per trillion to others
    Unit("Pa", "hPa", r"pa", "hHkKM", 0.01),
    Unit("mbar", "hPa", r"mbar|millibars?"),
    Unit("bar", "hPa", r"bar", size=1000),
    Unit("psi", "hPa", r"psi", size=68.94757293168),
    Unit("inHg", "hPa", r"inhg", size=33.8638864034),
    Unit("mmHg", "hPa", r"mmhg", size=1.33322387415),
    Unit("lx", "lx", r"lx|lux", "kK"),
    Unit("m", "m", r"(?-i:m)|meters?|metres?", f"n{_MICRO}mck"),
    Unit("in", "m", r"inch(?:es)?", size=0.0254),
    Unit("ft", "m", r"ft|feet", size=0.3048),
    Unit("s", "s", r"s|secs?|seconds?", f"n{_MICRO}m"),
    Unit("ms", "s", r"milliseconds?", size=1e-3),
    Unit("min", "s", r"minutes?|mins", size=60),
    Unit("h", "s", r"hours?", size=3600),
    Unit("year", "s", r"years?", size=31_557_600),
    Unit("Hz", "Hz", r"hz", "kKMG"),
    Unit("/min", "/min", r"/min"),
    Unit("rpm", "/min", r"rpm"),
    Unit("/h", "/min", r"/h", size=1 / 60),
    Unit("g", "g", r"g|grams?", "mkK"),
    Unit("km/h", "km/h", r"km/h|kph"),
    Unit("m/s", "km/h", r"m/s", size=3.6),
    Unit("mph", "km/h", r"mph", size=1.609344),
    Unit("g₀", "g₀", r"g₀"),
    Unit("m/s²", "g₀", r"m/s[2²]", size=1 / 9.80665),
    Unit("°", "°", r"°|deg|degrees?"),
    Unit("°/s", "°/s", r"dps|°/s(?:ec)?|deg/s"),
    Unit("µT", "µT", rf"[{_MICRO}]t"),
    Unit("gauss", "µT", r"gauss", "m", 100),
    Unit("µg/m³", "µg/m³", rf"[{_MICRO}]g/{_CUBIC_METRE}"),
    Unit("g/m³", "µg/m³", rf"g/{_CUBIC_METRE}", "m", 1e6),
    Unit("L", "L", r"l|liters?|litres?", "m"),
    Unit("m³", "L", _CUBIC_METRE, size=1000),
    Unit("L/min", "L/min", r"l/min", "m"),
    Unit("dBm", "dBm", r"dbm"),
    Unit("dB", "dB", r"dba?"),
    Unit("pH", "pH", r"ph"),
    Unit("bit", "bit", r"bits?"),
    Unit("B", "B", r"(?-i:B)|bytes?", "kKMG"),
)

_PREFIXES = {"n": 1e-9, "µ": 1e-6, "m": 1e-3, "c": 1e-2, "h": 1e2, "k": 1e3, "M": 1e6, "G": 1e9}
_PREFIX_SPELLINGS = {"u": "µ", "μ": "µ", "H": "h", "K": "k"}


def _prefixed(letter: str, unit: Unit) -> Unit:
    prefix = _PREFIX_SPELLINGS.get(letter, letter)
    return unit._replace(symbol=prefix + unit.symbol, size=unit.size * _PREFIXES[prefix], prefixes="")


_BY_SYMBOL = {unit.symbol: unit for unit in UNITS}
_BY_SYMBOL |= {(it := _prefixed(letter, unit)).symbol: it for unit in UNITS for letter in unit.prefixes}
_BY_SYMBOL["f"] = _BY_SYMBOL["°F"]  # as a whole label. In running text it is anything but that


@lru_cache(maxsize=512)
def find_unit(spelling: str) -> Unit | None:
    """The unit that a label such as "degF", "Lux" or "ug/m3" stands for."""
    if (text := spelling.strip()) in _BY_SYMBOL or not text:
        return _BY_SYMBOL.get(text)
    for unit in UNITS:
        if re.fullmatch(unit.pattern, text):
            return unit if re.fullmatch(unit.spelling, text, re.IGNORECASE) else _prefixed(text[0], unit)
    return None


def symbol(spelling: str) -> str:
    """A unit's usual spelling. One that is not known stays as it is."""
    return unit.symbol if (unit := find_unit(spelling)) else spelling


def base_unit(spelling: str) -> str:
    """The same for all units that convert into each other. Empty for one that is not known."""
    return unit.base if (unit := find_unit(spelling)) else ""


class Conversion(NamedTuple):
    """From one unit to another, for a number or an array."""

    factor: float = 1
    source_zero: float = 0
    target_zero: float = 0

    def value(self, value: _Numbers) -> _Numbers:
        numbers: Any = value
        return value if self == SAME else (numbers - self.source_zero) * self.factor + self.target_zero

    def difference(self, difference: _Numbers) -> _Numbers:
        """For a bound, a hysteresis or an accuracy: 1 °C of it is 1.8 °F, not 33.8."""
        numbers: Any = difference
        return difference if self.factor == 1 else numbers * self.factor

    def reversed(self) -> "Conversion":
        return Conversion(1 / self.factor, self.target_zero, self.source_zero)


SAME = Conversion()


def conversion(source: str, target: str) -> Conversion | None:
    """None if they do not measure the same thing. An unknown unit, or none, converts only to itself."""
    if source == target:
        return SAME
    one, other = find_unit(source), find_unit(target)
    if not one or not other or one.base != other.base:
        return None
    if (one.size, one.zero) == (other.size, other.zero):
        return SAME
    return Conversion(one.size / other.size, one.zero, other.zero)


def convert(value: float, source: str, target: str) -> float | None:
    """Converts one value, without the noise of binary fractions: 46.4 °F is exactly 8 °C."""
    way = conversion(source, target)
    return None if way is None else value if way is SAME else tidy(way.value(value))


def convert_difference(difference: float, source: str, target: str) -> float | None:
    way = conversion(source, target)
    return None if way is None else difference if way is SAME else tidy(way.difference(difference))


def tidy(number: float) -> float:
    """Rounds away what a conversion leaves in the last digits."""
    return float(f"{round(number, 13) if abs(number) < 1e-13 else number:.12g}")
