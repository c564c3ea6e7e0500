"""The published ways to find one block, which take the place of the search when asked for.

They are those of Doan and Vavasis (2013), and of Doan, Toh and Vavasis (2013), "A proximal point
algorithm for sequential feature extraction applications".
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._core.progress import Progress, ProgressCallback
from ..._linalg.operators import LowRank
from ..._linalg.spectral import dense_triplets, subspace_step, widened
from ...check import InputError
from ..matrix.interface import Matrix
from ..polish import Pair, polish, polished
from ..search import Search
from .splitting import CHECK_EVERY, Splitting

METHODS = ("auto", "proximal-point", "sdp")

Method = Callable[[Matrix, float, Search], Pair | None]
"""The block at a θ with the search's sign, if any. The search rounds an optimum of higher rank."""

TerminationTest = Callable[[Matrix, float, Pair, np.ndarray], bool]
"""Whether a block is the optimum at a θ, given a dual iterate. It only saves steps."""

_SPLITTING_STEPS = 3000
_SPLITTING_TOLERANCE = 1e-7


def method_named(
    name: str,
    shape: tuple[int, int],
    progress: ProgressCallback,
    terminates: TerminationTest | None,
) -> Method | None:
    """None for "auto". Raises InputError if the method could not finish a matrix of this shape."""
    if name == "auto":
        return None
    method: Method
    if name == "sdp":
        method, fits = _semidefinite, sum(shape) <= 500
        limit = "takes at most 500 rows and columns in all"
    else:
        method, fits = partial(_proximal_point, progress, terminates), shape[0] * shape[1] <= 2**22
        limit = "works on dense arrays of at most 4,194,304 entries"
    if not fits:
        raise InputError(
            f'method="{name}" {limit}, and the matrix is {shape[0]} x {shape[1]}; use method="auto"'
        )
    return method


def _proximal_point(
    progress: ProgressCallback,
    terminates: TerminationTest | None,
    matrix: Matrix,
    theta: float,
    search: Search,
) -> Pair | None:
    """Splitting from the leading singular pair, until its support passes the Kantorovich test."""
    # A stream of its own, so that stopping early leaves the search's random numbers as they were.
    rng = np.random.default_rng(search.rng.integers(2**63))
    triplets = subspace_step(matrix, widened(np.empty((matrix.shape[1], 0)), 4, rng))
    for _step in range(3):
        triplets = subspace_step(matrix, triplets.v)
    values = matrix.to_dense()
    if not _is_feasible(values, search.sign):
        return None
    start = LowRank(triplets.u[:, :1], triplets.v[:, :1])
    splitting = Splitting(values, theta, start, rng, search.sign)
    pair, tested = None, None
    for step in range(1, _SPLITTING_STEPS):
        progress(Progress("splitting steps", step, None))
        support = np.append(splitting.sparse.any(axis=1), splitting.sparse.any(axis=0))
        checking = step % CHECK_EVERY == 0
        if terminates and splitting.low_rank.rank == 1:
            # The test is about the exact root near the iterate, and needs the iterate's support.
            if pair is None or checking or step < CHECK_EVERY:
                pair = _polish_first(matrix, theta, splitting.low_rank.right, search.sign)
            agrees = np.array_equal(support, np.append(pair.u, pair.v) != 0)
            if agrees and (checking or pair is not tested):
                tested = pair
                if terminates(matrix, theta, pair, splitting.iterate().y):
                    return pair
        if checking and splitting.iterate().gap < _SPLITTING_TOLERANCE:
            break
        splitting.advance()
    return _rounded(matrix, theta, search, splitting.low_rank.right)


def _semidefinite(matrix: Matrix, theta: float, search: Search) -> Pair | None:
    try:
        import cvxpy as cp
    except ImportError as missing:
        raise InputError(
            'method="sdp" needs CVXPY; install the `sdp` extra, or use method="auto"'
        ) from missing
    values = matrix.to_dense()
    if not _is_feasible(values, search.sign):
        return None
    values = values / np.abs(values).max()
    x = cp.Variable(values.shape)
    objective = (cp.normNuc(x) + theta * cp.sum(cp.abs(x))) / (1 + theta)
    signed = [search.sign * x >= 0] if search.sign else []
    program = cp.Problem(cp.Minimize(objective), [cp.sum(cp.multiply(values, x)) >= 1, *signed])
    program.solve(solver=cp.SCS, eps=1e-6, max_iters=20_000)
    if x.value is None:
        return None
    triplets = dense_triplets(np.asarray(x.value))
    return _rounded(matrix, theta, search, triplets.excess(1e-3 * triplets.top).right)


def _is_feasible(values: np.ndarray, sign: int) -> bool:
    return bool((sign * values > 0 if sign else values).any())


def _polish_first(matrix: Matrix, theta: float, directions: np.ndarray, sign: int) -> Pair:
    start = directions[:, 0]
    return polish(matrix, theta, np.abs(start) if sign else start, sign=sign)


def _rounded(matrix: Matrix, theta: float, search: Search, directions: np.ndarray) -> Pair | None:
    """The best stationary block near a convex solution with these right singular vectors."""
    if not directions.size:
        return None
    pair = _polish_first(matrix, theta, directions, search.sign)
    if directions.shape[1] == 1:
        return pair
    return polished(matrix, theta, search.improve(matrix, theta, pair, directions))
