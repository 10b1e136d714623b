"""Deletes a range of a series, a whole series, or an import, and finds what [retention] no longer keeps.

The work comes in short steps, between which the caller commits and lets frames through. It can be started
again from the top at any point. Series go in the last step, after which the caller commits once more.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from hushmote.series.chunk_formats import decode, encode_bounded, encode_points
from hushmote.series.clock import clock_map, utc_at
from hushmote.series.reader import Reader
from hushmote.store.chunks import DELETED, UTC, Chunk, Form, Span
from hushmote.store.deletions import Deletions
from hushmote.store.imports import Imports, Piece
from hushmote.store.names import Names
from hushmote.store.series import Series
from hushmote.store.store import Store

_CHUNKS_IN_A_STEP = 100

Steps = Iterator[None]

_CONTACTS_KEPT_MS = 2 * 86_400_000  # longer than any record of a node that is being heard


class Extent(NamedTuple):
    """The samples of one series that a correction takes out."""

    node: str
    channel: str
    unit: str
    samples: int
    start_ms: int
    end_ms: int  # the first moment after them
    min: float | None = None
    max: float | None = None


def extent_of(reader: Reader, series: Series, start_ms: int, end_ms: int) -> Extent | None:
    """None if there are no samples. The extremes are kept, so that no excursion can go without a trace."""
    count, times_ms, extremes = 0, list[int](), list[float]()
    for page in reader.pages(series.id, start_ms, end_ms):
        if page := page[page.quality != DELETED]:
            values = page.value[~np.isnan(page.value)]
            count += len(values)
            times_ms += page.time_ms[[0, -1]].tolist()
            extremes += [float(values.min()), float(values.max())] if len(values) else []
    if not times_ms:
        return None
    low, high = min(extremes, default=None), max(extremes, default=None)
    return Extent(series.node, series.channel, series.unit, count, times_ms[0], times_ms[-1] + 1, low, high)


def imported_extents(store: Store, pieces: Iterable[Piece]) -> dict[int, Extent]:
    """What an import stored, by series."""
    found: dict[int, Extent] = {}
    for number, _, _, first_ms, last_ms, stored, _ in pieces:
        if stored:
            series = store.series.get(number)
            it = found.get(number) or Extent(series.node, series.channel, series.unit, 0, first_ms, last_ms)
            start_ms, end_ms = min(it.start_ms, first_ms), max(it.end_ms, last_ms + 1)
            found[number] = it._replace(samples=it.samples + stored, start_ms=start_ms, end_ms=end_ms)
    return found


def delete_series(store: Store, chosen: Sequence[Series]) -> Steps:
    table = store.table(Deletions)
    live = {each.id for each in store.series.ever_live()}
    store.table(Names).note_former(
        (each.node, channel) for each in chosen if each.id in live for channel in ("", each.channel)
    )
    for series in chosen:
        while table.delete_some(series.id, _CHUNKS_IN_A_STEP):
            yield
    table.delete_series(chosen)


def delete_range(store: Store, series: Series, start_ms: int, end_ms: int) -> Steps:
    """Leaves a gap with the cause `deleted`, so that no line is drawn across it."""
    for span in store.chunks.spans(series.id):
        first_ms, after_ms = (_on_its_clock(store, span, each) for each in (start_ms, end_ms))
        if first_ms < after_ms:
            yield from _clear(store, span, span._replace(first_ms=first_ms, last_ms=after_ms - 1))
    store.table(Deletions).note_removal(series, start_ms, end_ms, keep_owners=False)


def undo_import(store: Store, number: int) -> Steps:
    """A series that it made goes too. No gap is left, since the samples should never have been there."""
    table, pieces = store.table(Deletions), store.table(Imports).pieces(number)
    for piece in pieces:
        table.delete_imported(*piece[:3])
        yield
    extents = imported_extents(store, pieces)
    for series, extent in extents.items():
        if not table.is_empty(series):
            table.note_removal(store.series.get(series), extent.start_ms, extent.end_ms, keep_owners=True)
            yield
    table.delete_series([store.series.get(each) for each in extents if table.is_empty(each)])


def _on_its_clock(store: Store, span: Span, utc_ms: int) -> int:
    """The first of the span's own times that the reader dates at `utc_ms` or later."""
    if span.boot <= UTC:
        return min(max(utc_ms, span.first_ms), span.last_ms + 1)
    dated, times = partial(utc_at, store, span.boot), range(span.first_ms, span.last_ms + 1)
    if utc_ms <= dated(span.first_ms):
        return span.first_ms
    return times.stop if utc_ms > dated(span.last_ms) else times.start + bisect_left(times, utc_ms, key=dated)


