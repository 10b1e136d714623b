"""Samples summed up by stretches of time, for ranges with more of them than a chart has room for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushmote.series.samples import Samples

Bins = NDArray[Any]  # of BIN, in order of time
BIN = np.dtype(
    [
        ("time_ms", "i8"),  # of its first sample
        ("readings", "u4"),
        ("missing", "?"),  # has it a sample without a reading?
        ("mean", "f8"),
        ("low", "f8"),  # no reading was lower, since this allows for the bound
        ("high", "f8"),
        ("last", "f8"),  # NaN if it ends in a gap
    ]
)


def one_each(samples: Samples) -> Bins:
    bins = np.empty(len(samples), BIN)
    bins["time_ms"], bins["missing"] = samples.time_ms, np.isnan(samples.value)
    bins["readings"] = ~bins["missing"]
    bins["mean"] = bins["last"] = samples.value
    bins["low"], bins["high"] = samples.value - samples.bound, samples.value + samples.bound
    return bins


def merged(bins: Bins, width_ms: int) -> Bins:
    """One for each multiple of the width that has any."""
    starts = np.append(0, np.flatnonzero(np.diff(bins["time_ms"] // width_ms)) + 1)
    if len(starts) >= len(bins):  # each is alone in its bin
        return bins
    wide: Bins = bins[starts]
    wide["readings"] = np.add.reduceat(bins["readings"], starts)
    wide["missing"] = np.logical_or.reduceat(bins["missing"], starts)
    total = np.add.reduceat(np.where(bins["readings"], bins["mean"] * bins["readings"], 0), starts)
    wide["mean"] = np.where(wide["readings"], total / np.maximum(wide["readings"], 1), np.nan)
    wide["low"], wide["high"] = np.fmin.reduceat(bins["low"], starts), np.fmax.reduceat(bins["high"], starts)
    wide["last"] = bins["last"][np.append(starts[1:], len(bins)) - 1]
    return wide
