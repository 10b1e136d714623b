"""The typed, checked settings of a site."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from hushmote.config import applications as statuses
from hushmote.config.alerts import AlertsConfig, ReportConfig
from hushmote.config.building import BuildingConfig
from hushmote.config.calibration import Calibration
from hushmote.config.general import ModelsConfig, machine_time_zone
from hushmote.config.http import HttpConfig
from hushmote.config.mqtt import HomeAssistantConfig, MqttConfig
from hushmote.config.profiles import ProfilesConfig
from hushmote.config.table import Table
from hushmote.config.thresholds import Thresholds

DEFAULT_PERIOD_S = 30
DEFAULT_HEARTBEAT_S = 3600
MAX_HEARTBEAT_S = 86_400


class Kind(StrEnum):
    ANALOGUE = "analogue"
    COUNTER = "counter"
    STATE = "state"  # a whole number, such as a lift's floor
    BINARY = "binary"  # a state that reads on or off


@dataclass(frozen=True)
class ChannelConfig:
    name: str
    kind: Kind = Kind.ANALOGUE
    unit: str = ""
    live: float = 0
    history: float = 0
    decimals: int | None = None  # of the sensor's readings, if the owner vouches for that
    calibration: Calibration = ()
    low: float | None = None  # below this, a battery is low
    factor: float = 1  # from the unit that its board reads in to `unit`. See nodes/channel_units.py


@dataclass(frozen=True)
class NodeConfig:
    name: str
    channels: tuple[ChannelConfig, ...]  # by name, so that moving lines in site.toml changes nothing
    period_s: int = DEFAULT_PERIOD_S
    heartbeat_s: int = DEFAULT_HEARTBEAT_S
    frames_per_day: int = 0
    table: Table | None = field(default=None, compare=False, repr=False)  # for those who read more of it

    @property
    def layout(self) -> tuple[tuple[str, Kind], ...]:
        """The part that only flashing can change."""
        return tuple((channel.name, channel.kind) for channel in self.channels)


@dataclass(frozen=True)
class DeviceChannel:
    """Where it says nothing, the device's own word stands."""

    name: str
    kind: Kind | None = None
    unit: str = ""
    ignore: bool = False
    calibration: Calibration = ()


@dataclass(frozen=True)
class DeviceConfig:
    name: str
    id: str
    timeout_s: int | None = None
    trust_availability: bool = True
    availability_topic: str = ""
    channels: dict[str, DeviceChannel] = field(default_factory=dict)  # by the device's own names
    table: Table | None = field(default=None, compare=False, repr=False)  # for its link, which reads more


@dataclass(frozen=True)
class SiteConfig:
    nodes: dict[str, NodeConfig]
    mqtt: MqttConfig | None = None
    links: dict[str, Table] = field(default_factory=dict)  # each kind of link checks its own table
    devices: dict[str, DeviceConfig] = field(default_factory=dict)  # by id
    folder: Path | None = None  # the site's
    thresholds: Thresholds = field(default_factory=Thresholds)
    alerts: AlertsConfig = field(default_factory=AlertsConfig)
    building: BuildingConfig = field(default_factory=BuildingConfig)
    profiles: ProfilesConfig = field(default_factory=ProfilesConfig)
    applications: Mapping[str, statuses.StatusRules] = field(default_factory=lambda: statuses.DEFAULTS)
    models: ModelsConfig = field(default_factory=ModelsConfig)
    home_assistant: HomeAssistantConfig = field(default_factory=HomeAssistantConfig)
    http: HttpConfig | None = None
    reports: tuple[ReportConfig, ...] = ()
    history_days: int | None = None  # without it, nothing is ever deleted
    declared_time_zone: tzinfo | None = None
    table: Table | None = field(default=None, compare=False, repr=False)  # the whole file

    @property
    def names(self) -> set[str]:
        """Of the nodes and the adopted devices."""
        return {*self.nodes, *(device.name for device in self.devices.values())}

    def links_of_kind(self, kind: str) -> dict[str, Table]:
        """A link that states no kind is of the kind that it is named after."""
        return {name: link for name, link in self.links.items() if link.text("kind", name) == kind}

    @cached_property
    def history_pause_s(self) -> float:
        """How long new history may gather before it is published: a sixtieth of what it may lag anyway."""
        shortest_s = min((node.heartbeat_s for node in self.nodes.values()), default=0)
        return min(shortest_s, DEFAULT_HEARTBEAT_S) / 60

    @property
    def time_zone(self) -> tzinfo:
        return self.declared_time_zone or machine_time_zone()
