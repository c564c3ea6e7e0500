"""Products and climbing steps in float32, with many sparse vectors.

A climb's vectors are zero outside its block, so it should pay only for the lines that it uses.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._data.threads import over_rows
from ..._linalg.lanes import aligned_zeros
from ..._linalg.operators import LowRank, Operator
from . import step_kernels, vector_kernels
from .dense import DenseMatrix
from .interface import Matrix
from .kernels import LANES, Lines, gather, scatter
from .sparse import SparseMatrix
from .step_kernels import Side
from .vector_kernels import STRIP
from .vectors import Vectors

# The cost of an entry for a group of lanes, and of unpacking a line's lanes, over that of an entry
# for one vector.
_LANE_COST, _UNPACKING_COST = 1.0, 12
# The first rises by one for each so many lines of sums, as they outgrow the caches.
_CACHED_LINES = 4000
# A pass over all the entries for a group of lanes takes as long as adding up this share of them.
_GATHER_COST = 0.66
# With this share of nonzeros a dense copy is quicker to read, and is made if it is not too large.
_FULL_SHARE, _MOST_CELLS = 0.2, 2**25
_NO_LINES = np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.float32)


class Terms:
    """One side's vectors in a sum of outer products, in both the layouts that `Side` needs."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.rows = np.zeros((0, length + -length % STRIP), np.float32)
        self.panels = np.zeros((0, length, LANES), np.float32)

    def put(self, first: int, columns: np.ndarray) -> None:
        """Set the terms from `first` on, and make room for them."""
        stop = first + columns.shape[1]
        if stop > len(self.rows):
            rows, panels, count = self.rows, self.panels, -(-stop // LANES)
            self.rows = aligned_zeros((count * LANES, rows.shape[1]), np.float32)
            self.panels = aligned_zeros((count, self.length, LANES), np.float32)
            self.rows[: len(rows)], self.panels[: len(panels)] = rows, panels
        self.rows[first:stop, : self.length] = columns.T
        for term in range(first, stop):
            self.panels[term // LANES, :, term % LANES] = self.rows[term, : self.length]

    def combined(self, first: int, weights: np.ndarray) -> np.ndarray:
        """The terms from `first` on, as columns, times `weights`."""
        terms = self.rows[first : first + len(weights)]
        return (weights.T.astype(np.float32) @ terms)[:, : self.length].T


@dataclass(frozen=True)
class _Direction:
    """`batched` gives all the vectors' products with the base, as rows in whole strips."""

    side: Side
    batched: Callable[[Vectors, int], np.ndarray]

    def work_apart(self, x: Vectors) -> int | None:
        """That of reading the base for one vector at a time; None if a batch would be quicker."""
        if self.side.pointers.size == 1:
            return None
        width, groups = self.side.outer.shape[1], -(-len(x) // LANES)
        apart, together = vector_kernels.count_entries(self.side.pointers, x.spans, x.places)
        lane_cost = _LANE_COST + min(width / _CACHED_LINES, 3)
        is_quicker = apart <= lane_cost * together + _UNPACKING_COST * groups * width
        return apart + len(x) * width // 4 if is_quicker else None

    def product(self, x: Vectors | np.ndarray) -> np.ndarray:
        x = x if isinstance(x, Vectors) else Vectors.of(x)
        given, width = self._given(x), self.side.outer_rows.shape[1]
        out = given if given.size else np.empty((len(x), width), np.float32)
        step_kernels.products(self.side, *x.arrays, given, out)
        return np.ascontiguousarray(out[:, : self.side.outer.shape[1]]).T

    def step(
        self, x: Vectors, thetas: np.ndarray, signs: np.ndarray, values: np.ndarray
    ) -> Vectors:
        """As `shrink` of the products, at a cost of θ‖x‖₁ for each."""
        found = step_kernels.half_steps(self.side, *x.arrays, self._given(x), thetas, signs, values)
        return Vectors(*found, self.side.outer.shape[1])

    def _given(self, x: Vectors) -> np.ndarray:
        if self.work_apart(x) is None:
            return self.batched(x, self.side.outer_rows.shape[1])
        return np.empty((len(x), 0), np.float32)


@dataclass(frozen=True)
class Vectorwise:
    """A matrix less a low-rank one. Its directions take right vectors, and left ones."""

    shape: tuple[int, int]
    rank: int
    of_cols: _Direction
    of_rows: _Direction

    @classmethod
    def plain(cls, matrix: Matrix) -> "Vectorwise":
        return cls.of(matrix, LowRank.zero(matrix.shape))

    @classmethod
    def of(cls, base: Operator, offset: LowRank) -> "Vectorwise":
        left, right = Terms(len(offset.left)), Terms(len(offset.right))
        left.put(0, offset.left)
        right.put(0, offset.right)
        return cls.of_terms(base, left, right, np.ones(offset.rank), np.zeros(offset.rank, bool))

    @classmethod
    def of_terms(
        cls, base: Operator, left: Terms, right: Terms, amplitudes: np.ndarray,
        nonnegative: np.ndarray,
    ) -> "Vectorwise":  # fmt: skip
        """The terms that are `nonnegative` on both sides cost a high block less."""
        lines: list[Lines] = [_NO_LINES, _NO_LINES]
        if isinstance(base, DenseMatrix) or (isinstance(base, SparseMatrix) and _is_full(base)):
            batched = [partial(_dense, strips) for strips in base.strips[::-1]]
        elif isinstance(base, SparseMatrix):
            lines = [base.T.single, base.single]
            batched = [partial(_in_lanes, *lines), partial(_in_lanes, *lines[::-1])]
        else:
            batched = [partial(_any, base.times), partial(_any, base.transposed_times)]
        scales, flags = np.zeros(len(left.rows), np.float32), np.zeros(len(left.rows), bool)
        scales[: amplitudes.size], flags[: amplitudes.size] = amplitudes, nonnegative
        of_cols, of_rows = (
            _Direction(Side(*own, inner.panels, outer.panels, outer.rows, scales, flags), product)
            for own, product, inner, outer in zip(
                lines, batched, (right, left), (left, right), strict=True
            )
        )
        return cls((left.length, right.length), amplitudes.size, of_cols, of_rows)

    def times(self, x: Vectors | np.ndarray) -> np.ndarray:
        return self.of_cols.product(x)

    def transposed_times(self, x: Vectors | np.ndarray) -> np.ndarray:
        return self.of_rows.product(x)

    def round_trips(
        self, v: Vectors, thetas: np.ndarray, signs: np.ndarray, guesses: np.ndarray, count: int
    ) -> tuple[Vectors, Vectors, np.ndarray]:
        """The last u and v of `count` steps, and the values before and after each, as rows."""
        values = np.empty((2 * count + 1, len(v)))
        values[:] = guesses
        if (work := self.of_cols.work_apart(v)) is None:
            for half in range(1, 2 * count, 2):
                values[half] = values[half - 1]
                u = self.of_cols.step(v, thetas, signs, values[half])
                values[half + 1] = values[half]
                v = self.of_rows.step(u, thetas, np.abs(signs), values[half + 1])
            return u, v, values

        def apart(start: int, stop: int) -> tuple[Vectors, Vectors]:
            own = slice(start, stop)
            reached = values[:, own].copy()
            left, right = step_kernels.round_trips(
                self.of_cols.side, self.of_rows.side, *v[own].arrays, thetas[own], signs[own],
                reached,
            )  # fmt: skip
            values[:, own] = reached
            return Vectors(*left, self.shape[0]), Vectors(*right, self.shape[1])

        parts = over_rows(len(v), work * count, apart)
        if len(parts) == 1:
            return *parts[0], values
        lefts, rights = zip(*parts, strict=True)
        return Vectors.joined(*lefts), Vectors.joined(*rights), values


def _is_full(matrix: SparseMatrix) -> bool:
    return math.prod(matrix.shape) <= min(matrix.stored_entries / _FULL_SHARE, _MOST_CELLS)


def _any(product: Callable[[np.ndarray], np.ndarray], x: Vectors, width: int) -> np.ndarray:
    out, columns = np.zeros((len(x), width), np.float32), product(x.dense())
    out[:, : len(columns)] = columns.T
    return out


def _dense(strips: np.ndarray, x: Vectors, width: int) -> np.ndarray:
    out = np.empty((len(x), width), np.float32)
    over_rows(
        len(strips),
        int(x.counts.sum()) * width // 64,
        lambda start, stop: vector_kernels.add_dense(strips, *x.arrays, start, stop, out),
    )
    return out


def _in_lanes(lines: Lines, across: Lines, x: Vectors, width: int) -> np.ndarray:
    """Vectors that use much the same `lines` read them together. `across` is their transpose."""
    out, entries = np.empty((len(x), width), np.float32), lines[2].size

    def multiply(start: int, stop: int) -> None:
        for first in range(start * LANES, stop * LANES, LANES):
            group = x[first : first + LANES]
            weights = aligned_zeros((x.length, LANES), np.float32)
            sums = aligned_zeros((1, width, LANES), np.float32)
            read = vector_kernels.in_lanes(lines[0], *group.arrays, weights)
            if read > _GATHER_COST * entries:
                gather(*across, weights, sums[0], 0)
            else:
                scatter(*lines, 0, x.length, weights, sums)
            vector_kernels.unpack(sums[0], out[first : first + LANES])

    over_rows(-(-len(x) // LANES), entries * len(x) // LANES, multiply)
    return out
