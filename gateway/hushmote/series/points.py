"""Samples that are no node's record, such as a file's, as the bytes of a chunk."""

import zlib

import numpy as np
from numpy.typing import NDArray

from hushmote.series.samples import Samples

POINTS_IN_A_CHUNK = 4096
_BOUNDED = np.dtype([("step_ms", "<i8"), ("value", "<f8"), ("bound", "<f8"), ("steady", "?")])


def encode_points(time_ms: NDArray[np.int64], values: NDArray[np.float64]) -> bytes:
    steps = np.diff(time_ms, prepend=0)
    return zlib.compress(steps.astype("<i8").tobytes() + values.astype("<f8").tobytes(), 1)


def decode_points(data: bytes) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    plain = zlib.decompress(data)
    half = len(plain) // 2
    return np.cumsum(np.frombuffer(plain[:half], "<i8")), np.frombuffer(plain[half:], "<f8")


def encode_bounded(samples: Samples) -> bytes:
    """With each one's bound, and whether it is steady."""
    columns = np.diff(samples.time_ms, prepend=0), samples.value, samples.bound, samples.steady
    return zlib.compress(np.rec.fromarrays(columns, _BOUNDED).tobytes())


def decode_bounded(data: bytes) -> Samples:
    rows = np.frombuffer(zlib.decompress(data), _BOUNDED)
    return Samples.of(np.cumsum(rows["step_ms"]), rows["value"], rows["bound"], steady=rows["steady"])
