"""A recording as nodes would have sampled it: once a period, from each node's first row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hushmote.ingest.files.batch import Batch
from hushmote_node.core.settings import MAX_PERIOD_S

SWITCHED_OFF_MS = 7 * 86_400_000  # a longer silence is taken for a node without power

Column = tuple[NDArray[np.int64], NDArray[np.float64]]  # times, values


@dataclass
class Recording:
    """Whole, in memory, by node and channel."""

    pieces: dict[str, dict[str, list[Column]]] = field(default_factory=dict)
    binary: set[tuple[str, str]] = field(default_factory=set)
    units: dict[tuple[str, str], str] = field(default_factory=dict)

    def columns(self, node: str) -> dict[str, Column]:
        """By name, each in order of time. Leaves out channels in which the node has no value."""
        columns = {}
        for channel, pieces in sorted(self.pieces[node].items()):
            time_ms, values = (np.concatenate(part) for part in zip(*pieces, strict=True))
            if not np.isnan(values).all():
                order = np.argsort(time_ms, kind="stable")
                columns[channel] = time_ms[order], values[order]
        return columns

    def usual_period_s(self) -> int | None:
        medians = [
            np.median(np.diff(distinct))
            for node in self.pieces
            for channel, (time_ms, _) in self.columns(node).items()
            if (node, channel) not in self.binary and len(distinct := _distinct(time_ms)) > 1
        ]
        return int(np.clip(round(np.quantile(medians, 0.25) / 1000), 1, MAX_PERIOD_S)) if medians else None


def gather(batches: Iterable[Batch]) -> Recording:
    recording = Recording()
    for batch in batches:
        for channel, values in batch.values.items():
            recording.pieces.setdefault(batch.node, defaultdict(list))[channel].append(
                (batch.time_ms, values)
            )
        recording.binary |= {(batch.node, channel) for channel in batch.binary}
        recording.units |= {(batch.node, channel): unit for channel, unit in batch.units.items()}
    return recording


@dataclass(frozen=True)
class Life:
    """One node from being switched on to being switched off."""

    start_ms: int
    end_ms: int
    time_ms: NDArray[np.int64]  # of its samples
    values: NDArray[np.float64]  # a row for each, and a column for each channel that is not a state
    changes: dict[str, Column]  # states, at their own times
    left_out: int  # values that shared a period with a nearer one


def lives(columns: dict[str, Column], states: set[str], period_s: int) -> Iterator[Life]:
    moments = np.sort(np.concatenate([time_ms for time_ms, _ in columns.values()]))
    for span in np.split(moments, np.flatnonzero(np.diff(moments) > SWITCHED_OFF_MS) + 1):
        start_ms, end_ms = int(span[0]), int(span[-1])
        within = {name: _between(column, start_ms, end_ms) for name, column in columns.items()}
        sampled = [column for name, column in within.items() if name not in states]
        time_ms, values, left_out = _on_the_period(sampled, start_ms, period_s)
        changes = {name: column for name, column in within.items() if name in states}
        yield Life(start_ms, int(time_ms.max(initial=end_ms)), time_ms, values, changes, left_out)


def _distinct(ordered: NDArray[np.int64]) -> NDArray[np.int64]:
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]


def _between(column: Column, start_ms: int, last_ms: int) -> Column:
    part = slice(*np.searchsorted(column[0], [start_ms, last_ms + 1]))
    return column[0][part], column[1][part]


def _on_the_period(
    columns: list[Column], start_ms: int, period_s: int
) -> tuple[NDArray[np.int64], NDArray[np.float64], int]:
    period_ms = period_s * 1000
    nearest = [(time_ms - start_ms + period_ms // 2) // period_ms for time_ms, _ in columns]
    numbers = _distinct(np.sort(np.concatenate([np.empty(0, np.int64), *nearest])))
    table, left_out = np.full((len(numbers), len(columns)), np.nan), 0
    for index, ((time_ms, values), number) in enumerate(zip(columns, nearest, strict=True)):
        present = np.flatnonzero(~np.isnan(values))
        distance = np.abs(time_ms - start_ms - number * period_ms)[present]
        by_distance = present[np.argsort(distance, kind="stable")]
        taken, first = np.unique(number[by_distance], return_index=True)
        table[np.searchsorted(numbers, taken), index] = values[by_distance[first]]
        left_out += len(present) - len(taken)
    return start_ms + numbers * period_ms, table, left_out
