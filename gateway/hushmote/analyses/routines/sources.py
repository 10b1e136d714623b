"""Extracts events from series: a change of state, a press of a button, or a crossing of a threshold."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hushmote.alerts.timer import crossings
from hushmote.config.settings import Kind, SiteConfig
from hushmote.config.thresholds import Threshold
from hushmote.series.reader import ALWAYS, Reader
from hushmote.series.samples import LOST, REPLACED, RESTART, UNHEARD, Samples
from hushmote.series.text import shown
from hushmote.store.chunks import DAMAGED
from hushmote.store.marks import GOOD
from hushmote.store.series import Series
from hushmote_models.routines.stream import DAY_MS, Floats, Times

_MOST_TIME_ERROR_S = 300
_LOOKS_BACK_MS = (3_600_000, DAY_MS, 30 * DAY_MS)
_PRESSED = re.compile(r"(button|dimmer|command|action)(_\d+)?")


class What(NamedTuple):
    """A kind of event."""

    node: str
    channel: str
    state: str | int | float
    threshold: str = ""

    def __str__(self) -> str:
        subject = self.node if self.channel == "state" else f"{self.node} {self.channel}"
        if self.threshold:
            return f"{subject} goes {self.state} its {self.threshold} threshold"
        return (
            f"{subject} turns {self.state}" if type(self.state) is str else f"{subject} becomes {self.state}"
        )

    def fields(self) -> dict[str, object]:
        return {name: value for name, value in self._asdict().items() if value != ""}


@dataclass(frozen=True)
class EventSource:
    series: Series
    threshold: Threshold | None = None

    @property
    def key(self) -> tuple[int, str]:
        return self.series.id, self.threshold.name if self.threshold else ""

    def what(self, value: float) -> What:
        series = self.series
        if self.threshold:
            side = "above" if self.threshold.above == bool(value) else "below"
            return What(series.node, series.channel, side, self.threshold.name)
        state = shown(value, series.kind)
        assert state is not None
        return What(series.node, series.channel, state)

    def events(self, reader: Reader, start_ms: int, end_ms: int) -> tuple[Times, Floats]:
        """Their times and values: the new state, or whether the threshold is now passed."""
        earlier_ms = reader.last_reading_ms(self.series.id, start_ms)
        if self.threshold:
            from_ms = start_ms if earlier_ms is None else earlier_ms
            samples = _from_a_known_side(reader, self.series, self.threshold, from_ms, end_ms)
            places, values = _crossings(samples, self.threshold)
        else:
            samples = reader.read(self.series.id, ALWAYS[0] if earlier_ms is None else earlier_ms, end_ms)
            is_pressed = self.series.kind == Kind.STATE and bool(_PRESSED.fullmatch(self.series.channel))
            places, values = _changes(samples, is_pressed)
        kept = (samples.time_ms[places] >= start_ms) & (samples.time_error_s[places] <= _MOST_TIME_ERROR_S)
        return samples.time_ms[places[kept]], values[kept]


def sources_of(all_series: Iterable[Series], config: SiteConfig) -> list[EventSource]:
    found = []
    for series in all_series:
        # A file cannot say that its numbers are states, such as a lift's floors, but site.toml can.
        node = config.nodes.get(series.node)
        if series.kind in (Kind.BINARY, Kind.STATE) or (node and (series.channel, Kind.STATE) in node.layout):
            found.append(EventSource(series))
        else:
            watching = config.thresholds.watching(series.node, series.channel, series.unit)
            found += (EventSource(series, threshold) for threshold in watching)
    return found


def _changes(samples: Samples, is_pressed: bool) -> tuple[Times, Floats]:
    read = np.flatnonzero(~np.isnan(samples.value))
    values, is_event = samples.value[read], samples.quality[read] == GOOD
    if not is_pressed:
        # Neither the end of a glitch is a change, nor a state that a glitch had already reached.
        is_event[is_event] = _differs(values[is_event])
        is_event &= _differs(values) & ~_is_found(samples, read)
    return read[is_event], values[is_event]


def _is_found(samples: Samples, read: Times) -> np.ndarray:
    """A node that boots, or a hub that is heard again, reports a state however long that has held."""
    breaks = np.cumsum(np.isin(samples.quality, [RESTART, REPLACED, UNHEARD]))[read]
    # No gap comes before a node's very first boot, but its times are never exact, as a file's are.
    from_a_node = (samples.time_error_s[read] > 0).astype(int)
    return np.asarray((np.diff(breaks, prepend=0) > 0) | (np.diff(from_a_node, prepend=0) > 0))


def _differs(values: Floats) -> np.ndarray:
    return np.asarray(np.diff(values, prepend=values[:1]) != 0)


def _crossings(samples: Samples, threshold: Threshold) -> tuple[Times, Floats]:
    values = np.where(samples.quality == GOOD, samples.value, np.nan)
    read = np.flatnonzero(~np.isnan(values))
    if not len(read):
        return read, values[read]
    found = crossings(threshold, samples.time_ms, values, bool(threshold.excess(values[read[0]]) > 0))
    time_ms, is_past = np.array([each[:2] for each in found], np.int64).reshape(-1, 2).T
    places = np.searchsorted(samples.time_ms, time_ms)
    was_seen = ~np.isin(places, read[_is_found(samples, read)]) & ~np.isin(
        samples.quality[places - 1], [LOST, DAMAGED]
    )
    return places[was_seen], is_past[was_seen].astype(float)


def _from_a_known_side(
    reader: Reader, series: Series, threshold: Threshold, start_ms: int, end_ms: int
) -> Samples:
    """Within the hysteresis, which side a value is on depends on where it came from."""
    start_ms -= threshold.duration_s * 1000
    for back_ms in _LOOKS_BACK_MS:
        before = reader.read(series.id, start_ms - back_ms, start_ms + 1)
        good = before[before.quality == GOOD]
        if threshold.is_back(good.value).any() or crossings(threshold, good.time_ms, good.value):
            break
    return Samples.merged([before, reader.read(series.id, start_ms + 1, end_ms)])
