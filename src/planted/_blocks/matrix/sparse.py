"""The matrix interface on compressed rows. Nothing here takes memory of order rows x columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from ..._data.threads import over_rows
from ..._linalg.lanes import aligned_zeros
from ..._linalg.operators import LowRank, Operator
from ...check.blocks import max_clipped_zeros
from . import kernels
from .box import Box
from .dense import DenseMatrix
from .interface import TooDense
from .kernels import BAND, LANES, PANEL, Lines
from .shuffle import Shuffle

# From this many, vectors in float64 share a pass in lanes.
FEW_VECTORS = 4
_TALL, _LARGE_ENTRIES = 8, 2**22


class SparseMatrix:
    """Keeps its columns as well as its rows, so that either product can skip lines."""

    batch_width = LANES

    def __init__(self, lines: Lines, width: int) -> None:
        self.lines = lines
        self.shape = (len(lines[0]) - 1, width)
        self.stored_entries = len(lines[2])
        self._is_copy = False

    @classmethod
    def of(cls, values: sp.csr_array) -> "SparseMatrix":
        indices = values.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls((values.indptr.astype(np.int64), indices, values.data), values.shape[1])

    @cached_property
    def stored(self) -> sp.csr_array:
        pointers, indices, values = self.lines
        if pointers[-1] < 2**31:
            pointers = pointers.astype(np.int32)
        return sp.csr_array((values, indices.view(np.int32), pointers), shape=self.shape)

    @cached_property
    def T(self) -> "SparseMatrix":
        return SparseMatrix.of(self.stored.T.tocsr())

    @cached_property
    def single(self) -> Lines:
        return *self.lines[:2], self.lines[2].astype(np.float32)

    @cached_property
    def strips(self) -> tuple[np.ndarray, np.ndarray]:
        """As those of a dense matrix."""
        return DenseMatrix(self.stored.astype(np.float32).toarray()).strips

    def times(self, x: np.ndarray) -> np.ndarray:
        rows, cols = self.shape
        # Making the columns of a large, tall matrix takes as long as twenty passes over its rows.
        is_tall = rows >= _TALL * cols and self.stored_entries > _LARGE_ENTRIES
        if x.dtype == np.float32 or not (is_tall or x.shape[1] >= FEW_VECTORS):
            return self.T.transposed_times(x)
        count = 0 if x.shape[1] == 1 else _whole_lanes(x.shape[1])
        groups = [_in_lanes(x[:, at : at + LANES]) for at in range(0, count, LANES)]
        result = np.empty((rows, count or 1))

        def gather(start: int, stop: int) -> None:
            lines = self.lines[0][start : stop + 1], *self.lines[1:]
            if x.shape[1] == 1:
                kernels.gather_one(*lines, np.ascontiguousarray(x[:, 0]), result[start:, 0])
            for index, group in enumerate(groups):
                kernels.gather(*lines, group, result[start:], index * LANES)

        over_rows(self.lines[0], self.stored_entries * (len(groups) or 1), gather)
        return np.ascontiguousarray(result[:, : x.shape[1]])

    def by_rows(self) -> Operator:
        """Products in float32, for too few of them to repay making columns."""
        return _RowRuns([(0, self.lines)], self.shape)

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        if x.dtype == np.float32 or x.shape[1] >= FEW_VECTORS:
            return _scatter(self.lines, self.shape[1], x)
        result = np.zeros((x.shape[1], self.shape[1]))
        for weights, total in zip(np.ascontiguousarray(x.T), result, strict=True):
            kernels.scatter_one(*self.lines, weights, total)
        return result.T

    def restrict(self, rows: np.ndarray, cols: np.ndarray) -> "SparseMatrix":
        places = np.full(self.shape[1], -1)
        places[cols] = np.arange(cols.size)
        room = int(np.diff(self.lines[0])[rows].sum()) + 1
        pointers, indices, values = _empty_lines(rows.size, room, np.float64)
        kernels.select(*self.lines, rows, places, pointers, indices, values)
        used = slice(pointers[-1])
        return SparseMatrix((pointers, indices[used].copy(), values[used].copy()), cols.size)

    def window(self, rows: np.ndarray, cols: np.ndarray) -> Operator:
        return self.restrict(rows, cols)

    def shuffler(self, keep_scales: bool) -> Callable[[np.random.Generator], "SparseMatrix"]:
        columns = self.T.stored
        if self._is_copy or not columns.data.all():  # Deflation leaves zeros, and overwrites.
            columns = columns.copy()
            columns.eliminate_zeros()
        shuffle = Shuffle(SparseMatrix.of(columns).lines, self.shape[0], keep_scales)
        return lambda rng: SparseMatrix(shuffle.draw(rng), self.shape[0])

    def to_dense(self) -> np.ndarray:
        return self.stored.toarray()

    def largest(self) -> float:
        return float(max(self.lines[2].max(initial=0), -self.lines[2].min(initial=0)))

    def energies(self, tau: float) -> tuple[np.ndarray, np.ndarray]:
        of_rows, of_cols = np.zeros(self.shape[0]), np.zeros(self.shape[1])
        kernels.add_energies(*self.lines, tau, of_rows, of_cols)
        return of_rows, of_cols

    def less_on_pattern(self, w: np.ndarray, h: np.ndarray, floor: float) -> "SparseMatrix":
        """max(A - w hᵀ, floor) at the stored entries, and zero elsewhere."""
        pointers, indices, values = self.lines
        result = SparseMatrix(
            (pointers, indices, values if self._is_copy else values.copy()), self.shape[1]
        )
        result._is_copy = True
        kernels.subtract_outer(*result.lines, w, h, floor)
        return result

    def deflated(self, w: np.ndarray, h: np.ndarray, nonnegative: bool) -> "SparseMatrix":
        assert nonnegative, "signed sparse data is held as an OffsetMatrix"
        columns = self.T.less_on_pattern(h, w, 0.0)
        result = self.less_on_pattern(w, h, 0.0)
        result.T = columns
        return result

    def overflow(
        self, guess: LowRank, box: Box, skip_rows: np.ndarray, skip_cols: np.ndarray
    ) -> Operator:
        left, right, row_norms, col_norms = _kernel_factors(guess)
        # An entry of the guess is at most its row's norm times its column's. With the columns
        # sorted by norm, each row has a known number that can exceed tau.
        order = np.argsort(-col_norms).astype(np.uint32)
        with np.errstate(divide="ignore"):
            widths = np.searchsorted(-col_norms[order], -box.tau / row_norms)
        panels = _panels(right[order[: widths.max()], : guess.rank])
        limit = max_clipped_zeros(self.stored_entries)

        def scan(start: int, stop: int) -> list[tuple[int, Lines]]:
            runs: list[tuple[int, Lines]] = []
            entries = int(self.lines[0][stop] - self.lines[0][start])
            room = entries + min(int(widths[start:stop].sum()), entries) + self.shape[1] + 2 * PANEL
            last_row, lists = np.full(self.shape[1], -1, np.int32), (BAND, len(panels) * PANEL)
            scratch = np.empty(2 * PANEL, np.float32), np.empty(BAND, np.int64)
            found = np.empty(lists, np.uint32), np.empty(lists, np.float32)
            while start < stop:
                pointers, indices, values = _empty_lines(stop - start, room, np.float32)
                bands = np.arange(stop - start) // BAND
                ranked = start + np.argsort(bands * (self.shape[1] + 1) - widths[start:stop])
                done = kernels.sparse_overflow(
                    *self.lines, start, stop, left, right, panels, order, widths, box.limits,
                    skip_rows, skip_cols, last_row, ranked, *scratch, *found,
                    pointers, indices, values,
                )  # fmt: skip
                used = slice(pointers[done])
                runs.append((start, (pointers[: done + 1], indices[used], values[used])))
                start, room = start + done, 2 * room
                if sum(len(lines[2]) for _, lines in runs) > limit:
                    raise TooDense
            return runs

        costs = self.lines[0] * 16 + np.append(0, np.cumsum(widths))
        parts = over_rows(costs, int(costs[-1]) // 4, scan)
        return _RowRuns([run for runs in parts for run in runs], self.shape)

    def balance(
        self, guess: LowRank, box: Box, v: np.ndarray, targets: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        left, right, row_norms, col_norms = _kernel_factors(guess)
        v, roots = v.astype(left.dtype), start.astype(np.float64)
        # Where b stays within `free`, no zero of the row is clipped, and only its entries matter.
        free = (box.tau - row_norms.astype(np.float64) * col_norms.max()) / np.abs(v).max()
        unclipped = (left @ (v @ right)).astype(np.float64)
        panels = _panels(right[:, : guess.rank])
        tolerance = kernels.root_tolerance(left.dtype, box.tau, v)
        over_rows(
            self.shape[0],
            4 * self.stored_entries + int((free < 0).sum()) * self.shape[1],
            lambda start, stop: kernels.sparse_balance(
                *self.lines, start, stop, left, right, panels, v, box.limits, targets, unclipped,
                free, tolerance, np.zeros((4, self.shape[1] + PANEL), left.dtype), roots,
            ),
        )  # fmt: skip
        return roots


@dataclass(frozen=True)
class _RowRuns:
    """Runs of compressed rows. They live for a few products, too few to repay making columns."""

    runs: list[tuple[int, Lines]]
    shape: tuple[int, int]

    def times(self, x: np.ndarray) -> np.ndarray:
        result = np.empty((self.shape[0], _whole_lanes(x.shape[1])), np.float32)
        # One group of lanes at a time, so that the vectors being read stay in the cache.
        groups = [_in_lanes(x[:, at : at + LANES]) for at in range(0, x.shape[1], LANES)]

        def gather(start: int, stop: int) -> None:
            for first, lines in self.runs[start:stop]:
                for index, group in enumerate(groups):
                    kernels.gather(*lines, group, result[first:], index * LANES)

        over_rows(len(self.runs), self._work(x), gather)
        return np.ascontiguousarray(result[:, : x.shape[1]])

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        padded = _in_lanes(x)

        def scatter(start: int, stop: int) -> np.ndarray:
            total = aligned_zeros((padded.shape[1] // LANES, self.shape[1], LANES), np.float32)
            for first, lines in self.runs[start:stop]:
                kernels.scatter(*lines, 0, len(lines[0]) - 1, padded[first:], total)
            return total

        return _summed(over_rows(len(self.runs), self._work(x), scatter), x.shape[1])

    def _work(self, x: np.ndarray) -> int:
        return sum(len(lines[2]) for _, lines in self.runs) * 2 * _whole_lanes(x.shape[1]) // LANES


def _scatter(lines: Lines, width: int, x: np.ndarray) -> np.ndarray:
    padded = _in_lanes(x)

    def scatter(start: int, stop: int) -> np.ndarray:
        total = aligned_zeros((padded.shape[1] // LANES, width, LANES), x.dtype)
        kernels.scatter(*lines, start, stop, padded, total)
        return total

    work = len(lines[2]) * 2 * padded.shape[1] // LANES
    return _summed(over_rows(lines[0], work, scatter), x.shape[1])


def _summed(parts: list[np.ndarray], count: int) -> np.ndarray:
    """The threads' groups of lanes, added up and put side by side."""
    total, *others = parts
    for other in others:
        total += other
    return np.ascontiguousarray(total.transpose(1, 0, 2).reshape(total.shape[1], -1)[:, :count])


