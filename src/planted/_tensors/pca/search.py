"""Spectral starts, and power steps from all of them at once in float32.

The starts are from Richard and Montanari (2014), and Hopkins, Schramm, Shi and Steurer (2016). The
shifted power method is Kolda and Mayo's (2011).
"""

import math

import numpy as np
import scipy.linalg

from ..._core.progress import Progress, ProgressCallback
from ..._linalg.arrays import unit_rows
from ..products import slices

_SPECTRAL_STARTS, _RANDOM_STARTS = 11, 4
_POWER_STEPS = 60
_SHIFT = 0.15
# Up to this side, steps cost next to nothing, so many starts are taken all the way.
_SMALL_SIDE, _SMALL_STARTS, _SMALL_SHIFT = 12, 48, 1.0


def partial_trace(matrix: np.ndarray) -> np.ndarray:
    side = len(matrix)
    traces = matrix[:, :: side + 1].sum(axis=1)
    return scipy.linalg.eigh(slices(matrix, traces), subset_by_index=(side - 1, side - 1))[1][:, 0]


def starts(
    matrix: np.ndarray, singular_vectors: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The partial trace's vector, the last columns of `singular_vectors`, and a few at random."""
    count = _SMALL_STARTS if len(matrix) <= _SMALL_SIDE else _RANDOM_STARTS
    randoms = unit_rows(rng.standard_normal((count, len(matrix))))
    return np.vstack([partial_trace(matrix), singular_vectors.T[-_SPECTRAL_STARTS:], randoms])


def power_iterated(
    single: np.ndarray, vectors: np.ndarray, progress: ProgressCallback
) -> np.ndarray:
    """The best of these vectors after power steps, once it has settled well clear of the noise."""
    vectors, is_small = vectors.astype(np.float32), len(single) <= _SMALL_SIDE
    shift, early_steps = (_SMALL_SHIFT, 0) if is_small else (_SHIFT, _POWER_STEPS // 3)
    for step in range(_POWER_STEPS):
        progress(Progress("power steps", step, _POWER_STEPS))
        images = (slices(single, vectors) @ vectors[:, :, None])[:, :, 0]
        values = np.einsum("ij,ij->i", images, vectors)
        best = np.abs(values).argmax()
        leader = vectors[best] * math.copysign(1, values[best])
        # A start that is still wandering can overtake a local maximum of the noise.
        cosines = np.abs(values) / np.maximum(np.linalg.norm(images, axis=1), 1e-30)
        if cosines.min() > 0.999 or (cosines[best] > 0.9995 and step < early_steps):
            break
        vectors = unit_rows(unit_rows(images) + shift * np.sign(values)[:, None] * vectors)
    return unit_rows(leader.astype(np.float64))
