"""Raises an event when a device leaves its working conditions, or reads what it cannot measure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hushmote.analyses.base import Change, Context, Findings
from hushmote.building.places import locate
from hushmote.config.applications import measure_in
from hushmote.series.reader import Reader
from hushmote.store.chunks import Span
from hushmote.store.descriptions import Descriptions
from hushmote.store.events import Event, EventKind
from hushmote.store.series import Series
from hushmote.units import convert

if TYPE_CHECKING:
    from hushmote.building.datasheets.description import Attached, Description

CALM_MS = 3_600_000  # back inside for this long, and the next excursion is news again
_CONCEPTS = {
    "temperature": "operating_temperature",
    "humidity": "operating_humidity",
    "supply": "supply_voltage",
}
_SUPPLIES = ("supply", "supply_voltage", "vcc", "vdd")  # not "battery": a regulator may stand between


class _Limit(NamedTuple):
    kind: EventKind
    attached: Attached
    what: str
    low: float
    high: float
    unit: str


class Conditions:
    name = "conditions"
    pause_s = 2.0

    def __init__(self) -> None:
        self._revision = 0
        self._attached: dict[str, list[Attached]] = {}

    def choose(self, context: Context, spans: list[Span]) -> list[Span]:
        return spans if self._anything_attached(context) else []

    def _anything_attached(self, context: Context) -> bool:
        if (revision := context.store.table(Descriptions).revision()) != self._revision:
            from hushmote.building.datasheets.description import attached_in  # most sites have no datasheets

            self._attached = {}
            for each in attached_in(context.store):
                self._attached.setdefault(each.node, []).append(each)
            self._revision = revision
        return bool(self._attached)

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        if not changes or not self._anything_attached(context):
            return Findings()
        places = cache(lambda: locate(context.config, context.store, context.now_ms))
        sensing = {(each.node, _condition_in(each)) for each in context.store.series.all()}
        without = {
            condition: [node for node in self._attached if (node, condition) not in sensing]
            for condition in ("temperature", "humidity")
        }
        events: list[Event] = []
        for change in changes:
            series, condition = change.series, _condition_in(change.series)
            limits = [limit for each in self._attached.get(series.node, ()) for limit in _own(each, series)]
            # A device that cannot sense its surroundings is judged by the sensors in its room.
            if without.get(condition) and (room := places().at(series.node, change.start_ms).room):
                nearby = (
                    node for node in without[condition] if places().at(node, change.start_ms).room == room
                )
                limits += [
                    it for node in nearby for each in self._attached[node] for it in _working(each, condition)
                ]
            events += [event for limit in limits for event in _excursions(context.reader, change, limit)]
        return Findings(events=events)


def _condition_in(series: Series) -> str:
    return "supply" if series.channel.casefold() in _SUPPLIES else measure_in(series.channel)


def _own(attached: Attached, series: Series) -> Iterator[_Limit]:
    if plausible := attached.plausible.get(series.channel):
        yield _Limit(EventKind.IMPLAUSIBLE, attached, "measuring_range", *plausible)
    if not _is_a_probe(attached.description, condition := _condition_in(series)):
        yield from _working(attached, condition)


def _working(attached: Attached, condition: str) -> Iterator[_Limit]:
    fact = attached.description.working_range(_CONCEPTS[condition]) if condition in _CONCEPTS else None
    if fact and fact.span and fact.span[0] < fact.span[1]:  # a nominal 5 V states no limits
        yield _Limit(EventKind.WORKING_CONDITIONS, attached, _CONCEPTS[condition], *fact.span, fact.unit)


def _is_a_probe(description: Description, condition: str) -> bool:
    """One that measures more heat than it can stand is reading something other than its surroundings."""
    measured = [it for fact in description.about("measuring_range", "temperature") for it in fact.numbers]
    stood = [it for fact in description.about("operating_temperature") for it in fact.numbers]
    return condition == "temperature" and bool(measured and stood) and max(measured) > max(stood)


def _excursions(reader: Reader, change: Change, limit: _Limit) -> Iterator[Event]:
    series = change.series
    unit = series.unit or limit.unit
    low, high = convert(limit.low, limit.unit, unit), convert(limit.high, limit.unit, unit)
    if low is None or high is None:
        return
    before_ms = reader.last_reading_ms(series.id, change.start_ms)
    start_ms = min(change.start_ms - CALM_MS, change.start_ms if before_ms is None else before_ms)
    if change.is_live:  # so that a device which was outside already is reported once it is described
        start_ms = max(start_ms, limit.attached.attached_ms)
    last_outside_ms, was_outside = -np.inf, False
    for page in reader.pages(series.id, start_ms, change.end_ms):
        if not len(samples := page[~np.isnan(page.value)]):
            continue
        outside = (samples.value + samples.bound < low) | (samples.value - samples.bound > high)
        follows_one = np.r_[was_outside, outside[:-1]][outside]
        times, values = samples.time_ms[outside], samples.value[outside]
        is_news = (np.diff(times, prepend=last_outside_ms) > CALM_MS) & ~follows_one
        starts = np.flatnonzero(is_news)
        for first, end in zip(starts, [*starts[1:], len(times)], strict=False):
            if times[first] >= change.start_ms:
                yield _event(
                    change,
                    limit,
                    int(times[first]),
                    int(times[end - 1]) + 1,
                    values[first],
                    (low, high),
                    unit,
                )
        last_outside_ms, was_outside = times[-1] if len(times) else last_outside_ms, bool(outside[-1])


def _event(
    change: Change,
    limit: _Limit,
    start_ms: int,
    end_ms: int,
    value: float,
    span: tuple[float, float],
    unit: str,
) -> Event:
    series, node, model = change.series, limit.attached.node, limit.attached.description.name
    message = (
        f"{node} is outside the {limit.what.replace('_', ' ')} of its {model}, "
        f"{span[0]:g} to {span[1]:g} {unit}: {series.node} {series.channel} read {value:g} {unit}"
    )
    details = {"model": model, "limit": limit.what, "low": span[0], "high": span[1], "unit": unit}
    details |= {"value": float(value), "read_by": series.node}
    return Event(limit.kind, start_ms, message, node, series.channel, end_ms, details, change.is_live)
