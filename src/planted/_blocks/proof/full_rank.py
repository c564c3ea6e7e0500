"""A pinned witness of full rank, for a matrix with a short side.

Where the pinned set barely meets the ball of small norm, the dual search's low-rank term must grow
very large, which is slow. Douglas-Rachford splitting (Lions and Mercier, 1979) finds a common point
in far fewer steps, but its iterate is dense, and so is the certificate that it gives.
"""

import numpy as np

from ..._linalg.operators import LowRank
from ..matrix.dense import DenseMatrix
from ..matrix.interface import Matrix
from ..polish import Pair
from .problem import Problem
from .witness import PinnedSet

_SHORT_SIDE, _ENTRIES = 256, 2**21
_STEPS, _CHECK_EVERY = 150, 10
_RELAXATION = 1.8
_HORIZON = 6  # How many times its latest gain may be left to go.

# Fractions of the block's value.
_RADIUS = 0.995
_AMPLE_MARGIN = 0.002


def has_short_side(matrix: Matrix) -> bool:
    return min(matrix.shape) <= _SHORT_SIDE and matrix.shape[0] * matrix.shape[1] <= _ENTRIES


def full_rank_guess(
    problem: Problem, pair: Pair, start: LowRank
) -> tuple[float, PinnedSet, LowRank]:
    """The widest margin reached, which is negative if it is a miss; the set; and its guess."""
    pinned = PinnedSet.of_pair(DenseMatrix(problem.matrix.to_dense()), problem.theta, pair)
    rows, cols = problem.matrix.shape
    identity = np.eye(min(rows, cols), dtype=np.float32)

    # The iterates have the short side across.
    def factored(tall: np.ndarray) -> LowRank:
        return LowRank(identity, tall) if rows < cols else LowRank(tall, identity)

    def projected(tall: np.ndarray) -> np.ndarray:
        overflow = pinned.overflow(factored(tall))
        return tall - (overflow.transposed_times if rows < cols else overflow.times)(identity)

    state = projected((start.T if rows < cols else start).to_dense())
    best, last_margin = (-np.inf, state), -np.inf
    for step in problem.effort.steps(_STEPS):
        witness = projected(state)
        if step % _CHECK_EVERY == 0:
            margin = 1 - float(np.linalg.eigvalsh(witness.T @ witness)[-1]) ** 0.5 / pair.value
            best = max(best, (margin, state), key=lambda reached: reached[0])
            to_come = _HORIZON * (margin - last_margin)
            settled = step > _CHECK_EVERY and to_come < abs(margin)
            if margin > _AMPLE_MARGIN or settled:
                break
            last_margin = margin
        in_ball = _clip_spectrum(2 * witness - state, _RADIUS * pair.value)
        state = state + _RELAXATION * (in_ball - witness)
    return best[0], pinned, factored(best[1])


def _clip_spectrum(tall: np.ndarray, radius: float) -> np.ndarray:
    """The nearest matrix whose norm is at most `radius`."""
    squares, vectors = np.linalg.eigh(tall.T @ tall)
    over = squares > radius**2
    shares = 1 - np.float32(radius) / np.sqrt(squares[over])
    return tall - (tall @ vectors[:, over] * shares) @ vectors[:, over].T
