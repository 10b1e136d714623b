"""Relationships that the site's graph seems to lack. A suggestion grants nothing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from hushmote.building.relationships.agreement import SiteAgreement
from hushmote.building.relationships.graph import RelationshipGraph
from hushmote.errors import UserError
from hushmote_models.links import predictor
from hushmote_models.links.graph import Graph
from hushmote_models.links.predictor import candidates, connecting_paths

_NAMED = 3  # common neighbours in a reason


@dataclass(frozen=True)
class Suggestion:
    a: str
    b: str
    probability: float
    reason: str
    opens_access: bool = False  # would accepting it let one of them answer the other, which it may not now?


def require_within_limits(graph: Graph, what: str) -> None:
    sizes = (
        (len(graph.edges), predictor.MAX_EDGES, "links"),
        (int(np.count_nonzero(graph.degree)), predictor.MAX_NODES, "linked nodes"),
        (
            graph.two_step_walks,
            predictor.MAX_TWO_STEP_WALKS,
            "walks of two steps (the sum of squared degrees)",
        ),
    )
    for size, limit, counted in sizes:
        if size > limit:
            raise UserError(f"{what} has more than the limit of {limit:,} {counted}. Use a part of it.")


def likeliest(
    graph: Graph,
    names: Sequence[str],
    count: int,
    method: str = "full",
    report: Callable[[float], None] | None = None,
    settled: Collection[tuple[str, str]] = (),
    agreement: SiteAgreement | None = None,
) -> list[Suggestion]:
    """`settled` pairs, with their names in order, are left out.

    Where two devices' readings can be compared, their agreement counts as much as the graph's model.
    It counts alone if the graph is too small to learn from.
    """
    pairs = candidates(graph)
    if agreement:
        agreeing = np.array(list(agreement.closest()), np.int64).reshape(-1, 2)
        pairs = Graph.of(graph.size, np.vstack([pairs, agreeing[~graph.has(agreeing)]]), directed=False).edges
    if settled:
        pairs = pairs[np.array([tuple(sorted((names[a], names[b]))) not in settled for a, b in pairs], bool)]
    chance = predictor.probabilities(graph, pairs, method, report)
    if agreement:
        for one in np.unique(pairs[:, 0]).tolist():
            rows = np.flatnonzero(pairs[:, 0] == one)
            shares = agreement.shares(one, pairs[rows, 1])
            combined = (shares + chance[rows]) / 2 if predictor.can_learn(graph) else shares
            chance[rows] = np.where(np.isnan(shares), chance[rows], combined)
    best = np.argsort(-chance, kind="stable")[:count]

    def reason(a: int, b: int) -> str:
        return "; ".join(
            filter(None, (agreement.in_words(a, b) if agreement else "", _paths_in_words(graph, names, a, b)))
        )

    return [
        Suggestion(names[a], names[b], probability, reason(a, b))
        for (a, b), probability in zip(pairs[best].tolist(), chance[best].tolist(), strict=True)
    ]


def site_graph(social_graph: RelationshipGraph) -> Graph:
    """Its close relationships. Those that every pair of one owner holds say nothing of any one pair."""
    edges, count = [np.empty((0, 2), np.int64)], 0
    for a, b, _ in social_graph.close_pairs():
        edges.append(np.column_stack([a, b])[a < b])
        if (count := count + len(edges[-1])) > predictor.MAX_EDGES:
            break
    graph = Graph.of(max(len(social_graph.profiles), 1), np.vstack(edges), directed=False)
    require_within_limits(graph, "the site")
    return graph


def opens_access(social_graph: RelationshipGraph, one: str, other: str) -> bool:
    return not (social_graph.may_answer(one, other) and social_graph.may_answer(other, one))


def _paths_in_words(graph: Graph, names: Sequence[str], a: int, b: int) -> str:
    paths = connecting_paths(graph, a, b)
    if not paths:
        return ""
    if len(paths[0]) == 1:
        more = f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else ""
        return f"both are related to {', '.join(names[node] for (node,) in paths[:_NAMED])}{more}"
    more = f", and {len(paths) - 1} more such" if paths[1:] else ""
    return f"three steps join them: {' – '.join(names[node] for node in (a, *paths[0], b))}{more}"
