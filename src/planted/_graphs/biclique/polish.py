"""From a set of columns, or scores for them, to a maximal biclique that no swap improves."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..._linalg.jit import kernel
from ...check.graphs import have_same_pattern
from ..completion import Sides
from ..witness import upright

NONE: Sides = np.empty(0, np.int64), np.empty(0, np.int64)


def area(biclique: Sides) -> int:
    return biclique[0].size * biclique[1].size


@dataclass(frozen=True)
class Edges:
    """A graph's edges by row and by column, so that each step is written for one side only.

    A biclique with fewer rows or columns than `least` counts as `NONE`.
    """

    by_row: sp.csr_array
    by_col: sp.csr_array
    least: tuple[int, int]

    @classmethod
    def of(cls, edges: sp.csr_array, least: tuple[int, int] = (1, 1)) -> "Edges":
        return cls(edges, edges.T.tocsr(), least)

    @property
    def swapped(self) -> "Edges":
        return Edges(self.by_col, self.by_row, self.least[::-1])

    @property
    def is_symmetric(self) -> bool:
        return self.least[0] == self.least[1] and have_same_pattern(self.by_row, self.by_col)

    def links(self, cols: np.ndarray) -> np.ndarray:
        """How many of these columns each row is joined to."""
        links = np.zeros(self.by_row.shape[0], np.int64)
        _count_links(self.by_col.indptr, self.by_col.indices, cols, links, *self.least)
        return links

    def closure(self, cols: np.ndarray) -> Sides:
        """The maximal biclique with all the rows that are joined to these columns."""
        if not cols.size:
            return NONE
        rows = np.flatnonzero(self.links(cols) == cols.size)
        return rows, np.flatnonzero(self.swapped.links(rows) == rows.size)

    def best_prefix(self, scores: np.ndarray) -> Sides:
        """The best biclique whose columns are those of highest score, however many."""
        order = np.flatnonzero(np.diff(self.by_col.indptr))
        if order.size > (most := int(np.diff(self.by_row.indptr).max())):
            least = np.partition(scores[order], -most)[-most]
            above, tied = order[scores[order] > least], order[scores[order] == least]
            order = np.concatenate([above, tied[: most - above.size]])
        order = order[np.argsort(-scores[order], kind="stable")]
        links = np.zeros(self.by_row.shape[0], np.int64)
        return self.closure(
            order[
                : _count_links(self.by_col.indptr, self.by_col.indices, order, links, *self.least)
            ]
        )

    def polished(self, biclique: Sides) -> Sides:
        """Swap a few members of one side for more of the other, while that gains edges."""
        while area(biclique):
            by_cols = self.best_prefix(self.swapped.links(biclique[0]))
            cols, rows = self.swapped.best_prefix(self.links(biclique[1]))
            better = max(by_cols, (rows, cols), key=area)
            if area(better) <= area(biclique):
                break
            biclique = better
        return biclique

    def suggested(self, scores: np.ndarray) -> Sides:
        """The biclique that a right singular vector points at."""
        return self.polished(self.best_prefix(upright(scores)))


@kernel
def _count_links(
    pointers: np.ndarray,
    rows: np.ndarray,
    cols: np.ndarray,
    links: np.ndarray,
    min_rows: int,
    min_cols: int,
) -> int:
    """Count each row's links to the columns. Returns how many of the first make most edges."""
    best_area = best_width = 0
    for width in range(1, cols.size + 1):
        height = 0
        for row in rows[pointers[cols[width - 1]] : pointers[cols[width - 1] + 1]]:
            links[row] += 1
            height += links[row] == width
        if height * width > best_area and height >= min_rows and width >= min_cols:
            best_area, best_width = height * width, width
    return best_width
