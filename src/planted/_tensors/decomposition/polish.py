"""Least squares for T ≈ Σ a ⊗ a ⊗ a over the rows a of a factor, by damped Gauss–Newton steps.

A product with the Gauss–Newton matrix needs only the factor's Gram matrix and never T, so many
steps of conjugate gradients cost as much as one gradient.

The damping is that of Levenberg (1944) and Marquardt (1963).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._linalg.conjugate_gradients import conjugate_gradients
from ..products import outer_squares

_MOST_STEPS = 300
_MOST_INNER_STEPS = 25
_STALL_STEPS, _STALL_GAIN = 6, 0.01
_ROUGH_ERROR = 3e-3
_FLOAT64_FLOOR = 1e-14


@dataclass(frozen=True)
class Fit:
    """A factor, its rows' outer squares, and what it leaves of an unfolding of unit norm."""

    factor: np.ndarray
    squares: np.ndarray
    rest: np.ndarray
    error: float

    @classmethod
    def of(cls, matrix: np.ndarray, factor: np.ndarray) -> "Fit":
        squares = outer_squares(factor)
        rest = factor.T @ squares
        np.subtract(matrix, rest, out=rest)
        return cls(factor, squares, rest, float(np.linalg.norm(rest)))

    def cost(self, ridge: float) -> float:
        return self.error**2 + 3 * ridge * float(np.vdot(self.factor, self.factor))


def refined(
    matrix: np.ndarray, factor: np.ndarray, tick: Callable[[], object], restraint: float = 0.0
) -> Fit:
    """The local minimum near this factor, or the point where progress stalls.

    `restraint` adds a ridge that fades with the error. It keeps terms from growing without limit as
    they cancel, which is how most fits from a poor start fail. Terms that it shrinks to nothing
    are left to be replaced.
    """
    fit = Fit.of(matrix, factor)
    errors, caution = [fit.error], 1.0
    while fit.error > _FLOAT64_FLOOR and len(errors) <= _MOST_STEPS:
        tick()
        size = float(np.sort(np.sum(fit.factor**2, axis=1))[len(factor) // 2]) ** 2
        # The damping falls with the error too, which makes the last steps quadratic.
        ridge, damping = restraint * size * fit.error, caution * size * fit.error + 1e-15
        gradient = fit.squares @ fit.rest.T - ridge * fit.factor
        accuracy = 0.25 if fit.error > _ROUGH_ERROR else fit.error**0.5
        # The gradient is in float64, so float32 steps reach its precision unless they slow down.
        if fit.error > _ROUGH_ERROR or len(errors) == 1 or fit.error < errors[-2] / 4:
            single = fit.factor.astype(np.float32), gradient.astype(np.float32)
            step = _solve(*single, max(damping + ridge, 1e-5 * size), accuracy)
        else:
            step = _solve(fit.factor, gradient, damping + ridge, accuracy)
        trial = Fit.of(matrix, fit.factor + step)
        if trial.cost(ridge) < fit.cost(ridge):
            fit, caution = trial, max(caution / 2, 1e-4)
        else:
            caution *= 5
        errors.append(fit.error)
        if len(errors) > _STALL_STEPS and fit.error > (1 - _STALL_GAIN) * errors[-1 - _STALL_STEPS]:
            break
    return fit


def _solve(factor: np.ndarray, gradient: np.ndarray, damping: float, accuracy: float) -> np.ndarray:
    """Conjugate gradients, preconditioned by the term that alternating least squares keeps."""
    gram = factor @ factor.T
    main = gram * gram + damping * np.eye(len(gram), dtype=gram.dtype)
    inverse, gram = np.linalg.inv(main), 2 * gram
    return conjugate_gradients(
        lambda step: main @ step + (gram * (factor @ step.T)) @ factor,
        gradient,
        accuracy,
        _MOST_INNER_STEPS,
        lambda residual: inverse @ residual,
    )
