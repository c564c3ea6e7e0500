"""The order of removal by least degree, in which every clique search here works.

This is the degeneracy order of Matula and Beck (1983).
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..._linalg.jit import kernel


@dataclass(frozen=True)
class Peeling:
    """The nodes from the last removed to the first. A node's place in that order is its *depth*.

    Attributes:
        nodes: The node at each depth.
        depths: Each node's depth.
        degrees: At each depth, the number of *inner* neighbours, which are those of less depth.
    """

    nodes: np.ndarray
    depths: np.ndarray
    degrees: np.ndarray

    @classmethod
    def of(cls, edges: sp.csr_array) -> "Peeling":
        degrees = np.diff(edges.indptr).astype(np.int32)
        # NumPy sorts narrow integers in linear time.
        order = np.argsort(degrees.astype(np.min_scalar_type(degrees.max())), kind="stable")
        ranks = np.empty_like(degrees)
        ranks[order] = np.arange(order.size)
        counts, order = np.bincount(degrees), order.astype(np.int32)
        starts = (np.cumsum(counts) - counts).astype(np.int32)
        _smallest_last(edges.indptr, edges.indices, order, ranks, degrees, starts)
        return cls(order[::-1].copy(), order.size - 1 - ranks, degrees[order[::-1]])

    def core(self, size: int) -> np.ndarray:
        """The nodes that a clique of more than `size` could use. They are the innermost."""
        enough = np.flatnonzero(self.degrees >= size)
        return self.nodes[: enough[-1] + 1 if enough.size else 0]

    def innermost_clique(self) -> np.ndarray:
        return self.nodes[: np.count_nonzero(self.degrees == np.arange(self.nodes.size))]

    def inner_neighbours(self, edges: sp.csr_array, size: int) -> tuple[np.ndarray, np.ndarray]:
        """For `core(size)`, as CSR row pointers and sorted indices, with depths for nodes."""
        core = self.core(size)
        pointers = np.concatenate([[0], np.cumsum(self.degrees[: core.size], dtype=np.int64)])
        inner = np.empty(pointers[-1], np.int32)
        _list_inner(edges.indptr, edges.indices, core, self.depths, pointers.copy(), inner)
        return pointers, inner


@kernel
def _smallest_last(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    degrees: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Remove a node of least degree until none is left, in place and in linear time.

    `order` comes sorted by degree, `ranks` is its inverse, and degree d begins at `starts[d]`. They
    end as the order of removal, and `degrees` as each node's degree at its removal.
    """
    for step in range(order.size):
        node = order[step]
        for at in range(pointers[node], pointers[node + 1]):
            other = neighbours[at]
            rank = ranks[other]
            if rank > step:
                degree = degrees[other]
                front = starts[degree] if starts[degree] > step else step + 1
                displaced = order[front]
                order[front], order[rank] = other, displaced
                ranks[displaced], ranks[other] = rank, front
                starts[degree], degrees[other] = front + 1, degree - 1


@kernel
def _list_inner(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    core: np.ndarray,
    depths: np.ndarray,
    ends: np.ndarray,
    inner: np.ndarray,
) -> None:
    for depth in range(core.size):
        for at in range(pointers[core[depth]], pointers[core[depth] + 1]):
            outer = depths[neighbours[at]]
            if depth < outer < core.size:
                inner[ends[outer]] = depth
                ends[outer] += 1
