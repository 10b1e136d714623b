"""The one way to read history. Export, MQTT and the analyses all go through it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import accumulate, pairwise

import numpy as np

from hushmote.config.calibration import Calibration, after_conversion
from hushmote.series.calibrating import Calibrations, calibrated, calibration_of, stored
from hushmote.series.chunk_formats import decode, decode_lines
from hushmote.series.clock import Clocks, clock_map, utc_at
from hushmote.series.samples import Samples
from hushmote.store.chunks import LIVE, UTC, Chunk, Form, Span
from hushmote.store.contacts import Ends
from hushmote.store.store import Store
from hushmote.times import DAY_MS
from hushmote.units import conversion

ALWAYS = (-(1 << 50), 1 << 50)
PAGE_MS = 7 * DAY_MS
_IMPORTED_IN_A_PAGE = 8  # chunks
_ROUNDING_MS = 2
_CLOCKS_KEPT = 64

RECENT = LIVE - 1  # in place of a boot, for a device's samples that are in no chunk yet

Reach = list[tuple[int, int, int]]  # each boot, with the first and the last time in UTC
Recent = Callable[[], Mapping[int, Sequence[tuple[int, float | None]]]]

_SERIES_KEPT, _NODES_KEPT = 64, 4  # after years, each has hundreds of boots
_SLACK_MS = 86_400_000


class Reader:
    """Remembers how far each series reaches, so make a new one to see what was stored since."""

    def __init__(self, store: Store, using: Calibrations | None = None) -> None:
        """Samples are calibrated, by default as the store says, unless they were imported."""
        self._store = store
        self._calibration = cache(partial(_calibration, store, using))
        self._coding = cache(store.chunks.coding)
        self._recent = cache(store.devices.recent)
        self.reach = reaches(store, self._recent)
        self._clocks = Clocks(store)
        self._ahead: tuple[int, int, int, Samples] | None = None
        self._utc_at = lru_cache(_CLOCKS_KEPT)(partial(utc_at, store))

    def read(self, series: int, start_ms: int = ALWAYS[0], end_ms: int = ALWAYS[1]) -> Samples:
        """Samples from `start_ms` up to but not including `end_ms`, in order of time."""
        match self._ahead:
            case (its, from_ms, to_ms, samples) if its == series and from_ms <= start_ms and end_ms <= to_ms:
                return samples.between(start_ms, end_ms)
        parts: list[Samples] = []
        for boot, first_ms, last_ms in self.reach(series):
            if first_ms < end_ms and last_ms >= start_ms:
                found = self._from_boot(series, boot, max(start_ms, first_ms), min(end_ms, last_ms))
                parts += (part if boot == UTC else self._calibrated(series, part) for part in found)
        return self._marked(series, _without_filled_gaps(Samples.merged(parts).between(start_ms, end_ms)))

    def read_ahead(self, series: int, start_ms: int, end_ms: int) -> None:
        """Until the next such call, a read within this range is only a view of it, and costs nothing."""
        self._ahead = series, start_ms, end_ms, self.read(series, start_ms, end_ms)

    def pages(self, series: int, start_ms: int = ALWAYS[0], end_ms: int = ALWAYS[1]) -> Iterator[Samples]:
        """The same in parts, for ranges that may not fit in memory."""
        for _, first_ms, last_ms in sorted(self.reach(series), key=lambda reach: reach[1]):
            start_ms = max(start_ms, first_ms)
            while start_ms < end_ms and start_ms <= last_ms:
                page_end_ms = min(self._page_end_ms(series, start_ms, end_ms), end_ms)
                if page := self.read(series, start_ms, page_end_ms):
                    yield page
                start_ms = page_end_ms

    def chunks(self, chunks: Sequence[Chunk]) -> list[Samples]:
        """What each of these chunks from nodes or devices holds. Many at once cost far less."""
        parts = self._decode_each(chunks)
        by_boot = defaultdict(list)
        for at, chunk in enumerate(chunks):
            by_boot[chunk.boot].append(at)
        for boot in by_boot.keys() - {LIVE}:
            self._date_in_place(boot, [parts[at] for at in by_boot[boot]])
        return [
            self._marked(chunk.series, self._calibrated(chunk.series, part))
            for chunk, part in zip(chunks, parts, strict=True)
        ]

    def last_reading_ms(self, series: int, before_ms: int) -> int | None:
        """The time of the last value in the chunks that end before a time."""
        found: list[int] = []
        for boot, first_ms, last_ms in sorted(self.reach(series), key=lambda reach: -reach[2]):
            if first_ms >= before_ms or (found and max(found) >= last_ms):
                continue
            clock = None if boot <= UTC else self._clocks.covering(boot, before_ms, before_ms)
            limit_ms = int(clock.to_node(before_ms)) if clock else before_ms
            if chunk := self._store.chunks.last_with_readings(series, boot, limit_ms):
                samples = self.chunks([chunk])[0] if clock else next(decode([chunk], self._coding))
                found.append(_last_value_ms(samples))
                if boot == UTC and found[-1] < chunk.last_ms:  # another file may fill its empty cells
                    rivals = self._store.chunks.within(series, UTC, found[-1] + 1, chunk.last_ms)
                    rivals = [each for each in rivals if each.readings and each.last_ms < before_ms]
                    found += map(_last_value_ms, decode(rivals, self._coding))
        return max(found, default=None)

    def in_utc(self, span: Span) -> tuple[int, int]:
        if span.boot <= UTC:
            return span.first_ms, span.last_ms
        return self._utc_at(span.boot, span.first_ms), self._utc_at(span.boot, span.last_ms)

    def _page_end_ms(self, series: int, start_ms: int, end_ms: int) -> int:
        """After a week, or after many whole ones where there is nothing but a file's sparse rows."""
        ends_ms = [first for boot, first, last in self.reach(series) if boot != UTC and last >= start_ms]
        if min([end_ms, *ends_ms]) > start_ms + PAGE_MS:
            sparse_ms = self._store.chunks.imported_reach_ms(series, start_ms, _IMPORTED_IN_A_PAGE)
            until_ms = min([ALWAYS[1] if sparse_ms is None else sparse_ms, *ends_ms])
            return max(until_ms // PAGE_MS * PAGE_MS, start_ms + PAGE_MS)
        return start_ms + PAGE_MS

    def _from_boot(self, series: int, boot: int, start_ms: int, end_ms: int) -> Iterator[Samples]:
        if boot == RECENT:
            time_ms, values = zip(*self._recent()[series], strict=True)
            return iter([Samples.of(time_ms, values)])
        if boot <= UTC:
            return decode(self._store.chunks.within(series, boot, start_ms, end_ms), self._coding)
        return self._dated(series, boot, start_ms - _ROUNDING_MS, end_ms + _ROUNDING_MS)

    def _dated(self, series: int, boot: int, start_ms: int, end_ms: int) -> Iterator[Samples]:
        clock = self._clocks.covering(boot, start_ms, end_ms)
        first_ms, last_ms = clock.to_node([start_ms, end_ms]).tolist()
        for whole in decode(self._store.chunks.within(series, boot, first_ms, last_ms), self._coding):
            if part := Samples.merged([whole]).between(first_ms, last_ms + 1):
                time_ms, error_s = self._clocks.dates(clock, part.time_ms)
                yield replace(part, time_ms=time_ms, time_error_s=error_s)

    def _decode_each(self, chunks: Sequence[Chunk]) -> list[Samples]:
        parts: dict[int, Samples] = {}
        lines = defaultdict(list)
        for at, chunk in enumerate(chunks):
            if chunk.form == Form.LINE:
                lines[chunk.coding].append(at)
        for coding, places in lines.items():
            period_ms = self._coding(coding).period_s * 1000
            counts = ((chunks[at].last_ms - chunks[at].first_ms) // period_ms + 1 for at in places)
            edges = list(accumulate(counts, initial=0))
            joined = decode_lines([chunks[at] for at in places], self._coding(coding))
            if joined and len(joined) == edges[-1]:
                parts |= {
                    at: joined[start:end] for at, (start, end) in zip(places, pairwise(edges), strict=True)
                }
        return [parts.get(at) or next(decode([chunk], self._coding)) for at, chunk in enumerate(chunks)]

    def _date_in_place(self, boot: int, parts: Sequence[Samples]) -> None:
        node_ms = np.concatenate([part.time_ms for part in parts])
        clock = clock_map(self._store, boot, "node_ms", int(node_ms.min()), int(node_ms.max()))
        utc_ms, error_s, end = clock.to_utc(node_ms), clock.time_error_s(node_ms), 0
        for part in parts:
            start, end = end, end + len(part)
            part.time_ms[:], part.time_error_s[:] = utc_ms[start:end], error_s[start:end]

    def _calibrated(self, series: int, samples: Samples) -> Samples:
        calibration = self._calibration(series)
        return calibrated(samples, calibration) if calibration else samples

    def _marked(self, series: int, samples: Samples) -> Samples:
        if samples:
            for mark in self._store.marks.within(
                series, int(samples.time_ms[0]), int(samples.time_ms[-1]) + 1
            ):
                covered = slice(*samples.time_ms.searchsorted([mark.start_ms, mark.end_ms]))
                samples.quality[covered][~np.isnan(samples.value[covered])] = mark.quality
        return samples


def _calibration(store: Store, using: Calibrations | None, series: int) -> Calibration:
    found = store.series.get(series)
    calibration = calibration_of(found, stored(store, found.node) if using is None else using)
    way = conversion(found.board_unit, found.unit) if found.board_unit else None
    return after_conversion(calibration, way) if way else calibration


def _last_value_ms(samples: Samples) -> int:
    """Or the start of the gap that stands for a damaged chunk."""
    return int(samples.time_ms[~np.isnan(samples.value)].max(initial=samples.time_ms[0]))


def _without_filled_gaps(samples: Samples) -> Samples:
    """A later file may give a value for a moment that was a gap."""
    if (samples.time_ms[1:] != samples.time_ms[:-1]).all():
        return samples
    empty = np.isnan(samples.value)
    return samples[~(empty & np.isin(samples.time_ms, samples.time_ms[~empty]))]


def reaches(store: Store, recent: Recent) -> Callable[[int], Reach]:
    """Finds the range of UTC in which each boot may hold samples of a series, and caches the last few."""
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
