"""Hourly means of devices' good readings, from which to tell how two of them have agreed."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushmote.building.relationships.profiles import Profile
from hushmote.config.applications import MEASURES
from hushmote.config.settings import Kind
from hushmote.quantities import Quantity
from hushmote.series.reader import Reader
from hushmote.series.shares import in_shares
from hushmote.store.marks import GOOD
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import HOUR_MS
from hushmote_models.routing.network import PAST_HOURS, Agreement, Floats

# The services whose readings can be compared. Others, such as movement, come from unlike quantities.
COMPARABLE = {
    name: quantity for name, quantity in MEASURES.items() if quantity.service == name and quantity.unit
}

# Pressure is the same all over a site, and so is darkness, so neither says which devices are close.
_LOCAL = ("temperature", "humidity", "co2")
_PARTNERS, _HOURS_TO_SUGGEST = 8, 24
_MOST_FAULTY_HOURS = 30 * 24
_SHARE_OF_LEVEL = 0.05
_LARGEST = 1e15  # anything more is no reading

_Week = tuple[Sequence[Series], Quantity, int]  # a device's series of a quantity, and from when to read them


def tolerance(quantity: Quantity, readings: Floats) -> float:
    """A difference that is too small to matter: the default live bound, or else a share of the level."""
    return quantity.bounds[0] if quantity.bounds else _SHARE_OF_LEVEL * float(np.abs(readings).mean()) + 1e-6


def series_of(store: Store, profile: Profile, quantity: Quantity) -> list[Series]:
    """Those of the device's first channel of that quantity. There are several if its unit was changed."""
    channel = next((name for name, measured in profile.channels.items() if measured == quantity.name), None)
    stored = store.series.named(profile.name, channel) if channel else []
    return [each for each in stored if each.kind == Kind.ANALOGUE and quantity.conversion(each.unit)]


def binned(
    reader: Reader, series: Sequence[Series], quantity: Quantity, start_ms: int, count: int, width_ms: int
) -> Floats:
    """Means of the good samples in the quantity's own unit, and NaN where there are none."""
    sums = np.zeros((2, count))
    for each in series:
        samples = reader.read(each.id, start_ms, start_ms + count * width_ms)
        good = (samples.quality == GOOD) & (np.abs(samples.value) < _LARGEST)
        if conversion := quantity.conversion(each.unit):
            bins = (samples.time_ms[good] - start_ms) // width_ms
            sums += [
                np.bincount(bins, weights, count) for weights in (conversion.value(samples.value[good]), None)
            ]
    means: Floats = (sums[0] / np.where(sums[1], sums[1], np.nan)).astype(np.float32)
    return means


class HourlyMeans:
    """A cache that lasts until the hour turns, so that most requests read no history."""

    def __init__(self) -> None:
        self._hour = 0
        self._weeks: dict[tuple[str, str, int], Floats] = {}
        self._ends: dict[tuple[str, str], int | None] = {}

    def agreement(
        self, store: Store, own: Profile, others: Sequence[Profile], quantity: Quantity, now_ms: int
    ) -> Agreement:
        """Over the last week of the requester's own readings, however long ago that was."""
        if now_ms // HOUR_MS != self._hour:
            self._hour, self._weeks, self._ends = now_ms // HOUR_MS, {}, {}
        reader = Reader(store)
        if (own.name, quantity.name) not in self._ends:
            self._ends[own.name, quantity.name] = self._end_hour(reader, series_of(store, own, quantity))
        if (end := self._ends[own.name, quantity.name]) is None:
            return Agreement.unknown(len(others))
        weeks = np.array([self._week(store, reader, each, quantity, end) for each in (own, *others)])
        return Agreement.of(weeks[0], weeks[1:], now_ms / HOUR_MS - end)

    def _end_hour(self, reader: Reader, series: Sequence[Series]) -> int | None:
        """The hour after the last good reading. A sensor that died may have been faulty for long before."""
        hour_ms = self._hour * HOUR_MS
        lasts_ms = []
        for each in series:
            # A chunk that goes on past this hour is not counted by `last_reading_ms`, so read on from there.
            from_ms = (reader.last_reading_ms(each.id, hour_ms) or hour_ms) - _MOST_FAULTY_HOURS * HOUR_MS
            for page in reader.pages(each.id, from_ms, hour_ms):
                lasts_ms += page.time_ms[page.quality == GOOD][-1:].tolist()
        return max(lasts_ms) // HOUR_MS + 1 if lasts_ms else None

    def _week(self, store: Store, reader: Reader, profile: Profile, quantity: Quantity, end: int) -> Floats:
        if (key := (profile.name, quantity.name, end)) not in self._weeks:
            series, start_ms = series_of(store, profile, quantity), (end - PAST_HOURS) * HOUR_MS
            self._weeks[key] = binned(reader, series, quantity, start_ms, PAST_HOURS, HOUR_MS)
        return self._weeks[key]


