"""The canonical forms of a graph: its edges, its edges between two sides, and its weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..data import Stored, entries
from ..errors import InputError

NAME = "the adjacency matrix"

# Enough for similarities that were computed in float32, one triangle at a time.
_ASYMMETRY = 1e-6


@dataclass(frozen=True)
class SharedNodes:
    """An adjacency matrix whose rows and columns are known to be the same nodes."""

    matrix: Any


def undirected_edges(matrix: Stored) -> sp.csr_array:
    """Ones at the edges of a symmetric adjacency matrix, without its self-loops."""
    _require_square(matrix)
    edges = _without_loops(_ones(matrix))
    if not is_symmetric(edges):
        raise _asymmetric(edges - edges.T, 0, "A + A.T")
    return edges


def bipartite_edges(matrix: Stored, same_nodes: bool) -> sp.csr_array:
    """Ones at the edges from rows to columns. A node that is on both sides has no self-loop."""
    edges = _ones(matrix)
    return _without_loops(edges) if same_nodes and is_symmetric(edges) else edges


def require_symmetric_weights(matrix: Stored) -> None:
    _require_square(matrix)
    if isinstance(matrix, np.ndarray) and np.array_equal(matrix, matrix.T):
        return
    difference = 0.5 * matrix - 0.5 * matrix.T
    tolerance = _ASYMMETRY * np.abs(entries(matrix)).max(initial=0)
    if abs(difference).max() > tolerance:
        raise _asymmetric(difference, tolerance, "(A + A.T) / 2")


def is_symmetric(edges: sp.csr_array) -> bool:
    if edges.shape[0] != edges.shape[1]:
        return False
    # One byte for each value halves the time of the transposition.
    marks = np.ones(edges.nnz, bool), edges.indices, edges.indptr
    return have_same_pattern(edges, sp.csr_array(marks, shape=edges.shape).tocsc())


def have_same_pattern(first: Any, second: Any) -> bool:
    """Whether two compressed matrices have the same pointers and indices."""
    return np.array_equal(first.indptr, second.indptr) and np.array_equal(
        first.indices, second.indices
    )


def as_csr(matrix: Stored) -> sp.csr_array:
    """Indices are fresh and of the narrowest width, so that each kernel is compiled once."""
    if isinstance(matrix, np.ndarray):
        at = np.flatnonzero(matrix != 0)
        starts = np.arange(len(matrix) + 1) * matrix.shape[1]
        pointers = np.searchsorted(at, starts)
        values, cols = matrix.take(at), at - np.repeat(starts[:-1], np.diff(pointers))
    else:
        values, cols, pointers = matrix.data, matrix.indices, matrix.indptr
    index = np.int32 if cols.size < 2**31 else np.int64
    return sp.csr_array((values, cols.astype(index), pointers.astype(index)), shape=matrix.shape)


def row_of_each(edges: sp.csr_array) -> np.ndarray:
    return np.repeat(np.arange(edges.shape[0], dtype=edges.indices.dtype), np.diff(edges.indptr))


def only(edges: sp.csr_array, keep: np.ndarray) -> sp.csr_array:
    """The edges that `keep` marks, in a matrix of the same shape."""
    at = np.flatnonzero(keep)
    pointers = np.searchsorted(at, edges.indptr).astype(edges.indptr.dtype)
    return sp.csr_array((edges.data.take(at), edges.indices.take(at), pointers), shape=edges.shape)


def among(edges: sp.csr_array, nodes: np.ndarray) -> sp.csr_array:
    """The graph on these nodes, which are increasing."""
    return edges if nodes.size == edges.shape[0] else edges[nodes][:, nodes]


def _ones(matrix: Stored) -> sp.csr_array:
    if entries(matrix).min(initial=0) < 0:
        raise InputError(
            f"{NAME} has negative entries, and any nonzero is an edge; give A > 0 or A != 0"
        )
    edges = as_csr(matrix)
    edges.data = np.ones(edges.nnz)
    return edges


def _without_loops(edges: sp.csr_array) -> sp.csr_array:
    return only(edges, row_of_each(edges) != edges.indices) if edges.diagonal().any() else edges


def _require_square(matrix: Stored) -> None:
    rows, cols = matrix.shape
    if rows != cols:
        remedy = "edges as a list of tuples" if cols <= 3 else "rows and columns to find_biclique"
        raise InputError(f"{NAME} is {rows:,} x {cols:,}, and must be square; or give {remedy}")


def _asymmetric(difference: Stored, tolerance: float, remedy: str) -> InputError:
    rows, cols = (abs(difference) > tolerance).nonzero()
    return InputError(
        f"{NAME} is not symmetric: {rows.size // 2:,} of its pairs of entries differ, the first at "
        f"row {rows[0]}, column {cols[0]} (counting from 0); give an undirected graph, such as "
        f"{remedy}, or read a file of edges with --layout edges"
    )
