"""An observation: one message from another maker's sensor, as an adapter has read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hushmote.config.settings import Kind


@dataclass(frozen=True)
class Reading:
    value: float | None  # on and off are 1 and 0. NaN is a failed reading; None only names the channel
    unit: str = ""
    kind: Kind = Kind.ANALOGUE
    cached: bool = False  # a hub repeats it with every message, so it is a sample only if it has changed
    is_unit_assumed: bool = False  # the device states none, so one in site.toml takes its place


@dataclass(frozen=True)
class Observation:
    """Each value is a new sample. With none, it is still a sign of life."""

    device_id: str  # such as "bthome:AA:BB:CC:DD:EE:FF"
    model: str = ""  # empty leaves it as it was
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by channel
    problem: str = ""  # why it cannot be read, and what the owner can do, such as giving its key
    age_ms: int = 0  # how long ago the device was heard, if the message was held up
    heard: bool = True  # False for hearsay, such as a cached value: listed, but no sample or sign of life
    available: bool | None = None  # if a hub or a broker vouches for the device, or says that it has gone
    name: str = ""  # what its owner calls it elsewhere
    sent_ms: int | None = None  # by the sender's clock. It sets `age_ms` if that clock seems to be right
    may_be_replayed: bool = False  # from a cache, so it is heard only if a value is new to the store
    is_relayed: bool = False  # by a receiver that puts many sensors on one topic
