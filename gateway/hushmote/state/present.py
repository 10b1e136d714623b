"""The immutable snapshot of the present, and the changes that the pipeline publishes.

`Pipeline.state` gives the running gateway's snapshot, and `ingest.stored_state` builds one from the store.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import orjson


class Origin(StrEnum):
    """How a source's readings come in."""

    NODE = "node"  # a sample every period, within a bound, up to a heartbeat late
    DEVICE = "device"  # exact, when the device chooses, up to a minute late
    FILE = "file"  # exact, and from any time


class Presence(StrEnum):
    WAITING = "waiting"  # never heard
    ONLINE = "online"
    STALE = "stale"  # not heard since the gateway was away
    OFFLINE = "offline"
    ARCHIVED = "archived"  # it has history or a place, but is not in site.toml


class LiveValue(NamedTuple):
    node: str
    channel: str
    value: float | int | str | None
    status: str  # live, degraded, stale, offline or fault:KIND
    bound: float | None  # only a node's live value has one
    unit: str
    time_ms: int

    @property
    def subject(self) -> tuple[str, str]:
        return self.node, self.channel

    @property
    def is_current(self) -> bool:
        return self.status in ("live", "degraded")


class LiveTrend(NamedTuple):
    """A node's live model of an analogue channel, in the channel's unit."""

    frame_ms: int  # when the node made it
    start: float
    step: float
    reach: int  # in steps
    pace_ms: int  # the time to go half of the way
    bound: float

    def at(self, time_ms: int) -> float:
        age_ms = max(time_ms - self.frame_ms, 0)
        return self.start + self.step * round(self.reach * age_ms / (age_ms + self.pace_ms or 1))


class Source(NamedTuple):
    """A node, another maker's device or an imported name, as it is now."""

    name: str
    origin: Origin = Origin.FILE
    presence: Presence = Presence.ARCHIVED
    heard_ms: int | None = None
    values: Mapping[str, LiveValue] = {}  # by channel
    trends: Mapping[str, LiveTrend] = {}  # of a node's analogue channels


class State(NamedTuple):
    now_ms: int
    sources: Mapping[str, Source] = {}  # those that site.toml declares, by name

    def source(self, name: str) -> Source:
        return self.sources.get(name) or Source(name)

    def value(self, name: str, channel: str) -> LiveValue | None:
        return self.source(name).values.get(channel)


class PresenceChange(NamedTuple):
    node: str
    presence: Presence

    @property
    def subject(self) -> tuple[str, str]:
        return self.node, ""


class DerivedValue(NamedTuple):
    """What an analysis says of the present, such as a forecast. It is published, not stored."""

    kind: str
    node: str
    channel: str
    fields: Mapping[str, object]

    def as_json(self) -> str:
        return orjson.dumps(self.fields, option=orjson.OPT_SERIALIZE_NUMPY).decode()


class Withdrawn(NamedTuple):
    """A node, or with a name one of its channels, is no longer part of the site."""

    node: str
    channel: str = ""


SourceChange = LiveValue | PresenceChange
StateChange = SourceChange | DerivedValue | Withdrawn
