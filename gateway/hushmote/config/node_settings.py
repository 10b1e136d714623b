"""Turns bounds and thresholds into a node's settings, which are in its own whole counts."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from hushmote.config.calibration import Correction, correction_at
from hushmote.config.settings import ChannelConfig, Kind, NodeConfig, SiteConfig
from hushmote.config.table import Table, suggestion
from hushmote.config.thresholds import Threshold
from hushmote_node.core.limits import MOST_LIMITS, encode_limit
from hushmote_node.core.page import PIECE_SIZE
from hushmote_node.core.settings import (
    ANALOGUE,
    COUNTER,
    MAX_COUNTS,
    STATE,
    ChannelSettings,
    Settings,
    decode_settings,
)

if TYPE_CHECKING:
    from hushmote_node.core.limits import Limit

MAX_DECIMALS = 9
_MAX_BOUND_COUNTS = 1 << 24
_COUNTS_IN_A_BOUND = 50  # at least, so that rounding costs at most 2% of it
_WIRE_KINDS = {Kind.ANALOGUE: ANALOGUE, Kind.COUNTER: COUNTER, Kind.STATE: STATE, Kind.BINARY: STATE}

# Limits are part of a node's settings, which must fit the head of a page of its backlog.
_LONGEST_SETTINGS = PIECE_SIZE - 20
_LONGEST_LIMIT = 13


def decimals_for(bound: float) -> int:
    return max(math.ceil(math.log10(_COUNTS_IN_A_BOUND / bound) - 1e-9), 0)


def channel_settings(channel: ChannelConfig) -> ChannelSettings:
    """Raises ValueError, in words for the owner, if a node cannot keep these bounds."""
    # A node works on raw readings, and a gain widens its errors. The largest counts, whatever its
    # date, so that no bound hangs on when the node hears of a change.
    gain = max([channel.factor, *(correction.gain for correction in channel.calibration)])
    bounds = channel.live / gain, channel.history / gain
    decimals, rounded = channel.decimals or 0, 0
    if channel.decimals is None and channel.kind is Kind.ANALOGUE:
        if not min(bounds):
            raise ValueError("a bound of 0 needs `decimals`: how many the sensor's readings have")
        decimals, rounded = decimals_for(min(bounds)), 1
    if decimals > MAX_DECIMALS:
        raise ValueError("this bound is too fine for a node. Use a smaller unit")
    live, history = (int(bound * 10**decimals + 1e-6) - rounded for bound in bounds)
    if max(live, history) > _MAX_BOUND_COUNTS:
        raise ValueError(f"a bound is too wide for readings with {decimals} decimals")
    return ChannelSettings(_WIRE_KINDS[channel.kind], decimals, live, history, rounded)


def node_settings(node: NodeConfig) -> Settings:
    channels = [channel_settings(channel) for channel in node.channels]
    return Settings(0, node.period_s, node.heartbeat_s, node.frames_per_day, channels)


def stated_bound(counts: int, decimals: int, rounded: int) -> float:
    """The way back: a bound in the channel's unit, against the reading before any rounding."""
    return (counts + rounded) / float(10**decimals)


def wanted_settings(config: SiteConfig, node: NodeConfig, now_ms: int) -> Settings:
    settings = node_settings(node)
    _put_limits(config, node, node.channels, settings, now_ms)
    return settings


def with_limits(
    config: SiteConfig, node: NodeConfig, layout: Sequence[tuple[str, Kind]], running: Settings, now_ms: int
) -> Settings | None:
    """For a board that needs flashing: the settings that it runs, with thresholds for its channels."""
    declared = {(channel.name, channel.kind): channel for channel in node.channels}
    settings = decode_settings(running.encode())
    settings.revision = 0
    _put_limits(config, node, [declared.get(each) for each in layout], settings, now_ms)
    return settings if len(settings.encode()) <= _LONGEST_SETTINGS else None


def _put_limits(
    config: SiteConfig,
    node: NodeConfig,
    channels: Sequence[ChannelConfig | None],
    settings: Settings,
    now_ms: int,
) -> None:
    """Limits follow the calibration that is in force. A move to another room can bring more than fit."""
    for counted in settings.channels:
        counted.limits = b""
    spare = _capacity(settings) if config.thresholds else 0
    for channel, counted in zip(channels, settings.channels, strict=True):
        if channel:
            correction, _ = correction_at(channel.calibration, now_ms)
            for each in _judged_on_node(config, node, channel)[: max(min(MOST_LIMITS, spare), 0)]:
                spare -= 1
                alike = replace(each, name="", node="")  # many nodes' are then one, and are worked out once
                counted.limits += encode_limit(
                    limit_of(alike, correction, counted.decimals, settings.period_s)
                )


@lru_cache(4096)
def limit_of(threshold: Threshold, correction: Correction, decimals: int, period_s: int) -> "Limit":
    """The edges are searched for, so that each count falls on the side that its published value would."""
    sign, counts = 1 if threshold.above else -1, range(-MAX_COUNTS, MAX_COUNTS + 1)

    def last_before(is_past: Callable[[float], object]) -> int:
        def key(count: int) -> bool:
            return bool(is_past(correction.value(sign * count / 10**decimals)))

        return counts.start + bisect_left(counts, True, key=key) - 1

    level = last_before(lambda value: threshold.excess(value) > 0)
    back = last_before(lambda value: not threshold.is_back(value))
    return sign, level, back, -(-threshold.duration_s // period_s)


def check_limits(config: SiteConfig, root: Table) -> None:
    """A threshold that can never be judged would be a silent alarm. Other names may be a file's."""
    for threshold in config.thresholds:
        if node := config.nodes.get(threshold.node):
            names = [channel.name for channel in node.channels]
            if threshold.channel not in names:
                problem = f'"{node.name}" has no such channel. {suggestion(threshold.channel, names)}'
                root.table("thresholds").table(threshold.table_name).fail("channel", problem)
            unit = node.channels[names.index(threshold.channel)].unit
            if not threshold.in_unit(unit):
                problem = (
                    f'"{node.name}" reads that channel in {unit}, which {threshold.unit} does not convert to'
                )
                root.table("thresholds").table(threshold.table_name).fail("unit", problem)
    for node in config.nodes.values():
        if problem := overload(config, node):
            root.fail("thresholds", problem)


def overload(config: SiteConfig, node: NodeConfig) -> str:
    """Says so if more thresholds apply to a node than it can judge."""
    counts = [len(_judged_on_node(config, node, channel)) for channel in node.channels]
    if not any(counts):
        return ""
    capacity = _capacity(node_settings(node))
    if max(counts) <= MOST_LIMITS and sum(counts) <= capacity:
        return ""
    most = f"{MOST_LIMITS} on a channel and {capacity} in all, where a range counts twice"
    return f'too many apply to "{node.name}". It can judge {most}'


def _capacity(settings: Settings) -> int:
    """How many limits fit in settings that have none yet."""
    return (_LONGEST_SETTINGS - len(settings.encode()) - len(settings.channels)) // _LONGEST_LIMIT


def _judged_on_node(config: SiteConfig, node: NodeConfig, channel: ChannelConfig) -> list[Threshold]:
    """Each change of a state is sent anyway, so the gateway judges those."""
    is_state = channel.kind in (Kind.STATE, Kind.BINARY)
    return [] if is_state else config.thresholds.watching(node.name, channel.name, channel.unit)
