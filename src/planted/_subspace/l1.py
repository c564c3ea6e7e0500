"""The two ℓ1 algorithms: Demanet and Hand's (2014), and Qu, Sun and Wright's (2016).

q is orthonormal.
"""

import math

import numpy as np
from scipy.optimize import linprog

from .._core.progress import Progress, ProgressCallback
from .._linalg.arrays import squared_lengths, unit_rows

_ZERO = 1e-8
_ADM_STEPS = 1000
_ADM_TOLERANCE = 1e-4
_ROUNDING_WORK = 2e7


def program_work(count: int, width: int) -> float:
    """Proportional to the time of one linear program."""
    return count * width * (width + 10) + 2e4


def least_l1(q: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The unit multiple of the z that minimises ‖q z‖₁ subject to normal·z = 1.

    HiGHS solves the dual, max t subject to qᵀy = t normal and |y| <= 1, which has only d rows.
    """
    count, width = q.shape
    columns = np.column_stack([q.T * math.sqrt(count), -normal / np.linalg.norm(normal)])
    cost, bounds = np.zeros(count + 1), np.tile([-1.0, 1.0], (count + 1, 1))
    cost[-1], bounds[-1] = -1, (0, np.inf)
    program = linprog(
        cost, A_eq=columns, b_eq=np.zeros(width), bounds=bounds, options={"presolve": False}
    )
    z = program.eqlin.marginals if program.success else normal
    return z / np.linalg.norm(z)


def longest_rows(q: np.ndarray, most: int) -> np.ndarray:
    lengths = squared_lengths(q)
    return q[np.argsort(-lengths, kind="stable")[: min(most, np.count_nonzero(lengths > 1e-24))]]


def linear_programs(q: np.ndarray, starts: int, progress: ProgressCallback) -> np.ndarray:
    """For each row, the vector of least ℓ1 norm that is 1 there; and of those, the sparsest."""
    rows, best, fewest = longest_rows(q, starts), q[0], (math.inf, math.inf)
    for done, row in enumerate(rows):
        z = least_l1(q, row)
        sizes = np.abs(q @ z)
        score = float(np.count_nonzero(sizes > _ZERO * sizes.max())), float(sizes.sum())
        if score < fewest:
            best, fewest = z, score
        progress(Progress("linear programs", done + 1, len(rows)))
    return best


def alternating_directions(q: np.ndarray, starts: int, progress: ProgressCallback) -> np.ndarray:
    """Alternate soft thresholding at 1/√n with projection, from the longest rows.

    The end of least ℓ1 norm is rounded by one linear program, where that takes about a second.
    """
    single, level = q.astype(np.float32), 1 / math.sqrt(len(q))
    z = unit_rows(longest_rows(q, starts)).astype(np.float32)
    active = np.arange(len(z))
    for step in range(_ADM_STEPS):
        values = z[active] @ single.T
        values -= values.clip(-level, level)
        # A vector with no entry above the threshold has nowhere to go.
        following = unit_rows(values @ single + 1e-12 * z[active])
        moving = squared_lengths(following - z[active]) > _ADM_TOLERANCE**2
        z[active], active = following, active[moving]
        progress(Progress("alternating directions", step + 1, None))
        if not active.size:
            break
    best = z[np.abs(z @ single.T).sum(axis=1).argmin()].astype(np.float64)
    return least_l1(q, best) if program_work(*q.shape) <= _ROUNDING_WORK else best
