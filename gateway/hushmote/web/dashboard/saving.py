"""A model of the frames that a node would send under other bounds.

It counts the frames of plain send-on-delta on the stored history, and scales those that the node did send by
the ratio. The history is smoother than the readings were, so it cannot see noise within the history bound.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hushmote.config.settings import Kind, NodeConfig
from hushmote.series.reader import Reader
from hushmote.store.recent_activity import RecentActivity
from hushmote.store.store import Store
from hushmote.times import DAY_MS

FACTORS = (0.5, 1, 2, 4)
_LONGEST_MS, _MOST_SAMPLES, _MOST_FRAMES = 3 * DAY_MS, 20_000, 1500
_FEWEST_FRAMES = 5

Floats = NDArray[np.float64]


def frames_a_day(store: Store, node: NodeConfig, boards: Sequence[int], until_ms: int) -> dict[float, float]:
    """By the factor on all its analogue bounds. Empty if it has sent too little to tell."""
    lately = store.table(RecentActivity)
    start_ms = until_ms - min(_LONGEST_MS, _MOST_SAMPLES * node.period_s * 1000)
    contacts = sorted(
        each for board in boards for each in lately.contact_times(board, start_ms, until_ms + 1)
    )
    start_ms = contacts[-_MOST_FRAMES:][0] if contacts else start_ms
    traffic = lately.traffic(boards, start_ms, until_ms + 1)
    if traffic.sent < _FEWEST_FRAMES or not traffic.span_ms:
        return {}
    measured = traffic.sent * DAY_MS / traffic.span_ms
    moments = np.arange(start_ms, until_ms, node.period_s * 1000)
    reader, rows, bounds, scales = Reader(store), [], [], []
    for channel in node.channels:
        for series in store.series.named(node.name, channel.name)[-1:]:
            samples = reader.read(series.id, start_ms, until_ms)
            rows.append(np.append(np.nan, samples.value)[np.searchsorted(samples.time_ms, moments, "right")])
            bounds.append(channel.live)
            scales.append(channel.kind is Kind.ANALOGUE)
    if not any(scales):
        return {1: measured}
    # The heartbeat may have been longer for part of that time.
    silence_s = max(node.heartbeat_s, float(np.quantile(np.diff(contacts), 0.9)) / 1000)
    table, most_silent = np.column_stack(rows), max(int(silence_s / node.period_s), 1)
    counts = {each: _on_delta(table, np.where(scales, each, 1) * bounds, most_silent) for each in FACTORS}
    return {factor: measured * count / counts[1] for factor, count in counts.items()}


def _on_delta(table: Floats, bounds: Floats, most_silent: int) -> int:
    """A row is a sample, and any frame carries every channel."""
    frames = at = 0
    while at < len(table):
        wrong = (np.abs(table[at + 1 : at + most_silent] - table[at]) > bounds).any(axis=1)
        at += int(wrong.argmax()) + 1 if wrong.any() else most_silent
        frames += 1
    return max(frames, 1)
