"""The theorems for cliques, bicliques and clusters. See docs/graph-theorems.md."""

from .biclique import check_biclique
from .clique import check_clique
from .clusters import check_clusters

__all__ = ["check_biclique", "check_clique", "check_clusters"]
