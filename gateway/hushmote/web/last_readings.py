"""The last stored reading of series that have no live value, such as imported ones."""

from typing import NamedTuple

import numpy as np

from hushmote.series.calibrating import stored
from hushmote.series.reader import ALWAYS, Reader
from hushmote.store.chunks import UTC
from hushmote.store.series import Series
from hushmote.store.store import Store


class Reading(NamedTuple):
    time_ms: int
    value: float
    bound: float
    quality: str


class LastReadings:
    """Decoding one costs far more than finding that nothing it came from has changed."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Reading, int]] = {}  # by series, with its fingerprint

    def of(self, series: Series, store: Store, reader: Reader) -> Reading | None:
        known = self._known.get(series.id)
        if known and known[1] == _fingerprint(series, store, known[0].time_ms):
            return known[0]
        if (time_ms := reader.last_reading_ms(series.id, ALWAYS[1])) is None:
            return None
        samples = reader.read(series.id, time_ms, time_ms + 1)
        samples = samples[~np.isnan(samples.value)]
        reading = Reading(time_ms, float(samples.value[-1]), float(samples.bound[-1]), samples.quality[-1])
        self._known[series.id] = reading, _fingerprint(series, store, time_ms)
        return reading


def _fingerprint(series: Series, store: Store, time_ms: int) -> int:
    ends = [
        (store.chunks.last_with_readings(series.id, span.boot, ALWAYS[1]), store.contacts.last(span.boot))
        for span in store.chunks.spans(series.id)
    ]
    imported = store.chunks.within(series.id, UTC, time_ms, ALWAYS[1])  # one may fill another's empty cells
    marks = store.marks.within(series.id, time_ms, time_ms + 1)
    # As text, since an offset of -1 hashes like one of -2.
    return hash((series, *ends, *imported, *marks, repr(stored(store, series.node))))
