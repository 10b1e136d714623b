"""Scenes for the shipped model, from public recordings and simulated places."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from hushmote.analyses.faults.history import prior_of
from hushmote.ingest.files.options import ReadOptions
from hushmote.ingest.files.reader import read_recording
from hushmote.times import parse_iso
from hushmote_models.faults.trace import HOUR_MS, Floats, Prior, Trace
from hushmote_tools.training.faults import simulated
from hushmote_tools.training.faults.dataset import Example, scene
from hushmote_tools.training.faults.injection import log_uniform

CREDIT = (
    "Faults injected into the Intel Berkeley Lab recording (Bodik, Hong, Guestrin, Madden, Paskin, Thibaux), "
    "7 to 18 March 2004 without the benchmark's ten motes; an office's (Candanedo and Feldheim, 2016); "
    "outdoor ones (MSP LTER, and the authors of UHI-Process-uhi-sensorpush-data and myClim); and simulated "
    "streets, sunshine, rooms, freezers, heaters, bathrooms, daylight, traffic and machines"
)
Recordings = dict[str, list[Trace]]  # by channel
Sources = dict[str, Recordings]
Source = tuple[str, str | Callable[[Floats, int, Generator], Floats], int]

_BENCHMARK_MOTES = {"1", "4", "6", "19", "22", "23", "29", "33", "34", "45"}
_INTEL_MS = parse_iso("2004-03-07T00:00:00Z"), parse_iso("2004-03-19T00:00:00Z")
_HEALTHY = {"temperature": (10, 42), "humidity": (10, 70), "light": (0, 2000), "voltage": (2.3, 3)}
_PERIODS_S = (30, 30, 60, 60, 120, 300, 300, 300, 300, 600, 900, 1800, 3600)
_SENSORS = 6
_CALM_STARTS = 0.15  # of the scenes
# Each outdoor recording's shortest period, and the time from which it is held out.
_OUTDOORS = {
    "city": (600, parse_iso("2025-08-01T00:00:00Z")),
    "heat_island": (60, parse_iso("2024-07-08T12:00:00Z")),
    "microclimate": (900, parse_iso("2021-09-01T00:00:00Z")),
}
_SUNLIT_CITY = "sunlit city"  # the city's weather, with simulated sunshine on the sensors
_GUSTY_CITY = "gusty city"  # with its own daytime scatter made larger
_CITY_AHEAD_OF_UTC_H = -6

# The channel, whether its source is recorded or else what simulates it, and its share of the scenes.
SOURCES: tuple[Source, ...] = (
    ("temperature", "intel", 7),
    ("temperature", simulated.outdoors, 4),
    ("temperature", simulated.sunlit_streets, 10),
    ("temperature", "city", 2),
    ("temperature", _SUNLIT_CITY, 5),
    ("temperature", _GUSTY_CITY, 3),
    ("temperature", "heat_island", 1),
    ("temperature", "microclimate", 1),
    ("temperature", simulated.rooms, 6),
    ("temperature", simulated.freezers, 3),
    ("temperature", simulated.heaters, 2),
    ("temperature", "office", 1),
    ("humidity", "intel", 2),
    ("humidity", "office", 1),
    ("humidity", "city", 1),
    ("humidity", "microclimate", 1),
    ("humidity", simulated.bathrooms, 2),
    ("humidity", simulated.damp_air, 1),
    ("co2", "office", 1),
    ("co2", simulated.meetings, 1),
    ("light", "intel", 2),
    ("light", "office", 1),
    ("light", simulated.daylight, 2),
    ("dust", simulated.traffic, 2),
    ("voltage", "intel", 1),
    ("power", simulated.machines, 2),
    ("other", simulated.outdoors, 1),
)


def read_traces(path: Path, missing: str = "none") -> dict[tuple[str, str], Trace]:
    """By node and channel. `missing` is the file's code for no value."""
    pieces: dict[tuple[str, str], list[Floats]] = {}
    for batch in read_recording(path, ReadOptions(timezone="UTC", missing=(missing,))):
        for channel, values in batch.values.items():
            pieces.setdefault((batch.node, channel.lower()), []).append(np.array([batch.time_ms, values]))
    traces = {}
    for subject, parts in pieces.items():
        table = np.hstack(parts)
        table = table[:, np.isfinite(table[1])]
        traces[subject] = Trace.exact(*table[:, np.argsort(table[0], kind="stable")])
    return traces


