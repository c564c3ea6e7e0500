"""Lower bounds on the support of every vector that a group of rows can produce.

The rows are turned into a nearly orthonormal Q. A vector with support S forces ‖Q_S‖² up to
`Frame.floor`, so each of the three tests shows that no set of k rows is that heavy.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, islice

import numpy as np

from ..errors import Rejected, require
from ..norms import MatrixBall, cholesky_norm_test, is_positive_definite
from ..rounding import TINY, UNIT, above, below, gamma, norm_above, norms_above

MAX_PAIRED_ROWS = 2**13
MAX_ENTRIES = 2**27
MAX_SUBSET_WORK = 2**30
_BATCH_ENTRIES = 2**20
_DEPENDENT = "a group's rows do not have full rank beyond rounding level"
_TOO_MANY_ROWS = "a group has too many rows for its test"


@dataclass(frozen=True)
class Frame:
    """Q, with ‖QᵀQ - I‖_F <= skew, for which every possible support S has ‖Q_S‖² >= floor > 0."""

    q: np.ndarray
    whitener: np.ndarray
    skew: float
    floor: float
    condition: float

    @classmethod
    def of(cls, rows: np.ndarray, radii: np.ndarray, weights: np.ndarray) -> "Frame":
        """The frame for every matrix whose rows are within `radii` of these."""
        count, width = rows.shape
        require(count >= width, _DEPENDENT)
        weighted = rows * weights[:, None]
        try:
            # Any matrix would do here: only what follows has to be right.
            whitener = np.linalg.inv(np.linalg.qr(weighted, mode="r"))
        except np.linalg.LinAlgError:
            raise Rejected(_DEPENDENT) from None
        q = weighted @ whitener
        size, stretch = norm_above(weighted), norm_above(whitener)
        moved = above(norm_above(radii * weights) + gamma(width + 1) * size)
        drift = above(moved * stretch)
        length = norm_above(q)
        skew = above(norm_above(q.T @ q - np.eye(width)) + gamma(count) * length * length)
        floor = below(1 - above(skew + drift * drift))
        require(skew < 0.01 and floor > 0.01, _DEPENDENT)
        return cls(q, whitener, skew, floor, size * stretch)

    @cached_property
    def leverages(self) -> np.ndarray:
        """Upper bounds on the rows' squared lengths, less one rounding."""
        return norms_above(self.q, 1) ** 2

    def projector(self) -> np.ndarray:
        """QQᵀ, with each entry within gamma(width) times the two rows' lengths."""
        require(len(self.q) <= MAX_PAIRED_ROWS, _TOO_MANY_ROWS)
        return self.q @ self.q.T


def work_of(test: str, count: int, width: int, size: int) -> int:
    """About the operations that a test takes, to show that sets of `size` rows are light."""
    if test == "quartic":
        order = min(count, width * (width + 1) // 2)
        return 2 * count * order**2
    if test == "exhaustive" and size == 0:
        return 0
    require(count <= MAX_PAIRED_ROWS, _TOO_MANY_ROWS)
    pairing = count**2 * (2 * width + 1000)
    return pairing if test == "coherence" else pairing + 2 * _subset_work(count, size)


def _subset_work(count: int, size: int) -> int:
    work = math.comb(count, size) * (size + 16) ** 3
    require(0 < work <= MAX_SUBSET_WORK, "a group has too many subsets to try")
    return work


def coherence_support(frame: Frame) -> int:
    """Gershgorin's theorem: ‖Q_S‖² is at most the largest row sum of |QQᵀ| within S."""
    count, width = frame.q.shape
    sizes = frame.projector()
    np.abs(sizes, out=sizes)
    sizes.sort(axis=1)
    parts = np.array_split(sizes, 1 + count // 256)
    # The k largest entries of a whole row add up to at least any k of them.
    energies = np.max([np.cumsum(part[:, ::-1], axis=1).max(axis=0) for part in parts], axis=0)
    ks = np.arange(1, count + 1)
    return _first_reached(energies * (1 + gamma(count + 4)) + 2 * gamma(width) * ks, frame.floor)


def quartic_support(frame: Frame, eigenvalue: float) -> int:
    """The degree-4 bound, given that `require_quartic_below(frame, eigenvalue)` holds."""
    count, width = frame.q.shape
    ks = np.arange(1.0, count + 1)
    mean_part = np.cumsum(np.sort(frame.leverages)[::-1]) / width
    varying_part = np.sqrt(eigenvalue * (width - 1) / width * ks * (count - ks) / count + TINY)
    energies = (mean_part + varying_part + frame.skew) * (1 + gamma(count + 16))
    return _first_reached(energies, frame.floor)


def _first_reached(energies: np.ndarray, floor: float) -> int:
    """One more than the largest k for which sets of up to k rows are all too light."""
    return 1 + int(np.logical_and.accumulate(energies < floor).sum())


def lifted(q: np.ndarray) -> np.ndarray:
    """Each row's q qᵀ less its multiple of I, in orthonormal coordinates for symmetric matrices."""
    first, second = np.triu_indices(q.shape[1], 1)
    squares = q * q
    squares -= squares.mean(axis=1, keepdims=True)
    return np.hstack([squares, math.sqrt(2) * q[:, first] * q[:, second]])


def require_quartic_below(frame: Frame, eigenvalue: float) -> None:
    """Establish that P∘P - hhᵀ/width, the Gram matrix of the lifted rows, has no larger one."""
    count, width = frame.q.shape
    pairs = width * (width + 1) // 2
    leverage_norm = norm_above(frame.leverages)
    if pairs < count:
        require(count * pairs <= MAX_ENTRIES, _TOO_MANY_ROWS)
        error = above(8 * gamma(width) * leverage_norm)
        operator = MatrixBall(lifted(frame.q), np.empty((count, 0)), np.empty((pairs, 0)), error)
        holds = cholesky_norm_test(operator, below(math.sqrt(eigenvalue)))
    else:
        projector = frame.projector()
        diagonal = projector.diagonal()
        shifted = np.outer(diagonal / width, diagonal)
        shifted -= np.square(projector)
        np.fill_diagonal(shifted, eigenvalue + shifted.diagonal())
        error = above(8 * gamma(width) * leverage_norm**2 + 2 * UNIT * eigenvalue)
        holds = is_positive_definite(shifted, error)
    require(holds, "a group's degree-4 matrix has an eigenvalue above the stated one")


def every_subset_is_light(frame: Frame, size: int) -> bool:
    """Whether floor I - Q_S Q_Sᵀ is positive definite for every set S of `size` rows."""
    count, width = frame.q.shape
    if size == 0:
        return True
    projector = frame.projector()
    # The shift of `is_positive_definite`, for diagonal entries of at most 2 in size.
    shift = above(2 * size * (gamma(width) + UNIT + gamma(2 * size + 4)))
    shifted = np.negative(projector, out=projector)
    np.fill_diagonal(shifted, below(frame.floor - shift) + shifted.diagonal())
    subsets = chain.from_iterable(combinations(range(count), size))
    batch = size * max(1, _BATCH_ENTRIES // size**2)
    while (flat := np.fromiter(islice(subsets, batch), np.intp)).size:
        sets = flat.reshape(-1, size)
        try:
            factors = np.linalg.cholesky(shifted[sets[:, :, None], sets[:, None, :]])
        except np.linalg.LinAlgError:
            return False
        if not np.isfinite(factors).all():
            return False
    return True
