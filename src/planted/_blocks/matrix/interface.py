"""The one interface through which solvers see data, so that none branches on storage."""

from collections.abc import Callable
from typing import Protocol, Self

import numpy as np

from ..._linalg.operators import LowRank, Operator
from .box import Box


class TooDense(Exception):
    """The result would take far more memory than the sparse matrix that it comes from."""


class Matrix(Operator, Protocol):
    """A real matrix. Its products skip the rows of `x` that are zero."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def stored_entries(self) -> int:
        """The cost of one pass."""

    @property
    def batch_width(self) -> int:
        """A float32 product with this many vectors costs no more than with fewer."""

    @property
    def T(self) -> Self: ...

    def restrict(self, rows: np.ndarray, cols: np.ndarray) -> Self:
        """The submatrix at these increasing indices."""

    def window(self, rows: np.ndarray, cols: np.ndarray) -> Operator:
        """The same submatrix's products alone, which may need no copy."""

    def to_dense(self) -> np.ndarray:
        """All the values, not to be written. Callers keep to a stated size."""

    def largest(self) -> float:
        """The largest size of an entry, or a bound on it where that would take a dense pass."""

    def shuffler(self, keep_scales: bool) -> Callable[[np.random.Generator], "Matrix"]:
        """A source of transposed copies with each column's entries moved to random rows.

        They are for searches in float32, and may be held in it.
        """

    def energies(self, tau: float) -> tuple[np.ndarray, np.ndarray]:
        """For each row and each column, the sum of max(|stored entry| - tau, 0)²."""

    def deflated(self, w: np.ndarray, h: np.ndarray, nonnegative: bool) -> "Matrix":
        """A - w hᵀ, with negative entries set to zero if `nonnegative`.

        The first call copies. Later ones may overwrite that copy, so keep only the latest result.
        """

    def overflow(
        self, guess: LowRank, box: Box, skip_rows: np.ndarray, skip_cols: np.ndarray
    ) -> Operator:
        """guess - clip(guess, A + box) in float32, but zero where both masks are true."""

    def balance(
        self, guess: LowRank, box: Box, v: np.ndarray, targets: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        """The b with clip(guess + b vᵀ, A + box) v = targets, in guess's precision."""