def _whole_lanes(count: int) -> int:
    return count + -count % LANES


def _in_lanes(x: np.ndarray) -> np.ndarray:
    """`x` aligned, with zero columns added up to a multiple of the kernels' width."""
    if x.shape[1] % LANES == 0 and x.flags.c_contiguous and x.ctypes.data % 64 == 0:
        return x
    padded = aligned_zeros((len(x), _whole_lanes(x.shape[1])), x.dtype)
    padded[:, : x.shape[1]] = x
    return padded


def _kernel_factors(guess: LowRank) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The factors in whole lanes, and norms of their rows that bound the entries well."""
    squares = np.square(guess.left), np.square(guess.right)
    totals = [np.ones(len(side), side.dtype) @ side for side in squares]
    used = (totals[0] > 0) & (totals[1] > 0)
    scales = np.sqrt(np.where(used, totals[1], 1)) / np.sqrt(np.where(used, totals[0], 1))
    norms = np.sqrt(squares[0] @ (used * scales)), np.sqrt(squares[1] @ (used / scales))
    return _in_lanes(guess.left), _in_lanes(guess.right), *norms


def _panels(right: np.ndarray) -> np.ndarray:
    """A right factor in transposed runs of rows, in the order that `kernels.fill_panel` reads."""
    count = -(-len(right) // PANEL)
    padded = np.zeros((count * PANEL, right.shape[1]), right.dtype)
    padded[: len(right)] = right
    panels = aligned_zeros((count, right.shape[1], PANEL), right.dtype)
    panels[:] = padded.reshape(count, PANEL, right.shape[1]).transpose(0, 2, 1)
    return panels


def _empty_lines(rows: int, room: int, dtype: type) -> Lines:
    return np.zeros(rows + 1, np.int64), np.empty(room, np.uint32), np.empty(room, dtype)
