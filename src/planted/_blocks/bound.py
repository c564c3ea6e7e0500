"""A lower bound for a block that cannot be proved optimal: a tie, or a relaxation that is not tight."""

import numpy as np

from .._linalg.matrix import TooDense
from .._linalg.operators import LowRank
from .polish import Pair
from .problem import Problem
from .referee import Ruling
from .splitting import Splitting
from .witness import Dual, box_overflow

_SPLITTING_ENTRIES = 2**14
_SPLITTING_STEPS = 600
_ROUNDS = 40
_TOLERANCE = 1e-3


def bound(problem: Problem, pair: Pair) -> tuple[Pair, Ruling | None]:
    """The best block that the convex optimum points to, and a bound on all others."""
    rows, cols = problem.matrix.shape
    if rows * cols <= _SPLITTING_ENTRIES:
        splitting = Splitting(problem.matrix.to_dense(), problem.theta, pair.factors, problem.rng)
        iterate = splitting.solve(1e-5, problem.effort.steps(_SPLITTING_STEPS))
        pair = problem.improve(pair, iterate.solution.right)
        ruling = problem.judge(pair, iterate.dual())
    else:
        duals = box_duals(problem, pair.value)
        pair = problem.improve(pair, problem.dual_search.basis)
        ruling = next(filter(None, (problem.judge(pair, dual) for dual in duals)), None)
    return pair, ruling or problem.judge(pair, _zero_dual(problem))


def box_duals(problem: Problem, level: float) -> list[Dual]:
    """One witness with ever safer bounds on its norm. `level` is a value known to be reached.

    The best level is where the least norm in its box meets it, so it rises when the norm stalls.
    """
    search, theta = problem.dual_search, problem.theta
    search.restart()
    best, last_norm = None, np.inf
    try:
        for step in problem.effort.steps(_ROUNDS):
            overflow = box_overflow(problem.matrix, search.guess, theta * level)
            norm = search.estimate(overflow, best[0] if best else np.inf, _TOLERANCE / 4)
            if not best or max(norm, level) < best[0]:
                best = max(norm, level), theta * level, search.guess
            if norm < level * (1 + _TOLERANCE):
                break
            search.advance(overflow, 0.98 * level, level)
            if step % 4 == 3:
                if norm - level > 0.6 * (last_norm - level):
                    level += (best[0] - level) / 4
                last_norm = norm
    except TooDense:
        pass
    if best is None:
        return []
    norm, tau, guess = best
    fine = LowRank.zero(problem.matrix.shape, np.float64)
    return [Dual(tau, False, norm * (1 + extra), guess, fine) for extra in (5e-4, 5e-3, 0.05, 0.5)]


def _zero_dual(problem: Problem) -> Dual:
    """Y = 0, in a box wide enough to hold it: a weak bound that always exists."""
    tau, nothing = 2 * problem.matrix.largest(), LowRank.zero(problem.matrix.shape)
    return Dual(tau, False, tau / problem.theta, nothing, nothing)
