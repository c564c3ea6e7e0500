"""The sets in which the dual search looks for a block's witness.

Any Y in a box around A bounds the optimum. To prove a solution U Vᵀ optimal, Y is also
pinned on the solution's rows and columns, and is orthogonal to V in the other rows and to U in the
other columns. Projecting onto that set is a clip, after one scalar root for each of those lines.
"""

from dataclasses import dataclass

import numpy as np

from ..._linalg.operators import LowRank, Operator, padded
from ..._linalg.spectral import across
from ..matrix.box import Box
from ..matrix.composed import Difference, Patched
from ..matrix.interface import Matrix
from ..polish import Pair
from .packing import Packed


@dataclass(frozen=True)
class Dual:
    """A witness for the checker: coarse + fine, clipped to the box of half-width `tau`.

    `fallbacks` are larger bounds on its norm, to be tried in turn at little further cost.
    """

    tau: float
    pinned: bool
    norm_bound: float
    coarse: LowRank | Packed
    fine: LowRank | Packed
    fallbacks: tuple[float, ...] = ()


def box_overflow(matrix: Matrix, box: Box, guess: LowRank) -> Operator:
    """guess - project(guess), for the box alone."""
    return matrix.overflow(guess, box, *(np.zeros(side, bool) for side in matrix.shape))


class PinnedSet:
    """The set of W = Y - level U Vᵀ, where W is `block - shift` on the solution's support."""

    def __init__(self, matrix: Matrix, box: Box, directions: LowRank, shift: LowRank) -> None:
        self.matrix, self.box, self.directions = matrix, box, directions
        self.rows, self.cols = directions.support()
        self.in_rows = padded(np.ones(self.rows.size, bool), self.rows, matrix.shape[0])
        self.in_cols = padded(np.ones(self.cols.size, bool), self.cols, matrix.shape[1])
        self.block = matrix.window(self.rows, self.cols)
        self.shift = shift.astype(np.float32)
        other_rows, other_cols = np.flatnonzero(~self.in_rows), np.flatnonzero(~self.in_cols)
        self._beside = _Strip(
            matrix.restrict(other_rows, self.cols), other_rows, self.cols, directions
        )
        below = matrix.restrict(self.rows, other_cols).T
        self._below = _Strip(below, other_cols, self.rows, directions.T)

    @classmethod
    def of_pair(cls, matrix: Matrix, theta: float, pair: Pair) -> "PinnedSet":
        tau = theta * pair.value
        u, v = pair.u[pair.rows, None], pair.v[pair.cols, None]
        shift = LowRank(tau * np.sign(u), np.sign(v)) + LowRank(pair.value * u, v)
        return cls(matrix, Box(tau, pair.sign), pair.factors, shift)

    def cleared(self, guess: LowRank) -> LowRank:
        """`guess` less its parts along the solution, which the multipliers would only undo."""
        directions = self.directions.astype(guess.left.dtype)
        return LowRank(across(guess.left, directions.left), across(guess.right, directions.right))

    def multipliers(self, guess: LowRank) -> LowRank:
        """What to add to `guess`, in its precision, for its clip to meet the equalities."""
        return self._beside.solve(guess, self.box) + self._below.solve(guess.T, self.box).T

    def overflow(self, guess: LowRank) -> Operator:
        """guess - project(guess)."""
        multipliers = self.multipliers(guess)
        outside = self.matrix.overflow(guess + multipliers, self.box, self.in_rows, self.in_cols)
        inside = Difference(guess.restrict(self.rows, self.cols) + self.shift, self.block)
        return Patched(Difference(outside, multipliers), self.rows, self.cols, inside)


class _Strip:
    """The rows outside a solution, in the solution's columns."""

    def __init__(
        self, matrix: Matrix, rows: np.ndarray, cols: np.ndarray, directions: LowRank
    ) -> None:
        self.matrix, self.rows, self.cols = matrix, rows, cols
        self.padded = directions.right
        self.directions = directions.right[cols]
        self.roots = np.zeros((rows.size, directions.rank))

    def solve(self, guess: LowRank, box: Box) -> LowRank:
        """One sweep over the directions, from the last roots: exact for rank one."""
        dtype, rank = guess.left.dtype, self.directions.shape[1]
        local, targets = guess.restrict(self.rows, self.cols), np.zeros(self.rows.size)
        for index in range(rank if self.rows.size else 0):
            known = local
            if rank > 1:
                others = np.arange(rank) != index
                known += LowRank(self.roots[:, others], self.directions[:, others]).astype(dtype)
            direction, start = self.directions[:, index], self.roots[:, index]
            self.roots[:, index] = self.matrix.balance(known, box, direction, targets, start)
        roots = np.zeros((len(guess.left), rank), dtype)
        roots[self.rows] = self.roots
        return LowRank(roots, self.padded.astype(dtype))
