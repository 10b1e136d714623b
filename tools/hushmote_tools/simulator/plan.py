"""Settings for the nodes of a recording, from the user's flags and, for the rest, from its values."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hushmote.config.node_settings import MAX_DECIMALS, channel_settings, decimals_for
from hushmote.config.settings import DEFAULT_HEARTBEAT_S, DEFAULT_PERIOD_S, ChannelConfig, Kind, NodeConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.quantities import default_bounds
from hushmote_node.core.settings import MAX_CHANNELS, MAX_COUNTS
from hushmote_tools.simulator.equipment import Build
from hushmote_tools.simulator.trace import Life, Recording, lives


@dataclass(frozen=True)
class ReplayOptions:
    live: dict[str, float] = field(default_factory=dict)
    history: dict[str, float] = field(default_factory=dict)
    period_s: int | None = None
    heartbeat_s: int = DEFAULT_HEARTBEAT_S


@dataclass(frozen=True)
class Plan:
    nodes: dict[str, NodeConfig]
    lives: dict[str, list[Life]]
    builds: dict[str, Build] = field(default_factory=dict)  # if the nodes have a board


def make_plan(recording: Recording, options: ReplayOptions) -> Plan:
    """Empties the recording as it goes, so that its values are not in memory twice."""
    period_s = options.period_s or recording.usual_period_s() or DEFAULT_PERIOD_S
    if options.heartbeat_s < period_s:
        raise UserError(f"--heartbeat must be at least the period, which is {period_s} s")
    bounds = _bounds(recording, options)
    plan = Plan({}, {})
    for node in list(recording.pieces):
        columns = recording.columns(node)
        del recording.pieces[node]
        if len(columns) > MAX_CHANNELS:
            raise UserError(
                f'"{node}" has {len(columns)} channels, and a node can have {MAX_CHANNELS}. Use --keep.'
            )
        states = {name for name in columns if (node, name) in recording.binary}
        channels = tuple(
            ChannelConfig(name, Kind.BINARY)
            if name in states
            else _analogue(
                name, recording.units.get((node, name), ""), *bounds[name], values[~np.isnan(values)]
            )
            for name, (_, values) in columns.items()
        )
        if channels:
            plan.nodes[node] = NodeConfig(node, channels, period_s, options.heartbeat_s)
            plan.lives[node] = list(lives(columns, states, period_s))
    if not plan.nodes:
        raise UserError("the file holds no values")
    return plan


def _bounds(recording: Recording, options: ReplayOptions) -> dict[str, tuple[float, float]]:
    holders: dict[str, list[str]] = {}
    for node, channels in recording.pieces.items():
        for name in channels:
            if (node, name) not in recording.binary:
                holders.setdefault(name, []).append(node)
    live, history = (_by_channel(given, list(holders)) for given in (options.live, options.history))
    bounds = {}
    for name, nodes in holders.items():
        unit = max(recording.units.get((node, name), "") for node in nodes)
        found = default_bounds(name, unit, live.get(name), history.get(name))
        if not found:
            spread = max(
                _spread(np.concatenate([v for _, v in recording.pieces[node][name]])) for node in nodes
            )
            guess = float(f"{spread / 20 or 1:.0e}")
            found = guess, float(f"{guess / 5:.2g}")
        bounds[name] = found
    return bounds


def _by_channel(given: dict[str, float], names: list[str]) -> dict[str, float]:
    spelt = {name.casefold(): name for name in names} | {name: name for name in names}
    bounds = {}
    for name, bound in given.items():
        if not (channel := spelt.get(name) or spelt.get(name.casefold())):
            raise UserError(f'the file has no analogue channel "{name}". {suggestion(name, names)}')
        bounds[channel] = bound
    return bounds


def _spread(values: NDArray[np.float64]) -> float:
    present = values[~np.isnan(values)]
    return float(np.ptp(np.quantile(present, [0.05, 0.95])) or np.ptp(present)) if len(present) else 0


def _analogue(
    name: str, unit: str, live: float, history: float, values: NDArray[np.float64]
) -> ChannelConfig:
    """If the file has no more decimals than the bounds need, the node's counts hold them exactly."""
    finest = min(live, history)
    most = min(decimals_for(finest), MAX_DECIMALS) if finest else MAX_DECIMALS
    exact = next((places for places in range(most + 1) if (np.round(values, places) == values).all()), None)
    channel = ChannelConfig(name, Kind.ANALOGUE, unit, live, history, exact)
    too_fine = UserError(
        f'the values of "{name}" have more digits than a node can hold. Give it wider bounds.'
    )
    try:
        decimals = channel_settings(channel).decimals
    except ValueError as problem:
        raise (too_fine if exact is None else UserError(f"{name}: {problem}")) from None
    if decimals and np.median(np.abs(values)) * 10**decimals > MAX_COUNTS:
        raise too_fine
    return channel
