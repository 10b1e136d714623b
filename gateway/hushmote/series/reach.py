"""Finds the range of UTC in which each boot may hold samples of a series."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

from hushmote.series.clock import utc_at
from hushmote.store.chunks import LIVE, UTC, Span
from hushmote.store.contacts import Ends
from hushmote.store.store import Store

RECENT = LIVE - 1  # in place of a boot, for a device's samples that are in no chunk yet

Reach = list[tuple[int, int, int]]  # each boot, with the first and the last time in UTC
Recent = Callable[[], Mapping[int, Sequence[tuple[int, float | None]]]]

_SERIES_KEPT, _NODES_KEPT = 64, 4  # after years, each has hundreds of boots
_SLACK_MS = 86_400_000


def reaches(store: Store, recent: Recent) -> Callable[[int], Reach]:
    """Gives a series' reach, and remembers the last few."""
    return lru_cache(_SERIES_KEPT)(
        partial(_reach, store, recent, lru_cache(_NODES_KEPT)(store.contacts.ends))
    )


def _reach(
    store: Store, recent: Recent, ends_of: Callable[[tuple[int, ...]], dict[int, Ends]], series: int
) -> Reach:
    spans = store.chunks.spans(series)
    boots = tuple(span.boot for span in spans if span.boot > UTC)
    ends = ends_of(boots) if boots else {}
    reach = [(span.boot, *_in_utc(store, span, ends.get(span.boot))) for span in spans]
    newest = recent().get(series)
    return [*reach, (RECENT, newest[0][0], newest[-1][0])] if newest else reach


def _in_utc(store: Store, span: Span, ends: Ends | None) -> tuple[int, int]:
    """Most series last their whole boot. Its ends then bound them well enough, and no map need be read."""
    if span.boot <= UTC:
        return span.first_ms, span.last_ms
    if ends:
        before_ms, after_ms = ends.first_node_ms - span.first_ms, span.last_ms - ends.last_node_ms
        if min(before_ms, after_ms) > -_SLACK_MS:
            first_ms = ends.first_utc_ms - math.ceil(max(before_ms, 0) * ends.rate) - 1
            return first_ms, ends.last_utc_ms + math.ceil(max(after_ms, 0) * ends.rate) + 1
    return utc_at(store, span.boot, span.first_ms), utc_at(store, span.boot, span.last_ms)
