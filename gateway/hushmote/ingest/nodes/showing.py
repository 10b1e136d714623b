"""A board's model as a subscriber is shown it: in its unit, calibrated, with a status and a bound."""

from collections.abc import Mapping

from hushmote.config.calibration import correction_at
from hushmote.config.node_settings import stated_bound
from hushmote.config.settings import ChannelConfig
from hushmote.ingest.nodes.board import Board
from hushmote.ingest.nodes.live import FAULTS
from hushmote.series.text import shown
from hushmote.state.present import LiveTrend, LiveValue
from hushmote_node.core.frame import DEGRADED
from hushmote_node.core.predictor import step_size
from hushmote_node.core.settings import ANALOGUE

NEVER_MS = 1 << 62


def live_value(
    board: Board, index: int, declared: Mapping[str, ChannelConfig], now_ms: int
) -> tuple[LiveValue, int]:
    """With the time of its next change."""
    (name, kind), live = board.key.layout[index], board.models.get(index)
    value, bound, change_ms, channel = None, None, NEVER_MS, declared.get(name)
    if board.row.offline or not live:
        status = "offline" if board.row.offline else "stale"
    elif live.status in FAULTS:
        status = f"fault:{FAULTS[live.status]}"
    else:
        running = live.settings.channels[index]
        counts, node_ms = live.evaluate(index, board.timing.to_node(now_ms))
        reading = counts / 10**running.decimals
        if node_ms is not None:
            change_ms = max(board.timing.to_utc(node_ms), now_ms + 1)
        status = "stale" if not live.trusted else "degraded" if live.status == DEGRADED else "live"
        if status == "live":
            bound = stated_bound(running.live, running.decimals, running.rounded)
        if channel and channel.calibration:
            correction, next_ms = correction_at(channel.calibration, now_ms)
            reading, bound = correction.value(reading), bound and correction.bound(bound)
            change_ms = min(change_ms, next_ms or NEVER_MS)
        value = shown(reading, kind)
    unit = channel.unit if channel else ""
    return LiveValue(board.key.node, name, value, status, bound, unit, now_ms), change_ms


def live_trends(board: Board, declared: Mapping[str, ChannelConfig], now_ms: int) -> dict[str, LiveTrend]:
    trends = {}
    for index, live in board.models.items():
        name, running = board.key.layout[index][0], live.settings.channels[index]
        if running.kind != ANALOGUE or live.status in FAULTS:
            continue
        (level, reach, pace), period_ms = live.model, live.settings.period_s * 1000
        step = step_size(running.model_bound) / 10**running.decimals
        start, bound = level * step, stated_bound(running.live, running.decimals, running.rounded)
        if (channel := declared.get(name)) and channel.calibration:
            correction, _ = correction_at(channel.calibration, now_ms)
            step = correction.value(start + step) - correction.value(start)
            start, bound = correction.value(start), correction.bound(bound)
        frame_ms = board.timing.to_utc(live.origin * period_ms)
        trends[name] = LiveTrend(frame_ms, start, step, reach, pace * period_ms, bound)
    return trends
