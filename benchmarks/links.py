"""Link prediction on public graphs, as part of make bench-social."""

import time

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from benchmarks.figures import SHARED, Figures
from hushmote.ingest.files.edges import read_pairs
from hushmote.ingest.files.options import ReadOptions
from hushmote_models.links.graph import Graph, common_neighbour_sums
from hushmote_models.links.predictor import probabilities

_GRAPHS = SHARED / "data/graphs"


def measure(figures: Figures) -> None:
    figures.heading("Link prediction on undirected graphs (Zhang and Chen's, as split by Pan and others)")
    figures.score("links")
    with threadpool_limits(1):
        for name in ("celegans", "ns", "power", "usair"):
            _simpler_methods(figures, name)
        figures.heading("Link prediction on wiki_vote_directed (SNAP), a tenth of its edges hidden")
        _directed(figures)


def _simpler_methods(figures: Figures, name: str) -> None:
    results = []
    for path in sorted(_GRAPHS.glob(f"{name}_*_edges.csv")):
        edges = np.loadtxt(path, np.int64, delimiter=",", skiprows=1)
        asked = np.loadtxt(
            path.with_name(path.name.replace("edges", "pairs")), np.int64, delimiter=",", skiprows=1
        )
        graph, pairs = Graph.of(max(edges.max(), asked.max()) + 1, edges, directed=False), asked[:, :2]
        common = common_neighbour_sums(graph.either, graph.either, pairs, np.ones_like(graph.degree))
        results.append(
            [_auc(scores, asked[:, 2] == 1) for scores in (probabilities(graph, pairs, "paper"), common)]
        )
    paper, common = np.mean(results, axis=0)
    figures.report(
        f"{name}: AUC of the paper's method", f"{paper:.2f}, and of common neighbours {common:.2f}"
    )


def _directed(figures: Figures) -> None:
    names, numbers = np.unique(
        read_pairs(_GRAPHS / "wiki_vote_directed.csv.xz", ReadOptions()), return_inverse=True
    )
    whole, random = Graph.of(len(names), numbers.reshape(-1, 2), directed=True), np.random.default_rng(1)
    hidden = random.permutation(len(whole.edges))[: len(whole.edges) // 10]
    pairs = np.vstack([whole.edges[hidden], whole.unlinked_pairs(len(hidden), random)])
    graph, linked = whole.without(hidden), np.arange(len(pairs)) < len(hidden)
    figures.report("nodes and edges", f"{whole.size:,} and {len(whole.edges):,}")
    popular = np.diff(graph.outward.indptr)[pairs[:, 0]] * np.diff(graph.inward.indptr)[pairs[:, 1]]
    figures.report("AUC of out-degree times in-degree", _auc(popular, linked))
    for method, title in (("paper", "the paper's method (88 on its own data)"), ("full", "ours")):
        began_s = time.process_time()
        auc = _auc(probabilities(graph, pairs, method), linked)
        figures.report(f"AUC of {title}", f"{auc:.2f}, in {time.process_time() - began_s:.1f} s of CPU")


def _auc(scores: NDArray[np.floating], linked: NDArray[np.bool_]) -> float:
    """In percent. A tie counts as half."""
    count = int(linked.sum())
    return float(100 * (rankdata(scores)[linked].mean() - (count + 1) / 2) / (len(linked) - count))
