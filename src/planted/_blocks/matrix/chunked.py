"""The matrix interface on chunks of rows, which are on disk or on a cluster.

A pass is slow, and a search keeps returning to the same few rows and columns. So those are held as
*strips*, which answer the same products exactly, and the algorithms need not know.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._data.chunks import ParallelChunks
from ..._linalg.operators import LowRank, Operator
from ...check.exports import ByRow, runs_between, stack
from . import chunk_tasks as tasks
from .box import Box
from .chunk_tasks import in_memory
from .dense import DenseMatrix
from .interface import Matrix
from .sparse import SparseMatrix

GATHERED_ENTRIES = 2**22
"""The most stored entries that are brought to the calling process as one strip or sample."""

_LEAST_SAMPLE_ROWS = 256
_SETTLED_SHARE = 0.8
_TILE_ENTRIES = 2**16
_ROWS, _COLS = 0, 1


def gathered(matrix: Matrix) -> Matrix:
    """The matrix in this process, whatever its size."""
    return in_memory(matrix.chunks.to_memory()) if isinstance(matrix, ChunkedMatrix) else matrix


@dataclass(frozen=True)
class _Strip:
    """Some whole rows, or some whole columns."""

    lines: np.ndarray
    matrix: Any

    def places(self, lines: np.ndarray) -> np.ndarray | None:
        """Where these lines are in the strip, if they all are."""
        places = np.searchsorted(self.lines, lines)
        return places if (np.append(self.lines, -1)[places] == lines).all() else None


class ChunkedMatrix:
    def __init__(self, chunks: ParallelChunks) -> None:
        self.chunks, self.shape = chunks, chunks.shape
        self.stored_entries = chunks.stored_entries
        # As in memory, since it decides which climbs go on.
        self.batch_width = (SparseMatrix if chunks.sparse else DenseMatrix).batch_width
        self._gathered = int(min(GATHERED_ENTRIES, chunks.workers.room))
        # By axis. `copy` shares a matrix, so these are replaced and never written.
        self._strips: dict[int, _Strip] = {}
        self._supports: dict[int, np.ndarray] = {}
        self._products: dict[int, np.ndarray] = {}
        self._latest: tuple[_Strip, _Strip] | None = None

    @cached_property
    def T(self) -> Any:
        return _Transposed(self)

    def times(self, x: np.ndarray) -> np.ndarray:
        if strip := self._strip(_COLS, x):
            product = strip.matrix.times(x[strip.lines])
        elif x.shape[1] == 1 and 0 < (cols := np.flatnonzero(x)).size <= len(x) // 4:
            product = self._times_and_core(x, cols)
        else:
            product = _product(self.chunks, tasks.times, x)
        self._note(_ROWS, product)
        return product

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        if strip := self._strip(_ROWS, x):
            product = strip.matrix.transposed_times(x[strip.lines])
        else:
            product = np.ascontiguousarray(self.chunks.total(tasks.transposed_times, ByRow(x)))
        self._note(_COLS, product)
        return product

    def _times_and_core(self, x: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The same pass brings the rows with the largest products, which may be asked for next."""
        share = min(self._gathered / max(self._counts[_COLS][cols].sum(), 1), 1 / 4)
        products, picks, cores = zip(
            *self.chunks.each(tasks.times_and_core, x, cols, share), strict=True
        )
        core = in_memory(stack(*cores))
        rows = np.flatnonzero(np.concatenate(picks))
        self._latest = _Strip(rows, core), _Strip(cols, core)
        return np.concatenate(products)

    def _note(self, axis: int, product: np.ndarray) -> None:
        """The lines with large products are the likeliest to be asked for next."""
        # In tiles, since a product may be the largest array in this process.
        tiles = np.array_split(product, 1 + product.size // _TILE_ENTRIES)
        peaks = np.max([_sizes(tile).max(axis=1, initial=0) for tile in tiles], axis=0)
        peaks = peaks[:, None] + np.finfo(peaks.dtype).tiny
        shares = [(_sizes(tile) / peaks).max(axis=0, initial=0) for tile in tiles]
        self._products = self._products | {axis: np.concatenate(shares)}

    def _strip(self, axis: int, x: np.ndarray) -> _Strip | None:
        """A strip with the lines that `x` uses, if one is held or is worth a pass to get."""
        used = np.any(x, axis=1)
        support, before = np.flatnonzero(used), self._supports.get(axis)
        self._supports = self._supports | {axis: used}
        held = self._strips.get(axis)
        if held and held.places(support) is not None:
            return held
        settled = before is not None and before[support].sum() >= _SETTLED_SHARE * support.size
        if not (support.size and (settled or x.shape[1] == 1)):
            return None
        counts = self._counts[axis]
        needed = counts[support].sum()
        room = self._gathered if needed <= self._gathered else self.chunks.workers.room
        room = min(room, self.stored_entries / 2)
        if needed > room:
            return None
        likely = np.argsort(-self._products.get(axis, used * 1.0))[: 3 * support.size // 2]
        is_same_block = held and np.isin(support, held.lines).mean() > 1 / 2
        wanted = np.concatenate([support, likely, held.lines if held and is_same_block else likely])
        wanted = wanted[np.sort(np.unique(wanted, return_index=True)[1])]
        lines = np.sort(wanted[np.cumsum(counts[wanted]) <= room])
        # The old strip goes first, to make room.
        self._strips = {other: kept for other, kept in self._strips.items() if other != axis}
        del held
        everything = np.arange(self.shape[1 - axis])
        strip = _Strip(lines, self._restrict(*_by_axis(axis, lines, everything)))
        self._strips = self._strips | {axis: strip}
        return strip

    @cached_property
    def _summary(self) -> tuple[np.ndarray, np.ndarray]:
        """Each line's energy and count of stored entries; and for a row, its chunk's peak."""
        of_rows, of_cols = self._both_sums(tasks.summarise)
        return of_rows.T, of_cols.T

    @cached_property
    def _counts(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.chunks.sparse:
            return np.full(self.shape[0], self.shape[1]), np.full(self.shape[1], self.shape[0])
        return self._summary[_ROWS][1], self._summary[_COLS][1]

    def _both_sums(
        self, task: Callable[..., Any], *arguments: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """One pass of a task that returns an array for its rows and one for the columns."""
        sums = self.chunks.total(tasks.as_sums, task, *arguments)
        return np.concatenate(sums.of_rows), sums.of_cols

    def restrict(self, rows: np.ndarray, cols: np.ndarray) -> Any:
        """The latest submatrix is held, since a block is polished, fitted and measured in turn."""
        if self._latest:
            of_rows, of_cols = self._latest[0].places(rows), self._latest[1].places(cols)
            if of_rows is not None and of_cols is not None:
                return self._latest[0].matrix.restrict(of_rows, of_cols)
        part = self._restrict(rows, cols)
        if part.stored_entries <= self._gathered:
            self._latest = _Strip(rows, part), _Strip(cols, part)
        return part

    def _restrict(self, rows: np.ndarray, cols: np.ndarray) -> Any:
        sides = rows, cols
        for axis, strip in self._strips.items():
            if (places := strip.places(sides[axis])) is not None:
                return strip.matrix.restrict(*_by_axis(axis, places, sides[1 - axis]))
        size = rows.size * cols.size
        if not size:
            shape = rows.size, cols.size
            return in_memory(sp.csr_array(shape) if self.chunks.sparse else np.empty(shape))
        size = int(min(size, *(self._counts[axis][sides[axis]].sum() for axis in (_ROWS, _COLS))))
        part = self.chunks.restricted(rows, cols)
        if size > self._gathered:
            return ChunkedMatrix(part.stored(size) if part.sparse else part.kept(size))
        return in_memory(part.to_memory())

    def window(self, rows: np.ndarray, cols: np.ndarray) -> Operator:
        return self.restrict(rows, cols)

    def to_dense(self) -> np.ndarray:
        return in_memory(self.chunks.to_memory()).to_dense()

    def largest(self) -> float:
        return float(self._summary[_ROWS][2].max())

    def shuffler(self, keep_scales: bool) -> Callable[[np.random.Generator], Any]:
        """Mixing whole columns would send every entry to another machine, so a sample stands in.

        Each chunk of a copy shuffles the same sample of ordinary rows, with its own share of the
        heaviest rows, whose outliers a sample would miss.
        """
        rows, cols = map(np.arange, self.shape)
        if self.stored_entries <= self._gathered:
            return self.restrict(rows, cols).shuffler(keep_scales)
        counts, room = self._counts[_ROWS], self._gathered / 2
        by_energy = np.argsort(-self._summary[_ROWS][0], kind="stable")
        heavy = by_energy[np.cumsum(counts[by_energy]) <= room][: rows.size // 4]
        # The order is arbitrary, so it needs none of the caller's randomness.
        others = np.random.default_rng(0).permutation(by_energy[heavy.size :])
        taken = max(int(np.searchsorted(np.cumsum(counts[others]), room)), _LEAST_SAMPLE_ROWS)
        ordinary, count = others[:taken], -(-others.size // taken)
        lines = np.sort(np.append(heavy, ordinary))
        workers = self.chunks.workers
        # Kept, or it would be sent again with every pass over a copy.
        sample = workers.keep([workers.shared(self.chunks.restricted(lines, cols).to_memory())])[0]
        members = [
            np.searchsorted(lines, np.append(heavy[at::count], ordinary[: others[at::count].size]))
            for at in range(count)
        ]
        runs = runs_between(np.cumsum([member.size for member in members]), rows.size)

        def draw(rng: np.random.Generator) -> _Transposed:
            parts = [
                workers.later(tasks.shuffle_columns, sample, member, keep_scales, seed)
                for member, seed in zip(members, rng.integers(2**63, size=count), strict=True)
            ]
            copy = replace(self.chunks, parts=parts, runs=runs, steps=())
            return _Transposed(ChunkedMatrix(copy.kept(self.stored_entries)))

        return draw

    def energies(self, tau: float) -> tuple[np.ndarray, np.ndarray]:
        if not tau:
            return self._summary[_ROWS][0], self._summary[_COLS][0]
        return self._both_sums(tasks.energies, tau)

    def less_on_pattern(self, w: np.ndarray, h: np.ndarray, floor: float) -> "ChunkedMatrix":
        """max(A - w hᵀ, floor) at the stored entries, and zero elsewhere."""
        result = ChunkedMatrix(self.chunks.derived(tasks.less, ByRow(w), h, floor, overwrites=True))
        result._counts, result._supports = self._counts, self._supports
        for axis, strip in self._strips.items():
            factors = _by_axis(axis, (w, h)[axis][strip.lines], (w, h)[1 - axis])
            if self.chunks.sparse and floor:
                rest = strip.matrix.less_on_pattern(*factors, floor)
            else:
                rest = strip.matrix.deflated(*factors, not floor)
            result._strips[axis] = _Strip(strip.lines, rest)
        # Those strips may have been overwritten, and this matrix may still be in use.
        self._strips = {}
        return result

    def deflated(self, w: np.ndarray, h: np.ndarray, nonnegative: bool) -> "ChunkedMatrix":
        return self.less_on_pattern(w, h, 0.0 if nonnegative else -np.inf)

    def overflow(
        self, guess: LowRank, box: Box, skip_rows: np.ndarray, skip_cols: np.ndarray
    ) -> Operator:
        factors, skips = (ByRow(guess.left), guess.right), (ByRow(skip_rows), skip_cols)
        return _Operators(self.chunks.derived(tasks.overflow, *factors, box, *skips))

    def balance(
        self, guess: LowRank, box: Box, v: np.ndarray, targets: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        by_row = ByRow(guess.left), ByRow(targets), ByRow(start)
        return self.chunks.stacked(tasks.balance, *by_row, guess.right, box, v)


class _Transposed:
    """A search needs only products and sums. For anything else, the chunks are regrouped."""

    def __init__(self, matrix: ChunkedMatrix) -> None:
        self.T, self.shape = matrix, matrix.shape[::-1]
        self.stored_entries, self.batch_width = matrix.stored_entries, matrix.batch_width
        self.times, self.transposed_times = matrix.transposed_times, matrix.times
        self.largest = matrix.largest

    def energies(self, tau: float) -> tuple[np.ndarray, np.ndarray]:
        return self.T.energies(tau)[::-1]

    def shuffler(self, keep_scales: bool) -> Callable[[np.random.Generator], Matrix]:
        chunks = self.T.chunks
        return lambda rng: ChunkedMatrix(
            chunks.derived(
                tasks.shuffle_rows, keep_scales, ByRow(rng.integers(2**63, size=self.shape[1]))
            )
        )

    @cached_property
    def _regrouped(self) -> ChunkedMatrix:
        chunks, totals = self.T.chunks, np.cumsum(self.T._counts[_COLS])
        cuts = np.searchsorted(totals, np.arange(0, totals[-1], self.T._gathered))
        regrouped = chunks.transposed(runs_between(cuts, self.shape[0]))
        return ChunkedMatrix(regrouped.kept(self.stored_entries))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._regrouped, name)


@dataclass(frozen=True)
class _Operators:
    """Chunks that are operators themselves."""

    chunks: ParallelChunks

    def times(self, x: np.ndarray) -> np.ndarray:
        return _product(self.chunks, tasks.operator_times, x)

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        return self.chunks.total(tasks.operator_transposed_times, ByRow(x))


def _product(chunks: ParallelChunks, task: Callable[..., np.ndarray], x: np.ndarray) -> np.ndarray:
    """As `stacked`, without holding the parts and the whole at once."""
    result = np.empty((chunks.shape[0], x.shape[1]), x.dtype)
    for run, part in zip(chunks.runs, chunks.each(task, x), strict=True):
        result[run] = part
    return result


def _sizes(tile: np.ndarray) -> np.ndarray:
    """Transposed, because NumPy reduces long rows far faster."""
    return np.abs(tile.T, order="C")


def _by_axis(axis: int, along: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (along, across) if axis == _ROWS else (across, along)
