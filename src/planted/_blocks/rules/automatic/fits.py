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
    """The terms are `centre`'s, the shared ones, and then one for each factor."""

    def __init__(self, centre: LowRank, background: Background) -> None:
        self._bases = background.row_basis, background.col_basis
        self._sides = Terms(len(centre.left)), Terms(len(centre.right))
        self._shared = centre.rank
        self._first = centre.rank + sum(basis.shape[1] for basis in self._bases)
        self._split: list[bool] = []
        self._overlaps = [np.zeros((0, basis.shape[1])) for basis in self._bases]
        self._sides[0].put(0, np.hstack([centre.left, self._bases[0]]))
        self._sides[1].put(0, centre.right)
        self._sides[1].put(self._first - self._bases[1].shape[1], self._bases[1])
        self._sides[0].put(self._first, np.zeros((len(centre.left), 0)))

    def less(self, base: Operator, background: Background) -> Vectorwise:
        """`base` less these. The background may only have gained factors since the last call."""
        for factor in background.factors[len(self._split) :]:
            pairs = (factor.w, factor.left), (factor.h, factor.right)
            with np.errstate(invalid="ignore", divide="ignore"):
                whole = [fit / (fit @ projected) for fit, projected in pairs]
            split = all(x.min() >= 0 and x @ x < _LEAST_PROJECTION**-2 for x in whole)
            for side, vector in enumerate(whole if split else (factor.left, factor.right)):
                self._sides[side].put(self._first + len(self._split), vector[:, None])
                overlap = split * (vector @ self._bases[side])
                self._overlaps[side] = np.vstack([self._overlaps[side], overlap])
            self._split.append(split)
        amplitudes = _amplitudes(background)
        # With w = P w + B β and h = Q h + C γ, P w (Q h)ᵀ = w hᵀ - B β (Q h)ᵀ - w (C γ)ᵀ.
        of_rows, of_cols = (
            side.combined(self._first, amplitudes[:, None] * overlaps)
            for side, overlaps in zip(self._sides, self._overlaps[::-1], strict=True)
        )
        basis = self._bases[1]
        self._sides[1].put(self._shared, basis @ (basis.T @ of_cols) - of_cols)
        self._sides[0].put(self._shared + of_cols.shape[1], -of_rows)
        return Vectorwise.of_terms(
            base, *self._sides, np.append(np.ones(self._first), amplitudes),
            np.append(np.zeros(self._first, bool), self._split),
        )  # fmt: skip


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
