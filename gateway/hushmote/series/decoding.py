"""Chunks back into samples, still on the clock that they were stored by."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushmote.config.counts import stated_bound
from hushmote.series.lines import read_lines
from hushmote.series.points import decode_points
from hushmote.series.samples import Samples
from hushmote.store.chunks import Chunk, Coding, Form
from hushmote_node.core.rebuilding import Changes, between
from hushmote_node.core.record import MAX_LEVEL, bound_at


def decode(chunks: Sequence[Chunk], coding_of: Callable[[int | None], Coding]) -> Iterator[Samples]:
    for (form, coding), alike in groupby(chunks, lambda chunk: (chunk.form, chunk.coding)):
        if form == Form.LINE:
            yield _lines(list(alike), coding_of(coding))
            continue
        for chunk in alike:
            if form == Form.POINTS:
                yield Samples.of(*decode_points(chunk.data))
            elif form == Form.CHANGES:
                changes = Changes(chunk.data)
                yield Samples.of(changes.times_ms, changes.values)
            else:
                yield Samples.of([chunk.first_ms], [None], cause=chunk.data.decode())


def _lines(chunks: list[Chunk], coding: Coding) -> Samples:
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
