"""Matplotlib pictures of results: the figures of the reports.

A function named for a kind of result returns a whole figure. The others draw on `ax`, or on a new
figure, and return the axes. Blocks may come from `planted.load`, or from an AnnData on which
`tl.blocks` has run: nothing is solved again.
"""

from ._blocks import blocks, strengths
from ._features import features
from ._graphs import biclique_edges, clique_edges, cluster_weights
from ._groups import markers, tree
from ._heatmap import heatmap
from ._recovery import frames, low_rank, pursuit, robust_pca
from ._subspace import sparse_basis, sparse_vector
from ._tensors import component_entries, component_weights

__all__ = [
    "biclique_edges",
    "blocks",
    "clique_edges",
    "cluster_weights",
    "component_entries",
    "component_weights",
    "features",
    "frames",
    "heatmap",
    "low_rank",
    "markers",
    "pursuit",
    "robust_pca",
    "sparse_basis",
    "sparse_vector",
    "strengths",
    "tree",
]
