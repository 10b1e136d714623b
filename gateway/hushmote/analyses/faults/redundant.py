"""Finds the site's redundant sensors, going by their last two weeks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from hushmote.analyses.faults.history import by_quantity, conversion_of
from hushmote.config.settings import SiteConfig
from hushmote.series.periods import latest_periods
from hushmote.series.reader import Reader
from hushmote.series.shares import in_shares
from hushmote.store.marks import GOOD
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.units import tidy
from hushmote_models.faults.redundancy import find_redundant
from hushmote_models.faults.trace import Floats, Prior

_BIN_MS = 600_000
_BINS = 14 * 144
_GRAINS_IN_A_BOUND = 5  # for a channel that declares none: 0.5 °C


@dataclass(frozen=True)
class Spare:
    series: Series
    predictors: tuple[Series, ...]
    error: float
    bound: float


def spare_sensors(store: Store, config: SiteConfig, store_file: Path | None = None) -> Iterator[Spare]:
    """With `store_file`, a large site is read by several processes."""
    reader, settings, every = Reader(store), config.models, store.series.all()
    groups, bins = [], dict[int, tuple[int, int]]()
    for (_, prior), group in by_quantity(every).items():
        members = [each for each in group if not settings.is_independent(each.node, each.channel)]
        periods = latest_periods(reader, members, 0, _BINS * _BIN_MS)
        first_ms, end_ms = (periods[0].start_ms, periods[-1].end_ms) if periods else (0, 0)
        count = -((first_ms - end_ms) // _BIN_MS)
        if len(members) >= 2 and count >= 3:
            groups.append((prior, members))
            bins |= {each.id: (end_ms - count * _BIN_MS, count) for each in members}
    by_node = [each for each in every if each.id in bins]  # a node's channels share the work of dating them
    shares = in_shares(partial(_levels, bins), store, by_node, store_file)
    binned = {number: levels for share in shares for number, levels in share.items()}
    for prior, members in groups:
        levels = np.array([binned[each.id] for each in members])
        bounds = np.array([_bound(config, each, prior) for each in members])
        for found in sorted(find_redundant(levels, bounds), key=lambda each: each.sensor):
            predictors = tuple(members[at] for at in found.predictors)
            back = conversion_of(spare := members[found.sensor]).reversed().difference
            yield Spare(spare, predictors, back(found.error), tidy(back(float(bounds[found.sensor]))))


def _levels(bins: Mapping[int, tuple[int, int]], store: Store, series: Sequence[Series]) -> dict[int, Floats]:
    reader = Reader(store)
    return {each.id: _binned(reader, each, *bins[each.id]) for each in series}


def _binned(reader: Reader, series: Series, start_ms: int, count: int) -> Floats:
    samples = reader.read(series.id, start_ms, start_ms + count * _BIN_MS)
    good = samples.quality == GOOD
    bins = (samples.time_ms[good] - start_ms) // _BIN_MS
    values = conversion_of(series).value(samples.value[good])
    with np.errstate(invalid="ignore"):
        return np.bincount(bins, values, count) / np.bincount(bins, minlength=count)


def _bound(config: SiteConfig, series: Series, prior: Prior) -> float:
    channels = config.nodes[series.node].channels if series.node in config.nodes else ()
    scale = series.channel, series.unit
    declared = (conversion_of(series).difference(it.live) for it in channels if (it.name, it.unit) == scale)
    return next(declared, prior.grain * _GRAINS_IN_A_BOUND)
