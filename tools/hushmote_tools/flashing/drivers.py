"""What each sensor driver takes and gives, for checking site.toml. docs/sensors.md describes them."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hushmote.quantities import QUANTITIES
from hushmote.site.charge import SensorCharge, sensor_charge
from hushmote.site.config import Kind
from hushmote.site.driver_file import DriverFile, driver_path
from hushmote.site.table import Table, suggestion
from hushmote.site.wiring import DRIVER_KEYS
from hushmote_node.sensors import bh1750, ds18b20
from hushmote_tools.flashing.sampling import Sampling, read_sampling

HIGHEST_PIN = 48  # of any board; which pins a given one has is the caller's to check


class Need(StrEnum):
    INPUT = "input"
    OUTPUT = "output"
    ADC = "adc"
    WAKE = "wake"


@dataclass(frozen=True)
class PinUse:
    key: str
    number: int
    need: Need
    pull: str = "none"


@dataclass(frozen=True)
class Bus:
    """Sensors with equal buses may share these pins, if their addresses differ."""

    kind: str  # "i2c", "spi" or "onewire"
    pins: tuple[int, ...]


@dataclass(frozen=True)
class Output:
    unit: str  # empty if the channel may choose
    kinds: frozenset[Kind] = frozenset({Kind.ANALOGUE})


@dataclass(frozen=True)
class SensorPlan:
    options: dict[str, Any]
    quantities: dict[str, Output] = field(default_factory=dict)
    pins: tuple[PinUse, ...] = ()
    bus: Bus | None = None
    address: int | str | None = None  # I²C address, select pin or ROM code; "" takes the whole bus
    measuring_ms: int = 0
    shortest_period_s: int = 1
    source_file: Path | None = None
    any_quantity: bool = False  # only the node knows the names
    sampling: Sampling | None = None  # how the ULP can read it
    charge: SensorCharge | None = None

    @property
    def least_period_s(self) -> int:
        return max(self.shortest_period_s, self.measuring_ms // 1000 + 1)

    def output(self, quantity: str) -> Output | None:
        return Output("", frozenset(Kind)) if self.any_quantity else self.quantities.get(quantity)


def check_sensor(table: Table, site_folder: Path | None) -> SensorPlan:
    paths = sorted((site_folder / "drivers").glob("*.py")) if site_folder else []
    own = {path.stem: path for path in paths if path.is_file()}
    name = table.choice("driver", [*DRIVERS, *own])
    if name not in own:
        table.allow("driver", *DRIVER_KEYS[name])
    plan = _own_driver(table, own[name]) if name in own else DRIVERS[name](table)
    keys: dict[int, str] = {}
    for pin in plan.pins:
        if keys.setdefault(pin.number, pin.key) != pin.key:
            table.fail(pin.key, f"pin {pin.number} is already this sensor's `{keys[pin.number]}`")
    options = plan.options | {pin.key: pin.number for pin in plan.pins}
    try:
        driver = DriverFile(plan.source_file or driver_path(plan.options["kind"]))
        options = driver.constant("DEFAULTS") | options
        sampling = read_sampling(driver, options)
        charge = None if name == "pir" else sensor_charge(driver, options)  # PIR modules differ too much
    except ValueError as problem:
        table.fail("driver", str(problem))
    if sampling and (unread := set(plan.quantities) - set(sampling.words)):
        table.fail("driver", f'{driver.path}: `sampling` has no word for "{min(unread)}"')
    measuring_ms = sampling.wait_ms if sampling else plan.measuring_ms
    return replace(plan, options=options, measuring_ms=measuring_ms, sampling=sampling, charge=charge)


def _bme280(table: Table) -> SensorPlan:
    return _i2c_chip(table, "bme280", (0x76, 0x77), _usual("temperature", "humidity", "pressure"), 10)


def _sht4x(table: Table) -> SensorPlan:
    return _i2c_chip(table, "sht4x", (0x44, 0x45, 0x46), _usual("temperature", "humidity"))


def _sht3x(table: Table) -> SensorPlan:
    return _i2c_chip(table, "sht3x", (0x44, 0x45), _usual("temperature", "humidity"))


def _scd4x(table: Table) -> SensorPlan:
    _require(table, "model", 'It is "scd40", "scd41" or "scd43": they take different commands')
    model = table.choice("model", ("scd40", "scd41", "scd43"))
    measuring_ms, shortest_period_s = (4, 35) if model == "scd40" else (5004, 10)
    plan = _i2c_chip(
        table,
        "scd4x",
        (0x62,),
        _usual("co2", "temperature", "humidity"),
        measuring_ms,
        model=model,
        altitude_m=table.whole("altitude_m", 0, 3000, 0),
        self_heating_c=_between(table, "self_heating_c", 0, 20, 0),
        self_calibration=table.flag("self_calibration", True),
    )
    return replace(plan, shortest_period_s=shortest_period_s)


def _bh1750(table: Table) -> SensorPlan:
    exposure = table.whole("exposure", 31, 254, bh1750.DEFAULTS["exposure"])
    return _i2c_chip(table, "bh1750", (0x23, 0x5C), _usual("light"), exposure=exposure)


def _ds18b20(table: Table) -> SensorPlan:
    pin, bits = _pin(table, "pin", Need.OUTPUT), table.whole("bits", 9, 12, ds18b20.DEFAULTS["bits"])
    rom = _rom(table) if "rom" in table else ""
    options = {"kind": "ds18b20", "rom": rom, "bits": bits}
    bus = Bus("onewire", (pin.number,))
    return SensorPlan(options, _usual("temperature"), (pin,), bus, rom, (750 >> (12 - bits)) + 1)


def _max31865(table: Table) -> SensorPlan:
    sck, mosi, cs = (_pin(table, key, Need.OUTPUT) for key in ("sck", "mosi", "cs"))
    miso = _pin(table, "miso", Need.INPUT)
    nominal_ohm = int(table.choice("probe", ("pt100", "pt1000"), "pt100").removeprefix("pt"))
    # A guess at either of these would give a wrong temperature that looks right.
    _require(table, "wires", "It is 2, 3 or 4, and must agree with the module's jumpers")
    _require(table, "reference_ohm", "Read it off the module's resistor: 4300 is 430 Ω, and 4301 is 4300 Ω")
    reference_ohm = table.number("reference_ohm")
    if not 1.5 <= reference_ohm / nominal_ohm <= 6:
        table.fail("reference_ohm", f"does not suit a PT{nominal_ohm}, which needs about {4 * nominal_ohm} Ω")
    mains_hz = table.whole("mains_hz", 50, 60, 50)
    if mains_hz not in (50, 60):
        table.fail("mains_hz", "must be 50 or 60")
    options = {
        "kind": "max31865",
        "nominal_ohm": nominal_ohm,
        "reference_ohm": reference_ohm,
        "wires": table.whole("wires", 2, 4),
        "mains_hz": mains_hz,
    }
    bus = Bus("spi", (sck.number, mosi.number, miso.number))
    return SensorPlan(options, _usual("temperature"), (sck, mosi, miso, cs), bus, cs.number, 79)


def _adc(table: Table) -> SensorPlan:
    options: dict[str, Any] = {
        "kind": "adc",
        "scale": table.number("scale", default=1),
        "offset": table.number("offset", default=0),
        "lowest_v": _between(table, "lowest_v", 0, 3.3, 0.15),
        "highest_v": _between(table, "highest_v", 0, 3.3, 2.45),
    }
    if not options["scale"]:
        table.fail("scale", "cannot be 0. For a divider of two equal resistors it is 2")
    if options["lowest_v"] >= options["highest_v"]:
        table.fail("lowest_v", "`lowest_v` must be below `highest_v`")
    quantity = table.text("quantity", "voltage")
    output = Output("V" if quantity in ("voltage", "battery") else "")
    return SensorPlan(options, {quantity: output}, (_pin(table, "pin", Need.ADC),))


def _contact(table: Table, quantity: str = "open", pull: str = "up") -> SensorPlan:
    pin = _waking_pin(table, pull)
    options = {"kind": "contact", "pull": pin.pull, "invert": table.flag("invert", False)}
    return SensorPlan(options, {quantity: Output("", frozenset({Kind.BINARY, Kind.STATE}))}, (pin,))


def _pir(table: Table) -> SensorPlan:
    return _contact(table, "motion", "down")


def _pulses(table: Table) -> SensorPlan:
    pin, per_pulse = _waking_pin(table, "up"), _between(table, "per_pulse", 1e-9, 1e6, 1)
    options = {
        "kind": "pulses",
        "pull": pin.pull,
        "debounce_ms": table.whole("debounce_ms", 0, 1000, 10),
        "per_pulse": int(per_pulse) if per_pulse.is_integer() else per_pulse,  # a board's floats would round
    }
    return SensorPlan(options, {"total": Output("", frozenset({Kind.COUNTER}))}, (pin,))


def _playback(table: Table) -> SensorPlan:
    options = {"kind": "playback", "path": table.text("path"), "step_ms": table.whole("step_ms", 1, 10**9)}
    return SensorPlan(options, any_quantity=True)


DRIVERS: Mapping[str, Callable[[Table], SensorPlan]] = {
    "adc": _adc,
    "bh1750": _bh1750,
    "bme280": _bme280,
    "contact": _contact,
    "ds18b20": _ds18b20,
    "max31865": _max31865,
    "pir": _pir,
    "playback": _playback,
    "pulses": _pulses,
    "scd4x": _scd4x,
    "sht3x": _sht3x,
    "sht4x": _sht4x,
}

_I2C_KEYS = ("driver", "sda", "scl", "address")


def _i2c_chip(
    table: Table,
    kind: str,
    addresses: tuple[int, ...],
    quantities: dict[str, Output],
    measuring_ms: int = 0,
    **options: Any,
) -> SensorPlan:
    address = table.whole("address", 0, 255, addresses[0])
    if address not in addresses:
        table.fail("address", f"must be {' or '.join(map(hex, addresses))}, not {address:#x} ({address})")
    options |= {"kind": kind, "address": address}
    return _on_i2c(table, SensorPlan(options, quantities, address=address, measuring_ms=measuring_ms))


def _on_i2c(table: Table, plan: SensorPlan) -> SensorPlan:
    sda, scl = _pin(table, "sda", Need.OUTPUT), _pin(table, "scl", Need.OUTPUT)
    return replace(plan, pins=(sda, scl, *plan.pins), bus=Bus("i2c", (sda.number, scl.number)))


def _usual(*names: str) -> dict[str, Output]:
    return {name: Output(QUANTITIES[name].unit) for name in names}


def _pin(table: Table, key: str, need: Need) -> PinUse:
    return PinUse(key, table.whole(key, 0, HIGHEST_PIN), need)


def _waking_pin(table: Table, pull: str) -> PinUse:
    return replace(_pin(table, "pin", Need.WAKE), pull=table.choice("pull", ("up", "down", "none"), pull))


def _between(table: Table, key: str, low: float, high: float, default: float) -> float:
    value = table.number(key, default=default)
    if not low <= value <= high:
        table.fail(key, f"must be from {low:g} to {high:g}, not {value:g}")
    return value


def _require(table: Table, key: str, advice: str) -> None:
    if key not in table:
        table.fail(None, f"`{key}` is missing. {advice}")


def _rom(table: Table) -> str:
    """Tools print the code's bytes in either order. The family code and the checksum tell which."""
    digits = re.sub(r"0x|[\s:,-]", "", table.text("rom").lower())
    if not re.fullmatch("[0-9a-f]{16}", digits):
        table.fail("rom", 'must be 16 hexadecimal digits, like "28139bbb0b00001f"')
    either_order = (bytes.fromhex(digits), bytes.fromhex(digits)[::-1])
    roms = [rom for rom in either_order if rom[0] == 0x28 and not _one_wire_crc(rom)]
    if not roms:
        table.fail("rom", "is no DS18B20's code, which starts with 28 and ends in a checksum. Is it a typo?")
    return roms[0].hex()


