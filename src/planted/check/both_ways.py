"""The products of stored + left rightᵀ with vectors on both sides, in one pass.

Adding an exact zero does not round, so only a vector's nonzero entries count. A long sum is split
into shorter ones, which have a much smaller error bound. The chunks have no say in how.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .chunks import ByRow, Chunks
from .data import Stored

PARTIAL_SUMS = 16
_LONG_SUM = 256
_PARTIAL_ENTRIES = 2**21


class Product(NamedTuple):
    """Its two parts err as sums of `terms` products do, and of `terms` plus the factors' rank."""

    of_stored: np.ndarray
    of_factors: np.ndarray
    terms: int


def both_ways(
    stored: Chunks, left: np.ndarray, right: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[Product, Product]:
    """The matrix times the columns of x, and its transpose times those of y."""
    # Each partial sum over the columns costs a whole product, but one over the rows only memory.
    on_cols = _Split.of(x, PARTIAL_SUMS)
    on_rows = _Split.of(y, max(PARTIAL_SUMS, _PARTIAL_ENTRIES // len(x)))
    sums = stored.total(_on_chunk, on_cols, ByRow(on_rows), ByRow(range(len(y))))
    of_rows = np.concatenate([sums.of_rows[start] for start in sorted(sums.of_rows)])
    inner_x, inner_y = on_cols.partial_sums(right), on_rows.partial_sums(left)
    return (
        Product(of_rows, left @ _added(inner_x), on_cols.terms),
        Product(_added(sums.of_cols), right @ _added(inner_y), on_rows.terms),
    )


@dataclass(frozen=True)
class _Split:
    """Vectors, and which of `count` partial sums each of their rows goes to, in rising order."""

    values: np.ndarray
    groups: np.ndarray
    count: int
    terms: int

    @classmethod
    def of(cls, values: np.ndarray, most: int) -> "_Split":
        groups, terms = np.zeros(len(values), np.int16), int(np.count_nonzero(values))
        if values.shape[1] != 1 or terms <= _LONG_SUM:
            return cls(values, groups, 1, terms)
        count = min(most, max(PARTIAL_SUMS, math.isqrt(terms)))
        groups[np.flatnonzero(values)] = np.arange(terms) * count // terms
        return cls(values, groups, count, terms // count + count + 1)

    def __getitem__(self, rows: slice) -> "_Split":
        return _Split(self.values[rows], self.groups[rows], self.count, self.terms)

    def times(self, matrix: Stored) -> np.ndarray:
        """matrix @ values."""
        if self.count == 1:
            return matrix @ self.values
        spread = np.zeros((len(self.values), self.count))
        spread[np.arange(len(spread)), self.groups] = self.values[:, 0]
        return (matrix @ spread).sum(axis=1, keepdims=True)

    def partial_sums(self, matrix: Stored) -> dict[int, np.ndarray]:
        """The parts of matrixᵀ @ values, by group. Only the rows that count are read."""
        rows = np.flatnonzero(self.values.any(axis=1)).astype(np.int32)
        if self.count == 1 or not rows.size:
            return {0: matrix[rows].T @ self.values[rows]}
        groups, starts = np.unique(self.groups[rows], return_index=True)
        layout = self.values[rows, 0], rows, np.append(starts, rows.size).astype(np.int32)
        sums = sp.csr_array(layout, shape=(groups.size, len(self.values))) @ matrix
        sums = sums if isinstance(sums, np.ndarray) else sums.toarray()
        return dict(zip(groups.tolist(), sums[:, :, None], strict=True))


def _added(partial_sums: dict[int, np.ndarray]) -> np.ndarray:
    first, *others = partial_sums.values()
    return sum(others, first)


@dataclass(frozen=True)
class _Sums:
    """Each chunk's rows of one product, under the first of them; and the other's partial sums."""

    of_rows: dict[int, np.ndarray]
    of_cols: dict[int, np.ndarray]

    def __add__(self, other: "_Sums") -> "_Sums":
        shared = self.of_cols.keys() & other.of_cols.keys()
        joined = {group: self.of_cols[group] + other.of_cols[group] for group in shared}
        return _Sums(self.of_rows | other.of_rows, self.of_cols | other.of_cols | joined)


def _on_chunk(chunk: Stored, x: _Split, y: _Split, run: range) -> _Sums:
    return _Sums({run.start: x.times(chunk)}, y.partial_sums(chunk))
