"""A graph with numbered nodes, and the walks and distances that the features are made of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Pairs = NDArray[np.int64]  # [pairs, 2]
Values = NDArray[np.float32]

_CELLS = 4_000_000  # of two-step walks, held at a time

FARTHEST = 24
_WORDS = 500_000  # of 64 bits, held at a time


@dataclass(frozen=True)
class Graph:
    size: int
    edges: Pairs  # in order, each once, and the lower node first unless it is directed
    directed: bool

    @classmethod
    def of(cls, size: int, edges: Pairs, directed: bool) -> "Graph":
        """Leaves out repeats, and edges from a node to itself."""
        keys = np.unique(cls(size, edges, directed).keys(edges[edges[:, 0] != edges[:, 1]]))
        return cls(size, np.column_stack(np.divmod(keys, size)), directed)

    def keys(self, pairs: Pairs) -> NDArray[np.int64]:
        a, b = (pairs if self.directed else np.sort(pairs, axis=1)).T
        return np.asarray(a * self.size + b)

    def has(self, pairs: Pairs) -> NDArray[np.bool_]:
        held, asked = np.r_[self.keys(self.edges), self.size**2], self.keys(pairs)
        return np.asarray(held[np.searchsorted(held, asked)] == asked)

    def without(self, hidden: NDArray[np.intp]) -> "Graph":
        return Graph(self.size, np.delete(self.edges, hidden, axis=0), self.directed)

    def unlinked_pairs(self, count: int, random: np.random.Generator) -> Pairs:
        """Unlinked pairs, drawn evenly from the nodes that have an edge. Fewer if there are hardly any."""
        nodes = np.flatnonzero(self.degree)
        taken = len(self.edges) * (1 if self.directed else 2) / len(nodes) ** 2
        drawn = random.choice(nodes, (int(1.2 * count / max(1 - taken, 0.02)) + 20, 2))
        return np.asarray(drawn[(drawn[:, 0] != drawn[:, 1]) & ~self.has(drawn)][:count])

    @cached_property
    def outward(self) -> csr_array:
        return self._matrix(self.edges) if self.directed else self.either

    @cached_property
    def inward(self) -> csr_array:
        return self._matrix(self.edges[:, ::-1]) if self.directed else self.either

    @cached_property
    def either(self) -> csr_array:
        return self._matrix(np.vstack([self.edges, self.edges[:, ::-1]]))

    @cached_property
    def degree(self) -> Values:
        return np.asarray(np.diff(self.either.indptr), np.float32)

    @property
    def two_step_walks(self) -> int:
        """What the work on a graph grows with."""
        return int(np.square(self.degree, dtype=np.float64).sum())

    def _matrix(self, pairs: Pairs) -> csr_array:
        matrix = csr_array((np.ones(len(pairs), np.float32), pairs.T.astype(np.int32)), (self.size,) * 2)
        matrix.data[:] = 1
        return matrix


def scaled(matrix: csr_array, weights: Values) -> csr_array:
    """With each column multiplied by its node's weight."""
    return csr_array((matrix.data * weights[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)


def common_neighbour_sums(one: csr_array, other: csr_array, pairs: Pairs, weights: Values) -> Values:
    """Sums weights over the nodes that are in both the first's row of `one` and the second's of `other`."""
    work = int(np.diff(one.indptr)[pairs[:, 0]].sum() + np.diff(other.indptr)[pairs[:, 1]].sum())
    parts = np.array_split(pairs, work // _CELLS + 1)
    return np.concatenate([one[part[:, 0]].multiply(other[part[:, 1]]) @ weights for part in parts])


def three_steps(first: csr_array, second: csr_array, back: csr_array, pairs: Pairs) -> Values:
    """Sums the walks that leave a pair's first node by two matrices, and end in the other's row of `back`."""
    sums = np.zeros(len(pairs), np.float32)
    starts, row = np.unique(pairs[:, 0], return_inverse=True)
    order, size = np.argsort(row), first.shape[0]
    batch, at_once = max(_CELLS // size, 1), _CELLS // int(np.diff(back.indptr).max() + 1) + 1
    for start in range(0, len(starts), batch):
        reach = (first[starts[start : start + batch]] @ second).toarray().ravel()
        inside = order[slice(*np.searchsorted(row[order], [start, start + batch]))]
        for some in np.array_split(inside, len(inside) // at_once + 1):
            last = back[pairs[some, 1]]
            last.data *= reach[np.repeat((row[some] - start) * size, np.diff(last.indptr)) + last.indices]
            sums[some] = last @ np.ones(size, np.float32)
    return sums


def triangles(graph: Graph) -> Values:
    """At each node, whatever their direction."""
    matrix = graph.either
    parts = np.array_split(np.arange(graph.size), graph.two_step_walks // _CELLS + 1)
    rows = (matrix[part] for part in parts)
    return np.concatenate([(some @ matrix).multiply(some).sum(axis=1) / 2 for some in rows])


def steps_apart(graph: Graph, pairs: Pairs) -> NDArray[np.intp]:
    """The shortest path of each pair, up to FARTHEST and ignoring direction. Pass only connected pairs.

    A breadth-first search starts from many nodes at once, with a bit for each.
    """
    # With the best linked first, the nodes that have a kth neighbour are a slice.
    order = np.argsort(-graph.degree, kind="stable")
    place, matrix = np.argsort(order), graph.either
    counts = np.searchsorted(-graph.degree[order], -np.arange(graph.degree.max()))
    firsts, neighbours = matrix.indptr[order], place[matrix.indices]
    slots = [neighbours[firsts[:count] + k] for k, count in enumerate(counts.tolist())]

    steps = np.full(len(pairs), FARTHEST)
    sources, number = np.unique(place[pairs[:, 0]], return_inverse=True)
    batch = 64 * max(_WORDS // graph.size, 1)
    for start in range(0, len(sources), batch):
        own = sources[start : start + batch]
        bits = np.arange(len(own))
        reached = np.zeros((graph.size, (len(own) + 63) // 64 * 8), np.uint8)
        reached[own, bits // 8] = 1 << bits % 8
        words, waiting = reached.view(np.uint64), np.flatnonzero(number // batch == start // batch)
        for step in range(1, FARTHEST):
            before = words.copy()
            for slot in slots:
                words[: len(slot)] |= before.take(slot, axis=0)
            bit = number[waiting] - start
            found = reached[place[pairs[waiting, 1]], bit // 8] >> bit % 8 & 1 == 1
            steps[waiting[found]] = step
            if not len(waiting := waiting[~found]):
                break
    return steps
