"""How sharply a block's lines stand apart from the others.

A row belongs to a block when its weighted mean over the block's columns passes the level τ = θs,
and so does a column. A mean's *contrast* is how far it lies from the matrix's mean (0) towards the
block's (1).
"""

import math

import numpy as np

from ..matrix.interface import Matrix
from ..polish import Pair

_CONTRASTS = np.linspace(0.15, 0.75, 25)
_NEAR = 0.1
_MOST_CROWDING = 0.2
_FEW_LINES = 10


class Extent:
    """The rows and columns that are not all zero. The others must not sway any rule."""

    def __init__(self, matrix: Matrix) -> None:
        self.rows, self.cols = (np.flatnonzero(energies) for energies in matrix.energies(0.0))
        self.entries = max(self.rows.size * self.cols.size, 1)

    @property
    def usual_theta(self) -> float:
        """1 / side for a block with a fifteenth of each dimension, or of side √M if more."""
        side = self.entries**0.5
        return min(15 / side, side**-0.5)


def _few(length: int) -> int:
    """A block with fewer lines than this, on a side of this length, is thin."""
    return min(_FEW_LINES, 1 + length // 20)


class Profile:
    """The contrast of every line over one block, and of the level."""

    def __init__(
        self, matrix: Matrix, extent: Extent, mean: float, theta: float, pair: Pair
    ) -> None:
        u_total, v_total = float(np.abs(pair.u).sum()), float(np.abs(pair.v).sum())
        self._area = pair.area
        inside = pair.value * (theta + 1 / self._area)
        self._outside = max(mean * float(pair.u.sum() * pair.v.sum()) / self._area, 0)
        self._span = max(inside - self._outside, 1e-6 * inside)
        self.contrast = (theta * pair.value - self._outside) / self._span
        row_means = matrix.times(pair.v[:, None])[extent.rows, 0] / v_total
        col_means = matrix.transposed_times(pair.u[:, None])[extent.cols, 0] / u_total
        self._sides = [
            np.sort(np.abs(means) - self._outside) / self._span for means in (row_means, col_means)
        ]

    def separation(self) -> tuple[float, float] | None:
        """The contrasts between which the block's lines stay the same, if few lines lie near."""
        crowding = self._crowding(self._sides[0]) + self._crowding(self._sides[1])
        if crowding.min() > _MOST_CROWDING:
            return None
        calm = _CONTRASTS[crowding <= crowding.min() + 0.02]
        low, high = calm[0] - _NEAR, min(calm[-1] + _NEAR, _CONTRASTS[-1])
        between = [side[(low < side) & (side < high)] for side in self._sides]
        edges = np.sort(np.concatenate([[low, high], *between]))
        # A block's weak lines straggle further than noise does, so the lowest wide interval wins.
        widths = np.diff(edges)
        lowest = np.argmax(widths >= 0.8 * widths.max())
        return float(edges[lowest]), float(edges[lowest + 1])

    def _crowding(self, side: np.ndarray) -> np.ndarray:
        """At each contrast, the lines near it for each line above it."""
        low, cut, high = np.searchsorted(side, _CONTRASTS + np.array([[-_NEAR], [0], [_NEAR]]))
        members, few = side.size - cut, _few(side.size)
        allowed = members >= few
        if not allowed.all() and side.size:
            # A few lines always stand apart, as a topic's first words do. A cut among them counts
            # only if it keeps lines of like strength, and nearly all of the block's weight.
            weights = np.maximum(side[::-1] - self.contrast, 0)
            whole = np.cumsum(weights[:few]) >= 0.9 * weights.sum()
            alike = (side[::-1][:few] >= side[-1] / 2) & (np.arange(1, few + 1) >= few / 4)
            allowed |= (members > 0) & (whole & alike)[np.clip(members, 1, few) - 1]
        return np.where(allowed, (high - low) / np.maximum(members, 1), math.inf)
