"""Vectors that are zero on d - 1 independent rows. The sparsest vector is always one of them.

They can be listed when the problem is tiny, and drawn at random when d is small or the basis has
combinatorial structure, where a descent has little to go on.
"""

import math
from itertools import combinations

import numpy as np
import scipy.linalg as la

from .whiten import unit_rows

_LISTING_WORK = 2e7
_DRAWING_WORK = 1e9
_MOST_DRAWS = 96
_MOST_VALUES = 2**24
_BATCH_VALUES = 2**18


def can_list(count: int, width: int) -> bool:
    cost = 400 + width * (count + width * width)
    return width <= 64 and math.comb(count, width - 1) * cost <= _LISTING_WORK


def vertices(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Unit vertices as rows: all of them if `can_list`, and otherwise a random selection."""
    count, width = y.shape
    if can_list(count, width):
        subsets = np.array(list(combinations(range(count), width - 1)), np.intp)
        return np.linalg.qr(y[subsets].transpose(0, 2, 1), mode="complete")[0][:, :, -1]
    # Inverting d independent rows gives d vertices, of which one is the sparse vector whenever
    # those rows meet its support only once.
    affordable = min(_DRAWING_WORK / (count * width**2), _MOST_VALUES / (count * width))
    rows, found = unit_rows(y), []
    for _ in range(int(np.clip(affordable, 1, _MOST_DRAWS))):
        shuffled = rows * np.exp(3 * rng.standard_normal((count, 1)))
        places = la.lu(shuffled, p_indices=True, overwrite_a=True, check_finite=False)[0]
        found.append(la.lapack.dgesv(rows[places < width], np.eye(width))[2].T)
    return unit_rows(np.vstack(found))


def support_sizes(y: np.ndarray, counts: np.ndarray, z: np.ndarray, zero: float) -> np.ndarray:
    """For each unit row of z, the total count of the rows whose cosine with it is above `zero`."""
    rows, weights = unit_rows(y).T, counts.astype(np.float32)
    parts = np.array_split(z, 1 + len(z) * len(y) // _BATCH_VALUES)
    return np.concatenate([(np.abs(part @ rows) > zero) @ weights for part in parts])
