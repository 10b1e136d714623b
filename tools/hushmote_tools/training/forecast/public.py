"""The public recordings that the shipped forecaster learns from, as bins."""

import csv
import lzma
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from hushmote.times import parse_iso
from hushmote_models.forecast import BIN_MS
from hushmote_models.forecast.past import Past

# The last 30% of the Intel Lab's weeks is the test, from this moment. Nothing after it may be learnt.
INTEL_TEST = parse_iso("2004-03-13T00:54Z") // BIN_MS

Recording = dict[str, Past]  # by channel


def trace(path: Path) -> Recording:
    with lzma.open(path, "rt", newline="") as file:
        rows = csv.reader(file)
        return binned(next(rows)[2:], rows)


def nodes_in(path: Path) -> list[str]:
    """In the order of the trace's rows of bins."""
    with lzma.open(path, "rt", newline="") as file:
        return sorted({row["node"] for row in csv.DictReader(file)})


def office(path: Path) -> Recording:
    with path.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    return binned(["temperature", "humidity", "light", "co2"], ([row[1], "", *row[2:6]] for row in rows))


def before(past: Past, end: int) -> Past:
    values = past.values[:, : end - past.first]
    return replace(past, values=values, fresh=values, zone_offsets=past.zone_offsets[: end - past.first])


def binned(channels: Sequence[str], rows: Iterable[Sequence[str]]) -> Recording:
    times, nodes, *columns = zip(*rows, strict=True)
    bins = np.array(list(map(cache(parse_iso), times))) // BIN_MS
    numbers = np.unique(nodes, return_inverse=True)[1]
    recording = {}
    for channel, column in zip(channels, columns, strict=True):
        values = np.array([float(cell or "nan") for cell in column])
        sums, counts = np.zeros((2, numbers.max() + 1, np.ptp(bins) + 1))
        np.add.at(sums, (numbers, bins - bins.min()), np.nan_to_num(values))
        np.add.at(counts, (numbers, bins - bins.min()), ~np.isnan(values))
        means = sums / np.where(counts, counts, np.nan)
        recording[channel] = Past.plain(int(bins.min()), means.astype(np.float32))
    return recording
