"""The witnesses for one biclique: degrees alone, or a matrix of low norm on the core.

The matrix is a dual of the nuclear-norm relaxation of Ames and Vavasis (2011).
"""

import math
from functools import partial

import numpy as np

from ..._core.effort import Effort
from ..._core.progress import ProgressCallback
from ...check.exports import padded
from ...check.graphs import is_symmetric
from ..completion import Completions, Sides
from ..spectrum import MOST_STORED
from ..witness import SUGGESTIONS, MatrixWitness, located
from .polish import area
from .referee import BicliqueClaims

_PEELING_BISECTIONS = 8
# Ctrl-C cannot interrupt the checker's one product, which takes about a second at this size.
_MOST_GRAM_WORK = 4000**3


class Witnesses:
    """Submits the cheap witness at once, and the others when asked."""

    def __init__(self, biclique: Sides, claims: BicliqueClaims) -> None:
        self._claims, self._size = claims, area(biclique)
        self._matrix: MatrixWitness | None = None
        claims.begin(biclique)
        core, rows, self._cols = claims.core(self._size)
        if not core.nnz:
            claims.peeling(self._size)
        elif math.prod(core.shape) <= min(MOST_STORED, _MOST_GRAM_WORK // min(core.shape)):
            free, copies = core.toarray() == 0, [biclique]
            if not np.intersect1d(*biclique).size and is_symmetric(claims.edges):
                copies.append((biclique[1], biclique[0]))
            inside = located(copies, rows, self._cols)
            pins = [pin for pin in inside if not free[np.ix_(*pin)].any()]
            submit = partial(claims.matrix, (rows, self._cols))
            self._matrix = MatrixWitness(Completions(free, False, pins), self._size, submit)
            self._matrix.try_start()

    def lower_norm(self, effort: Effort, progress: ProgressCallback) -> list[np.ndarray]:
        """Search for the matrix. Without a proof, returns the right vectors in its way."""
        if not (self._matrix and (obstacle := self._matrix.run(effort, progress))):
            return []
        vectors = obstacle.vectors[:, -SUGGESTIONS:]
        if len(obstacle.matrix) <= self._cols.size:
            vectors = obstacle.matrix.T @ vectors
        return list(padded(vectors, self._cols, self._claims.edges.shape[1]).T)

    def bound_by_peeling(self) -> None:
        """Submit nearly the least bound that leaves no edge, if that beats the matrix's."""
        claims, low = self._claims, self._size
        high = int(min(claims.degree_bound(), claims.upper_bound - 1))
        if claims.leaves_edges(high):
            return
        for _ in range(_PEELING_BISECTIONS):
            middle = math.isqrt(low * high)
            if middle == low:
                break
            low, high = (middle, high) if claims.leaves_edges(middle) else (low, middle)
        claims.peeling(high)
