"""The functions by which a query reaches readings, which stay in SQLite."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time, timedelta
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyoxigraph
from pyoxigraph import Literal, NamedNode

from hushmote.building.namespaces import BOT
from hushmote.building.naming import iri, words
from hushmote.building.plan import Form
from hushmote.building.snapshot import Channel, SiteSnapshot
from hushmote.building.sources import moment
from hushmote.config.table import suggestion
from hushmote.errors import UserError
from hushmote.names import composed
from hushmote.quantities import QUANTITIES, quantity_of
from hushmote.series.calibrating import current
from hushmote.series.reader import ALWAYS, Reader
from hushmote.store.marks import GOOD
from hushmote.store.series import Series
from hushmote.times import parse_iso
from hushmote.units import SAME, Conversion, conversion, symbol, tidy

Term = NamedNode | Literal


class Reading(NamedTuple):
    time_ms: int
    value: float


class Summary(NamedTuple):
    samples: int
    total: float
    lowest: Reading
    highest: Reading
    last: Reading

    def converted(self, way: Conversion) -> "Summary":
        if way == SAME:
            return self
        notable = (
            it._replace(value=tidy(way.value(it.value))) for it in (self.lowest, self.highest, self.last)
        )
        return Summary(self.samples, way.value(self.total / self.samples) * self.samples, *notable)


_STATISTICS: dict[str, Callable[[Summary], Literal]] = {
    "count": lambda summary: Literal(summary.samples),
    "mean": lambda summary: Literal(float(f"{summary.total / summary.samples:.12g}")),
    "min": lambda summary: Literal(summary.lowest.value),
    "max": lambda summary: Literal(summary.highest.value),
    "last": lambda summary: Literal(summary.last.value),
    "timeOfMin": lambda summary: moment(summary.lowest.time_ms),
    "timeOfMax": lambda summary: moment(summary.highest.time_ms),
    "timeOfLast": lambda summary: moment(summary.last.time_ms),
}


class Readings:
    """Serves one query."""

    def __init__(self, known: SiteSnapshot, graph: pyoxigraph.Store) -> None:
        self._known = known
        self._graph = graph
        self._unit = cache(self._common_unit)
        self._check_quantity = cache(self._refuse_if_unknown)
        self._summary = lru_cache(10_000)(self._summarise)

    def functions(self) -> dict[str, Callable[..., Literal | None]]:
        return {"day": self._day, **{name: partial(self._statistic, name) for name in _STATISTICS}}

    def _day(self, *arguments: Term) -> Literal:
        """The local midnight that starts a date, or the day that is so many days from today."""
        zone = self._known.config.time_zone
        try:
            (text,) = (argument.value for argument in arguments)
            today = datetime.fromtimestamp(self._known.now_ms / 1000, zone).date()
            day = today + timedelta(int(text)) if text.lstrip("+-").isdigit() else date.fromisoformat(text)
            return moment(round(datetime.combine(day, time(), zone).timestamp() * 1000))
        except (ValueError, OverflowError):
            raise UserError(
                'hm:day takes a number of days, such as -1, or a date, such as "2027-03-01"'
            ) from None

    def _statistic(self, name: str, *arguments: Term) -> Literal | None:
        texts = [argument.value for argument in arguments]
        if only_good := len(texts) > 2 and texts[-1] == GOOD:
            texts.pop()
        if not 2 <= len(texts) <= 4:
            raise UserError(
                f'hm:{name} takes a place, a quantity, and if you like a start, an end and "good"'
            )
        start_ms, end_ms = (*map(parse_iso, texts[2:]), *ALWAYS[len(texts) - 2 :])
        if not (stretches := list(self._stretches(arguments[0], texts[1]))):
            self._check_quantity(texts[1])
        parts = [
            (series, summary)
            for _, series, since_ms, until_ms in stretches
            if (
                summary := self._summary(series.id, max(start_ms, since_ms), min(end_ms, until_ms), only_good)
            )
        ]
        summaries = [summary for _, summary in parts]
        if parts and name not in ("count", "timeOfLast"):
            own = next((it for it, *_ in stretches if it.iri == arguments[0].value), None)
            units = [series.unit for series, _ in parts]
            if None in (ways := _conversions(texts[1], units, own.unit if own else self._unit(texts[1]))):
                listed = " and ".join(sorted({unit or "no unit" for unit in units}))
                raise UserError(
                    f'hm:{name} cannot compare "{texts[1]}" in {listed}'
                    f" at {texts[0]}. Ask for each channel, or for a time in which there was one unit."
                )
            summaries = [summary.converted(way or SAME) for summary, way in zip(summaries, ways, strict=True)]
        if whole := _joined(summaries):
            return _STATISTICS[name](whole)
        return Literal(0) if name == "count" else None

    def _stretches(self, place: Term, quantity: str) -> Iterator[tuple[Channel, Series, int, int]]:
        """The series that were at a place, each with the times between which it was."""
        subject = place.value if isinstance(place, NamedNode) else self._named(composed(place.value))
        if subject in self._own_channels:
            found = [(channel, *ALWAYS) for channel in self._own_channels[subject]]
        else:
            inside = self._graph.quads_for_pattern(NamedNode(subject), BOT.containsZone, None)
            zones = {subject, *(quad.object.value for quad in inside if isinstance(quad.object, NamedNode))}
            found = [stay for zone in sorted(zones) for stay in self._zone_channels.get(zone, ())]
        for channel, since_ms, until_ms in found:
            if _holds(channel, quantity):
                yield from ((channel, series, since_ms, until_ms) for series in channel.series)

    def _refuse_if_unknown(self, quantity: str) -> None:
        """A place may well lack a quantity. A name that nothing in the site has is a mistake."""
        known = {each.quantity for each in self._known.channels}
        known |= {each.quantity for each in self._known.places.plan.fitted}
        is_usual = any(each.is_called(quantity) for each in QUANTITIES.values())
        if not (
            is_usual or quantity in known or any(_holds(each, quantity) for each in self._known.channels)
        ):
            close = suggestion(quantity, sorted(known - {""}))
            raise UserError(f'no channel or quantity is called "{quantity[:100]}". {close}')

    def _common_unit(self, quantity: str) -> str:
        """One for the whole site, so that the answers for its places can be compared."""
        units = {symbol(each.unit) for each in self._known.channels if _holds(each, quantity)} - {""}
        if len(units) < 2:
            return "".join(units)
        found = quantity_of(quantity, min(units))
        return found.unit if found and found.unit else min(units)

    def _named(self, name: str) -> str:
        places = self._known.places
        zones = places.plan.named(name, *Form)
        if len(zones) > 1:
            raise UserError(
                f'{len(zones)} places are called "{name}". Give the IRI of one, such as <{zones[0].iri}>.'
            )
        if not zones and name not in places.nodes:
            known = [*(zone.name for zone in places.plan.zones.values()), *sorted(places.nodes)]
            raise UserError(f'no room, storey or node is called "{name}". {suggestion(name, known)}')
        return zones[0].iri if zones else iri("node", name)

    @cached_property
    def _own_channels(self) -> dict[str, list[Channel]]:
        """By the IRI of a channel, of its node, and of the imported sensor that the node stands for."""
        found: dict[str, list[Channel]] = {}
        for channel in self._known.channels:
            fitting = self._known.places.plan.fittings.get(channel.node)
            for owner in (channel.iri, iri("node", channel.node), *([fitting.iri] if fitting else [])):
                found.setdefault(owner, []).append(channel)
        return found

    @cached_property
    def _zone_channels(self) -> dict[str, list[tuple[Channel, int, int]]]:
        found: dict[str, list[tuple[Channel, int, int]]] = {}
        for channel in self._known.channels:
            for zone, since_ms, until_ms in self._known.places.stays(channel.node):
                found.setdefault(zone, []).append((channel, since_ms, until_ms))
        return found

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._known.store, current(self._known.store, self._known.config))

    def _summarise(self, series: int, start_ms: int, end_ms: int, only_good: bool) -> Summary | None:
        summaries = []
        for page in self._reader.pages(series, start_ms, end_ms):
            kept = page.quality == GOOD if only_good else ~np.isnan(page.value)
            times, values = page.time_ms[kept], page.value[kept]
            if len(values):
                notable = (
                    Reading(int(times[at]), float(values[at]))
                    for at in (values.argmin(), values.argmax(), -1)
                )
                summaries.append(Summary(len(values), float(values.sum()), *notable))
        return _joined(summaries)


def _holds(channel: Channel, quantity: str) -> bool:
    """By its own name, or by any name of what it measures: "co2" finds "scd41_carbon_dioxide"."""
    if channel.quantity.replace(" ", "") == words(quantity).replace(" ", ""):
        return True
    return (found := channel.measures) is not None and found.is_called(quantity)


def _conversions(quantity: str, units: list[str], target: str) -> list[Conversion | None]:
    """For each of the units. If they cannot all be had in the target, they are compared among themselves."""
    for unit in (target, max(units)):
        found = quantity_of(quantity, unit)
        way = found.conversion if found and found.unit and unit else conversion
        # Values with no unit are taken to be in the usual one, unless others beside them are not.
        is_plain = {symbol(each) for each in units} <= {"", found.unit if found else symbol(unit)}
        unstated = (way("", unit) or SAME) if is_plain else None
        if None not in (ways := [way(each, unit) if each else unstated for each in units]):
            break
    return ways


def _joined(summaries: Iterable[Summary]) -> Summary | None:
    """Of equal extremes, the earliest."""
    if not (parts := list(summaries)):
        return None
    return Summary(
        sum(part.samples for part in parts),
        sum(part.total for part in parts),
        min((part.lowest for part in parts), key=lambda each: (each.value, each.time_ms)),
        max((part.highest for part in parts), key=lambda each: (each.value, -each.time_ms)),
        max(part.last for part in parts),
    )
