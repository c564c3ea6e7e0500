"""A witness's spectrum on a basis of right vectors: its norm from below, and its room to grow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_WIDEST_SHARE = 12  # Clipping passes a little of every term's error on to the tightest direction.


@dataclass(frozen=True)
class Seen:
    """The eigenvalues of WᵀW on an orthonormal basis, smallest first, and their vectors in it."""

    basis: np.ndarray
    squares: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, basis: np.ndarray, product: np.ndarray) -> Self:
        """`product` is that of W, or of -W, with the basis."""
        return cls(basis, *np.linalg.eigh((product.T @ product).astype(np.float64)))

    @property
    def norm(self) -> float:
        return float(self.squares.max(initial=0)) ** 0.5

    def leading(self, count: int) -> np.ndarray:
        """The right vectors along which W is largest."""
        return self.basis @ self.vectors[:, : -count - 1 : -1].astype(np.float32)

    def margins(self, right: np.ndarray, level: float, least: float) -> np.ndarray:
        """About how far W may grow along all these right vectors at once, relative to `level`.

        `least` is how far its norm may. Only a few directions come that close.
        """
        values = np.sqrt(self.squares.clip(0)) / level
        gaps = np.clip(values.max(initial=0) - values + least, least, _WIDEST_SHARE * least)
        vectors = (right.T @ self.basis) @ self.vectors
        # What the basis lacks of a vector is taken to be as tight as can be.
        unseen = np.abs(1 - np.square(vectors).sum(axis=1))
        inverse = (vectors / gaps) @ vectors.T + np.diag(unseen / least)
        # A symmetric matrix is below the diagonal one of its rows' absolute sums.
        return np.maximum(1 / np.abs(inverse).sum(axis=1), least)
