"""Full decompositions of a dense witness, and the limits that their cost sets."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

MOST_STORED = 5000**2
"""The most entries in a witness."""

_MOST_STEP_WORK = 2048**3
_WORK = 2**36


def usual_steps(shape: tuple[int, int]) -> int:
    """How many decompositions of such a matrix the default effort allows."""
    work = shape[0] * shape[1] * min(shape)
    return 0 if work > _MOST_STEP_WORK else int(np.clip(_WORK // work, 16, 200))


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues or singular values, increasing, with the vectors on the matrix's shorter side."""

    matrix: np.ndarray
    values: np.ndarray
    vectors: np.ndarray
    symmetric: bool

    @classmethod
    def of(cls, matrix: np.ndarray, symmetric: bool) -> "Spectrum":
        wide = matrix if len(matrix) <= matrix.shape[1] else matrix.T
        values, vectors = scipy.linalg.eigh(
            matrix if symmetric else wide @ wide.T, driver="evd", check_finite=False
        )
        return cls(matrix, values if symmetric else np.sqrt(values.clip(0)), vectors, symmetric)

    @property
    def top(self) -> float:
        return float(self.values[-1])

    def penalty(self, rho: float) -> float:
        excess = self.values[self.values > rho] - rho
        return float(excess @ excess) / 2

    def floor(self, rho: float) -> float:
        """Where the penalty is least, no matrix of the set has a lower top than this."""
        return rho + 2 * self.penalty(rho) / (float((self.values - rho).clip(0).sum()) or 1)

    def excess(self, rho: float) -> np.ndarray:
        """The part of the matrix above rho, which is the penalty's gradient."""
        over = self.values > rho
        values, vectors = self.values[over], self.vectors[:, over]
        if self.symmetric:
            root = vectors * np.sqrt(values - rho)
            return root @ root.T
        shrunk = vectors * (1 - rho / values)
        if len(self.matrix) <= self.matrix.shape[1]:
            return shrunk @ (vectors.T @ self.matrix)
        return (self.matrix @ vectors) @ shrunk.T
