"""Upper bounds on a spectral norm that hold despite rounding. Proofs are in docs/rounding.md."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from .both_ways import both_ways
from .chunks import ByRow, Chunks, runs_between, unchanged
from .data import Stored, entries, rows_of
from .errors import Rejected, require
from .lanczos_step import LanczosStep
from .products import inner_products
from .rounding import UNIT, above, below, gamma, norm_above, product_size, root_above

FAILURE_BUDGET = 1e-12
"""The most that the failure probabilities of one certificate's tests add up to."""

_CHOLESKY_WORK = 2**28
_CHOLESKY_SPARSE_ENTRIES = 2**16
_NARROW, _NARROW_DENSE = 256, 1024
_GRAM_TILE_ENTRIES = 2**20
_LANCZOS_STEPS = 3000


@dataclass(frozen=True)
class MatrixBall:
    """An exact matrix, known to lie within `error`, in spectral norm, of stored + left rightᵀ.

    Chunks that are worked out in every pass may round differently each time. `error` and
    `known_norm` must then hold for every way that they could round.
    """

    stored: Stored | Chunks
    left: np.ndarray
    right: np.ndarray
    error: float
    known_norm: float | None = None
    step: type[LanczosStep] = LanczosStep

    @cached_property
    def chunks(self) -> Chunks:
        return self.stored if isinstance(self.stored, Chunks) else Chunks.whole(self.stored)

    @cached_property
    def stored_norm(self) -> float:
        """An upper bound on the Frobenius norm of `stored`, which is found unless it is given."""
        if self.known_norm is not None:
            return self.known_norm
        return norm_above(np.array([norm for norm, _ in self.chunks.each(norm_and_count)]))

    @cached_property
    def size(self) -> float:
        """An upper bound on the norm of |stored| + |left| |right|ᵀ."""
        return above(self.stored_norm + product_size(self.left, self.right))

    @cached_property
    def product_error(self) -> float:
        """A computed product with x is within this multiple of ‖x‖ of the exact matrix's."""
        terms = max(self.stored.shape) + self.left.shape[1]
        return above(self.error + gamma(terms) * self.size)

    def products(self, u: np.ndarray, v: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """The products with v and, transposed, with u. Each comes with its own `product_error`."""
        rank = self.left.shape[1]
        return [
            (
                part.of_stored + part.of_factors,
                above(self.error + gamma(part.terms + rank) * self.size),
            )
            for part in both_ways(self.chunks, self.left, self.right, v, u)
        ]

    def restricted(self, rows: np.ndarray, cols: np.ndarray) -> "MatrixBall":
        """The submatrix at these increasing indices, whose errors and norms are no larger."""
        part = self.chunks.restricted(rows, cols)
        return replace(
            self,
            stored=part.derived(unchanged) if part.in_memory else part,
            left=self.left[rows],
            right=self.right[cols],
            known_norm=self.stored_norm,
        )


def norm_and_count(chunk: Stored) -> tuple[float, int]:
    """An upper bound on the Frobenius norm, and the number of stored entries."""
    return norm_above(entries(chunk)), entries(chunk).size


def require_norm_below(operator: MatrixBall, limit: float, failure_probability: float) -> float:
    """Establish that the operator's norm is below `limit`, or reject.

    Returns the chance of accepting a false claim: zero where the Frobenius norm is enough or the
    matrix is small enough to factor, and otherwise `failure_probability`.
    """
    return first_norm_bound(operator, [limit], failure_probability)[1]


def first_norm_bound(
    operator: MatrixBall, limits: Sequence[float], failure_probability: float
) -> tuple[float, float]:
    """The first of these limits that can be established, and the chance of error for them all."""
    recurrences = cache(partial(Recurrence, operator))
    for limit in limits[:-1]:
        with suppress(Rejected):
            return limit, _chance_of_error(operator, limit, failure_probability, recurrences)
    return limits[-1], _chance_of_error(operator, limits[-1], failure_probability, recurrences)


def _chance_of_error(
    operator: MatrixBall, limit: float, allowed: float, recurrences: Callable[[int], "Recurrence"]
) -> float:
    if above(operator.size + operator.error) < limit:
        return 0.0
    rows, cols = operator.stored.shape
    if operator.chunks.sparse:
        affordable = rows * cols <= _CHOLESKY_SPARSE_ENTRIES
    else:
        affordable = rows * cols * min(rows, cols) <= _CHOLESKY_WORK
    if affordable:
        require(cholesky_norm_test(operator, limit), _TOO_LARGE)
        return 0.0
    if _is_narrow_out_of_core(operator.chunks) and cholesky_norm_test(operator, limit):
        return 0.0
    # More probes leave more room for rounding, which a very tight limit needs.
    for probes in (8, 32):
        if lanczos_norm_test(recurrences(probes), limit, allowed / 2):
            return allowed
    raise Rejected("the witness's norm is too close to its stated bound to be confirmed")


def _is_narrow_out_of_core(chunks: Chunks) -> bool:
    """Whether one pass for the Gram matrix beats dozens, and takes no more room than a chunk."""
    rows, cols = chunks.shape
    dense_limit = 0 if chunks.sparse else min(_NARROW_DENSE, rows // len(chunks.runs))
    return not chunks.in_memory and cols <= min(rows, max(_NARROW, dense_limit))


_TOO_LARGE = "the witness's norm is not below its stated bound"


def is_positive_definite(matrix: np.ndarray, error: float) -> bool:
    """Whether every symmetric matrix within `error` of this one is provably positive definite.

    Reads the lower triangle and overwrites the diagonal. A Cholesky factorisation that runs to its
    end is exact for a matrix within gamma * trace of its input, so we shift by that much first.
    """
    order = len(matrix)
    diagonal = matrix.diagonal()
    trace = above(float(np.abs(diagonal).sum()) * (1 + gamma(order)))
    np.fill_diagonal(matrix, diagonal - above(error + gamma(2 * order + 4) * trace))
    try:
        return bool(np.isfinite(np.linalg.cholesky(matrix).diagonal()).all())
    except np.linalg.LinAlgError:
        return False


def cholesky_norm_test(operator: MatrixBall, limit: float) -> bool:
    """Deterministic: limit² I - WᵀW is positive definite."""
    forming_error = above(operator.error + gamma(operator.left.shape[1]) * operator.size)
    room = below(limit - forming_error)
    if not room > 0:
        return False
    chunks, left, right = operator.chunks, operator.left, operator.right
    if len(left) < len(right):
        gram = _gram(chunks.to_memory().T, right, left)
    else:
        gram = chunks.total(_gram_in_tiles, ByRow(left), right)
    # The trace is the squared Frobenius norm of the very matrix that this pass multiplied out.
    gram_size = above(float(gram.trace()) * (1 + gamma(sum(chunks.shape))))
    square, shifted = below(room * room), -gram
    np.fill_diagonal(shifted, square + shifted.diagonal())
    return is_positive_definite(
        shifted, above(gamma(max(chunks.shape)) * gram_size + UNIT * square)
    )


def _gram_in_tiles(chunk: Stored, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    runs = runs_between(range(0, len(left), max(1, _GRAM_TILE_ENTRIES // len(right))), len(left))
    grams = (_gram(rows_of(chunk, run), left[run], right) for run in runs)
    return sum(grams, next(grams))


def _gram(chunk: Stored, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    matrix = chunk if isinstance(chunk, np.ndarray) else chunk.toarray()
    if left.size:
        matrix = matrix + left @ right.T
    return matrix.T @ matrix


class Recurrence:
    """The Lanczos coefficients from one Gaussian start. Each is worked out when first wanted."""

    def __init__(self, operator: MatrixBall, probes: int) -> None:
        # Fresh entropy: whoever wrote the certificate must not know the start.
        start = np.random.default_rng().standard_normal((len(operator.right), probes))
        self.probes, self.length = probes, norm_above(start)
        # A vector and its product with `right` are scaled apart, which adds two roundings.
        self.product_error = above(operator.product_error + 2 * UNIT * operator.size)
        self._steps = _coefficients(operator, start / self.length)
        self._known: list[tuple[float, float]] = []

    def __getitem__(self, index: int) -> tuple[float, float]:
        """A step's diagonal entry, and its coupling to the next."""
        while len(self._known) <= index:
            # A pass that was rejected ends the steps, and NaN fails every later test.
            self._known.append(next(self._steps, (math.nan, math.nan)))
        return self._known[index]


def _coefficients(operator: MatrixBall, current: np.ndarray) -> Iterator[tuple[float, float]]:
    step, left, right = operator.step, ByRow(operator.left), operator.right
    inner, previous, coupling = inner_products(right, current), np.zeros_like(current), 0.0
    while True:
        sums = operator.chunks.total(step.there_and_back, current, left, inner)
        following, inner, squares = step.following(sums, right, current, coupling, previous)
        coupling = root_above(squares, following.size)
        yield sums.of_squares, coupling
        following *= 1 / coupling
        inner *= 1 / coupling
        previous, current = current, following


def lanczos_norm_test(recurrence: Recurrence, limit: float, failure_probability: float) -> bool:
    """Randomised: no singular vector at or above `limit` overlaps a fresh Gaussian start.

    The Lanczos recurrence bounds that overlap, whether or not its vectors stay orthogonal. A real
    singular vector has so small an overlap only with probability `failure_probability`. Returns
    False when rounding errors hide the answer, and rejects when a Ritz value reaches the limit.
    """
    require(limit > 0, _TOO_LARGE)
    unlikely = unlikely_overlap(failure_probability, recurrence.probes) / recurrence.length
    unlikely -= 4 * UNIT
    square, coupling, pivot, carried = below(limit * limit), 0.0, 1.0, 0.0
    # At every step, overlap <= drift + growth * (the next vector's overlap, at most 1.01).
    drift, growth = 0.0, 1.0
    for index in range(_LANCZOS_STEPS):
        diagonal, next_coupling = recurrence[index]
        step_error = above(
            1.01 * recurrence.product_error * (math.sqrt(diagonal) + limit)
            + 16 * UNIT * (diagonal + coupling + next_coupling)
        )
        carried = above(step_error + coupling * carried / pivot)
        pivot = below(square - above(diagonal + coupling * coupling / pivot))
        require(pivot > 0, _TOO_LARGE)
        drift = above(drift + growth * carried / pivot)
        growth = above(growth * next_coupling / pivot)
        if above(drift + 1.01 * growth) < unlikely:
            return True
        if not drift < unlikely:
            return False
        coupling = next_coupling
    return False


def unlikely_overlap(probability: float, probes: int) -> float:
    """A standard Gaussian in `probes` dimensions is shorter than this with at most this chance."""
    half = probes / 2
    return 0.99 * math.sqrt(2) * (probability * math.gamma(half + 1)) ** (1 / probes)