def recordings(data: Path) -> tuple[Sources, Sources]:
    """For training, and other motes and days to hold out."""
    intel = read_traces(data / "intel_lab/readings.csv.xz")
    halves: list[Recordings] = [{}, {}]
    for (mote, channel), whole in intel.items():
        trace = whole[slice(*whole.time_ms.searchsorted(_INTEL_MS))]
        low, high = _HEALTHY.get(channel, (0, 0))
        sound = len(trace) > 10_000 and low <= trace.value.min() and trace.value.max() <= high
        if sound and mote not in _BENCHMARK_MOTES:
            halves[int(mote) % 3 == 0].setdefault(channel, []).append(trace)
    offices = [read_traces(data / "occupancy" / name) for name in ("datatest2.txt", "datatraining.txt")]
    training, held_out = (
        {"intel": half, "office": {channel: [trace] for (_, channel), trace in office.items()}}
        for half, office in zip(halves, offices, strict=True)
    )
    for name, (_, cut_ms) in _OUTDOORS.items():
        training[name], held_out[name] = {}, {}
        for (_, channel), trace in read_traces(data / f"outdoors/{name}.csv.xz").items():
            training[name].setdefault(channel, []).append(trace[trace.time_ms < cut_ms])
            held_out[name].setdefault(channel, []).append(trace[trace.time_ms >= cut_ms])
    for name in (_SUNLIT_CITY, _GUSTY_CITY):
        training[name], held_out[name] = training["city"], held_out["city"]
    return training, held_out


def examples(
    recorded: Sources, rounds: int, chance: Generator, sources: Sequence[Source] = SOURCES
) -> Iterator[Example]:
    """Sources that are not in `recorded` are left out."""
    for channel, source, share in list(sources) * rounds:
        if isinstance(source, str) and source not in recorded:
            continue
        prior = found.prior if (found := prior_of("", channel, "")) else Prior()
        for _ in range(share):
            period_s = int(chance.choice(_PERIODS_S))
            if isinstance(source, str):
                period_s = max(period_s, _OUTDOORS.get(source, (0, 0))[0])
                clean: list[Trace] = []
                while not clean:  # the days drawn may fall in a gap
                    clean = _resampled(recorded[source][channel], period_s, prior, chance)
                if source == _SUNLIT_CITY:
                    clean = _in_sunshine(clean, period_s, chance)
                elif source == _GUSTY_CITY:
                    clean = _in_gusts(clean, chance)
            else:
                time_ms = np.arange(0, (4 if period_s < 120 else 10) * 24 * HOUR_MS, period_s * 1000)
                time_ms += int(chance.integers(24)) * HOUR_MS
                clean = [Trace.exact(time_ms, row) for row in source(time_ms / HOUR_MS, _SENSORS, chance)]
            clean = _as_sensed(clean, prior, 0 if isinstance(source, str) else 0.1, chance)
            if chance.random() < _CALM_STARTS:
                clean = [_with_calm_start(trace, prior, chance) for trace in clean]
            yield from scene(clean, prior, chance, period_s if chance.random() < 0.35 else 0)


def _resampled(traces: Sequence[Trace], period_s: int, prior: Prior, chance: Generator) -> list[Trace]:
    """With its holes left, or bridged by straight lines as some loggers do."""
    first_ms, last_ms = int(traces[0].time_ms[0]), int(traces[0].time_ms[-1])
    length_ms = min((4 if period_s < 120 else 10) * 24 * HOUR_MS, last_ms - first_ms)
    start_ms = int(chance.integers(first_ms, last_ms - length_ms + 1))
    grid_ms, bridged = np.arange(start_ms, start_ms + length_ms, period_s * 1000), chance.random() < 0.5
    gain = log_uniform(chance, 0.7, 1.6) if prior.abruptness == 0 else 1
    found = []
    for index in chance.permutation(len(traces))[:_SENSORS]:
        trace = traces[index]
        if not len(trace):
            continue
        following = np.minimum(trace.time_ms.searchsorted(grid_ms), len(trace) - 1)
        wait_ms = np.abs(trace.time_ms[following] - grid_ms)
        if bridged and prior.abruptness < 1:
            hole_ms = trace.time_ms[following] - trace.time_ms[following - 1]
            kept = (hole_ms > 0) & (hole_ms < 2 * HOUR_MS) & (wait_ms < 2 * HOUR_MS)
            values = np.interp(grid_ms, trace.time_ms, trace.value).round(2)
        else:
            values, kept = trace.value[following], wait_ms < min(period_s * 1000, 600_000)
        if kept.sum() > 50:
            found.append(Trace.exact(grid_ms, values + (values - values.mean()) * (gain - 1))[kept])
    return found


