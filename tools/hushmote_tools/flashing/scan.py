"""Finds the sensors on a board's I²C bus, and proposes the node's entry for site.toml."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import tomlkit

from hushmote.config.document import Document
from hushmote.config.driver_file import DriverFile, built_in_paths, is_driver, site_drivers
from hushmote.config.parsing import load_config
from hushmote.config.settings import DEFAULT_PERIOD_S
from hushmote.config.table import Table
from hushmote.errors import UserError
from hushmote.quantities import default_bounds, default_unit
from hushmote.site.folder import Site
from hushmote_node.sensors import SensorFault
from hushmote_node.sensors.sensirion import word_at
from hushmote_tools.flashing.boards import KINDS, BoardPlan, check_board
from hushmote_tools.flashing.console import Console, open_console
from hushmote_tools.flashing.image import board_kind
from hushmote_tools.flashing.ports import port_clear_of_links
from hushmote_tools.flashing.procedure import AWAKE_S

Pins = tuple[int, int]  # SDA and SCL

# Where MicroPython, Arduino and the XIAO and Feather boards put the bus.
_USUAL_PINS: dict[str, tuple[Pins, ...]] = {
    "esp32": ((21, 22), (23, 22), (19, 18), (25, 26)),
    "esp32c3": ((4, 5), (6, 7), (8, 9), (5, 6)),
    "esp32c6": ((22, 23), (6, 7), (19, 18), (4, 5)),
    "esp32s3": ((8, 9), (5, 6), (3, 4), (4, 5)),
    "pico_w": ((4, 5), (0, 1), (8, 9), (6, 7)),
}
_MOST_DEVICES = 32  # more means that SDA is stuck low, and every address seems to answer
_WAIT_MS = 10  # after each command of a probe, unless it says otherwise


@dataclass(frozen=True)
class Probe:
    """One of a driver's PROBES: how to tell one chip from others at the same address."""

    chip: str
    driver: str
    addresses: Sequence[int]
    question: tuple[tuple[tuple[int, ...], ...], int, int]  # commands, the wait after each, bytes to read
    answer: re.Pattern[str]
    checked: bool
    options: dict[str, Any]  # that follow from the chip
    missing: dict[str, str]  # options that the owner must give, with the help for each
    quantities: dict[str, str]  # with their units
    shortest_period_s: int

    @property
    def is_guess(self) -> bool:
        """The chip has no identity to read, so only its address speaks for it."""
        return not self.question[2]

    def fits(self, answer: bytes | None) -> bool:
        if answer is None or not self.answer.fullmatch(answer.hex()):
            return False
        try:
            for index in range(len(answer) // 3 if self.checked else 0):
                word_at(answer, index)
        except SensorFault:
            return False
        return True


@dataclass(frozen=True)
class Device:
    pins: Pins
    address: int
    probe: Probe | None  # None if no driver knows it


def scan(site: Site, node: str, port: str | None, pins: Pins | None) -> str:
    """Gives TOML. The board then goes back to whatever it was running."""
    probes = list(_probes(site))
    if site.exists():
        port = port_clear_of_links(port, load_config(site.config_file))
    with closing(open_console(port, AWAKE_S)) as console:
        try:
            board = _board(console)
            console.load("on_board_i2c.py")
            devices = _devices(console, board, pins, probes)
        finally:
            with suppress(UserError):
                console.reset()
    return _entry(node, board.kind, devices)


def _probes(site: Site) -> Iterator[Probe]:
    own = {name: path for name, path in site_drivers(site.folder).items() if is_driver(path)}
    for name, path in {**built_in_paths(), **own}.items():
        try:
            driver = DriverFile(path)
            yield from (_probe(name, driver, chip, rule) for chip, rule in driver.constant("PROBES").items())
        except ValueError as problem:
            raise UserError(str(problem)) from None
        except (TypeError, LookupError, AttributeError, re.error):
            raise UserError(
                f'{path}: PROBES needs entries like "X": {{"commands": [[1]], "read": 1, "answer": "00"}}, '
                'and OPTIONS needs the choices of "address"'
            ) from None


def _probe(name: str, driver: DriverFile, chip: str, rule: dict[str, Any]) -> Probe:
    rules, options = driver.constant("OPTIONS"), rule.get("options", {})
    defaults = {key: each["default"] for key, each in rules.items() if "default" in each}
    missing = {key: each.get("help", "") for key, each in rules.items() if key not in defaults | options}
    missing.pop("address", None)
    address, commands = rules["address"], tuple(map(tuple, rule.get("commands", ())))
    quantities = driver.constant("QUANTITIES")
    return Probe(
        chip,
        name,
        address.get("choices") or range(address["range"][0], address["range"][1] + 1),
        (commands, int(rule.get("wait_ms", _WAIT_MS)), int(rule["read"])),
        re.compile(rule.get("answer", ".*")),
        rule.get("checksum") == "sensirion",
        options,
        missing,
        {
            key: unit
            for key, unit in quantities.items()
            if type(unit) is str and key not in rule.get("lacks", ())
        },
        driver.call("timing", dict.fromkeys(missing, 1) | defaults | options).get("shortest_period_s", 1),
    )


def _board(console: Console) -> BoardPlan:
    platform, machine, *_ = console.call("facts")
    kind = board_kind(platform, machine)
    if kind in ("linux", "qemu"):
        raise UserError(f"the board on {console.port} is simulated, and has no pins.")
    entry = {"board": kind if kind in KINDS else "mica"}
    return check_board(Table(Document(Path(), ""), (((), entry),)), DEFAULT_PERIOD_S)


def _devices(console: Console, board: BoardPlan, given: Pins | None, probes: list[Probe]) -> list[Device]:
    for pin in given or ():
        if problem := board.pin_problem(pin, "output"):
            raise UserError(f"{problem}.")
    tried = [given] if given else list(_USUAL_PINS.get(board.kind, ()))
    devices: list[Device] = []
    for pins in tried:
        if any(set(pins) & set(device.pins) for device in devices):
            continue
        addresses = console.call("i2c_addresses", *pins)
        if addresses is None and given:
            raise UserError(
                f"GPIO {pins[0]} or {pins[1]} is not pulled up. Check the sensor's wires and supply."
            )
        if len(addresses or ()) > _MOST_DEVICES:
            raise UserError(f"every address answers on GPIO {pins[0]}. Look for a short from SDA to ground.")
        for address in addresses or ():
            ask = cache(partial(console.call, "i2c_ask", *pins, address))
            devices.append(Device(pins, address, _identify(address, probes, ask)))
    if not devices:
        where = "".join(f" SDA {sda} and SCL {scl}," for sda, scl in tried).rstrip(",")
        advice = "Are the two swapped?" if given else "Name your pins with --sda and --scl."
        raise UserError(f"no I²C device was found{where and ' on'}{where}. {advice}")
    return devices


def _identify(address: int, probes: list[Probe], ask: Callable[..., bytes | None]) -> Probe | None:
    candidates = sorted((it for it in probes if address in it.addresses), key=lambda it: it.is_guess)
    return next((it for it in candidates if it.is_guess or it.fits(ask(*it.question))), None)


def _entry(node: str, board: str, devices: list[Device]) -> str:
    """A line that needs the owner's knowledge is a comment with a `?`, so the rest works as it stands."""
    lines = [f"[nodes.{tomlkit.key(node).as_string()}]", f'board = "{board}"']
    sensors: dict[str, Probe] = {}
    for device in devices:
        (sda, scl), probe = device.pins, device.probe
        if not probe:
            lines.append(f"# No driver knows the device at {device.address:#x} on SDA {sda} and SCL {scl}.")
            continue
        count = sum(it.driver == probe.driver for it in sensors.values())
        sensors[name := f"{probe.driver}_{count + 1}" if count else probe.driver] = probe
        settings = {"driver": f'"{probe.driver}"', "sda": sda, "scl": scl, "address": hex(device.address)}
        settings |= {key: json.dumps(value) for key, value in probe.options.items()}
        lines += [f"# Fill in `{key}`. {advice}".strip() for key, advice in probe.missing.items()]
        line = _line(f"sensors.{name}", settings | dict.fromkeys(probe.missing, "?"), not probe.missing)
        lines.append(f"{line}  # {probe.chip}{', by its address alone' if probe.is_guess else ''}")
    lines += _channels(sensors)
    if (period_s := max((it.shortest_period_s for it in sensors.values()), default=0)) > DEFAULT_PERIOD_S:
        lines.append(f"period_s = {period_s}")
    return "\n".join(lines) + "\n"


def _channels(sensors: dict[str, Probe]) -> Iterator[str]:
    """The first sensor to give a quantity has its plain name."""
    givers: dict[str, list[str]] = {}
    for sensor, probe in sensors.items():
        for quantity in probe.quantities:
            givers.setdefault(quantity, []).append(sensor)
    for sensor, probe in sensors.items():
        for quantity, unit in probe.quantities.items():
            name, settings = quantity, {}
            if len(givers[quantity]) > 1:
                settings["sensor"] = f'"{sensor}"'
            if givers[quantity][0] != sensor:
                name, settings["quantity"] = f"{sensor}_{quantity}", f'"{quantity}"'
            if default_unit(name) != unit:
                settings["unit"] = f'"{unit}"'
            if not default_bounds(name, unit, None, None):
                settings["live"] = "?"
            is_ready = not probe.missing and "live" not in settings
            yield _line(f"channels.{tomlkit.key(name).as_string()}", settings, is_ready)


def _line(key: str, settings: Mapping[str, object], is_ready: bool) -> str:
    table = ", ".join(f"{name} = {value}" for name, value in settings.items())
    return f"{'' if is_ready else '# '}{key} = {f'{{ {table} }}' if table else '{}'}"
