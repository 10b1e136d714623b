"""What the simulated sensors read: a recording, or made-up signals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushmote.config.node_settings import node_settings
from hushmote.config.settings import NodeConfig
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording
from hushmote_node.core.settings import MAX_COUNTS
from hushmote_tools.simulator.trace import Column, gather

Counts = NDArray[np.int32]  # a row for each sample, and a column for each channel

_DAY_S = 86_400
_SHIFT_S = 4_020  # between nodes that share a recorded node


@dataclass(frozen=True)
class Recorded:
    nodes: dict[str, list[Column]]  # those that have every channel; times count from the start


def read_recorded(path: Path, channels: Sequence[str]) -> Recorded:
    try:
        recording = gather(read_recording(path, ReadOptions(timezone="UTC")))
    except UserError as error:
        way = " Give such options to `hushmote import`, and name here the file that `hushmote export` writes."
        raise UserError(f"{error}{way if ' --' in str(error) else ''}") from None
    known = sorted({channel for node in recording.pieces.values() for channel in node})
    if lacking := [name for name in channels if name not in known]:
        raise UserError(f'{path} has no channel "{lacking[0]}". {suggestion(lacking[0], known)}')
    nodes = {}
    for name in recording.pieces:
        columns = recording.columns(name)
        if set(channels) <= set(columns):
            found = [columns[channel] for channel in channels]
            nodes[name] = [
                (time_ms[~np.isnan(values)], values[~np.isnan(values)]) for time_ms, values in found
            ]
    if not nodes:
        raise UserError(f"no node in {path} has all of {', '.join(channels)}")
    start_ms = min(time_ms[0] for columns in nodes.values() for time_ms, _ in columns)
    return Recorded({name: [(t - start_ms, v) for t, v in columns] for name, columns in nodes.items()})


def counts_for(
    names: Sequence[str], config: NodeConfig, samples: int, recorded: Recorded | None, seed: int
) -> Iterator[Counts]:
    """For each node. One that the recording does not name borrows the recorded nodes in turn."""
    scale = 10.0 ** np.array([channel.decimals for channel in node_settings(config).channels])
    time_s = np.arange(samples) * config.period_s
    spare, borrowed = list(recorded.nodes.values()) if recorded else [], 0
    for number, name in enumerate(names):
        if not recorded:
            values = _made_up(config, time_s, np.random.default_rng([seed, number]))
        elif name in recorded.nodes:
            values = _resampled(recorded.nodes[name], time_s)
        else:
            values = _resampled(spare[borrowed % len(spare)], time_s + borrowed // len(spare) * _SHIFT_S)
            borrowed += 1
        yield np.rint(np.clip(values * scale, -MAX_COUNTS, MAX_COUNTS)).astype(np.int32)


def _resampled(columns: list[Column], time_s: NDArray[np.int64]) -> NDArray[np.float64]:
    """Straight across gaps. Past its end a recording plays backwards, so that it has no jump."""
    length_ms = max(max(int(time_ms[-1]) for time_ms, _ in columns), 1)
    at_ms = length_ms - np.abs(time_s * 1000 % (2 * length_ms) - length_ms)
    return np.column_stack([np.interp(at_ms, time_ms, values) for time_ms, values in columns])


def _made_up(
    config: NodeConfig, time_s: NDArray[np.int64], chance: np.random.Generator
) -> NDArray[np.float64]:
    """In live bounds: a daily swing of 5, a walk of 0.5 in an hour, and noise of 0.04."""
    shape = len(time_s), len(config.channels)
    swing = 5 * np.sin(2 * np.pi * (time_s[:, None] / _DAY_S + chance.random(shape[1])))
    walk = np.cumsum(chance.normal(0, 0.5 * np.sqrt(config.period_s / 3600), shape), axis=0)
    live = np.array([channel.live for channel in config.channels])
    return np.asarray((40 + swing + walk + chance.normal(0, 0.04, shape)) * live)
