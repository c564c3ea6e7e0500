"""A user's graph as a matrix, with the way back from positions to its nodes."""

import numbers
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from .._core.inputs import Table, as_table
from .._data.graphs import as_adjacency, is_networkx
from ..check.graphs import NAME, only
from .completion import Sides

GraphLike: TypeAlias = Any
"""An adjacency matrix, a NetworkX graph, or a list of tuples (u, v) or (u, v, weight)."""


@dataclass(frozen=True)
class Graph:
    given: GraphLike
    table: Table
    nodes: list[Any] | None

    @classmethod
    def of(cls, graph: GraphLike, weighted: bool) -> "Graph":
        matrix, nodes = as_adjacency(graph, weighted)
        table = as_table(matrix, NAME)
        if nodes is not None:
            names = [str(node) for node in nodes]
            table = Table(table.values, names, names)
        return cls(graph, table, nodes)

    def nodes_at(self, indices: np.ndarray) -> np.ndarray:
        if self.nodes is None:
            return indices
        chosen = [self.nodes[index] for index in indices.tolist()]
        whole = all(isinstance(n, numbers.Integral) and abs(int(n)) < 2**63 for n in chosen)
        return np.fromiter(chosen, np.int64 if whole else object, len(chosen))

    def from_rows(self, edges: sp.csr_array) -> sp.csr_array:
        """Without the edges from NetworkX's side 1, whose nodes are never rows."""
        if self.nodes is None or not is_networkx(self.given) or self.given.is_directed():
            return edges
        is_row = [not self.given.nodes[node].get("bipartite") for node in self.nodes]
        return only(edges, np.repeat(is_row, np.diff(edges.indptr)))

    def oriented(self, biclique: Sides) -> Sides:
        """The biclique or its mirror image, so that NetworkX's side 0 gives the rows."""
        if self.nodes is None or not is_networkx(self.given) or self.given.is_directed():
            return biclique
        rows, cols = biclique
        return (cols, rows) if self.given.nodes[self.nodes[rows[0]]].get("bipartite") else biclique
