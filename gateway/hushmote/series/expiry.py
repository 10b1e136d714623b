"""Finds the history that lies wholly before a time, on the clocks that it is stored by."""

from dataclasses import dataclass

from hushmote.series.clock import clock_map
from hushmote.store.chunks import UTC, Span
from hushmote.store.store import Store

_CONTACTS_KEPT_MS = 2 * 86_400_000  # longer than any record of a node that is being heard


@dataclass(frozen=True)
class Expired:
    spans: list[Span]
    contacts: dict[int, int]  # boot -> the node time before which none is needed


def expired(before_ms: int, store: Store) -> Expired:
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
