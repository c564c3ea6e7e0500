"""What the graph functions return."""

from dataclasses import dataclass

import numpy as np

from .._core.result import Result
from .._text import counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clique(Result):
    """A maximal clique.

    Attributes:
        nodes: The graph's own nodes for a NetworkX graph or a list of edges, and else `indices`.
        indices: The nodes' positions, increasing.
        names: The nodes' names as strings, or None.
        upper_bound: No clique has more nodes. Infinite without a certificate.
    """

    nodes: np.ndarray
    indices: np.ndarray
    names: list[str] | None
    upper_bound: float

    def _describe(self) -> str:
        return counted(self.indices.size, "node")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Biclique(Result):
    """A maximal biclique: every one of its rows is joined to every one of its columns.

    Attributes:
        rows, cols: The graph's own nodes for a NetworkX graph or a list of edges, and else
            `row_indices` and `col_indices`.
        row_indices, col_indices: Their positions, increasing.
        row_names, col_names: Their names as strings, or None.
        upper_bound: No biclique has more edges. Infinite without a certificate.
    """

    rows: np.ndarray
    cols: np.ndarray
    row_indices: np.ndarray
    col_indices: np.ndarray
    row_names: list[str] | None
    col_names: list[str] | None
    upper_bound: float

    def _describe(self) -> str:
        return f"{self.rows.size:,} x {self.cols.size:,}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clusters(Result):
    """A partition of the nodes.

    Attributes:
        labels: Each node's cluster, numbered in the order of their first nodes. All are -1 if the
            status is `nothing`.
        nodes: The node that each label belongs to: the graph's own, or its position.
        names: The nodes' names as strings, or None.
        densities: For each cluster, the sum of its submatrix over its size.
        objective: The sum of the densities.
        upper_bound: No partition has a greater sum. Infinite without a certificate.
    """

    labels: np.ndarray
    nodes: np.ndarray
    names: list[str] | None
    densities: np.ndarray
    objective: float
    upper_bound: float

    def _describe(self) -> str:
        return f"{counted(self.densities.size, 'cluster')} of {counted(self.labels.size, 'node')}"
