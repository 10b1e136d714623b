"""The demo's nodes: a past for each that ends now, and the readings that it goes on to take."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from hushmote.config.settings import NodeConfig
from hushmote_tools.simulator.plan import Plan
from hushmote_tools.simulator.trace import Life

_MOST_NODES = 12
_MOST_PAST_SAMPLES = 3000  # of each node, so that the demo starts within seconds

Readings = dict[str, list[float | None]]


@dataclass(frozen=True)
class Room:
    node: NodeConfig  # as it was in the past
    past: Life | None
    readings: Readings
    dies_after_s: float = math.inf


@dataclass(frozen=True)
class Building:
    rooms: dict[str, Room]
    tables: str = ""  # further ones for site.toml
    other_sensors: dict[str, dict[str, float]] = field(default_factory=dict)  # payloads, by topic


def recorded_building(plan: Plan, samples: int, now_ms: int) -> Building:
    """The first nodes of a recording. The start of each is redated as its past, and it goes on from there."""
    rooms: dict[str, Room] = {}
    for node in list(plan.nodes.values())[:_MOST_NODES]:
        life, period_ms = plan.lives[node.name][0], node.period_s * 1000
        count = min(max((life.end_ms - life.start_ms) // period_ms - samples, 0), _MOST_PAST_SAMPLES)
        present_ms = life.start_ms + count * period_ms
        past = _redated(life, present_ms, now_ms - present_ms) if count else None
        rooms[node.name] = Room(
            node, past, _readings(node, life, present_ms + np.arange(samples) * period_ms)
        )
    return Building(rooms)


def _redated(life: Life, until_ms: int, by_ms: int) -> Life:
    early = life.time_ms < until_ms
    changes = {
        name: (time_ms[time_ms < until_ms] + by_ms, values[time_ms < until_ms])
        for name, (time_ms, values) in life.changes.items()
    }
    moved = replace(life, start_ms=life.start_ms + by_ms, end_ms=until_ms + by_ms - 1, changes=changes)
    return replace(moved, time_ms=life.time_ms[early] + by_ms, values=life.values[early])


def _readings(node: NodeConfig, life: Life, moments: NDArray[np.int64]) -> Readings:
    table = np.full((len(moments), life.values.shape[1]), np.nan)
    table[np.isin(moments, life.time_ms)] = life.values[np.isin(life.time_ms, moments)]
    sampled = [channel.name for channel in node.channels if channel.name not in life.changes]
    columns = dict(zip(sampled, table.T, strict=True))
    for name, (time_ms, values) in life.changes.items():
        known = ~np.isnan(values)
        columns[name] = np.append(np.nan, values[known])[np.searchsorted(time_ms[known], moments, "right")]
    return {name: [None if math.isnan(v) else v for v in each.tolist()] for name, each in columns.items()}
