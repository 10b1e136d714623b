"""Learns from a graph itself: some edges are hidden, and a model learns to tell them from unlinked pairs."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from hushmote_models import logistic
from hushmote_models.links.features import all_features, paper_patterns
from hushmote_models.links.graph import Graph, Pairs, Values, common_neighbour_sums
from hushmote_models.links.network import fit_network
from hushmote_models.logistic import Floats

FEWEST_EDGES = 30  # and as many unlinked pairs, to learn from
MAX_NODES = 30_000
MAX_EDGES = 300_000
MAX_TWO_STEP_WALKS = 300_000_000

_FOLDS = 10
_MOST_ROUNDS = 30
_ENOUGH_HIDDEN = 12_000
_MOST_IN_A_ROUND = 6000
_WALKS_IN_ALL_ROUNDS = 100_000_000
_STRANGERS_EACH = 2
_PAIRS_AT_ONCE = 100_000

Report = Callable[[float], None]

_ROWS_AT_ONCE = 256
_MOST_FOR_A_NODE = 30
_MOST = 100_000
_THREE_STEPS_UP_TO = 300_000_000  # nodes times edges


def can_learn(graph: Graph) -> bool:
    nodes = int(np.count_nonzero(graph.degree))
    possible = nodes * (nodes - 1) // (1 if graph.directed else 2)
    return min(len(graph.edges), possible - len(graph.edges)) >= FEWEST_EDGES


def probabilities(graph: Graph, pairs: Pairs, method: str = "full", report: Report | None = None) -> Floats:
    """For pairs of which half are linked. An edge of the graph gets 1, and a node with itself gets 0."""
    chance = graph.has(pairs).astype(np.float64)
    unknown = np.flatnonzero((chance == 0) & (pairs[:, 0] != pairs[:, 1]))
    if len(unknown):
        judge = _learn(graph, method, report or (lambda fraction: None))
        for some in np.array_split(unknown, len(unknown) // _PAIRS_AT_ONCE + 1):
            chance[some] = judge(pairs[some])
    return chance


def _learn(graph: Graph, method: str, report: Report) -> Callable[[Pairs], Floats]:
    if not can_learn(graph):
        return lambda pairs: _shared_neighbours(graph, pairs)
    random = np.random.default_rng(0)
    describe = paper_patterns if method == "paper" else all_features
    rounds = [(describe(rest, pairs), linked) for rest, pairs, linked in _rounds(graph, random, report)]
    features, linked = (np.concatenate(parts) for parts in zip(*rounds, strict=True))
    logits = (
        _regression(features, linked) if method == "paper" else fit_network(features, linked, random).logits
    )
    to_even_odds = np.log((np.count_nonzero(~linked) + 1) / np.count_nonzero(linked))
    return lambda pairs: 0.5 + 0.5 * np.tanh((logits(describe(graph, pairs)) + to_even_odds) / 2)


def _rounds(
    graph: Graph, random: np.random.Generator, report: Report
) -> Iterator[tuple[Graph, Pairs, NDArray[np.bool_]]]:
    """Each hides a tenth of the edges or less, so that what is left looks like the whole."""
    count = len(graph.edges)
    each = min(count // _FOLDS, _MOST_IN_A_ROUND)
    rounds = min(_MOST_ROUNDS, -(-_ENOUGH_HIDDEN // each), _WALKS_IN_ALL_ROUNDS // graph.two_step_walks + 1)
    order = np.concatenate([random.permutation(count)[: each * _FOLDS] for _ in range(0, rounds, _FOLDS)])
    for number in range(rounds):
        hidden = order[number * each : (number + 1) * each]
        pairs = np.vstack([graph.edges[hidden], graph.unlinked_pairs(each * _STRANGERS_EACH, random)])
        yield graph.without(hidden), pairs, np.arange(len(pairs)) < each
        report((number + 1) / (rounds + 1))


def _regression(features: Values, linked: NDArray[np.bool_]) -> Callable[[Values], Floats]:
    weights = logistic.fit(features.astype(np.float64), linked.astype(np.intp), 2)
    return lambda rows: logistic.logits(weights, rows.astype(np.float64))[:, 1]


def _shared_neighbours(graph: Graph, pairs: Pairs) -> Floats:
    """For a graph with too little to learn from: the share of the pair's neighbours that both have."""
    common = common_neighbour_sums(graph.either, graph.either, pairs, np.ones_like(graph.degree))
    return np.asarray((common + 0.5) / (graph.degree[pairs].sum(axis=1) - common + 1), np.float64)


def candidates(graph: Graph) -> Pairs:
    """The unlinked pairs worth scoring, in an undirected graph.

    For each node, they are those that the most walks of two steps lead to, or in a smaller graph of three.
    """
    found = [np.empty((0, 2), np.int64)]
    matrix, most = graph.either, min(_MOST_FOR_A_NODE, _MOST // graph.size + 1, graph.size)
    damped = matrix.multiply(1 / np.maximum(graph.degree, 1)).tocsr()
    for start in range(0, graph.size, _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, graph.size))
        two = damped[rows] @ damped
        reach = two @ damped + two if graph.size * len(graph.edges) <= _THREE_STEPS_UP_TO else two
        walks = reach.toarray() * graph.degree
        walks[matrix[rows].nonzero()] = walks[rows - start, rows] = 0
        best = np.argpartition(-walks, most - 1, axis=1)[:, :most]
        row, place = np.nonzero(np.take_along_axis(walks, best, axis=1))
        found.append(np.column_stack([rows[row], best[row, place]]))
    return Graph.of(graph.size, np.vstack(found), directed=False).edges


def connecting_paths(graph: Graph, one: int, other: int) -> list[tuple[int, ...]]:
    """The inner nodes of every path of two steps, or if there is none, of three. The least linked first."""
    own, others = graph.either[[one]].indices, graph.either[[other]].indices
    paths: list[tuple[int, ...]] = [(node,) for node in np.intersect1d(own, others).tolist()]
    if not paths:
        rows, columns = graph.either[own][:, others].nonzero()
        paths = list(zip(own[rows].tolist(), others[columns].tolist(), strict=True))
    return sorted(paths, key=lambda path: graph.degree[list(path)].sum())
