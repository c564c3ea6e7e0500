"""The two spectral algorithms of Hopkins, Schramm, Shi and Steurer (2016).

q is an orthonormal basis.
"""

import math
import warnings
from collections.abc import Callable

import numpy as np
import scipy.linalg as la
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh, lobpcg

from .._linalg.arrays import (
    Array,
    beside,
    diagonal,
    fetch,
    identity,
    on_host,
    product,
    row_dots,
    scale_rows,
    squared_lengths,
)
from ..check.subspace import MAX_PAIRED_ROWS, lifted

_DENSE_ORDER = 24
_TYPICAL_STEPS = 40
_MOST_RESTARTS = 300


def _top_pair(
    apply: Callable[[np.ndarray], np.ndarray], start: np.ndarray, tolerance: float
) -> tuple[float, np.ndarray]:
    """A symmetric operator's top eigenpair. The value is an estimate from below."""
    order = len(start)
    if order <= _DENSE_ORDER:
        return _dense_top_pair(np.array([apply(unit) for unit in np.eye(order, dtype=start.dtype)]))
    if not apply(start).any():
        return 0.0, start / np.linalg.norm(start)
    operator = LinearOperator((order, order), lambda z: apply(z.ravel()), dtype=start.dtype)
    try:
        values, vectors = eigsh(
            operator, 1, which="LA", v0=start, tol=tolerance, maxiter=_MOST_RESTARTS
        )
    except ArpackError:
        # ARPACK keeps nothing that has not converged. LOBPCG warns, and returns its best.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            values, vectors = lobpcg(operator, start[:, None], tol=1e-30, maxiter=_MOST_RESTARTS)
    return float(values[0]), vectors[:, 0]


def _dense_top_pair(matrix: np.ndarray) -> tuple[float, np.ndarray]:
    values, vectors = la.eigh(matrix, subset_by_index=[len(matrix) - 1] * 2, check_finite=False)
    return float(values[0]), vectors[:, 0]


def weighted_top(
    q: Array, weights: np.ndarray, rng: np.random.Generator, tolerance: float
) -> tuple[float, np.ndarray]:
    """The top eigenpair of Σ weightsᵢ qᵢqᵢᵀ, at two products with q for each step."""
    start = np.asarray(rng.standard_normal(q.shape[1]), weights.dtype)
    weights = beside(weights, q)
    return _top_pair(lambda z: product(weights * (q @ beside(z, q)), q), start, tolerance)


def partial_trace(q: np.ndarray, centred: bool, rng: np.random.Generator) -> np.ndarray:
    """The partial-trace method. Centring subtracts a multiple of I, so changes only the rate."""
    count, width = q.shape
    return weighted_top(q, squared_lengths(q) - centred * width / count, rng, 1e-10)[1]


def _quartic_costs(count: int, width: int) -> dict[str, float]:
    pairs = width * (width + 1) / 2
    return {
        "lifted": count * pairs * (pairs + 200) + 4 * pairs**3,
        "paired": count**2 * (width + 20 * _TYPICAL_STEPS)
        if count <= MAX_PAIRED_ROWS
        else math.inf,
        "implicit": _TYPICAL_STEPS * (4 * count * width * (width + 20) + 2e6),
    }


def quartic_work(count: int, width: int) -> float:
    """About the operations that `quartic_top` takes."""
    return min(_quartic_costs(count, width).values())


def quartic_top(q: Array, rng: np.random.Generator, tolerance: float) -> tuple[float, np.ndarray]:
    """The top eigenvalue of ΠMΠ, and weights w whose Π vec(Σ wᵢ qᵢqᵢᵀ) is its eigenvector.

    ΠMΠ = LᵀL for the lifted rows L, so the n x n matrix LLᵀ = P∘P - hhᵀ/d has the same spectrum.
    """
    count, width = q.shape
    costs = _quartic_costs(count, width)
    if not on_host(q):
        # The checker's own code lifts the rows, on the host.
        del costs["lifted"]
    form = min(costs, key=costs.__getitem__)
    if form == "lifted":
        rows = lifted(q)
        value, vector = _dense_top_pair(rows.T @ rows)
        return value, rows @ vector
    leverages = fetch(squared_lengths(q))
    start = np.asarray(rng.standard_normal(count), leverages.dtype)
    if form == "implicit":
        return _top_pair(lambda w: fetch(row_dots(q @ _traceless_gram(q, w), q)), start, tolerance)
    squares = q @ q.T
    squares *= squares
    return _top_pair(
        lambda w: product(squares, w) - leverages * (leverages @ w / width), start, tolerance
    )


def _traceless_gram(q: Array, weights: np.ndarray) -> Array:
    gram = scale_rows(q, weights).T @ q
    return gram - float(diagonal(gram).mean()) * identity(q.shape[1], q)


def degree4(q: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fold the top eigenvector of ΠMΠ into a d x d matrix, and take its dominant eigenvector."""
    axes = np.linalg.eigh(_traceless_gram(q, quartic_top(q, rng, 1e-8)[1]))[1]
    # The eigenvector's sign is arbitrary, so the answer is at one end or the other.
    return most_peaked(q, axes.T[[0, -1]])


def most_peaked(q: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The unit row z with the largest ‖q z‖₄."""
    return candidates[squared_lengths(np.square(candidates @ q.T)).argmax()]
