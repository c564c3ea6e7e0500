"""Spectral starts for a decomposition, from random slices T(g, ·, ·) = Σ ⟨g, a⟩ a aᵀ."""

import numpy as np
import scipy.linalg

from ..._linalg.arrays import unit_rows
from ..products import outer_squares, slices

_RIVALS, _POWER_STEPS = 8, 8


def from_pencil(matrix: np.ndarray, basis: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Jennrich's algorithm (Harshman, 1970), exact for independent terms that span the basis."""
    first, second = basis.T @ slices(matrix, rng.standard_normal((2, len(matrix)))) @ basis
    vectors = scipy.linalg.eig(first @ np.linalg.pinv(second))[1]
    # Noise makes conjugate pairs, whose real and imaginary parts span the same plane.
    directions = unit_rows((basis @ (vectors.real + vectors.imag)).T)
    return _weighted(matrix, directions, 1e-13)


def from_slices(matrix: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A slice's extreme eigenvectors lean towards the components that g happens to favour."""
    side = len(matrix)
    each = max(side // 3, 1)
    values, vectors = np.linalg.eigh(slices(matrix, rng.standard_normal((-(-count // each), side))))
    extreme = np.argsort(-np.abs(values), axis=1)[:, None, :each]
    directions = np.take_along_axis(vectors, extreme, axis=2).transpose(0, 2, 1)
    return _weighted(matrix, directions.reshape(-1, side)[:count], 0.1)


def by_deflation(matrix: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The best single terms, one after another, by power steps from the slices' starts."""
    terms = np.empty((count, len(matrix)))
    for term in terms:
        directions = unit_rows(from_slices(matrix, _RIVALS, rng))
        for _ in range(_POWER_STEPS):
            directions = unit_rows(unit_rows(outer_squares(directions) @ matrix.T) + directions / 4)
        weights = np.sum(outer_squares(directions) @ matrix.T * directions, axis=1)
        term[:] = directions[weights.argmax()] * np.cbrt(weights.max())
        matrix = matrix - term[:, None] * np.outer(term, term).ravel()
    return terms


def _weighted(matrix: np.ndarray, directions: np.ndarray, ridge: float) -> np.ndarray:
    """The directions, at the lengths that fit best."""
    gram = (directions @ directions.T) ** 3 + ridge * np.eye(len(directions))
    overlaps = np.sum(outer_squares(directions) @ matrix.T * directions, axis=1)
    return directions * np.cbrt(np.linalg.solve(gram, overlaps))[:, None]
