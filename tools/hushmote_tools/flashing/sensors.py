"""Plans a node's sensor from its entry in site.toml and from what its driver declares."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hushmote.config.charge import SensorCharge, sensor_charge
from hushmote.config.driver_file import DriverFile
from hushmote.config.driver_options import (
    BUS_PINS,
    POWER_PIN,
    Need,
    bus_of,
    find_driver,
    one_of,
    pins_of,
    read_options,
)
from hushmote.config.settings import Kind
from hushmote.config.table import Table
from hushmote_node.sensors import LONGEST_MEASUREMENT_MS

_SAMPLING_KEYS = ("commands", "wait_ms", "words", "checksum", "signed")

ADDRESS_KEYS = {"i2c": "address", "spi": "cs", "onewire": "rom"}  # what tells the sensors of one bus apart

_TIMING_KEYS = ("measuring_ms", "shortest_period_s", "warm_up_ms")
_ANY_QUANTITY = "*"


@dataclass(frozen=True)
class Sampling:
    """A driver's description, as data, of how its sensor is read."""

    commands: tuple[bytes, ...]  # each is written between a start and a stop
    wait_ms: int
    words: tuple[str, ...]  # the quantity of each 16-bit word that is then read
    checked: bool  # each word is followed by Sensirion's CRC-8


def read_sampling(driver: DriverFile, options: Mapping[str, Any]) -> Sampling | None:
    """None if the driver has no such description. Raises ValueError for a wrong one."""
    if "sampling" not in driver:
        return None
    declared = driver.call("sampling", options)
    commands, wait_ms, words = (declared.get(key) for key in _SAMPLING_KEYS[:3])
    if unknown := set(declared) - set(_SAMPLING_KEYS):
        problem = f'has no key "{min(unknown)}". Its keys are {", ".join(_SAMPLING_KEYS)}'
    elif not (type(commands) is list and all(map(_is_command, commands))):
        problem = 'needs "commands", a list of lists of bytes, like [[0x24, 0x00]]'
    elif not (type(wait_ms) is int and 0 <= wait_ms <= LONGEST_MEASUREMENT_MS):
        problem = f'needs "wait_ms", a whole number from 0 to {LONGEST_MEASUREMENT_MS}'
    elif not (type(words) is list and words and all(type(word) is str for word in words)):
        problem = 'needs "words", the quantity of each word in turn, like ["temperature", "humidity"]'
    elif declared.get("checksum") not in (None, "sensirion"):
        problem = 'knows only the "checksum" "sensirion"'
    elif not all(type(options.get(key)) is int for key in ("sda", "scl", "address")):
        problem = "is for a sensor on I²C, so the entry needs `sda`, `scl` and `address`"
    else:
        return Sampling(tuple(map(bytes, commands)), wait_ms, tuple(words), bool(declared.get("checksum")))
    raise ValueError(f"{driver.path}: `sampling` {problem}")


def _is_command(command: object) -> bool:
    return type(command) is list and all(type(byte) is int and 0 <= byte <= 255 for byte in command)


@dataclass(frozen=True)
class PinUse:
    key: str
    number: int
    need: Need
    pull: str = "none"


