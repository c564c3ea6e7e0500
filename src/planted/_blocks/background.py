"""Whether row and column totals alone explain a block, as with deep cells and common words."""

from enum import Enum, auto

import numpy as np

from .._linalg.matrix import Matrix
from .._linalg.operators import LowRank
from .polish import Pair

_SHARE = 0.3


class Origin(Enum):
    STRUCTURE = auto()
    TOTALS = auto()
    DEFLATION = auto()
    """The block stands out only beside the holes that earlier blocks left."""


class Totals:
    """The matrix that the totals predict: their product for nonnegative data, else their sum."""

    def __init__(self, matrix: Matrix, nonnegative: bool) -> None:
        self.ones = LowRank(*(np.ones((side, 1)) for side in matrix.shape))
        self.count = matrix.shape[0] * matrix.shape[1]
        rows, cols = matrix.times(self.ones.right), matrix.transposed_times(self.ones.left)
        total = float(rows.sum())
        if nonnegative:
            predicted = LowRank(rows / (total or 1), cols)
        else:
            predicted = LowRank(rows / len(cols) - total / self.count, self.ones.right)
            predicted += LowRank(self.ones.left, cols / len(rows))
        self.matrix, self.predicted, self.mean = matrix, predicted, total / self.count

    def origin(self, theta: float, pair: Pair, mean: float) -> Origin:
        """What lifts this block of a residual above that residual's `mean`."""
        u, v = pair.u, pair.v[:, None]
        flat = float(u.sum() * v.sum())
        lift = pair.value * (1 + theta * np.abs(u).sum() * np.abs(v).sum()) - mean * flat
        observed, predicted = (
            float(u @ part.times(v)[:, 0]) for part in (self.matrix, self.predicted)
        )
        if observed - predicted > _SHARE * lift + 1e-6 * pair.value:
            return Origin.STRUCTURE
        return (
            Origin.TOTALS
            if predicted - self.mean * flat >= _SHARE * lift - 1e-6 * pair.value
            else Origin.DEFLATION
        )
