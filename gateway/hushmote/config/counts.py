"""Turns the owner's bounds into the whole counts that a node works with."""

import math

from hushmote.config.settings import ChannelConfig, Kind, NodeConfig
from hushmote_node.core.settings import ANALOGUE, COUNTER, STATE, ChannelSettings, Settings

MAX_DECIMALS = 9
_MAX_BOUND_COUNTS = 1 << 24
_COUNTS_IN_A_BOUND = 50  # at least, so that rounding costs at most 2% of it
_WIRE_KINDS = {Kind.ANALOGUE: ANALOGUE, Kind.COUNTER: COUNTER, Kind.STATE: STATE, Kind.BINARY: STATE}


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


def node_settings(node: NodeConfig, revision: int = 0) -> Settings:
    channels = [channel_settings(channel) for channel in node.channels]
    return Settings(revision, node.period_s, node.heartbeat_s, node.frames_per_day, channels)


def stated_bound(counts: int, decimals: int, rounded: int) -> float:
    """The way back: a bound in the channel's unit, against the reading before any rounding."""
    return (counts + rounded) / float(10**decimals)
