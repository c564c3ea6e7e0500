"""Changes of basis and of row scale, neither of which changes a support."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg as la
from scipy.sparse.linalg import LinearOperator, cg

from ..check.subspace.rows import (
    LEAST_COLUMN_PEAK,
    MAX_COLUMN_SCALE,
    faint_excess,
    row_scales,
    scaled_rows,
)

# Beyond this condition number, a Gram matrix has lost too many digits.
_GRAM_CONDITION = 1e6
_BALANCING_ROUNDS = 12
# An entry this many bits above its fitted size shows that others are rounding errors of zeros.
_MISFIT_BITS = 12


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Rows of length 1. A zero row stays zero."""
    return rows / np.sqrt(squared_lengths(rows) + np.finfo(rows.dtype).tiny)[:, None]


def balance(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The checker's scaled rows, and column scales under which no column is negligible."""
    scales = np.ones(rows.shape[1])
    scaled = rows * row_scales(rows)[:, None]
    if _shows_every_column(rows, scaled):
        return scaled, scales
    scales = np.ldexp(1.0, _unit_exponents(rows).clip(max=450))
    scaled = scaled_rows(rows, scales)
    if _shows_every_column(rows, scaled):
        return scaled, scales
    for done in range(_BALANCING_ROUNDS):
        sizes = np.abs(scaled)
        peaks = sizes.max(axis=0)
        # Means undo a column's unit best, and the last round makes sure of the peaks.
        levels = peaks if done == _BALANCING_ROUNDS - 1 else sizes.mean(axis=0)
        exponents = np.frexp(np.where(levels > 0, levels, levels.max()))[1]
        if np.ptp(exponents) <= 1 and (peaks[peaks > 0] >= 4 * LEAST_COLUMN_PEAK).all():
            break
        scales *= np.ldexp(1.0, np.minimum(exponents.max() - exponents, 450))
        scales = np.minimum(scales / scales.min(), MAX_COLUMN_SCALE)
        scaled = scaled_rows(rows, scales)
    return scaled, scales


def _shows_every_column(rows: np.ndarray, scaled: np.ndarray) -> bool:
    """The checker's test, with a margin."""
    sizes = np.abs(scaled)
    peaks = sizes.max(axis=0)
    is_faint = faint_excess(rows, sizes, LEAST_COLUMN_PEAK) > 0
    return bool((peaks[peaks > 0] >= 4 * LEAST_COLUMN_PEAK).all() and not is_faint.any())


def _unit_exponents(rows: np.ndarray) -> np.ndarray:
    """How many bits each column's unit lies below the largest.

    Fitting the nonzeros' exponents by a row's part plus a column's finds the units whatever the
    pattern of zeros. If they do not fit, the columns' largest entries stand for the units.
    """
    pattern = (rows != 0).astype(np.float64)
    exponents = np.frexp(rows)[1]
    per_row, per_column = np.maximum(pattern.sum(axis=1), 1), pattern.sum(axis=0)
    row_means = exponents.sum(axis=1) / per_row

    def normal(parts: np.ndarray) -> np.ndarray:
        return (per_column + 1e-6) * parts - (pattern @ parts / per_row) @ pattern

    operator = LinearOperator((per_column.size,) * 2, normal, dtype=np.float64)
    target = exponents.sum(axis=0) - row_means @ pattern
    parts = cg(operator, target, atol=1e-3, maxiter=200)[0]
    highest = (exponents - parts).max(axis=1, where=rows != 0, initial=-np.inf)
    if not (highest - row_means + pattern @ parts / per_row <= _MISFIT_BITS).all():
        parts = np.frexp(np.abs(rows).max(axis=0))[1]
    return np.rint(parts.max() - parts).astype(np.intc)


def _gram_whitener(rows: np.ndarray, condition: float) -> np.ndarray | None:
    gram = rows.T @ rows
    factor, failed = la.get_lapack_funcs("potrf", (gram,))(gram)
    if failed:
        return None
    inverse = _triangular_inverse(factor)
    with np.errstate(over="ignore"):
        return inverse if np.linalg.norm(inverse) * math.sqrt(gram.trace()) < condition else None


def _triangular_inverse(factor: np.ndarray) -> np.ndarray:
    return la.get_lapack_funcs("trtri", (factor,))(factor)[0]


def whitener(rows: np.ndarray) -> np.ndarray:
    """W with rows @ W nearly orthonormal, for rows of full rank."""
    inverse = _gram_whitener(rows, _GRAM_CONDITION)
    return (
        _triangular_inverse(np.asarray(np.linalg.qr(rows, mode="r")))
        if inverse is None
        else inverse
    )


@dataclass(frozen=True)
class Columns:
    """Independent columns, their whitener, and the `table` that gives the rest from them."""

    kept: np.ndarray
    table: np.ndarray
    whitener: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, level: float) -> "Columns":
        """Reduce balanced rows to their numerical rank, for data with this rounding level."""
        count, width = rows.shape
        tolerance = level / 256
        if count >= width:
            inverse = _gram_whitener(rows, min(_GRAM_CONDITION, 0.1 / tolerance))
            if inverse is not None:
                return cls(np.arange(width), np.empty((width, 0)), inverse)
        factor, order = la.qr(rows, mode="r", pivoting=True, check_finite=False)
        # A dependent column leaves the rounding errors of all the columns that it is made of.
        least = 4 * tolerance * np.linalg.norm(factor)
        rank = int(np.count_nonzero(np.abs(factor.diagonal()) > least))
        head, tail = factor[:rank, :rank], factor[:rank, rank:]
        if not rank:
            return cls(order[:0], tail, head)
        table = la.solve_triangular(head, tail, check_finite=False)
        by_kept, by_rest = np.argsort(order[:rank]), np.argsort(order[rank:])
        kept = order[:rank][by_kept].astype(np.intp)
        return cls(kept, table[by_kept][:, by_rest], _triangular_inverse(head)[by_kept])

    def null_vectors(self) -> np.ndarray:
        """A basis of the null space, with the identity at the columns that are not kept."""
        rank, nullity = self.table.shape
        vectors = np.zeros((rank + nullity, nullity))
        vectors[self.kept] = -self.table
        vectors[np.setdiff1d(np.arange(rank + nullity), self.kept), np.arange(nullity)] = 1
        return vectors


@dataclass(frozen=True)
class View:
    """y = diag(weights) @ rows @ transform, with yᵀy = m I for m rows.

    Unit vectors z then give y z a root mean square of 1, and rows have squared lengths near d.
    """

    y: np.ndarray
    weights: np.ndarray
    transform: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, whitening: np.ndarray) -> "View":
        transform = whitening * math.sqrt(len(rows))
        return cls(rows @ transform, np.ones(len(rows)), transform)

    @cached_property
    def single(self) -> np.ndarray:
        return self.y.astype(np.float32)

    @cached_property
    def leverages(self) -> np.ndarray:
        return squared_lengths(self.y) / len(self.y)

    def reweighted(self, factors: np.ndarray) -> "View":
        rows = self.y * factors[:, None]
        step = View.of(rows, whitener(rows))
        return View(step.y, self.weights * factors, self.transform @ step.transform)

    def evened(self, rounds: int) -> "View":
        """Alternately give the rows one length, and whiten: steps towards Tyler's scatter."""
        view = self
        for _ in range(rounds):
            view = view.reweighted(1 / np.sqrt(view.leverages * len(view.y)))
        return view
