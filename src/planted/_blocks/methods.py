"""The ways to find one block: our search, and the two methods of Doan, Toh and Vavasis."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._core.progress import Progress
from .._core.result import Status
from .._linalg.operators import LowRank
from .._linalg.spectral import dense_triplets, subspace_step, widened
from ..check import InputError
from .polish import Pair, polish
from .problem import Problem
from .prove import pinned_dual
from .referee import Ruling
from .splitting import CHECK_EVERY, Splitting
from .witness import PinnedSet

Found = tuple[Pair | None, Ruling | None]
"""The block, unless the matrix is zero, and a ruling if the method got one on its way."""

_SPLITTING_STEPS = 3000
_SPLITTING_TOLERANCE = 1e-7


def _search(problem: Problem, known: Pair | None) -> Found:
    return known or problem.search.best(problem.matrix, problem.theta), None


def _proximal_point(problem: Problem, _: Pair | None) -> Found:
    """Splitting from the leading singular pair, until its support passes the Kantorovich test."""
    matrix, rng = problem.matrix, problem.rng
    triplets = subspace_step(matrix, widened(np.empty((matrix.shape[1], 0)), 4, rng))
    for _step in range(3):
        triplets = subspace_step(matrix, triplets.v)
    if not triplets.top:
        return None, None
    start = LowRank(triplets.u[:, :1], triplets.v[:, :1])
    splitting = Splitting(matrix.to_dense(), problem.theta, start, rng)
    pair, tested = None, None
    for step in range(1, _SPLITTING_STEPS):
        problem.progress(Progress("splitting steps", step, None))
        support = np.append(splitting.sparse.any(axis=1), splitting.sparse.any(axis=0))
        checking = step % CHECK_EVERY == 0
        if problem.referee and splitting.low_rank.rank == 1:
            # The test is about the exact root near the iterate, and needs the iterate's support.
            if pair is None or checking or step < CHECK_EVERY:
                pair = polish(matrix, problem.theta, splitting.low_rank.right[:, 0])
            agrees = np.array_equal(support, np.append(pair.u, pair.v) != 0)
            if agrees and (checking or pair is not tested):
                tested = pair
                if ruling := _kantorovich_test(problem, pair, splitting):
                    return pair, ruling
        if checking and splitting.iterate().gap < _SPLITTING_TOLERANCE:
            break
        splitting.advance()
    return _rounded(problem, splitting.low_rank.right), None


def _kantorovich_test(problem: Problem, pair: Pair, splitting: Splitting) -> Ruling | None:
    """Try least squares multipliers, then those nearest the splitting's own."""
    pinned = PinnedSet.of_pair(problem.matrix, problem.theta, pair)
    own = LowRank.of_dense(splitting.iterate().y).astype(np.float32)
    for guess in (LowRank.zero(problem.matrix.shape), own):
        ruling = problem.judge(pair, pinned_dual(pinned, guess, pair.value, margin=1e-3))
        if ruling and ruling.status == Status.PROVED:
            return ruling
    return None


def _semidefinite(problem: Problem, _: Pair | None) -> Found:
    try:
        import cvxpy as cp
    except ImportError as missing:
        raise InputError(
            'method="sdp" needs CVXPY; install the `sdp` extra, or use method="auto"'
        ) from missing
    values = problem.matrix.to_dense()
    if not values.any():
        return None, None
    values = values / np.abs(values).max()
    x = cp.Variable(values.shape)
    objective = (cp.normNuc(x) + problem.theta * cp.sum(cp.abs(x))) / (1 + problem.theta)
    program = cp.Problem(cp.Minimize(objective), [cp.sum(cp.multiply(values, x)) >= 1])
    program.solve(solver=cp.SCS, eps=1e-6, max_iters=20_000)
    if x.value is None:
        return None, None
    triplets = dense_triplets(np.asarray(x.value))
    return _rounded(problem, triplets.excess(1e-3 * triplets.top).right), None


def _rounded(problem: Problem, directions: np.ndarray) -> Pair | None:
    """The best stationary block near a convex solution with these right singular vectors."""
    if not directions.size:
        return None
    pair = polish(problem.matrix, problem.theta, directions[:, 0])
    return pair if directions.shape[1] == 1 else problem.improve(pair, directions)


@dataclass(frozen=True)
class Method:
    """A way to find one block, and the largest matrix that it can finish.

    `find` is also given the block that the choice of θ met, if there was a choice.
    """

    find: Callable[[Problem, Pair | None], Found]
    limit: str = ""
    fits: Callable[[tuple[int, int]], bool] = lambda _: True


METHODS = {
    "auto": Method(_search),
    "proximal-point": Method(
        _proximal_point,
        "works on dense arrays of at most 4,194,304 entries",
        lambda shape: shape[0] * shape[1] <= 2**22,
    ),
    "sdp": Method(
        _semidefinite,
        "takes at most 500 rows and columns in all",
        lambda shape: sum(shape) <= 500,
    ),
}