def _weeks(store: Store, wanted: Sequence[_Week]) -> list[Floats]:
    reader = Reader(store)
    return [binned(reader, *each, PAST_HOURS, HOUR_MS) for each in wanted]


class SiteAgreement:
    """How every two devices agreed in the site's last week of readings, for suggesting relationships."""

    def __init__(
        self, store: Store, profiles: Sequence[Profile], now_ms: int, store_file: Path | None = None
    ) -> None:
        """With `store_file`, a large site is read by several processes."""
        reader, wanted = Reader(store), dict[Quantity, list[_Week]]()
        for quantity in (COMPARABLE[name] for name in _LOCAL):
            series = [series_of(store, profile, quantity) for profile in profiles]
            lasts_ms = (reader.last_reading_ms(each.id, now_ms) for own in series for each in own)
            if (last_ms := max(filter(None, lasts_ms), default=None)) is not None:
                start_ms = (last_ms // HOUR_MS + 1 - PAST_HOURS) * HOUR_MS
                wanted[quantity] = [(own, quantity, start_ms) for own in series]
        by_device = list(chain.from_iterable(zip(*wanted.values(), strict=True)))  # which share their dates
        weeks = list(chain.from_iterable(in_shares(_weeks, store, by_device, store_file)))
        self._weeks = {quantity: np.array(weeks[at :: len(wanted)]) for at, quantity in enumerate(wanted)}

    def shares(self, one: int, others: NDArray[np.intp]) -> Floats:
        """Of the hours in which two agreed, in the quantity in which they did so least. NaN if unknown."""
        found = [self._compare(quantity, one, others)[0] for quantity in self._weeks]
        least: Floats = np.fmin.reduce([np.full(len(others), np.nan), *found])
        return least

    def closest(self) -> Iterator[tuple[int, int]]:
        """Each device with the few that agreed with it best, and for at least half of the time."""
        measuring = np.flatnonzero(np.any([(week == week).any(1) for week in self._weeks.values()], axis=0))
        for one in measuring.tolist():
            shares = np.nan_to_num(self.shares(one, measuring)) * (measuring != one)
            best = np.argsort(-shares, kind="stable")[:_PARTNERS]
            yield from ((one, other) for other in measuring[best[shares[best] >= 0.5]].tolist())

    def in_words(self, one: int, other: int) -> str:
        parts = []
        for quantity in self._weeks:
            share, error, hours = (each[0] for each in self._compare(quantity, one, np.array([other])))
            if not np.isnan(share):
                parts.append(f"{quantity.name} by {error:.2g} {quantity.unit} over {hours:.0f} hours")
        return f"on average they differed in {', and in '.join(parts)}" if parts else ""

    def _compare(self, quantity: Quantity, one: int, others: NDArray[np.intp]) -> Floats:
        """The share of hours within the tolerance, the mean difference, and the hours that they share."""
        week = self._weeks[quantity]
        apart = np.abs(week[others] - week[one])
        hours = np.count_nonzero(apart == apart, axis=1)
        sums = np.array([(apart <= tolerance(quantity, week[one])).sum(1), np.nansum(apart, 1)])
        return np.vstack([sums / np.where(hours >= _HOURS_TO_SUGGEST, hours, np.nan), hours])