def _in_sunshine(traces: Sequence[Trace], period_s: int, chance: Generator) -> list[Trace]:
    first_ms, last_ms = min(it.time_ms[0] for it in traces), max(it.time_ms[-1] for it in traces)
    grid_ms = np.arange(first_ms, last_ms + 1, period_s * 1000)
    heat = simulated.sunshine(grid_ms / HOUR_MS + _CITY_AHEAD_OF_UTC_H, len(traces), chance)
    return [
        Trace.exact(trace.time_ms, trace.value + np.interp(trace.time_ms, grid_ms, own))
        for trace, own in zip(traces, heat, strict=True)
    ]


def _in_gusts(traces: Sequence[Trace], chance: Generator) -> list[Trace]:
    """With the scatter that each really had by day made severalfold larger."""
    found, gain, noon = [], log_uniform(chance, 1, 5), chance.uniform(11, 16) - _CITY_AHEAD_OF_UTC_H
    for trace in traces:
        smooth = np.convolve(np.pad(trace.value, 6, "edge"), np.full(13, 1 / 13), "valid")
        day = np.cos((trace.time_ms / HOUR_MS - chance.normal(noon, 1)) * np.pi / 12).clip(0) ** 2
        scatter = (trace.value - smooth) * day * gain * chance.uniform(0.5, 1.5)
        found.append(Trace.exact(trace.time_ms, trace.value + scatter))
    return found


def _with_calm_start(trace: Trace, prior: Prior, chance: Generator) -> Trace:
    """A new sensor may read one value for hours, and then another, with no past to show that it varies."""
    values, start = trace.value.copy(), 0
    for _ in range(chance.integers(1, 3)):
        end = int(trace.time_ms.searchsorted(trace.time_ms[start] + chance.uniform(0.1, 2.5) * HOUR_MS))
        end = min(end, len(trace) - 1)
        values[start:end] = values[start] + prior.grain * chance.choice([0, 1, 5, 10]) * chance.choice(
            [-1, 1]
        )
        start = end
    return Trace.exact(trace.time_ms, values)


def _as_sensed(traces: Sequence[Trace], prior: Prior, least_noise: float, chance: Generator) -> list[Trace]:
    """As another make of sensor would give it: noisier, coarser, slower, or silent until it changes."""
    if prior.abruptness == 1:
        return list(traces)
    noise = prior.grain * chance.choice([least_noise, 0.2, 0.5, 1.5, 4], p=[0.55, 0.15, 0.12, 0.1, 0.08])
    resolution = prior.grain * chance.choice([0.1, 0.625, 1, 2, 5, 10], p=[0.6, 0.1, 0.12, 0.1, 0.05, 0.03])
    habit, found = chance.choice(["", "on change", "holds", "bridges"], p=[0.58, 0.07, 0.07, 0.28]), []
    for trace in traces:
        values = trace.value + noise * chance.standard_t(chance.choice([4, 30]), len(trace)) * (
            trace.value != prior.high
        )
        values = np.rint(np.minimum(values, max(prior.high, trace.value.max())) / resolution) * resolution
        moved = np.append(True, np.diff(np.floor(values / max(resolution, 2 * prior.grain))) != 0)
        kept = np.ones(len(trace), bool)
        if habit == "on change":
            kept = moved | np.append(True, np.diff(trace.time_ms // HOUR_MS) > 0)
        elif habit == "holds":
            values = values[np.maximum.accumulate(np.arange(len(trace)) * moved)]
        elif habit == "bridges":
            heard = chance.random(len(trace)) > chance.uniform(0, 0.5)
            for start in chance.integers(1, len(trace), 4):
                heard[start : start + int(log_uniform(chance, 4, min(200, len(trace) / 20)))] = False
            values = np.interp(trace.time_ms, trace.time_ms[heard], values[heard])
            if chance.random() < 0.6:  # it was not read on the logger's beat
                late_ms = np.diff(trace.time_ms).min() * (np.arange(len(trace)) / chance.uniform(5, 200) % 1)
                values = np.interp(trace.time_ms - late_ms, trace.time_ms, values)
            values = np.rint(values / prior.grain * 10) * prior.grain / 10
        found.append(Trace.exact(trace.time_ms, values)[kept])
    return found
