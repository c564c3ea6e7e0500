"""A stored matrix's products with a batch of sparse vectors, which share each reading of it.

Each gives them as rows of a given `width`, which zeros fill up. It uses threads only if asked.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..._data.threads import over_rows
from ..._linalg.lanes import aligned_zeros
from ..._linalg.operators import Operator
from . import vector_kernels
from .dense import DenseMatrix
from .kernels import LANES, Lines, gather, scatter
from .sparse import SparseMatrix
from .vectors import Vectors

# The cost of unpacking a line's lanes, over that of an entry for one vector.
_UNPACKING_COST = 12
# That of an entry for all the lanes is one, and one more for each so many lines of sums.
_CACHED_LINES = 4000
# A pass over all the entries takes as long as adding this share of them to their sums.
_GATHER_SHARE = 0.66
# With this share of nonzeros a dense copy is quicker to read, and is made if it is not too large.
_FULL_SHARE, _MOST_CELLS = 0.2, 2**25
_CACHED_BYTES = 2**23
_ALL = 2**40


class Batches(Protocol):
    @property
    def size(self) -> int:
        """The vectors that should stay together on one thread."""

    def cost(self, x: Vectors) -> tuple[int, bool]:
        """The work of a product, and whether that is least with one vector at a time."""

    def product(self, x: Vectors, width: int, threads: bool) -> np.ndarray: ...


def batches_of(matrix: Operator) -> tuple[Batches, Batches]:
    """For right vectors, and for left ones."""
    if isinstance(matrix, DenseMatrix) or (isinstance(matrix, SparseMatrix) and _is_full(matrix)):
        return _InStrips(matrix.strips[1]), _InStrips(matrix.strips[0])
    if isinstance(matrix, SparseMatrix):
        return InLanes(matrix.T.single, matrix.single), InLanes(matrix.single, matrix.T.single)
    return _Whole(matrix.times), _Whole(matrix.transposed_times)


def _is_full(matrix: SparseMatrix) -> bool:
    return math.prod(matrix.shape) <= min(matrix.stored_entries / _FULL_SHARE, _MOST_CELLS)


@dataclass(frozen=True)
class _Whole:
    """Any operator's own product, which may be a pass over chunks."""

    times: Callable[[np.ndarray], np.ndarray]
    size = _ALL

    def cost(self, x: Vectors) -> tuple[int, bool]:
        return 0, False

    def product(self, x: Vectors, width: int, threads: bool) -> np.ndarray:
        out, columns = np.zeros((len(x), width), np.float32), self.times(x.dense())
        out[:, : len(columns)] = columns.T
        return out


@dataclass(frozen=True)
class _InStrips:
    strips: np.ndarray

    @property
    def size(self) -> int:
        """Threads share out the strips instead, if each would have to fetch them all from afar."""
        return 4 if self.strips.nbytes <= _CACHED_BYTES else _ALL

    def cost(self, x: Vectors) -> tuple[int, bool]:
        return int(x.counts.sum()) * len(self.strips) * 4, False

    def product(self, x: Vectors, width: int, threads: bool) -> np.ndarray:
        out = np.empty((len(x), width), np.float32)
        over_rows(
            len(self.strips),
            self.cost(x)[0] // 2 if threads else 0,
            lambda start, stop: vector_kernels.add_dense(self.strips, *x.arrays, start, stop, out),
        )
        return out


@dataclass(frozen=True)
class InLanes:
    """Vectors that use much the same `lines` read them together. `across` is their transpose."""

    lines: Lines
    across: Lines
    size = LANES

    def cost(self, x: Vectors) -> tuple[int, bool]:
        width, groups = len(self.across[0]), -(-len(x) // LANES)
        apart, shared = vector_kernels.count_entries(self.lines[0], x.spans, x.places)
        together = (1 + min(width / _CACHED_LINES, 3)) * shared + _UNPACKING_COST * groups * width
        return int(min(apart, together)) + len(x) * width // 4, apart <= together

    def product(self, x: Vectors, width: int, threads: bool) -> np.ndarray:
        out = np.empty((len(x), width), np.float32)
        for first in range(0, len(x), LANES):
            group = slice(first, first + LANES)
            vector_kernels.unpack(self._sums(x[group], width, threads), out[group])
        return out

    def _sums(self, x: Vectors, width: int, threads: bool) -> np.ndarray:
        weights = aligned_zeros((x.length, LANES), np.float32)
        read = vector_kernels.in_lanes(self.lines[0], *x.arrays, weights)

        def scattered(start: int, stop: int) -> np.ndarray:
            sums = aligned_zeros((1, width, LANES), np.float32)
            scatter(*self.lines, start, stop, weights, sums)
            return sums[0]

        if read <= _GATHER_SHARE * self.lines[2].size:
            first, *others = over_rows(self.lines[0], read * threads, scattered)
            return sum(others, first)
        (pointers, indices, values), sums = self.across, aligned_zeros((width, LANES), np.float32)
        over_rows(
            pointers,
            read * threads,
            lambda start, stop: gather(
                pointers[start : stop + 1], indices, values, weights, sums[start:], 0
            ),
        )
        return sums
