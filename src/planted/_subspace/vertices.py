"""Vectors that are zero on d - 1 independent rows. The sparsest vector is always one of them.

They can be listed when the problem is tiny, and drawn at random when d is small or the basis has
combinatorial structure, where a descent has little to go on.

Drawing them is random sample consensus (Fischler and Bolles, 1981).
"""

import math
from itertools import combinations

import numpy as np

from .._linalg.arrays import (
    Array,
    beside,
    cast,
    fetch,
    inverse,
    library,
    on_host,
    spanning_rows,
    stack,
    unit_rows,
)
from ..check.subspace import pieces

_LISTING_WORK = 2e7
_DRAWING_WORK = 1e9
_MOST_DRAWS = 96
_MOST_VALUES = 2**24
_BATCH_VALUES = 2**18


def can_list(count: int, width: int) -> bool:
    cost = 400 + width * (count + width * width)
    return width <= 64 and math.comb(count, width - 1) * cost <= _LISTING_WORK


def vertices(y: Array, rng: np.random.Generator) -> Array:
    """Unit vertices as rows: all of them if `can_list`, and otherwise a random selection."""
    count, width = y.shape
    if can_list(count, width):
        subsets = np.array(list(combinations(range(count), width - 1)), np.intp)
        axes = np.linalg.qr(fetch(y)[subsets].transpose(0, 2, 1), mode="complete")[0]
        return beside(axes[:, :, -1], y)
    # Inverting d independent rows gives d vertices, of which one is the sparse vector whenever
    # those rows meet its support only once.
    affordable = min(_DRAWING_WORK / (count * width**2), _MOST_VALUES / (count * width))
    rows, found = unit_rows(y), []
    for _ in range(int(np.clip(affordable, 1, _MOST_DRAWS))):
        found.append(inverse(spanning_rows(rows, np.exp(3 * rng.standard_normal(count)))).T)
    return unit_rows(stack(*found))


def support_sizes(y: Array, counts: np.ndarray, z: Array, zero: float) -> np.ndarray:
    """For each unit row of z, the total count of the rows whose cosine with it is above `zero`."""
    xp, rows, weights = library(y), unit_rows(y).T, beside(counts.astype(np.float32), y)
    runs = pieces((z.shape[0], y.shape[0]), _BATCH_VALUES if on_host(y) else _MOST_VALUES, 1)
    sizes = [cast(xp.abs(z[run, :] @ rows) > zero, "float32") @ weights for run in runs]
    return fetch(stack(*sizes))
