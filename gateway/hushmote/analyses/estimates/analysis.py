"""Chooses the sensors that may stand in for one, keeps each fit while it holds, and publishes estimates."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from hushmote.analyses.base import Change, Context, Findings
from hushmote.analyses.forecasts.window import Window
from hushmote.building.relationships.graph import RelationshipGraph, gather
from hushmote.building.relationships.readings import FRESH_MS, Readings
from hushmote.config.settings import Kind, SiteConfig
from hushmote.errors import UserError
from hushmote.quantities import QUANTITIES, possible_range
from hushmote.series.reader import Reader
from hushmote.state.present import DerivedValue, Presence, State
from hushmote.store.chunks import Span
from hushmote.store.series import Series
from hushmote.store.store import Store
from hushmote.times import iso
from hushmote_models.forecast import BIN_MS
from hushmote_models.stand_in import COVERAGE, DAY, LEARNS_FROM, MOST_SOURCES, StandIn, fit_stand_in

_LONGEST = 7 * DAY  # bins after a sensor's last good reading
_NEAREST = 32
_FITS_IN_A_STEP = 20  # when a bridge takes a whole floor with it, the rest wait their turn
_FIT_LASTS_MS = 12 * 3_600_000
_OWN_BUSINESS = ("battery", "voltage", "rssi", "linkquality")  # says nothing of the place

KIND = "estimate"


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


class StandIns:
    name = "stand_ins"
    pause_s = 60.0

    def __init__(self) -> None:
        self._estimator = Estimator()
        self._published: set[Series] = set()

    def choose(self, context: Context, spans: list[Span]) -> list[Span]:
        """It goes by live values and marks."""
        return []

    def run(self, context: Context, changes: Sequence[Change]) -> Findings:
        if not context.state:
            return Findings()
        now_ms = context.state.now_ms
        heard, wanting = _sort_channels(context.store, context.state)
        self._estimator.keep_only(list(wanting))
        estimates: dict[Series, Estimate] = {}
        if wanting and heard:
            with suppress(UserError):  # with broken rules nobody is known to be allowed, and `ask` says why
                social_graph = gather(context.config, context.store, now_ms)
                found = self._estimator.estimates(
                    list(wanting), heard, social_graph, context.config, context.reader, now_ms
                )
                estimates = dict(found)
        values = [_message(series, each, wanting[series], now_ms) for series, each in estimates.items()]
        ended = {"value": None, "status": "ended", "time": iso(now_ms)}
        values += [
            DerivedValue(KIND, it.node, it.channel, ended) for it in self._published - estimates.keys()
        ]
        self._published = set(estimates)
        return Findings(
            values=values, due_ms=now_ms + round(self.pause_s * 1000) if wanting and heard else None
        )


def _sort_channels(store: Store, state: State) -> tuple[dict[Series, Heard], dict[Series, str]]:
    """The analogue channels that read well now, and why the others do not. Stale ones are in neither."""
    readings = Readings(store, state)
    marked = {mark.series for mark in store.marks.of_all(state.now_ms - FRESH_MS, state.now_ms + 1)}
    heard: dict[Series, Heard] = {}
    wanting: dict[Series, str] = {}
    for series in {(it.node, it.channel): it for it in store.series.ever_live()}.values():
        source, live = state.source(series.node), state.value(series.node, series.channel)
        if series.kind != Kind.ANALOGUE or not live:
            continue
        if source.presence is Presence.OFFLINE:
            wanting[series] = "offline"
        elif source.presence is Presence.ONLINE:
            status = (series.id in marked and live.is_current and readings.fault(series)) or live.status
            if live.value is None or status.startswith("fault"):
                wanting[series] = "faulty"
            elif live.is_current:
                heard[series] = Heard(float(live.value), live.bound or 0)
    return heard, wanting


def _message(series: Series, estimate: Estimate, cause: str, now_ms: int) -> DerivedValue:
    decimals = 2 - math.floor(math.log10(max(estimate.high - estimate.low, 1e-6)))
    fields = {
        "value": round(estimate.value, decimals),
        "status": "estimate",
        "low": round(estimate.low, decimals),
        "high": round(estimate.high, decimals),
        "coverage": COVERAGE,
        "unit": series.unit,
        "time": iso(now_ms),
        "cause": cause,
        "since": iso(estimate.since_ms),
        "sources": list(estimate.sources),
    }
    return DerivedValue(KIND, series.node, series.channel, fields)
