"""Checks that a node's board, radio, sensors and channels fit together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from hushmote.config import charge
from hushmote.config.driver_options import LONGEST_POWERED_MS, POWER_PIN, Need
from hushmote.config.sampler import who_samples
from hushmote.config.settings import ChannelConfig, NodeConfig, SiteConfig
from hushmote.config.table import Table, suggestion
from hushmote.ingest.nodes.channel_units import converted
from hushmote.site.folder import Site
from hushmote.units import conversion
from hushmote_node.sensors import LONGEST_MEASUREMENT_MS
from hushmote_tools.flashing.boards import BoardPlan, check_board
from hushmote_tools.flashing.radio_kinds import RadioPlan
from hushmote_tools.flashing.radios import check_radio
from hushmote_tools.flashing.sensors import ADDRESS_KEYS, Bus, Output, SensorPlan, check_sensor
from hushmote_tools.flashing.ulp.plan import SamplerPlan, plan_sampler, why_not_sampled

_ADVICE: dict[type, str] = {
    Bus: ". To share a bus, give both the same pins",
    tuple: ". To share it, give both the same `power_on`",
}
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
    sampler: SamplerPlan | str  # or why the CPU takes every sample

    def for_the_node(self) -> dict[str, Any]:
        return {
            "board": self.board.options,
            "radio": self.radio.options,
            "sensors": {
                name: plan.for_the_node(sorted({quantity for its, quantity in self.sources if its == name}))
                for name, plan in self.sensors.items()
            },
            "sources": self.sources,
        } | ({} if isinstance(self.sampler, str) else {"sampler": self.sampler.options})

    def longest_sleep_s(self, node: NodeConfig) -> int:
        return node.period_s if why_not_sampled(self.sampler, node.period_s) else min(node.heartbeat_s, 3600)

    def battery_life(self, node: NodeConfig) -> str:
        """In sentences for the owner. Empty for a board that has no known figures."""
        if not self.board.hardware:
            return ""
        why, radio = why_not_sampled(self.sampler, node.period_s), self.radio.options
        if radio["kind"] not in charge.RADIOS or "cluster" in radio:
            return who_samples(why)
        sensors = charge.together(plan.charge for plan in self.sensors.values())
        hardware = replace(self.board.hardware, radio=radio["kind"], sensors=sensors)
        frames = round(min(max(charge.USUAL_FRAMES_A_DAY, 86_400 / node.heartbeat_s), 86_400 / node.period_s))
        if why or isinstance(self.sampler, str):
            day = charge.expected_day(self.board.sleep, node.period_s, frames)
        else:
            day = charge.expected_day(
                charge.Sleep.SAMPLER, node.period_s, frames, self.sampler.buffer_samples
            )
        return (
            f"{who_samples(why)}\n{charge.describe(charge.currents_ua(hardware, day))}\n"
            f"That assumes {frames:,} frames a day. `hushmote replay --board` counts them in a recording."
        )


def check_wiring(site: Site, config: SiteConfig, node: NodeConfig) -> Wiring:
    table = node.table
    assert table, "a node to flash comes from site.toml"
    board, radio = check_board(table, node.period_s), check_radio(table, config)
    tables = dict(table.tables("sensors"))
    if not tables:
        table.fail(None, 'it needs a sensor, such as `sensors.air = { driver = "bme280", sda = 4, scl = 5 }`')
    sensors = {name: check_sensor(each, site.folder) for name, each in tables.items()}
    _check_pins(table, board, radio, sensors)
    _check_buses(tables, sensors)
    sensors = _with_uarts(tables, sensors, board, radio)

    channels = table.table("channels")
    sources = [source_of(channel, channels.table(channel.name), sensors) for channel in node.channels]
    used = {name: sensors[name] for name, _ in sources}
    for name, plan in used.items():
        if node.period_s < plan.least_period_s:
            table.fail("period_s", f"sensor `{name}` needs a `period_s` of at least {plan.least_period_s}")
    waking = {pin.number for plan in used.values() for pin in plan.pins if pin.need is Need.WAKE}
    _check_time_powered(table, node, used, bool(waking))
    if problem := board.wake_problem(waking):
        table.fail("board", problem)
    outputs = (sensors[name].output(quantity) for name, quantity in sources)
    units = tuple(
        (it and it.unit) or channel.unit for it, channel in zip(outputs, node.channels, strict=True)
    )
    sleep, sampler = (
        board.options["sleep"],
        plan_sampler(board.kind, used, sources, "cluster" in radio.options),
    )
    if sleep not in ("auto", "sampler"):
        sampler = f'its board has sleep = "{sleep}"'
    if sleep == "sampler" and (why := why_not_sampled(sampler, node.period_s)):
        table.fail("board", f'sleep = "sampler" is not possible: {why}')
    return Wiring(board, radio, used, sources, units, sampler)


def _check_pins(node: Table, board: BoardPlan, radio: RadioPlan, sensors: Mapping[str, SensorPlan]) -> None:
    """A pin has one user, unless it is the same wire of the same bus, or powers both."""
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
            bus: object = plan.bus if plan.bus and pin.number in plan.bus.pins else None
            if pin.key == POWER_PIN:
                bus = plan.power
            if pin.number in users:
                user, its_bus = users[pin.number]
                if not bus or bus != its_bus:
                    advice = _ADVICE.get(type(bus), "") if type(bus) is type(its_bus) else ""
                    table.fail(pin.key, f"pin {pin.number} is already taken by {user}{advice}")
            users[pin.number] = f"sensor `{name}`, as its `{pin.key}`", bus


def _check_buses(tables: Mapping[str, Table], sensors: Mapping[str, SensorPlan]) -> None:
    for (first, one), (second, other) in combinations(sensors.items(), 2):
        if one.bus and one.bus == other.bus and one.power != other.power:
            problem = f"it shares a bus with sensor `{first}`, and a chip without power holds a bus low"
            tables[second].fail(POWER_PIN, f"{problem}. Give both the same `{POWER_PIN}`, or other pins")
        addresses = one.address, other.address
        if one.bus and one.bus == other.bus and None not in addresses:
            key, rule = ADDRESS_KEYS[one.bus.kind], _SHARING[one.bus.kind]
            if one.address == other.address or "" in addresses:
                tables[second].fail(key, f"it cannot be told from sensor `{first}`. {rule}")


def _with_uarts(
    tables: Mapping[str, Table], sensors: Mapping[str, SensorPlan], board: BoardPlan, radio: RadioPlan
) -> dict[str, SensorPlan]:
    """Gives each sensor on a serial line a UART of its own: the one that it names, or else a free one."""
    plans, taken = dict(sensors), [radio.options.get("uart")]
    serial = [name for name, plan in sensors.items() if plan.needs_uart]
    for name in sorted(serial, key=lambda name: "uart" not in tables[name]):
        if not board.chip and "uart" not in tables[name]:  # only an ESP32 takes any UART to any pins
            tables[name].fail(None, "`uart` is missing. It is the number of the UART that has these pins")
        free = [it for it in (board.limits.uarts if board.limits else range(10)) if it not in taken]
        if not free:
            tables[name].fail(None, f"the {board.kind} board has no UART left for it")
        if (number := plans[name].options.get("uart", free[0])) not in free:
            tables[name].fail("uart", f"UART {number} is not free. Use {' or '.join(map(str, free))}")
        taken.append(number)
        plans[name] = replace(plans[name], options=plans[name].options | {"uart": number})
    return plans


def _check_time_powered(table: Table, node: NodeConfig, used: Mapping[str, SensorPlan], wakes: bool) -> None:
    """Sensors with a power pin measure one after another, and the node does nothing else meanwhile."""
    powered_ms = sum(plan.measuring_ms for plan in used.values() if plan.power)
    others_ms = max((plan.measuring_ms for plan in used.values() if not plan.power), default=0)
    takes = f"the sensors with `{POWER_PIN}` take {powered_ms / 1000:g} s in all"
    if powered_ms > LONGEST_POWERED_MS:
        table.fail("sensors", f"{takes}, and the limit is {LONGEST_POWERED_MS // 1000} s")
    if powered_ms > LONGEST_MEASUREMENT_MS and wakes:
        table.fail("sensors", f"{takes}, in which a contact or a counter would go unheard. Use two nodes")
    if node.period_s * 1000 <= powered_ms + others_ms:
        table.fail("period_s", f"{takes}, so it must be at least {(powered_ms + others_ms) // 1000 + 1}")


def source_of(channel: ChannelConfig, table: Table, sensors: Mapping[str, SensorPlan]) -> tuple[str, str]:
    """Settles which sensor and quantity a channel reads. `table` is the channel's own."""
    quantity = table.text("quantity", channel.name)
    name = table.choice("sensor", sensors) if "sensor" in table else _sensor_for(quantity, table, sensors)
    plan = sensors[name]
    if "quantity" not in table and len(plan.quantities) == 1:
        (quantity,) = plan.quantities
    if not (output := plan.output(quantity)):
        advice = suggestion(quantity, plan.quantities)
        table.fail("quantity", f'sensor `{name}` gives no "{quantity}": set `quantity`. {advice}')
    _check_output(channel, table, output, f"the {quantity} of sensor `{name}`")
    return name, quantity


