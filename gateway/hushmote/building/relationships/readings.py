"""What a device has to say now, or said at some time."""

from typing import NamedTuple

from hushmote.config.settings import Kind
from hushmote.series.reader import Reader
from hushmote.state.present import State
from hushmote.store.marks import GOOD
from hushmote.store.series import Series
from hushmote.store.store import Store

RECORDED = "recorded"
FRESH_MS = 2 * 3_600_000  # a node's history may lag by its heartbeat, an hour by default
_AS_NUMBER = {"on": 1.0, "off": 0.0}


class Reading(NamedTuple):
    node: str
    channel: str
    quantity: str  # a key of config.applications.MEASURES, or empty
    value: float | None  # on is 1 and off is 0
    unit: str
    time_ms: int
    status: str  # a live value's, or RECORDED for a recent one from history

    @property
    def is_usable(self) -> bool:
        return self.value is not None and self.status in ("live", "degraded", RECORDED)


class Readings:
    """Live values where the gateway has them, and otherwise history. For one moment."""

    def __init__(self, store: Store, state: State) -> None:
        self._store, self._state, self._now_ms = store, state, state.now_ms
        self._reader = Reader(store)

    def of(self, node: str, channel: str, quantity: str = "") -> Reading | None:
        stored = self._store.series.named(node, channel)
        if live := self._state.value(node, channel):
            value = _AS_NUMBER.get(live.value) if isinstance(live.value, str) else live.value
            fault = self.fault(stored[-1]) if stored and live.is_current else ""
            return Reading(node, channel, quantity, value, live.unit, live.time_ms, fault or live.status)
        found = (self._recorded(series, quantity) for series in stored)
        return max(filter(None, found), key=lambda reading: reading.time_ms, default=None)

    def fault(self, series: Series) -> str:
        """History lags the live value, so a mark that reaches its end is taken to hold still."""
        if not self._store.marks.within(series.id, self._now_ms - FRESH_MS, self._now_ms + 1):
            return ""
        if marks := self._store.marks.within(series.id, self._now_ms, self._now_ms + 1):
            return "" if marks[-1].quality == GOOD else marks[-1].quality
        last = self._recorded(series, "")
        return last.status if last and last.status.startswith("fault:") else ""

    def _recorded(self, series: Series, quantity: str) -> Reading | None:
        samples = self._reader.read(series.id, self._now_ms - FRESH_MS, self._now_ms + 1)
        holds = fresh = bool(samples)
        if not fresh:
            if (last_ms := self._last_before(series)) is None:
                return None
            samples = self._reader.read(series.id, last_ms, self._now_ms + 1)
            # A state is stored only when it changes, so it holds as far as the recording goes.
            holds = series.kind in (Kind.BINARY, Kind.STATE) and self._ends_ms(series) > self._now_ms
        if not samples:
            return None
        value, quality = float(samples.value[-1]), str(samples.quality[-1])
        status = quality.partition(":")[0] if quality.startswith("gap") else quality
        if status == GOOD:
            status = RECORDED if holds else "stale"
        number = None if status == "gap" else round(value, 6)
        time_ms = int(samples.time_ms[-1])
        return Reading(series.node, series.channel, quantity, number, series.unit, time_ms, status)

    def _last_before(self, series: Series) -> int | None:
        """A time from which to read on to the last sample. It may lie in a chunk that goes on past now."""
        ended_ms = self._reader.last_reading_ms(series.id, self._now_ms)
        spans = self._store.chunks.spans(series.id)
        return ended_ms or min((self._reader.in_utc(span)[0] for span in spans), default=None)

    def _ends_ms(self, series: Series) -> int:
        return max(self._reader.in_utc(span)[1] for span in self._store.chunks.spans(series.id))
