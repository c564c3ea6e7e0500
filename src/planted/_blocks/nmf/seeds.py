"""Rough blocks, several to a search, to start a factorisation from."""

import numpy as np

from ..._linalg.operators import LowRank
from ..matrix.interface import Matrix
from ..rules.contrast import Extent
from ..search import Search, climb
from ..shrink import shrink

_STEPS = 4
_LEAST_SHARE = 0.6
_MOST_OVERLAP = 0.4
# Subtracting the fit only once would leave most of a sparse block behind.
_DEPTH = 3


def seed_blocks(matrix: Matrix, count: int, rng: np.random.Generator) -> LowRank:
    """Up to `count` nonnegative factors, each the fit to a block. The matrix is nonnegative."""
    theta, search = Extent(matrix).usual_theta, Search.cold(matrix.shape, rng)
    seeds = LowRank.zero(matrix.shape)
    while True:
        starts = search.fresh_starts(matrix, theta, max(matrix.batch_width, 8))
        found = climb(matrix, theta, starts, max_steps=_STEPS)
        overlaps = found.v.T @ found.v
        chosen: list[int] = []
        for index in np.flatnonzero(found.values > _LEAST_SHARE * found.values.max(initial=0)):
            if (overlaps[index, chosen] < _MOST_OVERLAP).all():
                chosen.append(int(index))
        if not chosen:
            return seeds
        v = found.v.take(chosen[: count - seeds.rank], axis=1)
        w = matrix.times(v)
        u = w.copy()
        shrink(u, theta * v.sum(axis=0, dtype=np.float64), np.zeros(v.shape[1]))
        w *= u > 0
        seeds += LowRank(w, v)
        if seeds.rank == count:
            return seeds
        for left, right in zip(w.T, v.T, strict=True):
            matrix = matrix.deflated(
                _DEPTH * left.astype(np.float64), right.astype(np.float64), True
            )
