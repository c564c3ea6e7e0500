"""Least squares on the tangent space {A vᵀ + u Bᵀ} of a low-rank matrix.

A step is A above B. Both the Gauss-Newton search and the dual's equalities are solved here.

For optimisation on the matrices of one rank, see Vandereycken (2013).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._linalg.conjugate_gradients import Linear, conjugate_gradients
from .vectors import Vector


@dataclass
class Tangent:
    """The measurements of a step, their adjoint, and a rough inverse of the two together.

    Attributes:
        normal: A faster way to `backward(forward(step))`, if there is one.
        products: How many pairs of products have been taken, as a measure of work.
    """

    u: np.ndarray
    v: np.ndarray
    forward: Callable[[np.ndarray], Vector]
    backward: Callable[[Vector], np.ndarray]
    precondition: Linear
    normal: Linear | None = None
    products: int = 0

    def solve(self, target: np.ndarray, tolerance: float, most_steps: int) -> np.ndarray:
        """The step whose `backward(forward(step))` is `target`, by conjugate gradients."""
        target = self._without_gauge(target)
        return conjugate_gradients(self._times, target, tolerance, most_steps, self.precondition)

    def _times(self, step: np.ndarray) -> np.ndarray:
        self.products += 1
        return self.normal(step) if self.normal else self.backward(self.forward(step))

    def _without_gauge(self, step: np.ndarray) -> np.ndarray:
        """Remove the part (uK, -vKᵀ), which changes no matrix and so can never be matched."""
        left, right = step[: len(self.u)], step[len(self.u) :]
        gauge = (self.u.T @ left - right.T @ self.v) / 2
        return np.concatenate([left - self.u @ gauge, right + self.v @ gauge.T])
