"""Turns chunks into samples, still on the clock that they were stored by, and exact samples into chunks."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushmote.config.node_settings import stated_bound
from hushmote.series.lines import read_lines
from hushmote.series.samples import Samples
from hushmote.store.chunks import DAMAGED, Chunk, Coding, Form
from hushmote_node.core.rebuilding import Changes, between
from hushmote_node.core.record import MAX_LEVEL, bound_at

POINTS_IN_A_CHUNK = 4096
_BOUNDED = np.dtype([("step_ms", "<i8"), ("value", "<f8"), ("bound", "<f8"), ("steady", "?")])

_SENSELESS = (ValueError, IndexError, OverflowError, zlib.error)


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


def decode(chunks: Sequence[Chunk], coding_of: Callable[[int | None], Coding]) -> Iterator[Samples]:
    """A chunk that makes no sense is a gap. It was damaged before the store had checksums."""
    for (form, coding), alike in groupby(chunks, lambda chunk: (chunk.form, chunk.coding)):
        together = list(alike)
        if form == Form.LINE and (joined := decode_lines(together, coding_of(coding))):
            yield joined
        else:
            yield from (_decode_one(chunk, coding_of) for chunk in together)


def decode_lines(chunks: Sequence[Chunk], coding: Coding) -> Samples | None:
    """End to end, or None if any of them makes no sense."""
    try:
        return _lines(chunks, coding)
    except _SENSELESS:
        return None


def _decode_one(chunk: Chunk, coding_of: Callable[[int | None], Coding]) -> Samples:
    with suppress(*_SENSELESS):
        if chunk.form == Form.LINE:
            return _lines([chunk], coding_of(chunk.coding))
        if chunk.form == Form.POINTS:
            return Samples.of(*decode_points(chunk.data))
        if chunk.form == Form.BOUNDED:
            return decode_bounded(chunk.data)
        if chunk.form == Form.CHANGES:
            changes = Changes(chunk.data)
            return Samples.of(changes.times_ms, changes.values)
        return Samples.of([chunk.first_ms], [None], cause=chunk.data.decode())
    return Samples.of([chunk.first_ms], [None], cause=DAMAGED)


def _lines(chunks: Sequence[Chunk], coding: Coding) -> Samples:
    lines = read_lines([chunk.data for chunk in chunks], coding.bound)
    index = np.arange(lines.offsets[-1] + lines.counts[-1])
    place_of = np.concatenate([[0], lines.places, [len(index)]])
    knot_of = np.concatenate([[0], lines.knots, [0]])
    lengths, rises = place_of[1:] - place_of[:-1], knot_of[1:] - knot_of[:-1]
    start, rise, length, place = (
        each.repeat(lengths) for each in (knot_of[:-1], rises, lengths, place_of[:-1])
    )
    values = between(start, rise, length, index - place) / 10**coding.decimals
    if lines.runs[1::2].any():
        values[(np.arange(len(lines.runs)) & 1 == 1).repeat(lines.runs)] = np.nan

    steady: Any = False
    if len(lines.steady):
        segments = np.zeros(len(lengths), bool)
        segments[lines.steady] = True
        steady = segments.repeat(lengths)
        steady[lines.places[lines.steady]] = True
    time_ms = (index + (lines.firsts - lines.offsets).repeat(lines.counts)) * (coding.period_s * 1000)
    return Samples.of(time_ms, values, _bounds(coding)[lines.levels].repeat(lines.counts), steady=steady)


@cache
def _bounds(coding: Coding) -> NDArray[np.float64]:
    """By level."""
    counts = (bound_at(coding.bound, level) for level in range(MAX_LEVEL + 1))
    return np.array([stated_bound(each, coding.decimals, coding.rounded) for each in counts])
