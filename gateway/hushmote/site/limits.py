"""Turns thresholds into the limits that a node judges, in its own raw counts."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from hushmote.site.calibration import Correction, correction_at
from hushmote.site.config import ChannelConfig, Kind, NodeConfig, SiteConfig
from hushmote.site.counts import node_settings
from hushmote.site.table import Table, suggestion
from hushmote.site.thresholds import Threshold, thresholds_of, thresholds_on
from hushmote_node.core.limits import MOST_LIMITS, encode_limit
from hushmote_node.core.page import PIECE_SIZE
from hushmote_node.core.settings import MAX_COUNTS, Settings

if TYPE_CHECKING:
    from hushmote_node.core.limits import Limit

# Limits are part of a node's settings, which must fit the head of a page of its backlog.
_LONGEST_SETTINGS = PIECE_SIZE - 20
_LONGEST_LIMIT = 13


def wanted_settings(config: SiteConfig, node: NodeConfig, now_ms: int) -> Settings:
    """Limits follow the calibration that is in force."""
    settings = node_settings(node)
    for channel, counted in zip(node.channels, settings.channels, strict=True):
        correction, _ = correction_at(channel.calibration, now_ms)
        # Without their names, many nodes' thresholds are one, and are worked out once.
        alike = (replace(each, name="", node="") for each in _judged_on_node(config, node, channel))
        counted.limits = b"".join(
            encode_limit(limit_of(each, correction, counted.decimals, node.period_s)) for each in alike
        )
    return settings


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
    for threshold in thresholds_of(config):
        if node := config.nodes.get(threshold.node):
            names = [channel.name for channel in node.channels]
            if threshold.channel not in names:
                problem = f'"{node.name}" has no such channel. {suggestion(threshold.channel, names)}'
                root.table("thresholds").table(threshold.name).fail("channel", problem)
    for node in config.nodes.values():
        counts = [len(_judged_on_node(config, node, channel)) for channel in node.channels]
        if not any(counts):
            continue
        room = (_LONGEST_SETTINGS - len(node_settings(node).encode()) - len(counts)) // _LONGEST_LIMIT
        if max(counts) > MOST_LIMITS or sum(counts) > room:
            most = f"{MOST_LIMITS} on a channel and {room} in all"
            root.fail("thresholds", f'too many apply to "{node.name}". It can judge {most}')


def _judged_on_node(config: SiteConfig, node: NodeConfig, channel: ChannelConfig) -> tuple[Threshold, ...]:
    """Each change of a state is sent anyway, so the gateway judges those."""
    return () if channel.kind in (Kind.STATE, Kind.BINARY) else thresholds_on(config, node.name, channel.name)
