"""The convex optimum at any rank, by splitting on a working set of rows and columns.

The working set's solution is optimal for the whole matrix once its dual extends to the other rows
and columns. The lines that resist the extension join the set.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from ..._core.progress import Progress, ProgressCallback
from ..._linalg.operators import LowRank
from ..._linalg.spectral import dense_triplets
from ..matrix.box import Box
from ..matrix.interface import TooDense
from ..polish import Pair
from ..proof.bound import box_duals, first_accepted
from ..proof.problem import Problem
from ..proof.referee import Ruling, stronger
from ..proof.witness import Dual, PinnedSet
from .splitting import Iterate, Splitting

_WHOLE_ENTRIES = 2**13
_SPLITTING_WORK = 2**30
_EXTENSION_ROUNDS = 25
_MULTIPLIER_SWEEPS = 20
_GROWTH_ROUNDS = 12
_MAX_FACTOR_ENTRIES = 2**25


def solve_convex(
    problem: Problem, pair: Pair, ruling: Ruling, tolerance: float, progress: ProgressCallback
) -> Ruling:
    """The best ruling reached, from a block and its ruling. Its evidence holds the solution."""
    matrix, referee = problem.matrix, problem.referee
    solution, value = pair.factors, pair.value
    in_rows, in_cols = pair.u != 0, pair.v != 0
    dual = problem.dual_search.current
    scores = np.square(dual.left).sum(axis=1), np.square(dual.right).sum(axis=1)
    # A sparse matrix's working set stays within a few times its own size.
    largest = max(2**20, 4 * matrix.stored_entries)
    for growth in problem.effort.steps(_GROWTH_ROUNDS):
        if ruling.gap <= tolerance:
            return ruling
        progress(Progress("working sets", growth, None))
        in_rows, in_cols = _grown(in_rows, scores[0]), _grown(in_cols, scores[1])
        size, whole = int(in_rows.sum()) * int(in_cols.sum()), in_rows.size * in_cols.size
        if whole <= min(largest, max(_WHOLE_ENTRIES, 3 * size)):
            in_rows[:], in_cols[:], size = True, True, whole
        if size > largest:
            break
        rows, cols = np.flatnonzero(in_rows), np.flatnonzero(in_cols)
        values = matrix.restrict(rows, cols).to_dense()
        splitting = Splitting(values, problem.theta, solution.restrict(rows, cols), problem.rng)
        steps = problem.effort.steps(int(np.clip(_SPLITTING_WORK // size, 300, 20_000)))
        iterate = splitting.solve(tolerance / 2, steps)
        found = iterate.solution.padded(rows, cols, matrix.shape)
        if iterate.value > value:
            solution, value = found, iterate.value
        judge = partial(referee.judge, problem.theta, solution, value, convex=True)
        if size == whole:
            return stronger(ruling, first_accepted(iterate.duals(), judge))
        if not iterate.value > 0:
            continue
        try:
            extension = _Extension(problem, iterate, rows, cols)
            if extended := first_accepted(islice(extension.duals(tolerance), 2), judge):
                return stronger(ruling, extended)
            scores = extension.resistance()
        except TooDense:
            break
    judge = partial(referee.judge, problem.theta, solution, value, convex=True)
    return stronger(ruling, first_accepted(box_duals(problem, value), judge))


def _grown(members: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """`members`, and half as many again of the other lines, by score."""
    grown = members.copy()
    grown[np.argsort(np.where(members, np.inf, -scores))[: max(16, members.sum() // 2)]] = True
    return grown


class _Extension:
    """Extends a working set's dual, pinned on its solution's support, to the whole matrix."""

    def __init__(
        self, problem: Problem, iterate: Iterate, rows: np.ndarray, cols: np.ndarray
    ) -> None:
        self.problem, self.level, shape = problem, iterate.bound, problem.matrix.shape
        in_rows, in_cols = iterate.solution.support()
        rows, cols, self.y = rows[in_rows], cols[in_cols], iterate.y[in_rows][:, in_cols]
        if sum(shape) * min(self.y.shape) > _MAX_FACTOR_ENTRIES:
            raise TooDense
        triplets = dense_triplets(self.y)
        rank = max(iterate.solution.rank, np.count_nonzero(triplets.values > 0.999 * self.level))
        top = LowRank(triplets.u[:, :rank], triplets.v[:, :rank])
        rest = self.y - (top.left * triplets.values[:rank]) @ top.right.T
        shift = LowRank.of_dense(problem.matrix.restrict(rows, cols).to_dense() - rest)
        directions = top.padded(rows, cols, shape)
        self.pinned = PinnedSet(problem.matrix, Box(iterate.tau), directions, shift)

    def duals(self, tolerance: float) -> Iterator[Dual]:
        """The witnesses that look good enough."""
        search, level = self.problem.dual_search, self.level
        search.restart(level)
        for _ in self.problem.effort.steps(_EXTENSION_ROUNDS):
            if search.observe(self.pinned.overflow, 0.96 * level, level) < 0.9997 * level:
                fine = self._completion(search.guess.astype(np.float64))
                norm_bound = level * (1 + tolerance / 4)
                yield Dual(self.pinned.box.tau, False, norm_bound, search.guess, fine)
            search.advance(0.92 * level)

    def _completion(self, guess: LowRank) -> LowRank:
        """What makes `guess` meet the equalities, and equal the known dual on the support."""
        for _ in range(_MULTIPLIER_SWEEPS):
            multipliers = self.pinned.multipliers(guess)
        support = self.pinned.rows, self.pinned.cols
        difference = LowRank.of_dense(self.y - guess.restrict(*support).to_dense())
        return multipliers + difference.padded(*support, self.problem.matrix.shape)

    def resistance(self) -> tuple[np.ndarray, np.ndarray]:
        """Each line's part in the witness's largest directions, and in its unmet equalities."""
        search, directions = self.problem.dual_search, self.pinned.directions
        witness, right = search.witness(self.pinned.overflow), search.probe[:, :2]
        left = witness.times(right) / np.float32(self.level)
        leaks = 30 * directions.left.astype(np.float32), 30 * directions.right.astype(np.float32)
        of_rows = witness.times(np.hstack([right, leaks[1]]))
        of_cols = witness.transposed_times(np.hstack([left, leaks[0]]))
        return np.square(of_rows).sum(axis=1), np.square(of_cols).sum(axis=1)