def _one_wire_crc(data: bytes) -> int:
    remainder = int.from_bytes(data, "little")
    for _ in range(8 * len(data)):
        remainder = remainder >> 1 ^ 0x8C * (remainder & 1)
    return remainder


def _own_driver(table: Table, path: Path) -> SensorPlan:
    name = path.stem
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        table.fail("driver", f"rename {path}: a driver's name is a letter, then letters, digits or _")
    if name in DRIVERS or find_spec(f"hushmote_node.sensors.{name}"):
        table.fail("driver", f"rename {path}: the firmware has its own `{name}`")
    if "kind" in table:
        table.fail("kind", "a driver cannot have an option of this name")
    try:
        driver = DriverFile(path)
        declared, declared_pins, defaults = map(driver.constant, ("QUANTITIES", "PINS", "DEFAULTS"))
    except ValueError as problem:
        table.fail("driver", str(problem))
    if "create" not in driver:
        table.fail("driver", f"{path}: it needs a function `create(board, options)`")
    if not declared:
        table.fail("driver", f'{path}: it needs a line like QUANTITIES = {{"distance": "cm"}}')
    try:
        quantities = {key: _own_output(value) for key, value in declared.items()}
        needs = {key: Need(_one_of(value, Need)) for key, value in declared_pins.items()}
    except ValueError as problem:
        table.fail("driver", f"{path}: {problem}")

    options = {key: _json_value(table, key) for key in table.names() if key != "driver"} | {"kind": name}
    on_i2c = "sda" in table and "scl" in table
    pins = tuple(_pin(table, key, need) for key, need in needs.items() if not on_i2c or key not in _I2C_KEYS)
    plan = SensorPlan(options, quantities, pins, source_file=path)
    if not on_i2c:
        return plan
    address = table.whole("address", 0, 127) if "address" in table else defaults.get("address")
    return _on_i2c(table, replace(plan, address=address))


def _own_output(declared: object) -> Output:
    match declared:
        case str(unit):
            return Output(unit)
        case [str(unit), kind]:
            return Output(unit, frozenset({Kind(_one_of(kind, Kind))}))
    raise ValueError(f'in QUANTITIES, {declared!r} must be a unit, or a pair like ("L", "counter")')


def _one_of(word: object, known: type[StrEnum]) -> str:
    if word not in list(known):
        raise ValueError(f"{word!r} is not known. {suggestion(str(word), list(known))}")
    return str(word)


def _json_value(table: Table, key: str) -> Any:
    value = next(values[key] for _, values in table.layers if key in values)
    if isinstance(value, dict):  # a template may hold more of it
        inner = table.table(key)
        return {name: _json_value(inner, name) for name in inner.names()}
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        table.fail(key, "a node cannot take a date, a time, inf or nan. Put it in quotes")
    return value
