"""Whether row and column totals alone explain a block, as with deep cells and common words."""

from enum import Enum, auto

import numpy as np

from ..._linalg.operators import LowRank, padded
from ..deflate import Residual
from ..matrix.interface import Matrix
from ..polish import Pair
from .contrast import Extent, Profile

# Shares are of what lifts a block above the mean.
_SHARE = 0.45
_SHARP_SHARE = 0.05
_WIDE_SEPARATION = 0.3


class Origin(Enum):
    STRUCTURE = auto()
    TOTALS = auto()
    DEFLATION = auto()
    """The block stands out only beside the holes that earlier blocks left."""


class Totals:
    """The matrix that the totals predict: their product for nonnegative data, else their sum."""

    def __init__(self, residual: Residual, original: Matrix) -> None:
        """Both are the whole data. `original` stays so, without the copies that a search makes."""
        matrix, extent = residual.matrix, Extent(residual.matrix)
        in_rows = padded(np.ones((extent.rows.size, 1)), extent.rows, matrix.shape[0])
        in_cols = padded(np.ones((extent.cols.size, 1)), extent.cols, matrix.shape[1])
        rows, cols = matrix.times(in_cols), matrix.transposed_times(in_rows)
        self.extent = extent
        self.original, self.mean = original, float(rows.sum()) / extent.entries
        if residual.nonnegative:
            self.predicted = LowRank(rows / (rows.sum() or 1), cols)
        else:
            self.predicted = LowRank(rows / (extent.cols.size or 1) - self.mean * in_rows, in_cols)
            self.predicted += LowRank(in_rows, cols / (extent.rows.size or 1))

    def mean_of(self, residual: Residual) -> float:
        """The residual's mean, without a pass over it."""
        mean = self.mean
        for deflation in residual.deflations:
            mean -= deflation.removed / self.extent.entries
        return mean

    def origin(self, residual: Residual, theta: float, pair: Pair) -> Origin:
        """What lifts this block of the residual above the residual's mean."""
        u, v, mean = pair.u[:, None], pair.v, self.mean_of(residual)
        flat, observed = float(u.sum() * v.sum()), pair.value * (1 + theta * pair.area)
        lift, predicted = observed - mean * flat, v @ self.predicted.transposed_times(u)[:, 0]
        if any(old.w[pair.rows].any() and old.h[pair.cols].any() for old in residual.deflations):
            observed = v @ self.original.transposed_times(u)[:, 0]
        rounding = 1e-6 * pair.value
        if observed - predicted > _SHARE * lift + rounding:
            return Origin.STRUCTURE
        if observed - predicted > _SHARP_SHARE * lift + rounding:
            # A block that holds most of the matrix makes the totals, but they blur its edge.
            profile = Profile(residual.matrix, self.extent, mean, theta, pair)
            low, high = profile.separation() or (0, 0)
            if high - low > _WIDE_SEPARATION:
                return Origin.STRUCTURE
        explained = predicted - self.mean * flat >= _SHARE * lift - rounding
        return Origin.TOTALS if explained else Origin.DEFLATION
