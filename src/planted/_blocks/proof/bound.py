"""A bound for a block that cannot be proved: a tie, or a relaxation that is not tight."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import numpy as np

from ..._linalg.operators import LowRank
from ..convex.splitting import Splitting
from ..matrix.box import Box
from ..matrix.interface import Matrix, TooDense
from ..polish import Pair
from .dual_search import DualSearch
from .packing import compact
from .problem import Problem
from .referee import Ruling
from .witness import Dual, box_overflow

_SPLITTING_ENTRIES = 2**15
_SPLITTING_STEPS = 600
_ROUNDS = 24
_TOLERANCE, _COSTLY_TOLERANCE = 1e-3, 5e-3
NOISE_RANK, CROWD_RANK = 16, 48
"""The ranks of quick witnesses: above noise, and among too many blocks of like strength."""
_QUICK_ROOMS = (1.025, 1.06, 1.2, 2)
_QUICK_ROUNDS, _WARM_QUICK_ROUNDS = 5, 2
_GAP_SHARE = 0.1  # What two more rounds must take off a gap, where they are costly.
_NORM_ALLOWANCES = (1e-3, 3e-3, 1e-2, 0.03, 0.1, 1, 100)


def solves_whole(matrix: Matrix) -> bool:
    """Whether the matrix is small enough to be bounded by solving the convex problem."""
    return matrix.shape[0] * matrix.shape[1] <= _SPLITTING_ENTRIES


def bound(problem: Problem, pair: Pair, miss: float = 0) -> tuple[Pair, Ruling | None]:
    """The best block that the convex optimum points to, and a bound on all others.

    `miss` is how far above the block's value a pinned witness's norm stalled, relatively.
    """
    duals, directions = bounding_duals(problem, pair, miss)
    pair = problem.improve(pair, directions)
    return pair, first_ruling(problem, pair, duals)


def bounding_duals(
    problem: Problem, best: Pair, miss: float = 0, kept: float = np.inf
) -> tuple[list[Dual], np.ndarray]:
    """Witnesses that bound every block, tightest first, and right vectors that may beat `best`.

    `kept` is the value of a block that will stay, whatever beats it.
    """
    if solves_whole(problem.matrix):
        values = problem.matrix.to_dense()
        splitting = Splitting(values, problem.theta, best.factors, problem.rng, problem.sign)
        iterate = splitting.solve(1e-5, problem.effort.steps(_SPLITTING_STEPS))
        return iterate.duals(), iterate.solution.right
    return box_duals(problem, best.value, miss, kept), problem.dual_search.basis


def first_ruling(problem: Problem, pair: Pair, duals: list[Dual]) -> Ruling | None:
    return first_accepted([*duals, _zero_dual(problem)], partial(problem.judge, pair))


def first_accepted(duals: Iterable[Dual], judge: Callable[[Dual], Ruling | None]) -> Ruling | None:
    return next(filter(None, map(judge, duals)), None)


def box_duals(problem: Problem, level: float, miss: float = 0, kept: float = np.inf) -> list[Dual]:
    """One witness with ever safer bounds on its norm. `level` is a value known to be reached.

    The best level is where the least norm in its box meets it, so it rises when the norm stalls.
    It is at least about a fifth of a pinned witness's `miss` higher. A wide gap needs fewer digits.
    """
    level, tolerance = level * (1 + miss / 5), max(_TOLERANCE, miss / 16)
    if problem.is_large and kept < np.inf:
        tolerance = max(tolerance, _COSTLY_TOLERANCE)
    search, theta = problem.dual_search, problem.theta
    search.restart(level)
    search.look_along(problem.search.close_runners_up(level))
    best, last_norm, reached = None, np.inf, [np.inf, np.inf]
    try:
        for step in problem.effort.steps(_ROUNDS):
            box = partial(box_overflow, problem.matrix, Box(theta * level, problem.sign))
            norm = search.observe(box, 0.97 * level, best[0] if best else np.inf, tolerance / 2)
            if search.is_full and not (best and norm >= best[0]):
                norm = max(norm, search.explore(box, norm))
            if not best or max(norm, level) < best[0]:
                best = max(norm, level), theta * level, search.guess
            reached.append(best[0])
            is_slow = step > 2 and reached[-3] - best[0] < _GAP_SHARE * (best[0] - kept)
            if norm < level * (1 + tolerance) or (problem.is_large and is_slow):
                break
            search.advance(0.96 * level)
            if step % 3 == 2:
                if norm - level > 0.6 * (last_norm - level):
                    level += (best[0] - level) / 3
                last_norm = norm
    except TooDense:
        pass
    if best is None:
        return []
    norm, tau, guess = best
    if problem.is_large:
        tolerance = max(tolerance, _GAP_SHARE * (1 - kept / norm))
    fine = LowRank.zero(problem.matrix.shape, np.float64)
    extras = [extra for extra in _NORM_ALLOWANCES if 2 * extra > min(tolerance, 0.1)]
    stored = compact(guess, norm, extras[0] / 3)
    first, *rest = (norm * (1 + extra) for extra in extras)
    return [Dual(tau, False, first, stored, fine, tuple(rest))]


def quick_duals(
    problem: Problem, level: float, rank: int, start: LowRank | None = None
) -> list[Dual]:
    """Witnesses that take off only so many directions, which are the strongest.

    `start` is the term of such a witness for much the same matrix, and `level` is then its own.
    """
    search = DualSearch(problem.matrix.shape, problem.rng, problem.sign, rank)
    if start:
        search.start_from(start)
    norm, guess, tau = np.inf, search.guess, 0.0
    with suppress(TooDense):
        for _ in problem.effort.steps(_WARM_QUICK_ROUNDS if start else _QUICK_ROUNDS):
            box = partial(box_overflow, problem.matrix, Box(problem.theta * level, problem.sign))
            reached = max(search.observe(box, level, norm, 0.01), level)
            if reached < norm:
                norm, guess, tau = reached, search.guess, problem.theta * level
            search.advance(level)
            level = max(level, min(search.floor, norm))
    fine = LowRank.zero(problem.matrix.shape, np.float64)
    # The check takes longer the less room it is given, which only a dearer witness repays.
    first, *rest = (norm * room for room in _QUICK_ROOMS[rank <= NOISE_RANK :])
    return [Dual(tau, False, first, compact(guess, norm, 0.01), fine, tuple(rest))] if tau else []


def _zero_dual(problem: Problem) -> Dual:
    """Y = 0, in a box wide enough to hold it: a weak bound that always exists."""
    tau, nothing = 2 * problem.matrix.largest(), LowRank.zero(problem.matrix.shape)
    return Dual(tau, False, tau / problem.theta, nothing, nothing)
