"""The board and sensors of a simulated node. They are checked and planned as `flash` would a real one's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hushmote.config.charge import Hardware, SensorCharge, together
from hushmote.config.document import Document
from hushmote.config.settings import ChannelConfig, Kind, NodeConfig
from hushmote.config.table import Table
from hushmote.errors import UserError
from hushmote.quantities import quantity_of
from hushmote_tools.flashing.sensors import SensorPlan, check_sensor
from hushmote_tools.flashing.ulp.plan import SamplerPlan, plan_sampler, why_not_sampled

_I2C = {"sda": 13, "scl": 14}  # pins that the ULP of either chip can drive

# Each sensor that can be named, with its entry in site.toml. The first to give a quantity is the usual one.
SENSORS: dict[str, dict[str, Any]] = {
    "sht4x": _I2C,
    "sht3x": _I2C | {"address": 0x45},
    "bh1750": _I2C,
    "bme280": _I2C,
    "scd41": _I2C | {"driver": "scd4x", "model": "scd41"},
    "scd40": _I2C | {"driver": "scd4x", "model": "scd40"},
    "ds18b20": {"pin": 15},
    "max31865": {"sck": 16, "mosi": 17, "miso": 18, "cs": 21, "wires": 3, "reference_ohm": 430},
    "adc": {"pin": 3, "quantity": "battery"},
    "contact": {"pin": 4, "pull": "none"},
}


@dataclass(frozen=True)
class Equipment:
    sensors: dict[str, SensorPlan]
    sources: list[tuple[str, str] | None]  # for each channel, its sensor and quantity, if any gives it

    @property
    def charge(self) -> SensorCharge:
        return together(plan.charge for plan in self.sensors.values())

    @property
    def measuring_ms(self) -> int:
        return max((plan.measuring_ms for plan in self.sensors.values()), default=0)


def equip(channels: Sequence[ChannelConfig], names: Sequence[str] = ()) -> Equipment:
    """With the named sensors, or else with the usual one for each channel."""
    plans = {name: _plan(name) for name in names or SENSORS}
    sources = [_source(channel, plans) for channel in channels]
    used = names or [source[0] for source in sources if source]
    return Equipment({name: plans[name] for name in used}, sources)


@dataclass(frozen=True)
class Build:
    hardware: Hardware
    sampler: SamplerPlan | str  # or why the CPU takes every sample

    @property
    def plan(self) -> SamplerPlan | None:
        return None if isinstance(self.sampler, str) else self.sampler


def build_node(chip: str, radio: str, equipment: Equipment, config: NodeConfig) -> Build:
    """With sleep = "auto"."""
    sources = [source for source in equipment.sources if source]
    sampler: SamplerPlan | str
    if all(equipment.sources):
        sampler = plan_sampler(chip, equipment.sensors, sources)
    else:
        sampler = f'no known sensor gives "{config.channels[equipment.sources.index(None)].name}"'
    hardware = Hardware(chip, radio, equipment.charge)
    return Build(hardware, why_not_sampled(sampler, config.period_s) or sampler)


def require_sources(equipment: Equipment, channels: Sequence[ChannelConfig], advice: str) -> None:
    for channel, source in zip(channels, equipment.sources, strict=True):
        if not source:
            raise UserError(f'no sensor of the node gives "{channel.name}". {advice}')


def _source(channel: ChannelConfig, plans: dict[str, SensorPlan]) -> tuple[str, str] | None:
    if channel.kind is not Kind.ANALOGUE:
        return ("contact", "open") if "contact" in plans else None
    found = quantity_of(channel.name, channel.unit)
    quantity = found.name if found else channel.name
    if quantity in ("voltage", "battery_level"):
        quantity = "battery"
    return next(((name, quantity) for name, plan in plans.items() if quantity in plan.quantities), None)


def _plan(name: str) -> SensorPlan:
    entry = Table(Document(Path(name), ""), (((), {"driver": name} | SENSORS[name]),))
    return check_sensor(entry, None)
