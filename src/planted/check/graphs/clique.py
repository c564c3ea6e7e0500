"""No clique has over B nodes: peel by degree, then colour the rest, search it, or bound ϑ."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..certificate import Certificate
from ..data import canonical
from ..digest import digest
from ..errors import require
from ..fields import Fields
from ..norms import is_positive_definite
from ..verdict import Verdict, relative_gap
from .claims import read_bound
from .exhaustion import require_no_larger_clique
from .graph import NAME, among, undirected_edges


def check_clique(data: Any, certificate: Certificate) -> Verdict:
    edges = undirected_edges(canonical(data, NAME))
    require(digest(edges) == str(certificate.digest), "the certificate is for other data")
    return judge_clique(edges, certificate)


def judge_clique(edges: sp.csr_array, certificate: Certificate) -> Verdict:
    claim, arrays = Fields(certificate.claim, "the claim"), Fields(certificate.arrays, "the file")
    count = edges.shape[0]
    nodes = arrays.indices("nodes", count)
    links = np.bincount(edges[nodes].indices, minlength=count)
    require((links[nodes] == nodes.size - 1).all(), "the stated nodes are not a clique")
    require(links.max() < nodes.size, "the stated clique is not maximal")

    bound = read_bound(claim, nodes.size)
    ranks = arrays.floats("ranks", count)
    kept = _peel(edges, ranks, bound)
    witness = claim.choice("witness", ("colouring", "exhaustion", "matrix"))
    if witness == "colouring":
        _require_colouring(edges, kept, arrays.floats("colours", kept.size), bound)
    elif witness == "exhaustion":
        require_no_larger_clique(edges, kept, ranks, bound)
    else:
        _require_lovasz(among(edges, kept), arrays, bound)
    claim.finish()
    arrays.finish()

    rest = "no clique is larger" if bound == nodes.size else f"none has over {bound:,} nodes"
    sentence = f"The stated clique of size {nodes.size:,} is maximal, and {rest}."
    return Verdict(True, sentence, gap=relative_gap(nodes.size, bound))


def _peel(edges: sp.csr_array, ranks: np.ndarray, bound: int) -> np.ndarray:
    """The nodes that a clique of more than `bound` nodes could use."""
    degrees, kept = np.diff(edges.indptr), ranks >= ranks.size
    is_later = ranks.take(edges.indices) >= np.repeat(ranks, degrees)
    later, joined = np.zeros_like(degrees), degrees > 0
    later[joined] = np.add.reduceat(is_later, edges.indptr[:-1][joined], dtype=later.dtype)
    require((later[~kept] < bound).all(), "a peeled node has too many later neighbours")
    return np.flatnonzero(kept)


def _require_colouring(
    edges: sp.csr_array, kept: np.ndarray, colours: np.ndarray, bound: int
) -> None:
    require(np.unique(colours).size <= bound, "the colouring has too many colours")
    # NaN differs from every colour, and from itself.
    by_node = np.full(edges.shape[0], np.nan)
    by_node[kept] = colours
    require(
        (np.repeat(by_node, np.diff(edges.indptr)) != by_node.take(edges.indices)).all(),
        "the colouring gives two neighbours one colour",
    )


def _require_lovasz(core: sp.csr_array, arrays: Fields, bound: int) -> None:
    """(bound + 1) I - M is positive definite, where M is 1 on the edges and the diagonal."""
    count = core.shape[0]
    values = arrays.floats("entries", (count * (count - 1) - core.nnz) // 2)
    matrix = -core.toarray()
    matrix[np.tri(count, k=-1, dtype=bool) & (matrix == 0)] = -values
    np.fill_diagonal(matrix, bound)
    require(is_positive_definite(matrix, 0.0), "the witness has an eigenvalue above the bound")
