"""From near a local maximum of T(x, x, x) to that maximum, in float64."""

from contextlib import suppress

import numpy as np
import scipy.linalg

from ..._linalg.arrays import unit_rows
from ..products import slices

_NEWTON_STEPS = 100


def polished(matrix: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Newton's method on the sphere, damped wherever it would not go uphill."""
    section, damping = slices(matrix, x), 0.0
    for _ in range(_NEWTON_STEPS):
        image = section @ x
        value, size = float(image @ x), float(np.linalg.norm(section))
        gradient = image - value * x
        if np.linalg.norm(gradient) <= 1e-12 * size:
            break
        tangent = section - np.outer(x, image) - np.outer(gradient, x)
        with suppress(np.linalg.LinAlgError):
            factor = scipy.linalg.cho_factor((value + damping) * np.eye(x.size) - 2 * tangent)
            trial = unit_rows(x + scipy.linalg.cho_solve(factor, gradient))
            following = slices(matrix, trial)
            if trial @ following @ trial >= value - 1e-14 * size:
                x, section, damping = trial, following, damping / 4
                continue
        damping = max(4 * damping, 1e-3 * size)
    return x
