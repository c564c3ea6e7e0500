"""Turns all d axes at once towards sparse vectors. Axes are the rows of z, and yᵀy = m I."""

from functools import partial

import numpy as np

from .._linalg.arrays import (
    Array,
    beside,
    cast,
    clipped,
    fetch,
    in_threads,
    library,
    nearest_orthogonal,
    orthogonal_to,
    product,
    row_counts,
    scale_rows,
    squared_lengths,
    stack,
    take,
    unit_rows,
)
from .exact import DEVIATIONS
from .whiten import View

LEAST_THRESHOLD = 1e-8
"""Below this, a trace of another sparse vector could pass for nonzeros, and never shrink away."""

_KNEE = 1.0
_FIRST_THRESHOLD = 0.5
_SHRINKING_STEPS = 80
_SINGLE_RANGE = 1e-5
_POWER_STEPS = 10
_SHARED_ENERGY = 0.9


def rotate(y: Array, z: Array, newton_share: float, steps: int, stop: float) -> Array:
    """Orthogonal steps that lower Huber's loss, until no axis turns by more than `stop`.

    A `newton_share` of 0 never raises the loss. One of 1 is Newton's step, which is far faster when
    the vectors are sparse and the rows are many.
    """
    xp = library(y)
    for _ in range(steps):
        pulls, counts = in_threads(_pulls, y, z)
        slopes = newton_share * counts.astype(np.float32) - 1e-3
        z, previous = nearest_orthogonal(pulls - scale_rows(z, slopes)), z
        turns = xp.minimum(squared_lengths(z - previous), squared_lengths(z + previous))
        if fetch(turns).max() < stop**2:
            break
    return z


def _pulls(y: Array, z: Array) -> tuple[Array, np.ndarray]:
    """Where the values beyond the knee pull each axis, and how many they are."""
    values = z @ y.T
    values -= clipped(values, -_KNEE, _KNEE)
    return values @ y, row_counts(values != 0)


def shrink(view: View, z: Array) -> tuple[Array, np.ndarray]:
    """Drive each axis's small values to zero, under a threshold that falls as they do.

    The zero rows' Gram matrix is close to a multiple of I, so each step is nearly Newton's and
    costs two products. The axes need not stay orthogonal. Returns them and their last thresholds.
    """
    shrunk, thresholds = in_threads(partial(_shrink, view.y), view.single, z)
    return shrunk, thresholds


def _shrink(precise_y: Array, y: Array, z: Array) -> tuple[Array, np.ndarray]:
    count, width = y.shape
    xp, z, active = library(y), unit_rows(cast(z, "float64")), np.arange(z.shape[0])
    thresholds, ends, places = np.full(active.size, _FIRST_THRESHOLD), [], []
    step, refreshed = cast(z, "float32") * 0, np.full(active.size, np.inf)
    for _ in range(_SHRINKING_STEPS):
        # Steps are in float32. The values are worked out afresh before its errors would show.
        if (thresholds[active] < _SINGLE_RANGE * refreshed[active]).any():
            z, refreshed = unit_rows(z), thresholds.copy()
            values = cast(z @ precise_y.T, "float32")
        else:
            values -= step @ y.T
        limits = np.maximum(thresholds[active, None], LEAST_THRESHOLD).astype(np.float32)
        zeros = xp.abs(values) <= beside(limits, y)
        counts = row_counts(zeros).astype(np.float32) + 1e-9
        small = cast(zeros, "float32")
        small *= values
        following = DEVIATIONS * np.sqrt(fetch(squared_lengths(small)) / counts)
        # The best momentum for the spread of that Gram matrix's eigenvalues, if rows are random.
        momentum = np.minimum(width * (1 / counts - 1 / count), 0.5)
        step = scale_rows(small @ y, (1 + momentum) / counts) + scale_rows(step, momentum)
        step = orthogonal_to(step, unit_rows(cast(z, "float32")))
        z = z - step
        going = (following < 0.97 * thresholds[active]) & (following > 1e-14)
        thresholds[active] = following
        if not going.all():
            ends.append(take(z, np.flatnonzero(~going)))
            places.append(active[~going])
            state = active, z, step, values
            active, z, step, values = (take(array, np.flatnonzero(going)) for array in state)
            if not active.size:
                break
    order = np.argsort(np.concatenate([*places, active]))
    return unit_rows(take(stack(*ends, z), order)), thresholds


def sharing_support(
    y: Array, z: Array, supports: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The axes for which an orthogonal vector has nearly all its energy on the same support.

    These are power steps, for all the axes at once.
    """
    z, mask = cast(z, "float32"), cast(beside(supports, y), "float32")
    others = unit_rows(beside(rng.standard_normal(z.shape, np.float32), y))
    if is_basis := z.shape[0] == z.shape[1]:
        # Some such vector is then close to another axis, so a few steps show whether there are any.
        energies = product(mask, library(y).square(y @ z.T))
        np.fill_diagonal(energies, 0)
        others += take(z, energies.argmax(axis=1))
    for step in range(_POWER_STEPS):
        values = unit_rows(orthogonal_to(others, z)) @ y.T
        values *= mask
        others = values @ y
        found = np.flatnonzero(fetch(squared_lengths(others)) > (_SHARED_ENERGY * y.shape[0]) ** 2)
        if is_basis and step == 2 and not found.size:
            break
    return found
