"""Products with a tensor's d x d² unfolding. Vectors are rows."""

import numpy as np


def slices(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """T(x, ·, ·) for a vector x, or for each row of a matrix."""
    return (vectors @ matrix).reshape(*vectors.shape, len(matrix))


def outer_squares(factor: np.ndarray) -> np.ndarray:
    return np.einsum("ri,rj->rij", factor, factor).reshape(len(factor), factor.shape[1] ** 2)
