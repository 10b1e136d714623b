from itertools import permutations

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from hushmote_models.links import graph as graphs
from hushmote_models.links.features import all_features, paper_patterns
from hushmote_models.links.graph import FARTHEST, Graph, steps_apart
from hushmote_models.links.predictor import probabilities


def at_random(seed, directed, size=150, count=200):
    return Graph.of(size, np.random.default_rng(seed).integers(size, size=(count, 2)), directed)


def every_pair(graph):
    return np.array(list(permutations(range(graph.size), 2)))


def auc(graph, hidden, strangers, method="full"):
    chance = probabilities(graph, np.vstack([hidden, strangers]), method)
    return (np.sign(chance[: len(hidden), None] - chance[len(hidden) :]).mean() + 1) / 2


def with_a_tenth_hidden(whole):
    random = np.random.default_rng(0)
    hidden = random.permutation(len(whole.edges))[: len(whole.edges) // 10]
    return whole.without(hidden), whole.edges[hidden], whole.unlinked_pairs(1000, random)


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_patterns_are_those_of_the_dense_matrix(seed, monkeypatch):
    monkeypatch.setattr(graphs, "_CELLS", 3000)
    graph = at_random(seed, directed=True, count=400)
    pairs, matrix = every_pair(graph), graph.outward.toarray()
    dense = np.stack([matrix.T, matrix.T @ matrix, matrix @ matrix, matrix @ matrix @ matrix], axis=-1)
    assert (paper_patterns(graph, pairs) == (dense[*pairs.T] > 0)).all()


@pytest.mark.parametrize("seed", range(3))
def test_distances_are_those_of_a_plain_search(seed, monkeypatch):
    monkeypatch.setattr("hushmote_models.links.graph._WORDS", 1)
    graph = at_random(seed, directed=False)
    pairs = every_pair(graph)
    plain = np.minimum(shortest_path(graph.either)[*pairs.T], FARTHEST)
    assert (steps_apart(graph, pairs) == plain).all()


def test_an_undirected_pair_is_the_same_either_way_round():
    graph = at_random(0, directed=False)
    pairs = every_pair(graph)[::20]
    assert (all_features(graph, pairs) == all_features(graph, pairs[:, ::-1])).all()


def test_hidden_links_between_near_places_are_found():
    places = np.random.default_rng(0).random((150, 2))
    near = np.argwhere(np.linalg.norm(places[:, None] - places, axis=2) < 0.15)
    assert auc(*with_a_tenth_hidden(Graph.of(150, near, directed=False))) > 0.97


def test_nothing_is_found_in_a_random_graph():
    assert auc(*with_a_tenth_hidden(at_random(0, False, 300, 2000))) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("method", ["full", "paper"])
def test_reciprocity_is_learnt_where_it_is_the_only_clue(method):
    one_way = at_random(0, True, 200, 400).edges
    assert (
        auc(*with_a_tenth_hidden(Graph.of(200, np.vstack([one_way, one_way[:, ::-1]]), True)), method) > 0.9
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "edges",
    [
        [(0, 0)],
        [(0, 1)],
        [(0, leaf) for leaf in range(1, 60)],
        [(node, node + 1) for node in range(0, 80, 2)],
        list(permutations(range(12), 2)),
    ],
    ids=["loop", "one", "star", "couples", "complete"],
)
def test_odd_graphs_give_probabilities(edges, directed):
    chance = probabilities(Graph.of(90, np.array(edges), directed), np.array([(1, 2), (3, 88), (88, 89)]))
    assert ((chance >= 0) & (chance <= 1)).all()
