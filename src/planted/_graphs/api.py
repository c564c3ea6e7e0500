"""The public graph functions."""

from .biclique import find_biclique
from .clique import find_clique
from .clusters import find_clusters

__all__ = ["find_biclique", "find_clique", "find_clusters"]
