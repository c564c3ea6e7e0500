"""The line to the checker for bicliques. The checker drops edges by rules of its own."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from ..._core.referee import UNPROVED, Ruling
from ...check.graphs import degree_products, folded, judge_biclique, occupied, peeled
from ..completion import Sides
from ..referee import Claims, size_claim
from ..witness import located
from .polish import area


class BicliqueClaims(Claims):
    def __init__(self, edges: sp.csr_array, least: tuple[int, int] = (1, 1)) -> None:
        super().__init__("biclique", edges, judge_biclique)
        self.edges, self._least = edges, least

    @cached_property
    def _folded(self) -> sp.csr_array:
        return folded(self.edges, self._least)

    def core(self, bound: int) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
        """What a witness for this bound must cover, with its rows and its columns."""
        return occupied(peeled(self._folded, bound, self._least))

    def leaves_edges(self, bound: int) -> bool:
        return bool(peeled(self._folded, bound, self._least).nnz)

    def degree_bound(self) -> int:
        """A bound that leaves no edge."""
        return int(degree_products(self._folded, self._least).max())

    def begin(self, biclique: Sides) -> None:
        """Turn to a new answer."""
        self._answer, self.ruling = biclique, UNPROVED

    def peeling(self, bound: int) -> Ruling | None:
        """Claim a bound that leaves no edge."""
        return self._witness(bound, np.empty(0))

    def matrix(self, lines: Sides, matrix: np.ndarray, bound: int) -> Ruling | None:
        """A matrix on these rows and columns, which are those of the answer's core."""
        # A higher bound drops more edges, and the checker wants entries for those too.
        core, rows, cols = self.core(max(area(self._answer), bound))
        part = matrix[np.ix_(*located([(rows, cols)], *lines)[0])]
        return self._witness(bound, part[core.toarray() == 0])

    def _witness(self, bound: int, entries: np.ndarray) -> Ruling | None:
        arrays = {"rows": self._answer[0], "cols": self._answer[1], "entries": entries}
        sides = zip(("min_rows", "min_cols"), self._least, strict=True)
        least = {name: side for name, side in sides if side > 1}
        return self._submit(size_claim(area(self._answer), bound) | least, arrays)
