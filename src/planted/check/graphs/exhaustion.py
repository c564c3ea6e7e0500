"""The checker's own search for a clique of over B nodes. See docs/graph-theorems.md.

A set of nodes is an integer with a bit for each, so the arithmetic is exact.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.sparse as sp

from ..errors import require
from .graph import among, only, row_of_each

MOST_NEIGHBOURS = 4096
"""The most later neighbours that a node may have, in a graph that is searched in parts."""

# A certificate can ask for only so much work: twice what `find_clique` allows its own search.
_MOST_STEPS, _STEPS_PER_EDGE = 2**25, 16
_PATHS_PER_STEP = 32
_TOO_LONG = "the search for a larger clique takes too long"

_PART_NODES = 2048
# The parts of a dense graph would each be nearly all of it.
_MOST_DENSE_NODES, _MOST_SPARSITY = 8192, 32
_BATCH_PATHS = 2**23


def require_no_larger_clique(
    edges: sp.csr_array, kept: np.ndarray, ranks: np.ndarray, bound: int
) -> None:
    """Reject on finding `bound` joined nodes among a kept node's later neighbours.

    Any ranks give a sound search, and those of peeling by degree give a short one.
    """
    steps_left = _MOST_STEPS + _STEPS_PER_EDGE * (edges.nnz // 2)
    core, order = among(edges, kept), np.argsort(ranks[kept], kind="stable")
    is_dense = kept.size <= _MOST_DENSE_NODES and kept.size**2 <= _MOST_SPARSITY * core.nnz
    parts: Iterable[tuple[np.ndarray, np.ndarray]]
    if kept.size <= _PART_NODES or is_dense:
        parts = [(core.astype(bool).toarray()[order][:, order], np.arange(kept.size))]
    else:
        later = _later_neighbours(core, order)
        possible, steps_left = _possible_firsts(later, bound, steps_left)
        parts = _parts(later, possible)
    for joined, firsts in parts:
        search = _Search(joined)
        for first in firsts.tolist():
            steps_left = search.exhaust(first, bound, steps_left)


def _later_neighbours(core: sp.csr_array, order: np.ndarray) -> sp.csr_array:
    """The upper triangle of the graph in this order."""
    places = np.argsort(order).astype(core.indices.dtype)
    later = only(core, places.take(core.indices) > np.repeat(places, np.diff(core.indptr)))[order]
    require(
        np.diff(later.indptr).max() <= MOST_NEIGHBOURS, "a node has too many neighbours to search"
    )
    return sp.csr_array((later.data, places.take(later.indices), later.indptr), shape=core.shape)


def _possible_firsts(later: sp.csr_array, bound: int, steps_left: int) -> tuple[np.ndarray, int]:
    """The nodes that could begin a clique of over `bound`, and the steps then left.

    Between a clique's first and last nodes lie all the others, each on a path of two edges.
    """
    degrees = np.diff(later.indptr)
    firsts, possible = np.flatnonzero(degrees >= bound), np.zeros(degrees.size, bool)
    path_counts = (later @ degrees.astype(np.float64))[firsts]
    steps_left -= int(path_counts.sum()) // _PATHS_PER_STEP
    require(steps_left >= 0, _TOO_LONG)
    for group in _split(firsts, path_counts, _BATCH_PATHS):
        rows = later[group]
        paths = rows + rows.multiply(rows @ later)
        possible[group[row_of_each(paths)[paths.data >= bound]]] = True
    return np.flatnonzero(possible), steps_left


def _parts(later: sp.csr_array, firsts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Dense subgraphs that hold some `firsts` with all their later neighbours, and their places."""
    for group in _split(firsts, np.diff(later.indptr)[firsts], _PART_NODES):
        nodes = np.union1d(group, later[group].indices)
        upper = among(later, nodes).astype(bool).toarray()
        yield upper | upper.T, np.searchsorted(nodes, group)


def _split(nodes: np.ndarray, costs: np.ndarray, most: int) -> list[np.ndarray]:
    return np.split(nodes, np.flatnonzero(np.diff(np.cumsum(costs) // most)) + 1)


class _Search:
    """Branch and bound on a few thousand nodes. Lists count from 1, as `bit_length` does."""

    def __init__(self, joined: np.ndarray) -> None:
        everyone = (1 << len(joined)) - 1
        self._bit = [0, *(1 << node for node in range(len(joined)))]
        rows = np.packbits(joined, axis=1, bitorder="little")
        self._joined = [0, *(int.from_bytes(row.tobytes(), "little") for row in rows)]
        self._apart = [everyone ^ a ^ b for a, b in zip(self._joined, self._bit, strict=True)]

    def exhaust(self, first: int, bound: int, steps_left: int) -> int:
        """Reject if this node begins a clique of over `bound`. Returns the steps then left."""
        bit, joined, apart = self._bit, self._joined, self._apart
        # Each entry asks for `wanted` joined nodes of `seen | rest`, with at least one in `rest`.
        stack = [(bound + 1, -bit[first + 1] << 1, bit[first + 1])]
        while stack:
            wanted, seen, rest = stack.pop()
            require(wanted > 1, "the graph has a clique above the bound")
            node = rest.bit_length()
            if rest != bit[node]:
                stack.append((wanted, seen | bit[node], rest ^ bit[node]))
            candidates = uncoloured = seen & joined[node]
            count = candidates.bit_count()
            steps_left -= 1 + count
            require(steps_left >= 0, _TOO_LONG)
            if count < wanted - 1:
                continue
            # A clique has at most one node of each colour, so one of the others is uncoloured.
            for _ in range(wanted - 2):
                free = uncoloured
                while free:
                    node = free.bit_length()
                    uncoloured ^= bit[node]
                    free &= apart[node]
            if uncoloured:
                stack.append((wanted - 1, candidates ^ uncoloured, uncoloured))
        return steps_left
