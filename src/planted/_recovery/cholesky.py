"""Solves with a Gram matrix that may be singular."""

import numpy as np
from scipy.linalg.blas import dtrsv

from .._linalg.arrays import inverse_by_products


class Cholesky:
    """Factors gram + shift I, with the least relative ridge from `ridge` up that lets it.

    NumPy and SciPy each bring a BLAS, whose idle threads would fight for the cores. So NumPy does
    all that is threaded, and SciPy only the triangular solves, which are not.
    """

    def __init__(self, gram: np.ndarray, shift: float = 0.0, ridge: float = 1e-14) -> None:
        shifted = gram.copy()
        while True:
            np.fill_diagonal(shifted, (1 + ridge) * gram.diagonal() + shift + 1e-200)
            try:
                self._upper = np.linalg.cholesky(shifted.T).T
                break
            except np.linalg.LinAlgError:
                if ridge > 1:
                    raise
                ridge *= 100

    def solve(self, values: np.ndarray) -> np.ndarray:
        if not values.size:
            return values
        return dtrsv(self._upper, dtrsv(self._upper, values, trans=1), overwrite_x=True)

    def inverse(self) -> np.ndarray:
        root = inverse_by_products(self._upper)
        return root @ root.T

    def inverse_diagonal(self) -> np.ndarray:
        inverse = inverse_by_products(self._upper)
        return np.einsum("ij,ij->i", inverse, inverse)
