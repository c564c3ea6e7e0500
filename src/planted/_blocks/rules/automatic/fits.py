"""What a residual has had taken off, in the form that climbs read most quickly.

The residual loses P w (Q h)ᵀ for each block, where P and Q remove the background. That is dense,
but w hᵀ is zero outside the block, and the rest of all the blocks adds up to a few shared terms.
"""

import numpy as np

from ...._linalg.operators import LowRank, Operator
from ....check.blocks import Background
from ...matrix.vectorwise import Terms, Vectorwise

# A fit that is more background than this would be the difference of two large terms.
_LEAST_PROJECTION = 0.5


class Fits:
    """The terms are the centre's, the shared ones, and then one for each factor.

    A centre that has any terms ends with the background's own, which take in the shared ones.
    """

    def __init__(self, centre: LowRank, background: Background) -> None:
        self._bases = of_rows, of_cols = background.row_basis, background.col_basis
        if not centre.rank:
            left = np.hstack([of_rows, np.zeros((len(of_rows), of_cols.shape[1]))])
            centre = LowRank(left, np.hstack([np.zeros((len(of_cols), of_rows.shape[1])), of_cols]))
        self._centre, self._sides = centre, (Terms(len(of_rows)), Terms(len(of_cols)))
        self._sides[0].put(0, centre.left)
        self._sides[1].put(0, centre.right)
        self._split: list[bool] = []
        self._overlaps = [np.zeros((0, basis.shape[1])) for basis in self._bases]

    def less(self, base: Operator, background: Background) -> Vectorwise:
        """`base` less these. The background may only have gained factors since the last call."""
        first = self._centre.rank
        for factor in background.factors[len(self._split) :]:
            pairs = (factor.w, factor.left), (factor.h, factor.right)
            with np.errstate(invalid="ignore", divide="ignore"):
                whole = [fit / (fit @ projected) for fit, projected in pairs]
            is_split = all(x.min() >= 0 and x @ x < _LEAST_PROJECTION**-2 for x in whole)
            for side, vector in enumerate(whole if is_split else (factor.left, factor.right)):
                self._sides[side].put(first + len(self._split), vector[:, None])
                overlap = is_split * (vector @ self._bases[side])
                self._overlaps[side] = np.vstack([self._overlaps[side], overlap])
            self._split.append(is_split)
        amplitudes = _amplitudes(background)
        # With w = P w + B β and h = Q h + C γ, P w (Q h)ᵀ = w hᵀ - B β (Q h)ᵀ - w (C γ)ᵀ.
        of_rows, of_cols = (
            side.combined(first, amplitudes[:, None] * overlaps)
            for side, overlaps in zip(self._sides, self._overlaps[::-1], strict=True)
        )
        basis, middle = self._bases[1], first - of_rows.shape[1]
        shared = slice(middle - of_cols.shape[1], middle)
        of_cols = of_cols - basis @ (basis.T @ of_cols)
        self._sides[0].put(middle, self._centre.left[:, middle:] - of_rows)
        self._sides[1].put(shared.start, self._centre.right[:, shared] - of_cols)
        split = np.append(np.zeros(first, bool), self._split)
        return Vectorwise.of_terms(base, *self._sides, np.append(np.ones(first), amplitudes), split)


class ExactFits:
    """The same in float64, as plain factors. A new block does not copy the longer side's."""

    def __init__(self, centre: LowRank) -> None:
        self._first = self._rank = centre.rank
        self._sides = [centre.left, centre.right]

    def offset(self, background: Background) -> LowRank:
        """The background may only have gained factors since the last call."""
        rank = self._first + len(background.factors)
        if rank > self._sides[0].shape[1]:
            room = (0, 0), (0, rank + rank // 4 + 6 - self._sides[0].shape[1])
            self._sides = [np.pad(side, room) for side in self._sides]
        for at in range(self._rank, rank):
            factor = background.factors[at - self._first]
            self._sides[0][:, at], self._sides[1][:, at] = factor.left, factor.right
        self._rank, (left, right) = rank, (side[:, :rank] for side in self._sides)
        scales = np.append(np.ones(self._first), _amplitudes(background))
        is_tall = len(left) >= len(right)
        return LowRank(left, right * scales) if is_tall else LowRank(left * scales, right)


def _amplitudes(background: Background) -> np.ndarray:
    return background.factors[-1].amplitudes if background.factors else np.zeros(0)
