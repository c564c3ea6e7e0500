"""Preconditioned conjugate gradients (Hestenes and Stiefel, 1952), on arrays of any shape."""

from collections.abc import Callable

import numpy as np

Linear = Callable[[np.ndarray], np.ndarray]


def conjugate_gradients(
    times: Linear,
    target: np.ndarray,
    tolerance: float,
    most_steps: int,
    precondition: Linear = np.copy,
) -> np.ndarray:
    """An x with times(x) near `target`, for a positive semidefinite map, in the target's type.

    It stops once the residual, in the preconditioner's norm, is `tolerance` times the target's.
    Unlike SciPy's, it returns a useful x where a singular system has no solution.
    """
    residual = target.copy()
    x = best = np.zeros_like(residual)
    direction = precondition(residual)
    first = lowest = energy = float(np.vdot(residual, direction))
    for _ in range(most_steps):
        # Growth means that there is no solution, or that rounding has taken over.
        if not tolerance**2 * first < energy < 1e4 * lowest:
            break
        image = times(direction)
        curvature = float(np.vdot(direction, image))
        if not curvature > 1e-12 * energy:
            break
        x = x + (energy / curvature) * direction
        residual -= (energy / curvature) * image
        preconditioned = precondition(residual)
        last, energy = energy, float(np.vdot(residual, preconditioned))
        direction = preconditioned + (energy / last) * direction
        if energy < 4 * lowest:
            best, lowest = x, min(energy, lowest)
    return best