@dataclass(frozen=True)
class Bus:
    """Sensors with equal buses may share these pins, if their addresses differ."""

    kind: str  # a key of ADDRESS_KEYS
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
    needs_uart: bool = False
    source_file: Path | None = None
    any_quantity: bool = False  # only the node knows the names
    sampling: Sampling | None = None  # how the ULP can read it
    charge: SensorCharge | None = None

    @property
    def power(self) -> tuple[int, int] | None:
        """The pin that powers it while it measures, and the level that turns it on."""
        if POWER_PIN not in self.options:
            return None
        return self.options[POWER_PIN], int(self.options["power_on"] == "high")

    def for_the_node(self, quantities: list[str]) -> dict[str, Any]:
        """Its part of wiring.json, given the quantities that channels read."""
        if not self.power:
            return self.options
        pin, on_level = self.power
        return {
            "kind": "powered",
            "pin": pin,
            "on_level": on_level,
            "warm_up_ms": self.options["warm_up_ms"],
            "signal_pins": [it.number for it in self.pins if it.number != pin and it.need is not Need.ADC],
            "quantities": quantities,
            "sensor": self.options,
        }

    @property
    def least_period_s(self) -> int:
        return max(self.shortest_period_s, self.measuring_ms // 1000 + 1)

    def output(self, quantity: str) -> Output | None:
        return Output("", frozenset(Kind)) if self.any_quantity else self.quantities.get(quantity)


def check_sensor(table: Table, site_folder: Path | None) -> SensorPlan:
    try:
        return _plan(table, find_driver(table, site_folder))
    except ValueError as problem:
        table.fail("driver", str(problem))


def _plan(table: Table, driver: DriverFile) -> SensorPlan:
    """Raises ValueError for a mistake in the driver."""
    if "create" not in driver:
        raise ValueError(f"{driver.path}: it needs a function `create(board, options)`")
    options = read_options(driver, table)
    if "kind" in options:
        table.fail("kind", "a driver cannot have an option of this name")
    pins, quantities = _pins(table, driver, options), _quantities(driver, options)
    timing, sampling = _timing(driver, options), read_sampling(driver, options)
    if sampling and (unread := set(quantities) - set(sampling.words)):
        raise ValueError(f'{driver.path}: `sampling` has no word for "{min(unread)}"')
    bus, address = None, None
    if (kind := bus_of(driver, options)) in ADDRESS_KEYS:
        bus = Bus(kind, tuple(options[key] for key in BUS_PINS[kind] if key != ADDRESS_KEYS[kind]))
        address = options.get(ADDRESS_KEYS[kind])
    measuring_ms = sampling.wait_ms if sampling else timing.get("measuring_ms", 0)
    if POWER_PIN in options:
        if any(pin.need is Need.WAKE for pin in pins):
            table.fail(POWER_PIN, "a sensor that wakes the node must stay powered")
        measuring_ms, sampling = measuring_ms + options["warm_up_ms"], None  # the ULP switches no power
    any_quantity = quantities.pop(_ANY_QUANTITY, None) is not None
    return SensorPlan(
        options | {"kind": driver.module},
        quantities,
        pins,
        bus,
        address,
        measuring_ms=measuring_ms,
        needs_uart=kind == "uart",
        shortest_period_s=timing.get("shortest_period_s", 1),
        source_file=None if driver.is_built_in else driver.path,
        any_quantity=any_quantity,
        sampling=sampling,
        charge=sensor_charge(driver, options),
    )


def _pins(table: Table, driver: DriverFile, options: dict[str, Any]) -> tuple[PinUse, ...]:
    pins: dict[int, PinUse] = {}
    for key, need in pins_of(driver, options).items():
        if (number := options[key]) in pins:
            table.fail(key, f"pin {number} is already this sensor's `{pins[number].key}`")
        pins[number] = PinUse(key, number, need, options.get("pull", "none") if need is Need.WAKE else "none")
    return tuple(pins.values())


def _quantities(driver: DriverFile, options: dict[str, Any]) -> dict[str, Output]:
    declared = driver.constant("QUANTITIES") or driver.call("quantities", options)
    if not declared:
        raise ValueError(f'{driver.path}: it needs a line like QUANTITIES = {{"distance": "cm"}}')
    return {name: _output(driver, each) for name, each in declared.items()}


def _output(driver: DriverFile, declared: object) -> Output:
    match declared:
        case str(unit):
            return Output(unit)
        case [str(unit), *kinds] if kinds:
            return Output(unit, frozenset(Kind(one_of(driver, kind, list(Kind))) for kind in kinds))
    raise ValueError(
        f'{driver.path}: in QUANTITIES, {declared!r} must be a unit, or a pair like ("L", "counter")'
    )


def _timing(driver: DriverFile, options: dict[str, Any]) -> dict[str, int]:
    timing = driver.call("timing", options)
    for key, value in timing.items():
        one_of(driver, key, _TIMING_KEYS)
        if type(value) is not int or value < 0:
            raise ValueError(f'{driver.path}: `timing` must give a whole number for "{key}"')
    return timing
