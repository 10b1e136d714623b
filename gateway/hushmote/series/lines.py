"""A node's line records as arrays.

`hushmote_node.core.rebuilding.Line` defines the format, and has checked each record before it was stored.
It takes a number at a time, which is too slow for weeks of history, so those are read by numpy.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote_node.core.rebuilding import Line
from hushmote_node.core.record import MAX_LEVEL, MAX_SPAN, grid_for
from hushmote_node.core.wire import Malformed

Whole = NDArray[np.int64]
_MOST_BYTES_SINGLY = 300  # numpy takes as long to begin as Python does to read these


class Lines(NamedTuple):
    """Laid end to end: places count samples from the first record's first."""

    levels: Whole  # these four have an entry for each record
    firsts: Whole
    counts: Whole
    offsets: Whole
    runs: Whole  # of present and of missing samples, in turn
    places: Whole  # of the knots
    knots: Whole
    steady: Whole  # the knots that end a segment of equal raw samples


def read_lines(records: Sequence[bytes], bound: int) -> Lines:
    if sum(map(len, records)) <= _MOST_BYTES_SINGLY:
        return _singly(records, bound)
    try:
        return _together(records, bound)
    except (IndexError, ValueError):
        raise Malformed("not a record") from None


def _singly(records: Sequence[bytes], bound: int) -> Lines:
    runs, places, knots, steady = (list[int]() for _ in range(4))
    heads, offset = [], 0
    for record in records:
        line = Line(record, bound)
        heads.append((line.level, line.first, line.count, offset))
        runs += [*line.runs, 0] if len(line.runs) % 2 else line.runs
        steady += [len(knots) + knot for knot in line.steady]
        places += [offset + place for place in line.places]
        knots += line.knots
        offset += line.count
    return Lines(*np.array(heads).T, *(np.array(each, np.int64) for each in (runs, places, knots, steady)))


def _together(records: Sequence[bytes], bound: int) -> Lines:
    numbers, edges = _unpacked(records)
    heads, stops, index = edges[:-1], edges[1:], np.arange(len(numbers))
    sizes, levels = stops - heads, numbers[heads] >> 4
    zeros = (numbers == 0).nonzero()[0]
    ends = zeros[zeros.searchsorted(heads + 3)]  # of each record's runs
    past_end = index - ends.repeat(sizes)

    # The zero that ends an odd number of runs makes them up to whole pairs.
    pairs = (ends - heads - 1) // 2
    along = index - heads.repeat(sizes)
    runs = numbers[(along >= 2) & (along < (2 * pairs + 2).repeat(sizes))]
    reach = runs.cumsum()[last_runs := 2 * pairs.cumsum() - 1]
    offsets = np.concatenate([[0], reach[:-1]])

    # A token that ends in two clear bits is followed by its length, which may end so too.
    clear = (numbers & 3 == 0) & (past_end > 1)
    is_long = clear & ((index - np.maximum.accumulate(index * ~clear)) & 1 == 1)
    is_token = past_end > 0
    is_token[1:] &= ~is_long[:-1]
    at = is_token.nonzero()[0]
    owner, is_first, tokens = stops.searchsorted(at, "right"), past_end[at] == 1, numbers[at]
    following = numbers.take(at + 1, mode="clip") * (at + 1 < stops[owner])
    lengths = np.where(is_long[at], np.maximum(following, 1), tokens & 3)
    steady = (lengths > MAX_SPAN).nonzero()[0]
    lengths[steady] -= MAX_SPAN
    codes = np.where(is_first, tokens, tokens >> 2)
    grids = np.array([grid_for(bound, level) for level in range(MAX_LEVEL + 1)])[levels]
    rises = ((codes >> 1) ^ -(codes & 1)) * grids[owner]

    # Sums start afresh with each record's first knot, which stands at its first reading.
    first = np.maximum.accumulate(np.arange(len(at)) * is_first)
    starts = offsets + numbers[heads + 3] * (numbers[heads + 2] == 0)
    places, knots = lengths.cumsum(), rises.cumsum()
    places += starts[owner] - places[first]
    knots -= (knots - rises)[first]
    counts, last_gaps, lasts = reach - offsets, runs[last_runs], offsets - 1
    lasts[owner] = places  # the last that is written stays
    if (lasts != reach - last_gaps - 1).any() or counts.max() > MAX_SPAN:
        raise Malformed("a record's line does not match its samples")
    return Lines(levels, numbers[heads + 1], counts, offsets, runs, places, knots, steady)


def _unpacked(records: Sequence[bytes]) -> tuple[Whole, Whole]:
    """All their numbers, and where each record's begin, with the end of the last."""
    data = np.frombuffer(b"".join(records), np.uint8)
    stops = (data < 128).nonzero()[0] + 1
    starts = np.concatenate([[0], stops[:-1]])
    shifts = 7 * (np.arange(len(data)) - starts.repeat(stops - starts))
    edges = stops.searchsorted(list(accumulate(map(len, records), initial=0)), "right")
    return np.add.reduceat((data & 127) << shifts, starts), edges
