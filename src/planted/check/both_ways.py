"""The products of stored + left rightᵀ with vectors on both sides, in one pass.

Adding an exact zero does not round, so only a vector's nonzero entries count. A long sum is split
into shorter ones, which have a much smaller error bound. The chunks have no say in how.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .chunks import ByRow, Chunks
from .data import Stored

PARTIAL_SUMS = 16
_LONG_SUM = 256


class Product(NamedTuple):
    """Its two parts err as sums of `terms` products do, and of `terms` plus the factors' rank."""

    of_stored: np.ndarray
    of_factors: np.ndarray
    terms: int


def both_ways(
    stored: Chunks, left: np.ndarray, right: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[Product, Product]:
    """The matrix times the columns of x, and its transpose times those of y."""
    on_cols, on_rows = _Split.of(x), _Split.of(y)
    sums = stored.total(_on_chunk, on_cols, ByRow(on_rows), ByRow(range(len(y))))
    of_rows = np.concatenate([sums.of_rows[start] for start in sorted(sums.of_rows)])
    inner_x, inner_y = on_cols.partial_sums(right), on_rows.partial_sums(left)
    return (
        Product(of_rows, left @ on_cols.added(inner_x), on_cols.terms),
        Product(on_rows.added(sums.of_cols), right @ on_rows.added(inner_y), on_rows.terms),
    )


@dataclass(frozen=True)
class _Split:
    """Vectors, and which of `count` partial sums each of their rows goes to."""

    values: np.ndarray
    groups: np.ndarray
    count: int
    terms: int

    @classmethod
    def of(cls, values: np.ndarray) -> "_Split":
        groups, terms = np.zeros(len(values), np.uint8), int(np.count_nonzero(values))
        if values.shape[1] != 1 or terms <= _LONG_SUM:
            return cls(values, groups, 1, terms)
        groups[np.flatnonzero(values)] = np.arange(terms) % PARTIAL_SUMS
        return cls(values, groups, PARTIAL_SUMS, terms // PARTIAL_SUMS + PARTIAL_SUMS + 1)

    def __getitem__(self, rows: slice | np.ndarray) -> "_Split":
        return _Split(self.values[rows], self.groups[rows], self.count, self.terms)

    def spread(self) -> np.ndarray:
        """A column for each partial sum."""
        if self.count == 1:
            return self.values
        spread = np.zeros((len(self.values), self.count))
        spread[np.arange(len(spread)), self.groups] = self.values[:, 0]
        return spread

    def partial_sums(self, matrix: Stored) -> np.ndarray:
        """matrixᵀ times `spread`. If few rows count, only they are read."""
        rows = np.flatnonzero(self.values.any(axis=1))
        if 2 * rows.size < len(self.values):
            return matrix[rows].T @ self[rows].spread()
        return matrix.T @ self.spread()

    def added(self, partial_sums: np.ndarray) -> np.ndarray:
        return partial_sums.sum(axis=1, keepdims=True) if self.count > 1 else partial_sums


@dataclass(frozen=True)
class _Sums:
    """`of_rows` has each chunk's own rows of the first product, under the first of them."""

    of_rows: dict[int, np.ndarray]
    of_cols: np.ndarray

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(self.of_rows | other.of_rows, self.of_cols + other.of_cols)


def _on_chunk(chunk: Stored, x: _Split, y: _Split, run: range) -> _Sums:
    return _Sums({run.start: x.added(chunk @ x.spread())}, y.partial_sums(chunk))
