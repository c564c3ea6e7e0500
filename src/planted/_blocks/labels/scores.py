"""A row's scores: least squares, above the background, on the blocks' patterns."""

from typing import NamedTuple

import numpy as np

from ..nmf.factorise import loadings


class Scoring(NamedTuple):
    """The background as a new row meets it. A run with a given θ has none.

    Attributes:
        caps: What the search multiplied each weighted column by; zero if it was set aside.
        baseline: Each weighted column's mean, without the blocks.
        nuisances: An orthonormal basis for what a row's own level, size and batch add to it.
    """

    caps: np.ndarray
    baseline: np.ndarray
    nuisances: np.ndarray

    def vectors(self, H: np.ndarray) -> np.ndarray:
        """What `scores` needs the weighted rows' products with."""
        return (self._patterns(H) * self.caps).T

    def scores(self, products: np.ndarray, W: np.ndarray, H: np.ndarray) -> np.ndarray:
        """Each has only the signs that its block's own rows have."""
        high, low = (W > 0).any(axis=0), (W < 0).any(axis=0)
        signs = np.hstack([np.eye(len(H))[:, high], -np.eye(len(H))[:, low]])
        above = products - self.baseline @ self.vectors(H)
        return loadings(above @ signs, signs.T @ self._patterns(H)) @ signs.T

    def _patterns(self, H: np.ndarray) -> np.ndarray:
        return H - (H @ self.nuisances) @ self.nuisances.T
