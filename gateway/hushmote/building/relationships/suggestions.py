"""Relationships that the site's graph seems to lack. A suggestion grants nothing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from hushmote.building.relationships.graph import RelationshipGraph
from hushmote.errors import UserError
from hushmote_models.links import predictor
from hushmote_models.links.graph import Graph
from hushmote_models.links.reasons import candidates, go_betweens

_NAMED = 3  # go-betweens in a reason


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
) -> list[Suggestion]:
    """`settled` pairs, with their names in order, are left out."""
    pairs = candidates(graph)
    if settled:
        pairs = pairs[np.array([tuple(sorted((names[a], names[b]))) not in settled for a, b in pairs], bool)]
    chance = predictor.probabilities(graph, pairs, method, report)
    best = np.argsort(-chance, kind="stable")[:count]
    return [
        Suggestion(names[a], names[b], probability, _reason(graph, names, a, b))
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


def _reason(graph: Graph, names: Sequence[str], a: int, b: int) -> str:
    paths = go_betweens(graph, a, b)
    if len(paths[0]) == 1:
        more = f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else ""
        return f"both are related to {', '.join(names[node] for (node,) in paths[:_NAMED])}{more}"
    more = f", and {len(paths) - 1} more such" if paths[1:] else ""
    return f"three steps join them: {' – '.join(names[node] for node in (a, *paths[0], b))}{more}"
