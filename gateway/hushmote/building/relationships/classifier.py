"""Names the relationship that leads. The rules say it where they can, and the R-ANN where they cannot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.relationships.features import Whereabouts, pair_rows
from hushmote.building.relationships.graph import Numbers, RelationshipGraph
from hushmote.building.relationships.rules import Bits, Facts, leading
from hushmote_models.model import Model
from hushmote_models.rann.network import NONE, Floats, predict

# Where no relationship is certain, the odds that a guess must have, for each candidate in all. Among many
# devices some will look related by chance, and a wrong guess brings an answer from far away.
_ODDS_FOR_A_CANDIDATE = 0.75


class Pairs(NamedTuple):
    social_graph: RelationshipGraph
    around: Whereabouts
    requesters: Numbers
    responders: Numbers
    facts: Facts
    held: Bits
    possible: Bits
    among: int = 1  # how many of them compete for one request

    def rows(self) -> Floats:
        return pair_rows(self.social_graph, self.around, self.requesters, self.responders, self.facts)


class Judgement(NamedTuple):
    relationship: NDArray[np.int64]  # its number among the rules' names, or -1 for none
    confidence: Floats  # NaN where the rules settle it
    distance_m: Floats  # to rank by, so perhaps a guess


def by_rules(pairs: Pairs) -> Judgement:
    return Judgement(leading(pairs.held), np.full(len(pairs.held), np.nan), pairs.facts.distance_m)


def with_network(model: Model, pairs: Pairs) -> Judgement:
    """The network chooses only among the relationships that would lead for some value of what is missing."""
    ruled, first = by_rules(pairs), pairs.held & -pairs.held
    rivals = pairs.possible & (first - 1)
    unplaced = np.isnan(ruled.distance_m)
    if not rivals.any() and not (unplaced & (pairs.held != 0)).any():
        return ruled

    prediction, names = predict(model, pairs.rows()), pairs.social_graph.rules.names
    # A rule of the owner's making is no class of the network's, and is never guessed.
    known = [at for at, name in enumerate(names) if name in prediction.classes]
    chances = np.zeros((len(first), len(names)))
    chances[:, known] = prediction.chances[:, [prediction.classes.index(names[at]) for at in known]]
    chances *= (rivals | first)[:, None] >> np.arange(len(names)) & 1
    unrelated = prediction.chances[:, prediction.classes.index(NONE)] * (pairs.held == 0)
    related, least_odds = chances.sum(1), max(_ODDS_FOR_A_CANDIDATE * pairs.among, 1)
    guessed = (
        (rivals != 0)
        & (related > least_odds * unrelated)
        & ((pairs.held == 0) | np.isin(ruled.relationship, known))
    )
    return Judgement(
        np.where(guessed, chances.argmax(1), ruled.relationship),
        np.where(guessed, chances.max(1) / np.maximum(related + unrelated, 1e-300), np.nan),
        np.where(unplaced, prediction.distance_m, ruled.distance_m),
    )
