"""What the weights are fitted to. Intel Lab's 1 to 6 March and the office's test periods stay out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording
from hushmote.times import parse_iso
from hushmote_tools.training.aim.replay import Trace

Table = NDArray[np.float64]  # a row of times in seconds, then a row for each channel
Kinds = list[tuple[float, list[Trace]]]  # each with its share of the fitting

_TEST_S, _AFTER_TEST_S, _VALIDATION_S, _END_S = (
    parse_iso(f"2004-03-{day:02}T00:00Z") / 1000 for day in (1, 7, 15, 19)
)
_COUNTS = np.array([100, 100, 1, 1000])  # in a unit of temperature, humidity, light and voltage
_BOUNDS = np.array([50, 200, 50, 50])
_ROOMS = ("Bathroom", "Kitchen", "Room1", "Room2", "Room3", "Toilet")


def read_parts(data: Path, chance: Generator) -> tuple[Kinds, dict[str, list[Trace]]]:
    """For fitting, and for validation."""

    def trace(table: Table, period_s: int = 30, tightness: float = 1, noise: float = 0) -> Trace:
        counts, bounds = _resampled(table, period_s)[1:].T, _BOUNDS[: len(table) - 1] * tightness
        counts += chance.normal(0, noise * bounds, counts.shape)
        return Trace(np.rint(counts.clip(0)).astype(int), bounds.astype(int).tolist(), period_s)

    motes = _read(data / "intel_lab/readings.csv.xz", "temperature", "humidity", "light", "voltage")
    lab, later = (
        [_in_counts(run) for mote in motes for span in spans for run in _sound_runs(mote, *span)]
        for spans in ([(0, _TEST_S), (_AFTER_TEST_S, _VALIDATION_S)], [(_VALIDATION_S, _END_S)])
    )
    [office] = _read(data / "occupancy/datatraining.txt", "temperature", "humidity", "light", "co2")
    office[1:3] *= 100
    flat = [_in_counts(_room(data / "buildings/open_smart_home", room)) for room in _ROOMS]
    kinds = [
        (0.36, [trace(run) for run in lab]),
        (0.05, [trace(run, tightness=0.4) for run in lab]),
        (0.04, [trace(run, period_s) for run in lab for period_s in (120, 600)]),
        (0.04, [trace(run, noise=chance.choice([0.25, 0.25, 0.25, 0.5])) for run in lab]),
        (0.04, [trace(run[:, :2000], s, 0.7, chance.uniform(0, 0.2)) for run in lab[::9] for s in (1, 5)]),
        (0.21, [trace(office, s, tight) for s in (30, 30, 60) for tight in (0.4, 0.6, 0.8, 1, 1.2)]),
        (0.15, [trace(room, period_s) for room in flat for period_s in (30, 30, 30, 600)]),
        (0.24, list(synthetic(chance))),
    ]
    return kinds, {"Intel Lab, 15 to 18 March": [trace(run) for run in later]}


def synthetic(chance: Generator) -> Iterator[Trace]:
    """Mostly walks and steps, which teach the network not to see trends where there are none."""
    for shape in ("walk", "walk", "walk", "walk", "walk", "steps", "steps", "wave") * 6:
        size, bound = (4000, chance.integers(1, 3)), int(chance.choice([2, 5, 100, 100]))
        changes, noise = chance.normal(size=size), chance.choice([0, 0.05, 0.2])
        if shape == "walk":
            path, noise = changes.cumsum(0) * chance.uniform(0.08, 0.6), 0
        elif shape == "steps":
            path = (4 * changes * (chance.random(size) < 0.02)).cumsum(0)
        else:
            samples = chance.uniform(30, 400)
            path = np.sin(np.arange(size[0])[:, None] / samples + changes[0]) * samples / 7
        counts = np.rint((path + chance.normal(500, noise, size)) * bound).astype(int)
        yield Trace(counts, [bound] * size[1], int(chance.choice([5, 30, 60, 300])))


def _read(path: Path, *channels: str) -> list[Table]:
    """A table for each node, in order of time. Without channels, of a file that has only times and values."""
    options = ReadOptions(timezone="UTC", keep=channels, header=() if channels else ("time", "value"))
    nodes: dict[str, list[Table]] = {}
    for batch in read_recording(path, options):
        nodes.setdefault(batch.node, []).append(np.array([batch.time_ms / 1000, *batch.values.values()]))
    tables = [np.hstack(parts) for parts in nodes.values()]
    return [table[:, np.unique(table[0], return_index=True)[1]] for table in tables]


def _sound_runs(mote: Table, start_s: float, end_s: float) -> list[Table]:
    """Each lasts over 12 hours, with no gap over 45 minutes and nothing from a dying battery."""
    low, high = np.array([[start_s, 5, 5, 0, 2.3], [end_s, 45, 80, np.inf, 3.3]])
    mote = mote[:, ((low <= mote.T) & (high > mote.T)).all(1)]
    runs = np.split(mote, np.flatnonzero(np.diff(mote[0]) > 2700) + 1, axis=1)
    return [run for run in runs if run.size and np.ptp(run[0]) > 12 * 3600]


def _room(folder: Path, room: str) -> Table:
    channels = [_read(folder / f"{room}_{name}.csv")[0] for name in ("Temperature", "Humidity", "Brightness")]
    times_s = np.arange(max(each[0, 0] for each in channels), min(each[0, -1] for each in channels), 30)
    return np.array([times_s, *(np.interp(times_s, each[0], each[1]) for each in channels)])


def _in_counts(table: Table) -> Table:
    return np.vstack([table[0], table[1:] * _COUNTS[: len(table) - 1, None]])


def _resampled(table: Table, period_s: int) -> Table:
    times_s = np.arange(table[0, 0], table[0, -1], period_s)
    return np.array([np.interp(times_s, table[0], row) for row in table])
