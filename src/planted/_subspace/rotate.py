"""Turns all d axes at once towards sparse vectors. Axes are the rows of z, and yᵀy = m I."""

import numpy as np

from .arrays import (
    Array,
    beside,
    cast,
    clipped,
    fetch,
    library,
    masked,
    orthogonal_to,
    row_counts,
    scale_rows,
    singular_triples,
    squared_lengths,
    stack,
    take,
    unit_rows,
)

_KNEE = 1.0
_FIRST_THRESHOLD = 0.5
_DEVIATIONS = 3.5
_SHRINKING_STEPS = 80
_POWER_STEPS = 10


def rotate(y: Array, z: Array, boldness: float, steps: int, stop: float) -> Array:
    """Orthogonal steps that lower Huber's loss, until no axis turns by more than `stop`.

    A boldness of 0 never raises the loss. One of 1 is Newton's step, which is far faster when the
    vectors are sparse and the rows are many.
    """
    xp = library(y)
    for _ in range(steps):
        values = z @ y.T
        values -= clipped(values, -_KNEE, _KNEE)
        slopes = boldness * row_counts(values != 0).astype(np.float32) - 1e-3
        left, _, right = singular_triples(values @ y - scale_rows(z, slopes))
        z, previous = left @ right, z
        turns = xp.minimum(squared_lengths(z - previous), squared_lengths(z + previous))
        if fetch(turns).max() < stop**2:
            break
    return z


def shrink(y: Array, z: Array) -> tuple[Array, np.ndarray]:
    """Drive each axis's small values to zero, under a threshold that falls as they do.

    The zero rows' Gram matrix is close to a multiple of I, so each step is nearly Newton's and
    costs two products. The axes need not stay orthogonal. Returns them and their last thresholds.
    """
    xp, z, active = library(y), unit_rows(cast(z, "float64")), np.arange(z.shape[0])
    thresholds, ends, places = np.full(active.size, _FIRST_THRESHOLD), [], []
    for _ in range(_SHRINKING_STEPS):
        values = z @ y.T
        zeros = xp.abs(values) <= beside(thresholds[active, None], y)
        values, counts = masked(values, zeros), row_counts(zeros) + 1e-9
        following = _DEVIATIONS * np.sqrt(fetch(squared_lengths(values)) / counts)
        z = unit_rows(z - orthogonal_to(scale_rows(values @ y, 1 / counts), z))
        going = (following < 0.97 * thresholds[active]) & (following > 1e-14)
        thresholds[active] = following
        if not going.all():
            ends.append(take(z, np.flatnonzero(~going)))
            places.append(active[~going])
            z, active = take(z, np.flatnonzero(going)), active[going]
            if not active.size:
                break
    return take(stack(*ends, z), np.argsort(np.concatenate([*places, active]))), thresholds


def rival_weights(y: Array, z: Array, supports: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each axis, about the largest share of an orthogonal vector's energy on its support.

    It is 1 if a second vector has all of the axis's zeros. These are power steps, for all at once.
    """
    z, mask = cast(z, "float32"), beside(supports, y)
    rivals = beside(rng.standard_normal(z.shape, np.float32), y)
    for _ in range(_POWER_STEPS):
        values = masked(unit_rows(orthogonal_to(rivals, z)) @ y.T, mask)
        rivals = values @ y
    return fetch(squared_lengths(values)) / y.shape[0]
