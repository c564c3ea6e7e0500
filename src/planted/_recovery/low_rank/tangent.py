"""Least squares on the tangent space {A vᵀ + u Bᵀ} of a low-rank matrix.

A step is A above B. Both the Gauss-Newton search and the dual's equalities are solved here.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .vectors import Vector

_Linear = Callable[[np.ndarray], np.ndarray]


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
    precondition: _Linear
    normal: _Linear | None = None
    products: int = 0

    def solve(self, target: np.ndarray, tolerance: float, most_steps: int) -> np.ndarray:
        """The step whose `backward(forward(step))` is `target`, by conjugate gradients."""
        residual = self._without_gauge(target)
        step = best = np.zeros_like(residual)
        direction = self.precondition(residual)
        first = lowest = energy = float(np.vdot(residual, direction))
        for _ in range(most_steps):
            # Growth means that there is no solution, or that rounding has taken over.
            if not tolerance**2 * first < energy < 1e4 * lowest:
                break
            image = (
                self.normal(direction) if self.normal else self.backward(self.forward(direction))
            )
            self.products += 1
            curvature = float(np.vdot(direction, image))
            if not curvature > 1e-12 * energy:
                break
            step = step + (energy / curvature) * direction
            residual -= (energy / curvature) * image
            improved = self.precondition(residual)
            last, energy = energy, float(np.vdot(residual, improved))
            direction = improved + (energy / last) * direction
            if energy < 4 * lowest:
                best, lowest = step, min(energy, lowest)
        return best

    def _without_gauge(self, step: np.ndarray) -> np.ndarray:
        """Remove the part (uK, -vKᵀ), which changes no matrix and so can never be matched."""
        left, right = step[: len(self.u)], step[len(self.u) :]
        gauge = (self.u.T @ left - right.T @ self.v) / 2
        return np.concatenate([left - self.u @ gauge, right + self.v @ gauge.T])
