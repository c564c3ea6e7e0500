"""No biclique has over B edges: drop the edges that it cannot use, then bound a spectral norm."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..certificate import Certificate
from ..data import canonical
from ..digest import digest
from ..errors import require
from ..fields import Fields
from ..norms import MatrixBall, cholesky_norm_test
from ..rounding import below
from ..verdict import Verdict, relative_gap
from .claims import read_bound
from .graph import (
    NAME,
    SharedNodes,
    bipartite_edges,
    is_symmetric,
    only,
)

PEEL_ROUNDS = 16


def check_biclique(data: Any, certificate: Certificate) -> Verdict:
    same_nodes = isinstance(data, SharedNodes)
    edges = bipartite_edges(canonical(data.matrix if same_nodes else data, NAME), same_nodes)
    require(digest(edges) == str(certificate.digest), "the certificate is for other data")
    verdict = judge_biclique(edges, certificate)
    if same_nodes and not edges.diagonal().any():
        return replace(verdict, claim=f"{verdict.claim[:-1]}, with no node on both sides.")
    return verdict


def judge_biclique(edges: sp.csr_array, certificate: Certificate) -> Verdict:
    claim, arrays = Fields(certificate.claim, "the claim"), Fields(certificate.arrays, "the file")
    rows, cols = arrays.indices("rows", edges.shape[0]), arrays.indices("cols", edges.shape[1])
    for side, other, matrix in ((rows, cols, edges), (cols, rows, edges.T)):
        members = np.zeros(matrix.shape[1])
        members[other] = 1
        require(
            np.array_equal(np.flatnonzero(matrix @ members == other.size), side),
            "the stated rows and columns are not a maximal biclique",
        )

    size = rows.size * cols.size
    bound = read_bound(claim, size)
    least = _least_side(claim, "min_rows", rows.size), _least_side(claim, "min_cols", cols.size)
    core = occupied(peeled(folded(edges, least), bound, least))[0]
    values = arrays.floats("entries", core.shape[0] * core.shape[1] - core.nnz)
    if core.nnz:
        matrix = core.toarray()
        matrix[matrix == 0] = values
        witness = MatrixBall(matrix, matrix[:, :0], matrix.T[:, :0], 0.0)
        require(
            cholesky_norm_test(witness, below(math.sqrt(bound + 1))),
            "the witness's norm is above the bound",
        )
    claim.finish()
    arrays.finish()

    rest = "no biclique has more edges" if bound == size else f"none has over {bound:,} edges"
    if least != (1, 1):
        rest = f"among those of at least {least[0]:,} x {least[1]:,}, {rest}"
    sentence = f"The stated {rows.size:,} x {cols.size:,} block is a maximal biclique, and {rest}."
    return Verdict(True, sentence, gap=relative_gap(size, bound))


def _least_side(claim: Fields, name: str, stated: int) -> int:
    """The stated biclique must itself be one of those that the claim is about."""
    side = claim.number(name, 1, stated) if name in claim else 1.0
    require(side.is_integer(), "a least side is not a whole number")
    return int(side)


def folded(edges: sp.csr_array, least: tuple[int, int] = (1, 1)) -> sp.csr_array:
    """A symmetric matrix holds each bipartite component twice. This keeps one copy."""
    # With unequal least sides, a biclique's mirror image need not count.
    if least[0] != least[1] or not is_symmetric(edges):
        return edges
    from scipy.sparse.csgraph import connected_components

    count = edges.shape[0]
    indices = np.concatenate([edges.indices + count, edges.indices])
    pointers = np.concatenate([edges.indptr, edges.indptr[1:] + np.int64(edges.nnz)])
    cover = sp.csr_array((np.ones(indices.size), indices, pointers), shape=(2 * count, 2 * count))
    # The cover is symmetric, so its strong components are its components, and need no transpose.
    labels = connected_components(cover, connection="strong")[1]
    # Name each component by its first node, whatever order the library numbers them in.
    first = np.unique(labels, return_index=True)[1][labels]
    return only(edges, np.repeat(first[:count] <= first[count:], np.diff(edges.indptr)))


def peeled(edges: sp.csr_array, bound: int, least: tuple[int, int] = (1, 1)) -> sp.csr_array:
    """The edges that a biclique of more than `bound` edges, and these least sides, could use."""
    for _ in range(PEEL_ROUNDS):
        usable = degree_products(edges, least) > bound
        if usable.all():
            break
        edges = only(edges, usable)
    return edges


def degree_products(edges: sp.csr_array, least: tuple[int, int] = (1, 1)) -> np.ndarray:
    """For each edge, a bound on the size of the bicliques with these least sides that hold it."""
    row_degrees = np.diff(edges.indptr).astype(np.int64)
    col_degrees = np.bincount(edges.indices, minlength=edges.shape[1])
    widths = np.where(row_degrees < least[1], 0, row_degrees)
    heights = np.where(col_degrees < least[0], 0, col_degrees)
    return np.repeat(widths, row_degrees) * heights.take(edges.indices)


def occupied(edges: sp.csr_array) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
    """The matrix without its empty rows and columns, and the indices of the others."""
    rows = np.flatnonzero(np.diff(edges.indptr))
    cols = np.flatnonzero(np.bincount(edges.indices, minlength=edges.shape[1]))
    return edges[rows][:, cols], rows, cols
