"""Turns all d axes at once towards sparse vectors. Axes are the rows of z, and yᵀy = m I."""

import numpy as np
import scipy.linalg as la

from .whiten import squared_lengths, unit_rows

_KNEE = 1.0
_FIRST_THRESHOLD = 0.5
_DEVIATIONS = 3.5
_SHRINKING_STEPS = 80
_POWER_STEPS = 10


def rotate(y: np.ndarray, z: np.ndarray, boldness: float, steps: int, stop: float) -> np.ndarray:
    """Orthogonal steps that lower Huber's loss, until no axis turns by more than `stop`.

    A boldness of 0 never raises the loss. One of 1 is Newton's step, which is far faster when the
    vectors are sparse and the rows are many.
    """
    z = z.astype(y.dtype)
    for _ in range(steps):
        values = z @ y.T
        values -= values.clip(-_KNEE, _KNEE)
        slopes = boldness * np.count_nonzero(values, axis=1).astype(y.dtype) - 1e-3
        left, _, right = la.svd(values @ y - slopes[:, None] * z, check_finite=False)
        z, previous = left @ right, z
        turns = np.minimum(squared_lengths(z - previous), squared_lengths(z + previous))
        if turns.max() < stop**2:
            break
    return z


def shrink(y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drive each axis's small values to zero, under a threshold that falls as they do.

    The zero rows' Gram matrix is close to a multiple of I, so each step is nearly Newton's and
    costs two products. The axes need not stay orthogonal. Returns them and their last thresholds.
    """
    z = unit_rows(z.astype(np.float64))
    thresholds, active = np.full(len(z), _FIRST_THRESHOLD), np.arange(len(z))
    for _ in range(_SHRINKING_STEPS):
        values = z[active] @ y.T
        zeros = np.abs(values) <= thresholds[active, None]
        values *= zeros
        counts = np.count_nonzero(zeros, axis=1) + 1e-9
        following = _DEVIATIONS * np.sqrt(squared_lengths(values) / counts)
        step = values @ y / counts[:, None]
        step -= np.vecdot(step, z[active])[:, None] * z[active]
        z[active] = unit_rows(z[active] - step)
        going = (following < 0.97 * thresholds[active]) & (following > 1e-14)
        thresholds[active], active = following, active[going]
        if not active.size:
            break
    return z, thresholds


def rival_weights(
    y: np.ndarray, z: np.ndarray, supports: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each axis, about the largest share of an orthogonal vector's energy on its support.

    It is 1 if a second vector has all of the axis's zeros. These are power steps, for all at once.
    """
    z = z.astype(y.dtype)
    rivals = rng.standard_normal(z.shape, y.dtype)
    for _ in range(_POWER_STEPS):
        rivals = unit_rows(rivals - np.vecdot(rivals, z)[:, None] * z)
        values = rivals @ y.T
        values *= supports
        rivals = values @ y
    return squared_lengths(values) / len(y)
