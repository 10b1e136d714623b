"""All that the judge is given: the truth, what was done, and what the product made of it.

Times in `_ms` are the world's true ones, but `node_ms` counts from a node's boot.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from hushmote.config.thresholds import Threshold

HISTORY_BOUNDS = {"temperature": 0.1, "pulses": 0, "door": 0}
LIVE_BOUNDS = {"temperature": 0.5, "pulses": 10}
STATE = "door"
WARM = Threshold("warm", "", "temperature", level=28, above=True, hysteresis=1, duration_s=3)


class Pace(NamedTuple):
    period_s: int
    heartbeat_s: int


QUICK, SLOW = Pace(1, 4), Pace(30, 900)

Span = tuple[int, int]
Reach = dict[tuple[str, str, int], int]  # the last node_ms in a store, by node, channel and boot


@dataclass
class Boot:
    """What a node's sensor really read, as (node_ms, value) by channel."""

    node: str
    number: int
    began_ms: int
    readings: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    killed_ms: int | None = None
    frames_ms: dict[int, int] = field(default_factory=dict)  # when each was made, by its counter


@dataclass
class Exchange:
    frame: bytes
    counter: int
    sent_ms: int
    passed: bool  # on its way, and not cut off
    answered_ms: int | None = None


@dataclass
class Published:
    topic: str  # without the prefix
    payload: str
    at_ms: int
    connected_ms: int
    acknowledged: bool = False


class Sample(NamedTuple):
    boot: int
    node_ms: int
    period_ms: int  # 0 for a change of state, or a break in the series
    time_ms: int
    value: float  # NaN in a gap
    bound: float
    time_error_s: float


@dataclass
class Ledger:
    """What a store holds."""

    samples: dict[tuple[str, str], list[Sample]] = field(default_factory=dict)  # by node and channel
    events: dict[int, str] = field(default_factory=dict)  # each one's message
    chunks: dict[int, list[float | None]] = field(default_factory=dict)  # each one's values


class Restore(NamedTuple):
    at_ms: int
    backup: Reach
    replaced: Reach | None  # None for a damaged store that went on answering, and cannot be read


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)  # that took effect
    mishaps: list[str] = field(default_factory=list)  # crashes, and waits that came to nothing
    boots: list[Boot] = field(default_factory=list)
    exchanges: dict[str, list[Exchange]] = field(default_factory=dict)
    published: list[Published] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    restores: list[Restore] = field(default_factory=list)
    starts_ms: list[int] = field(default_factory=list)  # of the gateway
    doubts_ms: list[int] = field(default_factory=list)  # when a power cut or a restore was over
    clock_errors: list[tuple[int, int]] = field(default_factory=list)  # from when, and by how many ms
    blind: list[Span] = field(default_factory=list)  # while time was skipped, or the broker stood still
    partitions: list[Span] = field(default_factory=list)
    cramped: str = ""  # the node whose flash cannot hold a partition's history
    quick: Span = (0, 0)  # while all nodes kept the quick pace
    end_ms: int = 0  # all that was sampled before this had time to arrive
