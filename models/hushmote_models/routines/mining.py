"""Finds which events follow which."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hushmote_models.routines.coincidence import weigh
from hushmote_models.routines.lags import fit_lags, window_of
from hushmote_models.routines.screening import FEW_OCCASIONS, LEAST_HITS, Screen
from hushmote_models.routines.stream import Stream, Times, Window
from hushmote_models.routines.walks import ON_FOOT, PUBLISHED, Lag, Regression, Way, regress

_WELL_SEEN = 20  # lags, from which a pair needs no prior and helps to fit it
_LEAST_GAIN = 0.01  # of probability, over chance

# A pair needs a likelihood ratio of this times the number of pairs tried.
_ODDS, _ODDS_AFTER_SEARCH = 5, 50

Key = tuple[int, int]  # the first stream, and the one that follows
Ways = Callable[[int], Mapping[int, Way]]  # from a stream to each other, where the way is known


@dataclass(frozen=True)
class Pair:
    first: int
    then: int
    window_ms: Window
    lag: Lag
    hits: int
    occasions: int
    chance: float
    has_prior: bool

    @property
    def probability(self) -> float:
        """Half a hit and half a miss are added, so that 5 out of 5 is not certainty."""
        return (self.hits + 0.5) / (self.occasions + 1)


def mine(
    streams: Sequence[Stream], ways: Ways = lambda first: {}
) -> tuple[list[Pair], dict[str, Regression]]:
    """The routines, and the regression for each kind of way that has pairs enough."""
    if len(streams) < 2:
        return [], {}
    pairs = {(pair.first, pair.then): pair for pair in _searched(streams)}
    priors = PUBLISHED | _regressions(pairs, _ways_of(pairs, ways))
    pairs = {(pair.first, pair.then): pair for pair in _foretold(streams, ways, priors)} | pairs
    way_of = _ways_of(pairs, ways)
    priors |= (fitted := _regressions(pairs, way_of))
    for key, way in way_of.items():
        if (pair := pairs[key]).lag.seen < _WELL_SEEN and way.kind in priors:
            lag = priors[way.kind].posterior(way, pair.lag)
            if abs(lag.mean_s - pair.lag.mean_s) <= lag.spread_s:  # else this routine is no walk
                pairs[key] = _measured(streams, *key, lag, window_of(lag), has_prior=True) or pair
    kept = [pair for pair in pairs.values() if pair.probability - pair.chance >= _LEAST_GAIN]
    return [pair for pair in kept if pair.hits >= LEAST_HITS], fitted


def _searched(streams: Sequence[Stream]) -> Iterator[Pair]:
    screen, needed = Screen(streams), math.log(len(streams) ** 2 * _ODDS_AFTER_SEARCH)
    for first in range(len(streams)):
        for then, window in screen.leads(first):
            if pair := _tested(streams, first, then, window, needed):
                yield pair


def _foretold(streams: Sequence[Stream], ways: Ways, priors: Mapping[str, Regression]) -> Iterator[Pair]:
    """Where the building says which pairs to try and when, a few observations are proof enough."""
    tried: Counter[str] = Counter()
    seen: list[tuple[int, int, Way, Window]] = []
    for first, stream in enumerate(streams):
        is_rare = len(stream.occasions) <= FEW_OCCASIONS
        for then, way in ways(first).items() if len(stream.occasions) >= LEAST_HITS else ():
            # A lift serves so many rooms that each is a small part of what follows it.
            if way.kind in priors and (is_rare or way.kind != ON_FOOT):
                tried[way.kind] += 1
                window = window_of(priors[way.kind].prior(way))
                if np.count_nonzero(streams[then].follows(stream.time_ms, window)) >= LEAST_HITS:
                    seen.append((first, then, way, window))
    for first, then, way, window in seen:
        if pair := _tested(streams, first, then, window, math.log(tried[way.kind] * _ODDS)):
            yield pair


def _ways_of(pairs: Collection[Key], ways: Ways) -> dict[Key, Way]:
    firsts = sorted({first for first, _ in pairs})
    return {
        (first, then): way for first in firsts for then, way in ways(first).items() if (first, then) in pairs
    }


def _regressions(pairs: Mapping[Key, Pair], way_of: Mapping[Key, Way]) -> dict[str, Regression]:
    found = {}
    for kind in sorted({way.kind for way in way_of.values()}):
        alike = [key for key, way in way_of.items() if way.kind == kind and pairs[key].lag.seen >= _WELL_SEEN]
        if regression := regress([way_of[key] for key in alike], [pairs[key].lag for key in alike]):
            found[kind] = regression
    return found


def _tested(streams: Sequence[Stream], first: int, then: int, rough: Window, needed: float) -> Pair | None:
    evidence, chance = weigh(streams[first], streams[then], rough, needed)
    if evidence < needed:
        return None
    fit = fit_lags(streams[then].next_after(_occasions_ms(streams[first], streams[then])), rough, chance)
    return _measured(streams, first, then, *fit, has_prior=False) if fit else None


def _measured(
    streams: Sequence[Stream], first: int, then: int, lag: Lag, window: Window, has_prior: bool
) -> Pair | None:
    hits = streams[then].follows(_occasions_ms(streams[first], streams[then]), window)
    evidence, chance = weigh(streams[first], streams[then], window)
    return Pair(first, then, window, lag, int(hits.sum()), len(hits), chance, has_prior) if evidence else None


def _occasions_ms(first: Stream, then: Stream) -> Times:
    time_ms = first.time_ms[first.occasions]
    return np.asarray(time_ms[then.covers(time_ms)])
