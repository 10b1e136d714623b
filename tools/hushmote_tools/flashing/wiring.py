"""Checks that a node's board, radio, sensors and channels fit together."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from hushmote.config.driver_options import Need
from hushmote.config.settings import NodeConfig, SiteConfig
from hushmote.config.table import Table
from hushmote.site.folder import Site
from hushmote_tools.flashing.boards import BoardPlan, check_board
from hushmote_tools.flashing.radios import RadioPlan, check_radio
from hushmote_tools.flashing.sensors import ADDRESS_KEYS, SensorPlan, check_sensor
from hushmote_tools.flashing.sources import source_of

_SHARING = {
    "i2c": "Sensors on one bus need different addresses",
    "spi": "Sensors on one bus need different `cs` pins",
    "onewire": "Sensors on one wire each need a `rom` of their own",
}


@dataclass(frozen=True)
class Wiring:
    board: BoardPlan
    radio: RadioPlan
    sensors: dict[str, SensorPlan]  # only those that a channel reads
    sources: list[tuple[str, str]]  # a sensor and a quantity for each channel
    units: tuple[str, ...]  # that each is read in

    def for_the_node(self) -> dict[str, Any]:
        return {
            "board": self.board.options,
            "radio": self.radio.options,
            "sensors": {name: plan.options for name, plan in self.sensors.items()},
            "sources": self.sources,
        }


def check_wiring(site: Site, config: SiteConfig, node: NodeConfig) -> Wiring:
    table = node.table
    assert table, "a node to flash comes from site.toml"
    board, radio = check_board(table, node.period_s), check_radio(table, config)
    tables = dict(table.tables("sensors"))
    if not tables:
        table.fail(None, 'it needs a sensor, such as `sensors.air = { driver = "bme280", sda = 4, scl = 5 }`')
    sensors = {name: check_sensor(each, site.folder) for name, each in tables.items()}
    _check_pins(table, board, radio, sensors)
    _check_addresses(tables, sensors)

    channels = table.table("channels")
    sources = [source_of(channel, channels.table(channel.name), sensors) for channel in node.channels]
    used = {name: sensors[name] for name, _ in sources}
    for name, plan in used.items():
        if node.period_s < plan.least_period_s:
            table.fail("period_s", f"sensor `{name}` needs a `period_s` of at least {plan.least_period_s}")
    waking = {pin.number for plan in used.values() for pin in plan.pins if pin.need is Need.WAKE}
    if problem := board.wake_problem(waking):
        table.fail("board", problem)
    outputs = (sensors[name].output(quantity) for name, quantity in sources)
    units = tuple(
        (it and it.unit) or channel.unit for it, channel in zip(outputs, node.channels, strict=True)
    )
    return Wiring(board, radio, used, sources, units)


def _check_pins(node: Table, board: BoardPlan, radio: RadioPlan, sensors: Mapping[str, SensorPlan]) -> None:
    """A pin has one user, unless it is the same wire of the same bus."""
    users: dict[int, tuple[str, object]] = {}
    for number, need in radio.pins.items():
        if problem := board.pin_problem(number, need):
            node.fail("radio", problem)
        users[number] = "the radio", None
    for name, plan in sensors.items():
        table = node.table("sensors").table(name)
        for pin in plan.pins:
            if problem := board.pin_problem(pin.number, pin.need):
                table.fail(pin.key, problem)
            bus = plan.bus if plan.bus and pin.number in plan.bus.pins else None
            if pin.number in users:
                user, its_bus = users[pin.number]
                if not bus or bus != its_bus:
                    advice = ". To share a bus, give both the same pins" if bus and its_bus else ""
                    table.fail(pin.key, f"pin {pin.number} is already taken by {user}{advice}")
            users[pin.number] = f"sensor `{name}`, as its `{pin.key}`", bus


def _check_addresses(tables: Mapping[str, Table], sensors: Mapping[str, SensorPlan]) -> None:
    for (first, one), (second, other) in combinations(sensors.items(), 2):
        addresses = one.address, other.address
        if one.bus and one.bus == other.bus and None not in addresses:
            key, rule = ADDRESS_KEYS[one.bus.kind], _SHARING[one.bus.kind]
            if one.address == other.address or "" in addresses:
                tables[second].fail(key, f"it cannot be told from sensor `{first}`. {rule}")
