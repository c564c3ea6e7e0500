"""A matrix as chunks of rows, which may be in memory, on disk or on other machines."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp

from .data import Stored, entries, with_entries
from .workers import Workers

_Value = TypeVar("_Value")

_ONE_CHUNK_ENTRIES = 2**17
_TWO_CHUNK_ENTRIES = 2**20
# A chunk's transposed product has a row for each column, however few entries the chunk has.
_TWO_CHUNK_ENTRIES_PER_COLUMN = 16
_IN_MEMORY = Workers(math.inf)


@dataclass(frozen=True)
class ByRow:
    """An argument with an item for each row of the matrix. A task gets only its chunk's."""

    values: Any


class Survey(NamedTuple):
    """The extremes of the stored values and zero, and how many values there are."""

    least: float
    greatest: float
    stored_entries: int


@dataclass(frozen=True)
class _Step:
    task: Callable[..., Any]
    arguments: tuple[Any, ...]
    overwrites: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Chunks:
    """Matrices stacked one on another. Splitting a sum by chunks only changes its order.

    `planted.check.chunks_of` makes one. Each call of `each`, `total` or `stacked` is one pass.
    Their tasks take a chunk and then the other arguments, write none of them, and can be pickled.

    Attributes:
        parts: Each chunk, or what stands for it on the `workers`.
        runs: Each chunk's rows.
        steps: What is still to be done to a part, in every pass, to give its chunk.
        size: The stored entries, roughly, if that is known without a pass.
    """

    parts: list[Any]
    runs: list[slice]
    width: int
    sparse: bool
    workers: Workers = _IN_MEMORY
    steps: tuple[_Step, ...] = ()
    size: int | None = None

    @classmethod
    def whole(cls, matrix: Stored) -> "Chunks":
        """One chunk in memory. It must be canonical already."""
        rows, width = matrix.shape
        sparse = not isinstance(matrix, np.ndarray)
        return cls([matrix], [slice(0, rows)], width, sparse, size=entries(matrix).size)

    def __repr__(self) -> str:
        return f"Chunks({self.shape[0]} x {self.width} in {len(self.runs)})"

    @property
    def shape(self) -> tuple[int, int]:
        return self.runs[-1].stop, self.width

    @property
    def in_memory(self) -> bool:
        return self.workers is _IN_MEMORY

    @cached_property
    def survey(self) -> Survey:
        least, greatest, counts = zip(*self.each(_survey), strict=True)
        return Survey(float(np.min(least)), float(np.max(greatest)), sum(counts))

    @property
    def stored_entries(self) -> int:
        return self.survey.stored_entries if self.size is None else self.size

    def each(self, task: Callable[..., _Value], *arguments: Any) -> Iterator[_Value]:
        """The task's result for each chunk, in order."""
        return self.workers.results(self._pending(_Step(task, arguments)))

    def total(self, task: Callable[..., _Value], *arguments: Any) -> _Value:
        return self.workers.total(self._pending(_Step(task, arguments)))

    def stacked(self, task: Callable[..., Stored], *arguments: Any) -> Stored:
        return stack(*self.each(task, *arguments))

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.stacked(_times, x)

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        return self.total(_transposed_times, ByRow(x))

    def to_memory(self) -> Stored:
        """The whole matrix, not to be written."""
        return stack(*self.workers.results(self._pending()))

    def then(self, task: Callable[..., Any], *arguments: Any, overwrites: bool = False) -> "Chunks":
        """The matrix whose chunks are the task's results, worked out afresh in every pass.

        A task that `overwrites` values gets a copy, which a series of such tasks shares.
        """
        return replace(self, steps=(*self.steps, _Step(task, arguments, overwrites)))

    def derived(
        self, task: Callable[..., Any], *arguments: Any, overwrites: bool = False
    ) -> "Chunks":
        """As `then`, for a matrix of much the same size that is to be used more than once."""
        return self.then(task, *arguments, overwrites=overwrites).kept(self.stored_entries)

    def kept(self, size: int) -> "Chunks":
        """The same matrix, of about `size` entries, held by the workers if they have room."""
        if not self.workers.has_room(size):
            return replace(self, size=size)
        return replace(self, parts=self.workers.keep(self._pending()), steps=(), size=size)

    def split(self) -> "Chunks":
        """A matrix in memory as chunks that several cores can share. The machine has no say."""
        if not self.in_memory or len(self.runs) > 1:
            return self
        matrix, rows = self.to_memory(), self.shape[0]
        # `size` is only an estimate, which a step that drops entries leaves too large.
        if (size := entries(matrix).size) <= _ONE_CHUNK_ENTRIES:
            return self
        pair = max(_TWO_CHUNK_ENTRIES, _TWO_CHUNK_ENTRIES_PER_COLUMN * self.width)
        count = 2 * -(-size // pair)
        pointers = matrix.indptr if self.sparse else np.arange(rows) * self.width  # type: ignore[union-attr]
        runs = runs_between(np.searchsorted(pointers, np.arange(count) * size // count), rows)
        parts = [self.workers.later(rows_of, matrix, run) for run in runs]
        return replace(self, parts=parts, runs=runs, steps=())

    def aligned(self, multiple: int) -> "Chunks":
        """The same matrix, with every chunk starting at a multiple of this many rows."""
        runs = runs_between([run.start - run.start % multiple for run in self.runs], self.shape[0])
        if runs == self.runs:
            return self
        parts = [self.workers.later(stack, *section.parts) for section in self.sections(runs)]
        return replace(self, parts=parts, runs=runs, steps=())

    def sections(self, runs: list[slice]) -> Iterator["Chunks"]:
        """Each of these runs of rows as a matrix, in the pieces that the chunks cut it into."""
        pending, starts = self._pending(), np.array([run.start for run in self.runs])
        for run in runs:
            first, last = np.searchsorted(starts, [run.start + 1, run.stop]) - [1, 0]
            pieces = [
                self.workers.later(rows_of, part, slice(max(run.start - at, 0), run.stop - at))
                for part, at in zip(pending[first:last], starts[first:last].tolist(), strict=True)
            ]
            cuts = runs_between(starts[first + 1 : last] - run.start, run.stop - run.start)
            yield replace(self, parts=pieces, runs=cuts, steps=(), size=None)

    def restricted(self, rows: np.ndarray, cols: np.ndarray) -> "Chunks":
        """The submatrix at these increasing indices. It reads only the chunks that it needs."""
        wanted = np.zeros(self.shape[0], bool)
        wanted[rows] = True
        pending = self._pending(_Step(_submatrix, (ByRow(wanted), cols)))
        parts = [part for part, run in zip(pending, self.runs, strict=True) if wanted[run].any()]
        runs = runs_between(np.searchsorted(rows, [run.start for run in self.runs]), rows.size)
        return replace(self, parts=parts, runs=runs, width=cols.size, steps=(), size=None)

    def transposed(self, runs: list[slice]) -> "Chunks":
        """The transpose, in these runs of columns. Each draws on every chunk."""
        later, pending = self.workers.later, self._pending()
        parts = [
            later(_stack_transposed, *(later(_columns_of, part, run) for part in pending))
            for run in runs
        ]
        return replace(self, parts=parts, runs=runs, width=self.shape[0], steps=())

    def _pending(self, *last: _Step) -> list[Any]:
        steps = (*self.steps, *last)
        if not steps:
            return self.parts
        by_row = [item.values for s in steps for item in s.arguments if isinstance(item, ByRow)]
        # What all chunks share travels once, with gaps for what they do not.
        shared = self.workers.shared(
            [
                replace(
                    s,
                    arguments=tuple(
                        ByRow(None) if isinstance(a, ByRow) else a for a in s.arguments
                    ),
                )
                for s in steps
            ]
        )
        return [
            self.workers.later(_apply, part, shared, *(values[run] for values in by_row))
            for part, run in zip(self.parts, self.runs, strict=True)
        ]


def runs_between(starts: Any, stop: int) -> list[slice]:
    """The runs that these first rows cut from the range up to `stop`. None is empty."""
    cuts = {0, stop, *(int(start) for start in starts if 0 < start < stop)}
    return [slice(*ends) for ends in pairwise(sorted(cuts))]


def rows_of(matrix: Stored, run: slice) -> Stored:
    """A run of rows, not to be written. SciPy copies one that holds under half of the entries."""
    if isinstance(matrix, np.ndarray):
        return matrix[run]
    pointers = matrix.indptr[run.start : run.stop + 1]
    used = slice(pointers[0], pointers[-1])
    parts = matrix.data[used], matrix.indices[used], pointers - pointers[0]
    return sp.csr_array(parts, shape=(len(pointers) - 1, matrix.shape[1]))


def _apply(chunk: Any, steps: list[_Step], *by_row: Any) -> Any:
    own, is_copy = iter(by_row), False
    with np.errstate(all="ignore"):  # as in `verify`; a thread has its own setting
        for step in steps:
            if step.overwrites and not is_copy:
                chunk = with_entries(chunk, entries(chunk).copy())
            arguments = (next(own) if isinstance(a, ByRow) else a for a in step.arguments)
            chunk, is_copy = step.task(chunk, *arguments), step.overwrites
    return chunk


def _survey(chunk: Stored) -> Survey:
    values = entries(chunk)
    return Survey(values.min(initial=0), values.max(initial=0), values.size)


def _times(chunk: Stored, x: np.ndarray) -> np.ndarray:
    return chunk @ x


def _transposed_times(chunk: Stored, x: np.ndarray) -> np.ndarray:
    return chunk.T @ x


def stack(*parts: Stored) -> Stored:
    if len(parts) == 1:
        return parts[0]
    return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts)


def _submatrix(chunk: Stored, wanted: np.ndarray, cols: np.ndarray) -> Stored:
    rows = chunk if wanted.all() else chunk[np.flatnonzero(wanted)]
    if cols.size == chunk.shape[1]:
        return rows
    return rows.take(cols, axis=1) if isinstance(rows, np.ndarray) else rows[:, cols]


def _columns_of(chunk: Stored, run: slice) -> Stored:
    return chunk[:, run].copy()


def _stack_transposed(*parts: Stored) -> Stored:
    columns = stack(*parts).T
    return np.ascontiguousarray(columns) if isinstance(columns, np.ndarray) else columns.tocsr()
