"""Raises an event for each gap in a series, once a reading has closed it."""

from collections.abc import Iterator, Sequence

import numpy as np

from hushmote.analyses.base import Change, Context, Findings
from hushmote.series.reader import Reader
from hushmote.series.samples import LOST, NO_READING, OFFLINE, REPLACED, RESTART, UNHEARD, Samples
from hushmote.series.silences import pages_with_gaps
from hushmote.store.chunks import DAMAGED, DELETED, UTC, Span
from hushmote.store.events import Event, EventKind
from hushmote.times import duration, iso

SHORTEST_MS = 600_000  # a few missing samples are in the history, but are not news

_CAUSES = {
    DAMAGED: "the store was damaged",
    DELETED: "the owner deleted them",
    REPLACED: "the node's board was replaced or flashed again",
    RESTART: "the node restarted",
    LOST: "the node no longer holds them",
    OFFLINE: "the device was offline",
    UNHEARD: "the gateway was not listening",
    NO_READING: "the sensor gave none",
}
_ALWAYS_NEWS = [DAMAGED, REPLACED, RESTART, LOST]  # however short


class Gaps:
    name = "gaps"
    pause_s = 2.0

    def choose(self, context: Context, spans: list[Span]) -> list[Span]:
        return [span for span in spans if span.boot <= UTC or not context.store.chunks.is_unbroken(span)]

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        findings = Findings()
        for change in changes:
            for event in _gaps(context.reader, change):
                findings.events.append(event)
                context.unload(findings)
        return findings


def _gaps(reader: Reader, change: Change) -> Iterator[Event]:
    series = change.series
    start_ms = reader.last_reading_ms(series.id, change.start_ms)
    open_end = Samples.of([], [])  # the last reading, and a sample for each cause of a gap since
    span_ms = change.start_ms if start_ms is None else start_ms, change.end_ms
    # A node records its own gaps, and a longer period looks like a silence until more samples have come.
    pages = reader.pages(series.id, *span_ms) if change.is_live else pages_with_gaps(reader, series, *span_ms)
    for page in pages:
        samples = Samples.merged([open_end, page])
        readings = np.flatnonzero(~np.isnan(samples.value))
        spacing_ms = np.diff(samples.time_ms[readings])
        suspects = np.diff(readings) > 1
        certain = np.cumsum(np.isin(samples.quality, _ALWAYS_NEWS))
        suspects &= (spacing_ms >= SHORTEST_MS) | (np.diff(certain[readings]) > 0)
        for at in np.flatnonzero(suspects):
            yield _event(change, samples[readings[at] : readings[at + 1] + 1])
        if len(readings):
            rest = samples[readings[-1] :]
            open_end = rest[np.sort(np.unique(rest.quality, return_index=True)[1])]


def _event(change: Change, around: Samples) -> Event:
    """`around` runs from the reading before the gap to the reading after it."""
    series, start_ms, end_ms = change.series, int(around.time_ms[0]), int(around.time_ms[-1])
    cause = next((cause for cause in _CAUSES if cause in around.quality), NO_READING)
    length = duration((end_ms - start_ms) / 1000)
    message = (
        f"{series.node} {series.channel} has no samples for {length} after {iso(start_ms)}: {_CAUSES[cause]}"
    )
    details = {"cause": cause.removeprefix("gap:")}
    return Event(
        EventKind.GAP, start_ms, message, series.node, series.channel, end_ms, details, change.is_live
    )
