"""Products and climbing steps in float32, with many sparse vectors.

A climb's vectors are zero outside its block, so it should pay only for the lines that it uses.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap

import numpy as np

from ..._data.threads import THREADS, over_rows
from ..._linalg.lanes import LANES, aligned_zeros
from ..._linalg.operators import LowRank, Operator
from . import step_kernels
from .batches import Batches, InLanes, batches_of
from .interface import Matrix
from .kernels import Lines
from .step_kernels import Side
from .vector_kernels import STRIP
from .vectors import Vectors

_NO_LINES: Lines = np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.float32)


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
    """The products with right vectors, or those with left ones."""

    side: Side
    batches: Batches

    @classmethod
    def of(
        cls, batches: Batches, inner: Terms, outer: Terms, amplitudes: np.ndarray,
        nonnegative: np.ndarray,
    ) -> "_Direction":  # fmt: skip
        lines = batches.lines if isinstance(batches, InLanes) else _NO_LINES
        side = Side(lines, inner.panels, outer.panels, outer.rows, amplitudes, nonnegative)
        return cls(side, batches)

    def product(self, x: Vectors | np.ndarray) -> np.ndarray:
        x = x if isinstance(x, Vectors) else Vectors.of(x)
        given, width = self._given(x, True), self.side.outer_rows.shape[1]
        out = given if given.size else np.empty((len(x), width), np.float32)
        step_kernels.products(self.side, *x.arrays, given, out)
        return np.ascontiguousarray(out[:, : self.side.outer.shape[1]]).T

    def step(
        self,
        x: Vectors,
        thetas: np.ndarray,
        signs: np.ndarray,
        values: np.ndarray,
        threads: bool = True,
    ) -> Vectors:
        """As `shrink` of the products, at a cost of θ‖x‖₁ for each."""
        given = self._given(x, threads)
        found = step_kernels.half_steps(self.side, *x.arrays, given, thetas, signs, values)
        return Vectors(*found, self.side.outer.shape[1])

    def _given(self, x: Vectors, threads: bool) -> np.ndarray:
        if isinstance(self.batches, InLanes) and self.batches.cost(x)[1]:
            return np.empty((len(x), 0), np.float32)
        return self.batches.product(x, self.side.outer_rows.shape[1], threads)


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
        scales, flags = np.zeros(len(left.rows), np.float32), np.zeros(len(left.rows), bool)
        scales[: amplitudes.size], flags[: amplitudes.size] = amplitudes, nonnegative
        for_cols, for_rows = batches_of(base)
        of_cols = _Direction.of(for_cols, right, left, scales, flags)
        of_rows = _Direction.of(for_rows, left, right, scales, flags)
        return cls((left.length, right.length), amplitudes.size, of_cols, of_rows)

    def times(self, x: Vectors | np.ndarray) -> np.ndarray:
        return self.of_cols.product(x)

    def transposed_times(self, x: Vectors | np.ndarray) -> np.ndarray:
        return self.of_rows.product(x)

    def round_trips(
        self, v: Vectors, thetas: np.ndarray, signs: np.ndarray, guesses: np.ndarray, count: int
    ) -> tuple[Vectors, Vectors, np.ndarray]:
        """The last u and v of `count` steps; and as rows, the guesses and each half step's values.

        Each thread takes some of the vectors all the way.
        """
        values = np.empty((2 * count + 1, len(v)))
        work, is_apart = self.of_cols.batches.cost(v)
        size = 1 if is_apart else self.of_cols.batches.size
        # Neighbours cost much the same, so they are dealt out; but lanes gain from sharing lines.
        order = np.arange(len(v)) if size == LANES else _dealt(len(v))

        def climb(start: int, stop: int) -> tuple[Vectors, Vectors]:
            own = order[start * size : stop * size]
            part = v[own]
            reached = np.empty((len(values), len(part)))
            reached[0] = guesses[own]
            if is_apart:
                found = self._apart(part, thetas[own], signs[own], reached)
            else:
                found = self._together(part, thetas[own], signs[own], reached, len(part) == len(v))
            values[:, own] = reached
            return found

        parts = over_rows(-(-len(v) // size), 2 * work * count, climb)
        u, v = parts[0] if len(parts) == 1 else starmap(Vectors.joined, zip(*parts, strict=True))
        places = order.argsort()
        return u[places], v[places], values

    def _apart(
        self, v: Vectors, thetas: np.ndarray, signs: np.ndarray, values: np.ndarray
    ) -> tuple[Vectors, Vectors]:
        sides = self.of_cols.side, self.of_rows.side
        left, right = step_kernels.round_trips(*sides, *v.arrays, thetas, signs, values)
        return Vectors(*left, self.shape[0]), Vectors(*right, self.shape[1])

    def _together(
        self, v: Vectors, thetas: np.ndarray, signs: np.ndarray, values: np.ndarray, threads: bool
    ) -> tuple[Vectors, Vectors]:
        for half in range(1, len(values), 2):
            values[half] = values[half - 1]
            u = self.of_cols.step(v, thetas, signs, values[half], threads)
            values[half + 1] = values[half]
            v = self.of_rows.step(u, thetas, np.abs(signs), values[half + 1], threads)
        return u, v


@lru_cache(256)
def _dealt(count: int) -> np.ndarray:
    """Places, as they lie in each thread's hand in turn."""
    return np.argsort(np.arange(count) % THREADS, kind="stable")
