"""Pairs as the network sees them with fields missing, labelled by the rules with nothing missing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.places import Place
from hushmote.building.plan import Plan
from hushmote.building.relationships.classifier import Pairs
from hushmote.building.relationships.features import whereabouts
from hushmote.building.relationships.graph import Numbers, RelationshipGraph
from hushmote.building.relationships.profiles import Profile
from hushmote.building.relationships.rules import leading, load_rules
from hushmote_models.rann.network import BAND_EDGES_M, NONE, Floats
from hushmote_tools.training.rann.santander import DAY_S, City, is_held_out
from hushmote_tools.training.rann.small_sites import small_site

# What each field is when it is missing. A site has the rest by default.
BLANKS: dict[str, dict[str, Any]] = {
    "type": {"type": ""},
    "brand": {"brand": ""},
    "protocols": {"protocols": ()},
    "position": {"position": None, "place": Place()},
}
OWNERLESS = BLANKS | {"owner": {"owner": ""}}
# The day, how much of each field is missing, and how much of the owners.
_CITY_MOMENTS = ((1.4, 0, 0), (2.6, 0.15, 0.1), (3.8, 1 / 3, 0), (4.5, 1 / 3, 1 / 3), (5.1, 0.5, 0.2))
_REQUESTERS, _SMALL_SITES, _PAIRS_A_SITE = 1500, 1000, 40


class Examples(NamedTuple):
    classes: list[str]
    rows: Floats
    kinds: NDArray[np.int64]
    bands: NDArray[np.int64]


def with_gaps(
    profiles: Sequence[Profile],
    shares: Mapping[str, float],
    random: Random,
    blanks: Mapping[str, Mapping[str, Any]] = BLANKS,
) -> list[Profile]:
    def gaps() -> dict[str, Any]:
        lost = (name for name, share in shares.items() if random.random() < share)
        return {key: blank for name in lost for key, blank in blanks[name].items()}

    return [replace(profile, **gaps()) for profile in profiles]


def training_examples(city: City, encode: Callable[[Pairs], Floats] = Pairs.rows) -> Examples:
    rules, rows, kinds, bands = load_rules(None), [], [], []
    for whole, seen, a, b in _samples(city, Random(1)):
        true = whole.facts(a, b)
        kinds.append(leading(whole.held(a, b, true)).clip(0))  # class 0 is NONE: no decision is in play
        bands.append(np.searchsorted(BAND_EDGES_M, true.distance_m))
        facts = seen.facts(a, b)
        bits = seen.held(a, b, facts), seen.possible(a, b, facts)
        rows.append(encode(Pairs(seen, whereabouts(seen), a, b, facts, *bits)))
    return Examples([NONE, *rules.names[1:]], np.vstack(rows), np.concatenate(kinds), np.concatenate(bands))


def _samples(
    city: City, random: Random
) -> Iterator[tuple[RelationshipGraph, RelationshipGraph, Numbers, Numbers]]:
    rules, generator = load_rules(None), np.random.default_rng(1)
    for day, share, ownerless in _CITY_MOMENTS:
        profiles = [profile for profile in city.at(day * DAY_S) if not is_held_out(profile.owner)]
        whole = RelationshipGraph(profiles, rules)
        shares = dict.fromkeys(BLANKS, share) | {"owner": ownerless}
        seen = RelationshipGraph(with_gaps(profiles, shares, random, OWNERLESS), rules)
        yield whole, seen, *_city_pairs(whole, generator)
    for _ in range(_SMALL_SITES):
        profiles, plan = small_site(random)
        shares = {name: random.choice((0, 0.1, 0.33, 0.6, 1)) for name in BLANKS}
        gappy = with_gaps(profiles, shares, random)
        a, b = generator.integers(len(profiles), size=(2, _PAIRS_A_SITE))
        # Many an owner names the rooms, and never says which are next to which.
        seen = RelationshipGraph(gappy, rules, plan=random.choice((plan, Plan())))
        yield RelationshipGraph(profiles, rules, plan=plan), seen, a[a != b], b[a != b]


def _city_pairs(social_graph: RelationshipGraph, generator: np.random.Generator) -> tuple[Numbers, Numbers]:
    """Like those that a request meets: the owner's own, the neighbours', and public ones near and far."""
    points = social_graph.xyz[0] + 1j * social_graph.xyz[1]
    publics = np.flatnonzero(social_graph.public)
    a: list[int] = []
    b: list[int] = []
    for device in generator.choice(len(points), _REQUESTERS, replace=False).tolist():
        away_m = np.abs(points - points[device])
        pools = (
            (np.flatnonzero(social_graph.owners == social_graph.owners[device]), 3),
            (np.flatnonzero(away_m < 30), 2),
            (np.flatnonzero(away_m < 120), 2),
            (publics[away_m[publics] < 60], 2),
            (publics[away_m[publics] < 600], 2),
            (publics, 3),
        )
        others = {at for pool, most in pools if len(pool) for at in generator.choice(pool, most).tolist()}
        b += sorted(others - {device})
        a += [device] * (len(b) - len(a))
    return np.array(a), np.array(b)
