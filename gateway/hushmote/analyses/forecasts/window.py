"""A sliding stretch of history in 6-minute bins, with its channels' neighbours and physical limits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from hushmote.config.settings import Kind, SiteConfig
from hushmote.quantities import ambient_quantity, possible_range
from hushmote.series.reader import Reader
from hushmote.store.marks import GOOD
from hushmote.store.series import Series
from hushmote.units import base_unit
from hushmote_models.forecast import BIN_MS, HOUR
from hushmote_models.forecast.forecaster import Outlook
from hushmote_models.forecast.past import HOLD, Floats, Indices, Past

_LARGEST = 1e15  # anything more is no reading, and its square would not fit a 32-bit float
_LAST_BIN = 253_402_000_000_000 // BIN_MS  # Python's calendar ends with 9999


def analogue(series: Sequence[Series]) -> list[Series]:
    return [each for each in series if each.kind == Kind.ANALOGUE]


def groups_of(series: Sequence[Series], config: SiteConfig) -> Indices:
    """Channels of one quantity are neighbours, in any unit, unless the owner says otherwise."""
    apart, numbers = config.models.is_independent, dict[object, int]()
    keys = (each.id if apart(each.node, each.channel) else _likeness(each) for each in series)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _likeness(series: Series) -> tuple[str, str]:
    found = ambient_quantity(series.channel, series.unit)
    return (found.name, found.unit) if found else (series.channel, base_unit(series.unit) or series.unit)


class Stretch(ABC):
    """Reads history into bins. Subclasses say where the bins are kept."""

    def __init__(self, series: Sequence[Series], end: int, width: int) -> None:
        self.series, self.end, self._width = list(series), end, width
        self.quality = [GOOD] * len(series)  # of each one's newest sample
        self.newest: list[tuple[int, float] | None] = [None] * len(series)  # good sample's time and value

    @property
    def first(self) -> int:
        return self.end - self._width

    def read(self, reader: Reader, row: int, start: int | None = None) -> bool:
        """Fills a row afresh, from a bin on. Says whether there are samples just after the window, too."""
        start = self.first if start is None else min(max(start, self.first), self.end - 1)
        if is_in_doubt := bool((newest := self.newest[row]) and newest[0] >= start * BIN_MS):
            self.newest[row] = None
        count = self.end - start
        sums = np.zeros((4, count + HOUR))
        for samples in reader.pages(self.series[row].id, start * BIN_MS, (self.end + HOUR) * BIN_MS):
            usable = (np.abs(samples.value) < _LARGEST) & np.isfinite(samples.time_error_s)
            bins, values = samples.time_ms[usable] // BIN_MS - start, samples.value[usable]
            good = samples.quality[usable] == GOOD
            sums += [np.bincount(bins, each, count + HOUR) for each in (values * good, good, values, None)]
            self.quality[row] = samples.quality[-1]
            if good.any():
                self.newest[row] = int(samples.time_ms[usable][good][-1]), float(values[good][-1])
        if is_in_doubt and not self.newest[row]:  # it has been marked since, so look for the one before
            return self.read(reader, row, start - HOLD)
        with np.errstate(invalid="ignore"):
            means = (sums[::2, :count] / sums[1::2, :count]).astype(np.float32)
        self._fill(row, means[0], means[1])
        return bool(sums[3, count:].any())

    def read_all(self, reader: Reader, start: int | None = None) -> None:
        for row in range(len(self.series)):
            self.read(reader, row, start)

    @abstractmethod
    def _fill(self, row: int, values: Floats, fresh: Floats) -> None:
        """A row's last bins: without the samples that are marked, and with them."""


class Window(Stretch):
    def __init__(self, series: Sequence[Series], end: int, width: int, in_hindsight: bool = False) -> None:
        """`in_hindsight` also keeps each bin as it was before anything in it was marked."""
        super().__init__(series, end, width)
        self.values: Floats = np.full((len(series), width), np.nan, np.float32)
        self.fresh = self.values.copy() if in_hindsight else self.values

    def slide(self, end: int) -> None:
        for array in (self.values,) if self.fresh is self.values else (self.values, self.fresh):
            by = min(end - self.end, array.shape[1])
            array[:, : array.shape[1] - by] = array[:, by:]
            array[:, array.shape[1] - by :] = np.nan
        self.end = end

    def past(self, config: SiteConfig) -> Past:
        groups, offsets = groups_of(self.series, config), zone_offsets(config, self.first, self.end)
        return Past(self.first, self.values, groups, offsets, self.fresh)

    def _fill(self, row: int, values: Floats, fresh: Floats) -> None:
        self.fresh[row, -len(fresh) :] = fresh
        self.values[row, -len(values) :] = values


def zone_offsets(config: SiteConfig, first: int, end: int) -> Indices:
    zone, hours = config.time_zone, np.arange(first // HOUR, end // HOUR + 1)
    moments = (datetime.fromtimestamp(at, zone) for at in ((hours * HOUR).clip(0, _LAST_BIN) * 360).tolist())
    offsets = [offset.total_seconds() // 360 if (offset := each.utcoffset()) else 0 for each in moments]
    return np.repeat(np.array(offsets, np.int64), HOUR)[first % HOUR :][: end - first]


class Limits:
    """Clamps forecasts to a quantity's physical range."""

    def __init__(self, series: Sequence[Series]) -> None:
        ranges = [possible_range(each.channel, each.unit) for each in series]
        self._least, self._most = np.array(ranges, float).reshape(-1, 2).T

    def apply(self, outlook: Outlook) -> Outlook:
        """A sensor that already reads beyond a limit is not held to it."""
        least = np.where(outlook.present < self._least, -np.inf, self._least)[:, None]
        most = np.where(outlook.present > self._most, np.inf, self._most)[:, None]
        value, low, high = (each.clip(least, most) for each in (outlook.value, outlook.low, outlook.high))
        return outlook._replace(value=value, low=low, high=high)
