"""What the owner declares, once it has been checked."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from hushmote.site.calibration import Calibration
from hushmote.site.images import Images
from hushmote.site.table import Table

DEFAULT_PERIOD_S = 30
DEFAULT_HEARTBEAT_S = 3600
MAX_HEARTBEAT_S = 86_400
MAX_NAME_LENGTH = 100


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
class MqttConfig:
    host: str
    port: int
    prefix: str
    username: str
    password: str = field(repr=False)
    tls: bool
    ca_file: Path | None
    cert_file: Path | None
    key_file: Path | None
    listen: bool = True  # for other makers' sensors
    zigbee2mqtt: str = "zigbee2mqtt"  # its base topic
    topics: tuple[str, ...] = ()  # filters under which any topic with a number in it is listed

    def owns(self, topic: str) -> bool:
        return topic.startswith(f"{self.prefix}/")


@dataclass(frozen=True)
class SiteConfig:
    nodes: dict[str, NodeConfig]
    mqtt: MqttConfig | None = None
    links: dict[str, Table] = field(default_factory=dict)  # each kind of link checks its own table
    images: Images | None = None  # where updates wait for their nodes
    devices: dict[str, DeviceConfig] = field(default_factory=dict)  # by id
    folder: Path | None = None  # the site's
    parts: dict[str, Any] = field(default_factory=dict)  # other tables, each as its own module read it
    table: Table | None = field(default=None, compare=False, repr=False)  # the whole file


def name_problem(name: str) -> str | None:
    """Why this cannot name a node or a channel. Any other text can."""
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        return f"a name must have 1 to {MAX_NAME_LENGTH} characters"
    if not name.replace("\xa0", " ").isprintable():
        return "a name cannot hold control characters"
    return None
