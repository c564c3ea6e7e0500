"""The matrix that a block's claim is about: the data, less the earlier blocks' factors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data import Stored, entries, normalise, per_entry, with_entries
from ..errors import require
from ..rounding import TINY, gamma

_PAIR_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Residual:
    """Exactly stored - left rightᵀ, in units of 2**exponent.

    Nonnegative data is deflated in `stored`, and signed data by adding a column to each factor.
    """

    stored: Stored
    left: np.ndarray
    right: np.ndarray
    nonnegative: bool
    exponent: int

    @classmethod
    def of(cls, matrix: Stored) -> "Residual":
        stored, exponent = normalise(matrix)
        left, right = (np.empty((side, 0)) for side in matrix.shape)
        return cls(stored, left, right, bool(entries(matrix).min(initial=0) >= 0), exponent)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    @cached_property
    def _sizes(self) -> Stored:
        if self.nonnegative:
            return self.stored
        return with_entries(self.stored, np.abs(entries(self.stored)))

    def times(self, x: np.ndarray, transposed: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """R x or Rᵀ x, and a bound on the error of each entry."""
        stored, sizes, left, right = self.stored, self._sizes, self.left, self.right
        if transposed:
            stored, sizes, left, right = stored.T, sizes.T, right, left
        product = stored @ x
        total_size = product if self.nonnegative and x.min() >= 0 else sizes @ np.abs(x)
        if left.size:
            product = product - left @ (right.T @ x)
            total_size = total_size + np.abs(left) @ (np.abs(right).T @ np.abs(x))
        # Adding an exact zero does not round, so only x's nonzero rows count.
        terms = np.count_nonzero(x) + left.shape[1]
        return product, gamma(terms) * total_size + TINY

    def deflated(
        self, rows: np.ndarray, cols: np.ndarray, w: np.ndarray, h: np.ndarray
    ) -> "Residual":
        """The next residual, given a full-length singular pair w hᵀ of the block rows x cols."""
        self._require_singular_pair(rows, cols, w, h)
        if not self.nonnegative:
            left, right = np.column_stack([self.left, w]), np.column_stack([self.right, h])
            return Residual(self.stored, left, right, False, self.exponent)
        require(w.min() >= 0 and h.min() >= 0, "a factor of nonnegative data is negative")
        values, of_row, of_col = per_entry(self.stored, w, h)
        remainder = of_row * of_col
        np.maximum(np.subtract(values, remainder, out=remainder), 0, out=remainder)
        stored = with_entries(self.stored, remainder)
        return Residual(stored, self.left, self.right, True, self.exponent)

    def _require_singular_pair(
        self, rows: np.ndarray, cols: np.ndarray, w: np.ndarray, h: np.ndarray
    ) -> None:
        # No bound depends on this. It ties the factor that a user sees to the block.
        for x, y, support, transposed in ((h, w, rows, False), (w, h, cols, True)):
            product, error = self.times(x, transposed)
            expected = float(x @ x) * y[support]
            allowed = _PAIR_TOLERANCE * np.linalg.norm(expected) + np.linalg.norm(error[support])
            require(
                expected.any() and np.linalg.norm(product[support] - expected) <= allowed < np.inf,
                "the factor is not a singular pair of the block",
            )
