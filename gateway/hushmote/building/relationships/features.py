"""What the R-ANN is told of a pair. No column names a type or a brand, so one network suits any site."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushmote.building.relationships.graph import Numbers, RelationshipGraph
from hushmote.building.relationships.rules import DIFFERENT, SAME, Facts
from hushmote_models.rann.network import Floats, distance_columns


class Whereabouts(NamedTuple):
    """Each device's position. For want of one: the middle of its owner's other devices, or of the site."""

    xyz: Floats
    spread_m: Floats  # of the devices that it was taken from
    kin: Floats  # how many of its owner's those were

    def apart_m(self, a: Numbers, b: Numbers, facts: Facts) -> Floats:
        straight = np.sqrt(sum(np.square(axis[a] - axis[b]) for axis in self.xyz))
        return np.where(np.isnan(facts.distance_m), straight, facts.distance_m)


def whereabouts(social_graph: RelationshipGraph) -> Whereabouts:
    lost = np.isnan(social_graph.xyz[0])
    placed, unplaced = np.flatnonzero(~lost), np.flatnonzero(lost)
    found = Whereabouts(social_graph.xyz.copy(), np.zeros(len(lost)), np.zeros(len(lost)))
    if len(placed) and len(unplaced):
        points = social_graph.xyz.take(placed, 1)
        points -= (centre := points.mean(1, keepdims=True))
        squares = np.square(points).sum(0)
        groups = (
            social_graph.owners + 1
        ) * 2 + social_graph.mobile  # what is carried is not where the rest stays
        among, wanted, size = groups[placed], groups[unplaced], groups.max() + 1
        kin = np.bincount(among, minlength=size)[wanted] * (social_graph.owners[unplaced] >= 0)
        share = (kin > 0) / np.maximum(kin, 1)
        *middle, square = (np.bincount(among, each, size)[wanted] * share for each in (*points, squares))
        variance = np.where(kin, square - np.square(middle).sum(0), squares.mean())
        found.xyz[:, unplaced] = centre + middle
        found.spread_m[unplaced], found.kin[unplaced] = np.sqrt(variance.clip(0)), kin
    return found


def own_columns(social_graph: RelationshipGraph, devices: Numbers) -> Floats:
    flags = social_graph.public[devices], social_graph.mobile[devices], np.isnan(social_graph.xyz[0, devices])
    return np.column_stack([*flags, _bits(social_graph.protocols[devices])]).astype(np.float64)


def pair_rows(
    social_graph: RelationshipGraph, around: Whereabouts, a: Numbers, b: Numbers, facts: Facts
) -> Floats:
    compared = facts.type, facts.brand, facts.owner, facts.room
    return np.column_stack(
        [
            own_columns(social_graph, a),
            own_columns(social_graph, b),
            *(codes == likeness for codes in compared for likeness in (SAME, DIFFERENT)),
            social_graph.measures[a] == social_graph.measures[b],
            _bits(facts.protocols),
            np.isnan(facts.distance_m),
            distance_columns(around.apart_m(a, b, facts)),
            np.log1p(around.spread_m[a] + around.spread_m[b]).clip(max=10),
            *(np.log1p(around.kin[devices]) for devices in (a, b)),
        ]
    )


def _bits(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.unpackbits(codes[:, None], axis=1)
