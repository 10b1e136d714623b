"""A device's history, a page at a time. A page costs the same however long the history is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hushmote.series.clock import clock_map
from hushmote.series.reader import Reader
from hushmote.series.samples import Samples
from hushmote.series.silences import pages_with_gaps
from hushmote.store.chunks import UTC
from hushmote.store.lookahead import Lookahead
from hushmote.store.series import Series
from hushmote.store.store import Store


class Position(NamedTuple):
    """Names a moment and not a row, so history that arrives meanwhile shifts no page."""

    series: int
    time_ms: int
    given: int  # how many samples of that very moment were on earlier pages


class Page(NamedTuple):
    parts: list[tuple[Series, Samples]]
    next: Position | None


def read_page(
    store: Store, chosen: Sequence[Series], start_ms: int, end_ms: int, limit: int, at: Position | None
) -> Page:
    """One series after another, in the order of their ids, so that a new one comes last."""
    reader, page, room = Reader(store), [], limit
    for series in sorted(chosen, key=lambda each: each.id):
        if at and series.id < at.series:
            continue
        first = Position(series.id, start_ms, 0)
        if at and at.series == series.id:
            first = max(first, at)
        given = first.given and min(
            first.given, len(reader.read(series.id, first.time_ms, first.time_ms + 1))
        )
        found = Samples.merged(
            list(_at_least(store, reader, series, first.time_ms, end_ms, given + room + 1))
        )
        if taken := found[given : given + room]:
            page.append((series, taken))
        if len(found) > given + room:
            return Page(page, _position_before(found, given + room, series.id) if taken else first)
        room -= len(taken)
    return Page(page, None)


def _position_before(samples: Samples, index: int, series: int) -> Position:
    """Halfway between two samples, since a node's next frame may still move their times a little."""
    last_ms, next_ms = samples.time_ms[index - 1 : index + 1].tolist()
    given = index - int(np.searchsorted(samples.time_ms, next_ms))
    return Position(series, (last_ms + next_ms + 1) // 2, given)


def _at_least(
    store: Store, reader: Reader, series: Series, start_ms: int, end_ms: int, wanted: int
) -> Iterator[Samples]:
    """So many samples if there are, and not many more. Years with none take no time."""
    boots = sorted((*reader.in_utc(span), span.boot) for span in store.chunks.spans(series.id))
    while wanted > 0 and start_ms < end_ms:
        stop_ms = end_ms
        for first_ms, last_ms, boot in boots:
            if first_ms < stop_ms and last_ms >= start_ms:
                reach_ms = _reach_ms(store, series.id, boot, max(start_ms, first_ms), wanted)
                stop_ms = min(stop_ms, max(start_ms, last_ms if reach_ms is None else reach_ms) + 1)
        yield (samples := Samples.merged(list(pages_with_gaps(reader, series, start_ms, stop_ms))))
        start_ms, wanted = stop_ms, wanted - len(samples)


def _reach_ms(store: Store, series: int, boot: int, from_ms: int, readings: int) -> int | None:
    ahead = store.table(Lookahead)
    if boot <= UTC:
        return ahead.reach_ms(series, boot, from_ms, readings)
    from_node_ms = int(clock_map(store, boot, "utc_ms", from_ms, from_ms).to_node(from_ms))
    if (node_ms := ahead.reach_ms(series, boot, from_node_ms, readings)) is None:
        return None
    return int(clock_map(store, boot, "node_ms", node_ms, node_ms).to_utc(node_ms))