def _sensor_for(quantity: str, table: Table, sensors: Mapping[str, SensorPlan]) -> str:
    """One that gives this quantity, or else the one that has its name."""
    fitting = [name for name, plan in sensors.items() if plan.output(quantity)]
    if len(fitting) > 1:
        table.fail(None, f'sensors {" and ".join(fitting)} all give "{quantity}". Choose one with `sensor`')
    if not fitting and quantity not in sensors:
        given = "; ".join(f"{name} gives {', '.join(plan.quantities)}" for name, plan in sensors.items())
        table.fail(None, f'no sensor gives "{quantity}". Set `sensor` and `quantity`: {given}')
    return fitting[0] if fitting else quantity


def _check_output(channel: ChannelConfig, table: Table, output: Output, what: str) -> None:
    if channel.kind not in output.kinds:
        kinds = " or ".join(f'"{kind}"' for kind in sorted(output.kinds))
        table.fail("kind", f'{what} needs a channel with kind = {kinds}, not "{channel.kind}"')
    if output.unit and not converted(channel, output.unit):
        problem = f"{what} is in {output.unit}, which cannot give {channel.unit} within these bounds"
        if not conversion(output.unit, channel.unit):
            problem = f"{what} is in {output.unit}, not {channel.unit}"
        table.fail("unit", f'{problem}. Set unit = "{output.unit}"')
