"""The evidence for a bound on T(x, x, x): the norm of T's unfolding."""

import math

import numpy as np

# Covers the error of a norm that was computed in float32.
_SAFETY = 1 + 1e-5


def norm_and_vectors(single: np.ndarray) -> tuple[float, np.ndarray]:
    """A guess from above at the norm, and the left singular vectors, with the top one last."""
    squares, vectors = np.linalg.eigh(single @ single.T)
    return math.sqrt(squares[-1]) * _SAFETY, vectors
