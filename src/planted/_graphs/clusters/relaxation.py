"""An approximate dual of the relaxation, for a bound. The symbols are those of the theorems' page.

ADMM alternates between the spectral constraints and X ≥ 0, whose multiplier is N. X has a low rank
and changes slowly, so each step only refines the last step's leading eigenvectors. It is in
float32, and none of it is trusted.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.linalg.lapack import ssygvd

from ..._linalg.jit import kernel
from ..._linalg.spectral import widened

_OVERSHOOT = np.float32(1.7)
_SPARE_DIRECTIONS = 4
_WORK = 2**38


@dataclass(frozen=True)
class Relaxed:
    """A dual of the relaxation, and the k leading eigenvectors of its approximate solution."""

    y: np.ndarray
    multipliers: np.ndarray
    level: float
    vectors: np.ndarray


def relaxation_steps(count: int, k: int) -> int:
    """How many steps the default effort allows. X's rank is about k + √count."""
    return int(np.clip(_WORK / (count**2 * min(count, 8 * (k + count**0.5))), 32, 200))


def solve_relaxation(
    weights: np.ndarray,
    labels: np.ndarray,
    tolerance: float,
    steps: Iterable[int],
    rng: np.random.Generator,
) -> Relaxed:
    """Start from a partition, and stop once a step moves X by less than `tolerance`.

    That is not relative to X's norm, since the bound multiplies the error of its level by k.
    """
    count, sizes = labels.size, np.bincount(labels)
    k, data = sizes.size, _double_centred(weights).astype(np.float32)
    # A multiple of I changes no solution. Without one, the spectrum lies around zero.
    data.flat[:: count + 1] -= data.trace() / (count - 1 or 1)
    # X has the norm √k, and a penalty near the ratio of the two norms balances the steps.
    penalty = np.float32(np.linalg.norm(data) / k**0.5 or 1)
    data /= penalty
    # The state is X where it is positive, and -N over the penalty elsewhere.
    state = np.multiply(labels[:, None] == labels, 1 / sizes[labels], dtype=np.float32)
    target, means = _double_centred(state + data), np.empty(count, np.float32)
    members = (labels[:, None] == np.arange(k)) / np.sqrt(sizes)
    start = (members @ scipy.linalg.null_space(np.sqrt(sizes)[None])).astype(np.float32)
    # A random matrix of the data's norm has this least eigenvalue.
    pairs, rank = _LeadingPairs(start, -2 * (k / count) ** 0.5, rng), 2 * k
    for _ in steps:
        values, vectors = pairs.refined(target, rank + rank // 3 + _SPARE_DIRECTIONS)
        cut = ((np.cumsum(values) - (k - 1)) / np.arange(1, values.size + 1, dtype=np.float32)).max(
            initial=-np.inf
        )
        rank = int(np.count_nonzero(values > cut))
        excess = (vectors[:, :rank] * (values[:rank] - cut)) @ vectors[:, :rank].T
        if _advance(excess, data, state, target, means) < tolerance**2:
            break
    multipliers = np.tril(penalty * (-state).clip(0), -1)
    multipliers += multipliers.T
    # The best y for this N makes the constant vector one of the top eigenvectors.
    total = weights + multipliers
    level = top_off_constant(total)
    y = 2 * total.mean(axis=1) - total.mean() - level / count
    leading = np.column_stack([np.full(count, count**-0.5), vectors[:, : k - 1]])
    return Relaxed(y, multipliers, level, leading)


def top_off_constant(matrix: np.ndarray) -> float:
    """The top eigenvalue among the vectors that sum to zero."""
    return float(np.linalg.eigvalsh(_constant_sunk(_double_centred(matrix)))[-1])


class _LeadingPairs:
    """Follows the top eigenpairs of a doubly centred matrix as it changes, largest first."""

    def __init__(self, start: np.ndarray, low: float, rng: np.random.Generator) -> None:
        """`low` is a guess at the least eigenvalue."""
        self._vectors, self._rng = start, rng
        # The filter damps the eigenvalues between these.
        self._low, self._high = low, 0.0

    def refined(self, matrix: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        if 3 * width > 2 * len(matrix) or not (pairs := self._filtered(matrix, width)):
            values, vectors = scipy.linalg.eigh(_constant_sunk(matrix), driver="evd")
            pairs = values[:0:-1], np.ascontiguousarray(vectors[:, :0:-1])
        self._vectors = pairs[1]
        return pairs

    def _filtered(self, matrix: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Ritz pairs after Chebyshev's polynomial of degree three. None if the basis collapses."""
        basis = widened(self._vectors, width, self._rng)
        middle, radius = (self._high + self._low) / 2, (self._high - self._low) / 2
        for root in (middle - 0.866 * radius, middle + 0.866 * radius, middle):
            basis = matrix @ basis - root * basis
        values, mixing, failed = ssygvd(basis.T @ (matrix @ basis), basis.T @ basis)
        if failed:
            return None
        # An eigenvalue below `_low` is amplified too, and so comes to light.
        self._low, self._high = min(self._low, 1.1 * float(values[0])), max(float(values[0]), 0.0)
        return values[::-1], basis @ np.ascontiguousarray(mixing[:, ::-1])


@kernel
def _advance(
    excess: np.ndarray, data: np.ndarray, state: np.ndarray, target: np.ndarray, means: np.ndarray
) -> float:
    """Move the state towards the spectral step's X, and make the next target. Returns ‖move‖²."""
    count, zero = means.size, np.float32(0)
    share, square, mean = np.float32(1 / count), zero, zero
    for i in range(count):
        row_square = row_sum = zero
        for j in range(count):
            move = excess[i, j] + share - (state[i, j] if state[i, j] > zero else zero)
            moved = state[i, j] + _OVERSHOOT * move
            state[i, j] = moved
            row_square += move * move
            row_sum += abs(moved) + data[i, j]
        means[i] = row_sum * share
        square, mean = square + row_square, mean + means[i] * share
    for i in range(count):
        offset = mean - means[i]
        for j in range(count):
            target[i, j] = abs(state[i, j]) + data[i, j] + offset - means[j]
    return float(square)


def _double_centred(matrix: np.ndarray) -> np.ndarray:
    means = matrix.mean(axis=0)
    return matrix - means - (means - means.mean())[:, None]


def _constant_sunk(centred: np.ndarray) -> np.ndarray:
    """The constant vector has its own, fixed eigenvalue, so it is pushed below the rest."""
    return centred - 2 * np.linalg.norm(centred) / len(centred)
