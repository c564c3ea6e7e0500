"""The degree-4 sum-of-squares relaxation of max ‖q z‖₄⁴ on the sphere, and its rounding.

Its variable is the matrix of pseudo-moments of degree 4, indexed by pairs of coordinates. Entries
for the same monomial are equal, the matrix is positive semidefinite, and its trace, the moment of
‖z‖⁴, is 1. ADMM alternates between those two projections, each of which is explicit.

The relaxation and its rounding are from Barak, Kelner and Steurer (2014).
"""

import math

import numpy as np
import scipy.linalg as la

from .._core.progress import Progress, ProgressCallback
from .spectral import most_peaked

MAX_DIMENSION = 32
_STEPS = 3000
_TOLERANCE = 1e-5
_ROUNDINGS = 16


class Moments:
    """The relaxation for one basis. After `solve`, `value` is its optimum."""

    def __init__(self, q: np.ndarray) -> None:
        self._q = q
        self._first, self._second = first, second = np.triu_indices(q.shape[1])
        self._scales = np.where(first == second, 1, math.sqrt(2))
        self._objective = np.zeros((first.size, first.size))
        for start in range(0, len(q), 4096):
            rows = q[start : start + 4096]
            rows = rows[:, first] * rows[:, second] * self._scales
            self._objective += rows.T @ rows
        factors = np.broadcast_arrays(first[:, None], second[:, None], first, second)
        monomials = np.ravel_multi_index(tuple(np.sort(factors, axis=0)), [q.shape[1]] * 4)
        self._monomials = np.unique(monomials, return_inverse=True)[1].ravel()
        self._weights = np.outer(self._scales, self._scales).ravel()
        self._totals = np.bincount(self._monomials, self._weights**2)
        self.matrix = np.eye(first.size) / first.size

    @property
    def value(self) -> float:
        return float(np.vdot(self._objective, self.matrix))

    def solve(self, progress: ProgressCallback) -> None:
        scale = np.linalg.norm(self._objective, 2)
        dual, penalty = np.zeros_like(self.matrix), 1.0
        for step in range(_STEPS):
            consistent = self._consistent(self.matrix + (self._objective / scale - dual) / penalty)
            previous, self.matrix = self.matrix, _nearest_density(consistent + dual / penalty)
            dual += penalty * (consistent - self.matrix)
            apart = np.linalg.norm(consistent - self.matrix)
            moved = penalty * np.linalg.norm(self.matrix - previous)
            if max(apart, moved) < _TOLERANCE:
                return
            if step % 10 == 9:
                penalty *= float(np.clip(math.sqrt((apart + 1e-12) / (moved + 1e-12)), 0.5, 2))
                progress(Progress("semidefinite program", step + 1, None))

    def _consistent(self, matrix: np.ndarray) -> np.ndarray:
        moments = np.bincount(self._monomials, self._weights * matrix.ravel()) / self._totals
        return (self._weights * moments[self._monomials]).reshape(matrix.shape)

    def rounded(self, rng: np.random.Generator) -> np.ndarray:
        """The best top eigenvector of the second moments, reweighted by ‖z‖² or a random ⟨g, z⟩².

        Reweighting splits a mixture of several optima, as Barak, Kelner and Steurer show.
        """
        first, second, width = self._first, self._second, self._q.shape[1]
        squares = [np.outer(g, g) for g in rng.standard_normal((_ROUNDINGS, width))]
        candidates, moments = [], np.zeros((width, width))
        for weight in [np.eye(width), *squares]:
            packed = self.matrix @ (weight[first, second] * self._scales)
            moments[second, first] = packed / self._scales
            candidates.append(np.linalg.eigh(moments)[1][:, -1])
        return most_peaked(self._q, np.array(candidates))


def _nearest_density(matrix: np.ndarray) -> np.ndarray:
    """The nearest positive semidefinite matrix of trace 1."""
    values, vectors = la.eigh(matrix, driver="evd", check_finite=False)
    shift = ((np.cumsum(values[::-1]) - 1) / np.arange(1, values.size + 1)).max()
    root = vectors[:, values > shift] * np.sqrt(values[values > shift] - shift)
    return root @ root.T


def sum_of_squares(
    q: np.ndarray, rng: np.random.Generator, progress: ProgressCallback
) -> np.ndarray:
    moments = Moments(q)
    moments.solve(progress)
    return moments.rounded(rng)
