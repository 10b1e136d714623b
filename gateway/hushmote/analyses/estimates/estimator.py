"""Chooses the sensors that may stand in for one, and keeps each fit for as long as it holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from hushmote.analyses.forecasts.window import Window
from hushmote.building.relationships.graph import RelationshipGraph
from hushmote.config.settings import SiteConfig
from hushmote.quantities import QUANTITIES, possible_range
from hushmote.series.reader import Reader
from hushmote.store.series import Series
from hushmote_models.forecast import BIN_MS
from hushmote_models.stand_in import DAY, LEARNS_FROM, MOST_SOURCES, StandIn, fit_stand_in

_LONGEST = 7 * DAY  # bins after a sensor's last good reading
_NEAREST = 32
_FITS_IN_A_STEP = 20  # when a bridge takes a whole floor with it, the rest wait their turn
_FIT_LASTS_MS = 12 * 3_600_000
_OWN_BUSINESS = ("battery", "voltage", "rssi", "linkquality")  # says nothing of the place


class Heard(NamedTuple):
    value: float
    bound: float = 0


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    sources: tuple[str, ...]  # the weightiest first
    since_ms: int  # the end of the last good reading's bin


@dataclass(frozen=True)
class _Fit:
    made_ms: int
    offered: frozenset[Series]
    model: StandIn | None = None
    sources: tuple[Series, ...] = ()
    end: int = 0  # the bin after the last good one

    def holds(self, offered: Sequence[Series], now_ms: int) -> bool:
        """A source may be lost, or be allowed no longer. A fit with room for more would take a new one."""
        full = len(self.sources) == MOST_SOURCES or self.offered.issuperset(offered[:_NEAREST])
        return full and set(offered).issuperset(self.sources) and 0 <= now_ms - self.made_ms < _FIT_LASTS_MS


class Estimator:
    def __init__(self) -> None:
        self._fits: dict[Series, _Fit] = {}

    def keep_only(self, wanted: Sequence[Series]) -> None:
        self._fits = {series: self._fits[series] for series in wanted if series in self._fits}

    def estimates(
        self,
        wanted: Sequence[Series],
        heard: Mapping[Series, Heard],
        social_graph: RelationshipGraph,
        config: SiteConfig,
        reader: Reader,
        now_ms: int,
    ) -> Iterator[tuple[Series, Estimate]]:
        by_kind: dict[tuple[str, str], list[Series]] = {}
        for series in heard:
            by_kind.setdefault((series.node, _kind(series, social_graph, config)), []).append(series)
        fits_left, willing = _FITS_IN_A_STEP, lru_cache(1)(partial(_willing, social_graph))
        for series in wanted:
            fit = self._fits.get(series)
            if not (fit or fits_left) or not (kind := _kind(series, social_graph, config)):
                continue
            offered = [it for node in willing(series.node) for it in by_kind.get((node, kind), ())]
            if not (fit and fit.holds(offered, now_ms)):
                if not (offered and fits_left):
                    continue
                fit = self._fits[series] = _fitted(series, offered[:_NEAREST], reader, now_ms)
                fits_left -= 1
            if fit.model and (age := now_ms / BIN_MS - fit.end) <= _LONGEST:
                values, bounds = np.array([heard[source] for source in fit.sources]).T
                value, reach = fit.model.estimate(values, bounds, max(age, 0))
                reach = float(np.hypot(reach, _history_bound(series, config)))
                least, most = possible_range(kind if kind in QUANTITIES else series.channel, series.unit)
                interval = np.clip([value, value - reach, value + reach], least, most).tolist()
                order = np.argsort(-np.abs(fit.model.weights))
                names = tuple(dict.fromkeys(fit.sources[at].node for at in order))
                yield series, Estimate(interval[0], interval[1], interval[2], names, fit.end * BIN_MS)


def _kind(series: Series, social_graph: RelationshipGraph, config: SiteConfig) -> str:
    """Its quantity, or else its name. Empty if it neither takes a stand-in nor serves as one."""
    if series.node not in social_graph.numbers or config.models.is_independent(series.node, series.channel):
        return ""
    name = series.channel.casefold()
    quantity = social_graph.profiles[social_graph.numbers[series.node]].channels.get(series.channel)
    return quantity or ("" if any(word in name for word in _OWN_BUSINESS) else f"named {name}")


def _history_bound(series: Series, config: SiteConfig) -> float:
    """The fit has seen only the stored history, which is so far from what the sensor read."""
    channels = config.nodes[series.node].channels if series.node in config.nodes else ()
    return next((each.history for each in channels if each.name == series.channel), 0)


def _willing(social_graph: RelationshipGraph, node: str) -> list[str]:
    """The related devices that may answer it, the nearest first. An estimate gives their readings away."""
    others = np.arange(len(social_graph.profiles))
    own = np.full_like(others, social_graph.numbers[node])
    held = social_graph.held(others, own, facts := social_graph.facts(others, own))
    order = np.argsort(facts.distance_m, kind="stable")
    willing = (held != 0) & social_graph.permitted(others, own, held)
    return [social_graph.profiles[at].name for at in order[willing[order]].tolist()]


def _fitted(series: Series, offered: Sequence[Series], reader: Reader, now_ms: int) -> _Fit:
    recent = Window([series], now_ms // BIN_MS, _LONGEST)
    recent.read_all(reader)
    good = np.flatnonzero(~np.isnan(recent.values[0]))
    if not len(good):
        return _Fit(now_ms, frozenset(offered))
    before = Window([series, *offered], recent.first + int(good[-1]) + 1, LEARNS_FROM)
    before.read_all(reader)
    table = before.values.astype(np.float64)
    model = fit_stand_in(table[0], table[1:])
    sources = tuple(offered[at] for at in model.sources) if model else ()
    return _Fit(now_ms, frozenset(offered), model, sources, before.end)
