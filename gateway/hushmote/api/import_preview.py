"""Works out what an import would add to each series. It only reads."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hushmote.series.reader import Reader
from hushmote.series.recording import Points, fresh_points, stored_series
from hushmote.series.samples import Samples
from hushmote.store.chunks import UTC, Span
from hushmote.store.store import Store


@dataclass
class SeriesPreview:
    node: str
    channel: str
    unit: str
    start_ms: int  # of the files' samples
    end_ms: int  # the first moment after them
    is_live: bool  # a node or device of site.toml has this name
    new: int = 0  # samples that would be stored
    known: int = 0  # already there
    conflicting: int = 0  # of the new ones, how many share their moment with another value
    overlap: int = 0  # readings that the series has in that range now
    mixed: int = 0  # of the new ones, how many are dated after the live node's own history began


def previews(store: Store, every: Iterable[Points], live: Collection[str]) -> Iterator[SeriesPreview]:
    """`every` comes as the spool gives it: a series at a time, in the order of the pieces' starts."""
    began_ms = _first_own_samples_ms(store, live)
    for (node, channel, _, unit), pieces in groupby(
        every, lambda it: (it.node, it.channel, it.kind, it.unit)
    ):
        preview, series, earlier = None, None, list[Samples]()
        for points in pieces:
            start_ms, end_ms = int(points.time_ms[0]), int(points.time_ms[-1]) + 1
            if not preview:
                preview = SeriesPreview(node, channel, unit, start_ms, end_ms, node in live)
                series = stored_series(store, points)
            earlier = [each for each in earlier if each and each.time_ms[-1] >= start_ms]  # another file's
            fresh, counts = fresh_points(store, series, points, earlier)
            earlier.append(Samples.of(fresh.time_ms, fresh.values))
            preview.end_ms = max(preview.end_ms, end_ms)
            preview.new += counts.stored
            preview.known += counts.known
            preview.conflicting += counts.conflicting
            preview.mixed += int((fresh.time_ms >= began_ms[node]).sum()) if node in began_ms else 0
        assert preview
        for page in Reader(store).pages(series.id, preview.start_ms, preview.end_ms) if series else ():
            preview.overlap += int(np.count_nonzero(~np.isnan(page.value)))
        yield preview


def _first_own_samples_ms(store: Store, nodes: Collection[str]) -> dict[str, int]:
    reader, found = Reader(store), dict[str, int]()
    for series in store.series.all():
        for span in store.chunks.spans(series.id) if series.node in nodes else ():
            if span.boot != UTC:
                first_ms, _ = reader.in_utc(Span(*store.chunks.earliest(series.id, span.boot)[:4]))
                found[series.node] = min(first_ms, found.get(series.node, first_ms))
            if span.boot > UTC:  # the boots after it are later
                break
    return found