def _clear(store: Store, whole: Span, span: Span) -> Steps:
    table, after = store.table(Deletions), (span.first_ms, 0)
    until_ms = span.last_ms + store.chunks.longest_ms(span.series)
    if span.boot > UTC and span.last_ms == whole.last_ms:
        # The node's next record is checked against this, so that a repeat is known and no loss is assumed.
        _mark(store, span._replace(first_ms=span.last_ms))
    while after[0] <= until_ms and (found := table.chunks_from(*span[:2], after, _CHUNKS_IN_A_STEP)):
        after = found[-1][1].last_ms, found[-1][0]
        inside, firsts_ms = [], []
        for number, chunk in found:
            if chunk.first_ms > span.last_ms or chunk.data == DELETED.encode():
                continue
            if span.first_ms <= chunk.first_ms and chunk.last_ms <= span.last_ms:
                inside.append(number)
                firsts_ms.append(chunk.first_ms)
            else:
                firsts_ms += _cut(store, number, chunk, span)
        table.delete_chunks(inside)
        if firsts_ms:
            _mark(store, span._replace(last_ms=min(firsts_ms)))
        yield


def _cut(store: Store, number: int, chunk: Chunk, span: Span) -> list[int]:
    """Writes a chunk again without its samples in the span. Gives the time of the first of those, if any."""
    samples = next(decode([chunk], store.chunks.coding))
    goes = (samples.time_ms >= span.first_ms) & (samples.time_ms <= span.last_ms)
    if goes.all():
        store.table(Deletions).delete_chunks([number])
    elif goes.any():
        kept = samples[~goes]
        if chunk.form in (Form.LINE, Form.BOUNDED):
            chunk = chunk._replace(form=Form.BOUNDED, data=encode_bounded(kept))
        else:
            chunk = chunk._replace(form=Form.POINTS, data=encode_points(kept.time_ms, kept.value))
        first_ms, last_ms = kept.time_ms[[0, -1]].tolist()
        readings = int(np.count_nonzero(~np.isnan(kept.value)))
        store.chunks.replace([number], chunk._replace(first_ms=first_ms, last_ms=last_ms, readings=readings))
    return list(samples.time_ms[goes][:1].tolist())


def _mark(store: Store, span: Span) -> None:
    """Puts a gap at the span's end, unless it has one already."""
    if not store.table(Deletions).has_marker(span):
        store.chunks.add(Chunk(*span[:2], span.last_ms, span.last_ms, Form.GAP, None, 0, DELETED.encode()))


@dataclass(frozen=True)
class Expired:
    spans: list[Span]
    contacts: dict[int, int]  # boot -> the node time before which none is needed


def expired(before_ms: int, store: Store) -> Expired:
    """Finds the history that lies wholly before a time, on the clocks that it is stored by."""
    spans: list[Span] = []
    contacts: dict[int, int] = {}
    for series in store.series.all():
        for span in store.chunks.spans(series.id):
            limit_ms = before_ms
            if span.boot > UTC:
                clock = clock_map(store, span.boot, "utc_ms", before_ms, before_ms)
                limit_ms = int(clock.to_node(before_ms))
                # A series that ended sooner keeps its last chunk, which must stay datable.
                needed_ms = min(limit_ms, span.last_ms) - _CONTACTS_KEPT_MS
                contacts[span.boot] = min(needed_ms, contacts.get(span.boot, needed_ms))
            if span.first_ms < limit_ms:
                spans.append(span._replace(last_ms=limit_ms - 1))
    return Expired(spans, contacts)
