"""Computes the features of pairs of nodes. A node's name or number is no part of it."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from hushmote_models.links.graph import (
    FARTHEST,
    Graph,
    Pairs,
    Values,
    common_neighbour_sums,
    scaled,
    steps_apart,
    three_steps,
    triangles,
)

Columns = Iterator[NDArray[Any]]

_SKETCH = 64
_WALKS = (2, 4, 8, 16, 32)
_RANKS = (2, 4, 8, 16, 32)


def paper_patterns(graph: Graph, pairs: Pairs) -> Values:
    """Whether each holds for a → b: reciprocity, a common source, transitivity, and three hops."""
    out, into, ones = graph.outward, graph.inward, np.ones_like(graph.degree)
    counts = [
        graph.has(pairs[:, ::-1]),
        common_neighbour_sums(into, into, pairs, ones),
        common_neighbour_sums(out, into, pairs, ones),
        three_steps(out, out, into, pairs),
    ]
    return (np.column_stack(counts) > 0).astype(np.float32)


def all_features(graph: Graph, pairs: Pairs) -> Values:
    # The less linked node comes first, so that a, b and b, a are the same pair.
    rank = np.argsort(np.argsort(graph.degree, kind="stable"))
    turned = rank[pairs[:, 0]] > rank[pairs[:, 1]]
    plain = np.where(turned[:, None], pairs[:, ::-1], pairs)
    groups = [
        (column[end] for column in _of_nodes(graph) for end in (pairs if graph.directed else plain).T),
        _near(graph, plain),
        _far(graph, plain),
        _diffused(graph, plain),
        _factored(graph, pairs if graph.directed else plain),
        _directed(graph, pairs) if graph.directed else (),
    ]
    return np.array([column for group in groups for column in group], np.float32).T


def _squashed(values: Values, small: float) -> Values:
    """A logarithm that starts at zero, since counts of walks span many powers of ten."""
    return np.asarray(np.arcsinh(values / small))


def _inverse(values: Values) -> Values:
    return np.asarray(1 / np.maximum(values, 1), np.float32)


def _of_nodes(graph: Graph) -> Columns:
    matrix, degree, inverse = graph.either, graph.degree, _inverse(graph.degree)
    yield np.log1p(degree)
    yield 1 / (1 + degree)
    yield matrix @ np.log1p(degree) * inverse
    yield np.log1p(matrix @ degree * inverse)
    yield np.log1p(matrix @ inverse)
    yield np.log1p(matrix @ (matrix @ degree * inverse) * inverse)
    closed = 2 * triangles(graph)
    yield np.log1p(closed)
    yield closed * _inverse(degree * (degree - 1))


def _near(graph: Graph, pairs: Pairs) -> Columns:
    """Common neighbours and paths of three steps, each also with less weight on well linked go-betweens."""
    matrix, degree, inverse = graph.either, graph.degree, _inverse(graph.degree)
    low, high = inverse[pairs.T]
    worth = np.column_stack([np.ones_like(degree), 1 / np.log(2 + degree), inverse])
    common, adamic_adar, allocated = common_neighbour_sums(matrix, matrix, pairs, worth).T
    yield from (np.log1p(common), common > 0, common * low, common * high)
    yield np.log1p(adamic_adar)
    yield from (_squashed(allocated, 0.02), _squashed(allocated * low, 0.003))
    for weights, small in ((np.ones_like(degree), 1), (np.sqrt(inverse), 0.03), (inverse, 0.001)):
        step = scaled(matrix, weights)
        paths = three_steps(step, matrix, step, pairs)
        yield from (_squashed(paths, small), _squashed(paths * low * high, small / 30))


def _far(graph: Graph, pairs: Pairs) -> Columns:
    part = connected_components(graph.either, connection="strong")[1]
    joined = part[pairs[:, 0]] == part[pairs[:, 1]]
    steps = np.full(len(pairs), FARTHEST)
    steps[joined] = steps_apart(graph, pairs[joined])
    sizes = np.log(np.bincount(part))[part[pairs]]
    yield from (joined, np.log(steps), 1 / steps, sizes.min(axis=1), sizes.max(axis=1))


def _dots(one: Values, other: Values, pairs: Pairs) -> Values:
    return np.asarray(np.einsum("ij,ij->i", one[pairs[:, 0]], other[pairs[:, 1]]))


def _diffused(graph: Graph, pairs: Pairs) -> Columns:
    """Random values spread along the edges. Nodes of one community end up with the same."""
    degree = graph.degree[:, None]
    values = np.random.default_rng(0).standard_normal((graph.size, _SKETCH), np.float32) / np.sqrt(degree + 1)
    for step in range(1, _WALKS[-1] + 1):
        values = (graph.either @ values + values) / (degree + 1)
        if step in _WALKS:
            values -= (degree.T @ values) / max(degree.sum(), 1)
            lengths = np.sqrt(np.einsum("ij,ij->i", values, values)) + 1e-12
            yield np.arctanh(
                0.999 * np.clip(_dots(values, values, pairs) / lengths[pairs].prod(axis=1), -1, 1)
            )


def _factored(graph: Graph, pairs: Pairs) -> Columns:
    """The adjacency matrix as its few strongest patterns would have it."""
    out, into = graph.outward, graph.inward
    degrees = np.array([np.diff(out.indptr), np.diff(into.indptr)], np.float32)
    # As it is, and with the hubs toned down.
    for left, right in (np.ones_like(degrees), 1 / np.sqrt(degrees + graph.degree.mean())):
        forth, back = scaled(out, right), scaled(into, left)
        basis = np.random.default_rng(0).standard_normal((graph.size, _RANKS[-1] + 8), np.float32)
        for _ in range(3):
            basis = _orthonormal(right[:, None] * (back @ (left[:, None] * (forth @ basis))))
        image = left[:, None] * (forth @ basis)
        turn = np.linalg.eigh(image.T @ image)[1][:, ::-1]
        u, v = (image @ turn / left[:, None])[pairs[:, 0]], (basis @ turn / right[:, None])[pairs[:, 1]]
        total = np.cumsum(u * v, axis=1)
        for rank in _RANKS:
            yield _squashed(total[:, rank - 1], 0.01)


def _orthonormal(columns: Values) -> Values:
    """Several times quicker than QR for a tall matrix."""
    wide = columns.astype(np.float64)
    sizes, turn = np.linalg.eigh(wide.T @ wide)
    return np.asarray(wide @ (turn / np.sqrt(np.maximum(sizes, sizes[-1] * 1e-12 + 1e-30))), np.float32)


def _directed(graph: Graph, pairs: Pairs) -> Columns:
    out, into, inverse = graph.outward, graph.inward, _inverse(graph.degree)
    yield graph.has(pairs[:, ::-1])
    for matrix in (out, into, csr_array(out.multiply(into))):
        yield from np.log1p(np.diff(matrix.indptr))[pairs.T]
    for one, other in product((out, into), repeat=2):
        common, allocated = common_neighbour_sums(
            one, other, pairs, np.column_stack([np.ones_like(inverse), inverse])
        ).T
        yield from (np.log1p(common), _squashed(allocated, 0.02))
    root = np.sqrt(inverse)
    for second in (out, into):
        yield _squashed(three_steps(scaled(out, root), second, scaled(into, root), pairs), 0.03)
