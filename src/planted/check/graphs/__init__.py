"""The theorems for cliques, bicliques and clusters. See docs/graph-theorems.md."""

from .biclique import check_biclique, degree_products, folded, judge_biclique, occupied, peeled
from .clique import check_clique, judge_clique
from .clusters import check_clusters, judge_clusters, symmetric_part, total_density
from .exhaustion import MOST_NEIGHBOURS
from .graph import (
    NAME,
    SharedNodes,
    among,
    as_csr,
    bipartite_edges,
    have_same_pattern,
    is_symmetric,
    only,
    require_symmetric_weights,
    undirected_edges,
)

__all__ = [
    "MOST_NEIGHBOURS",
    "NAME",
    "SharedNodes",
    "among",
    "as_csr",
    "bipartite_edges",
    "check_biclique",
    "check_clique",
    "check_clusters",
    "degree_products",
    "folded",
    "have_same_pattern",
    "is_symmetric",
    "judge_biclique",
    "judge_clique",
    "judge_clusters",
    "occupied",
    "only",
    "peeled",
    "require_symmetric_weights",
    "symmetric_part",
    "total_density",
    "undirected_edges",
]
