"""The checker's passes, on threads or on a cluster, and the regroupings that solvers need."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import scipy.sparse as sp

from ..check.chunks import (
    DEFAULT_MEMORY,
    ByRow,
    Chunks,
    Step,
    apply_steps,
    chunk_entries,
    runs_between,
)
from ..check.data import Stored, entries, rows_of, stack
from ..check.digest import (
    DIGEST_ROWS,
    all_values,
    count_nonzeros,
    digest_runs,
    hashed,
    is_half_full,
    nonzero_positions,
    nonzero_values,
)
from .passes import start_pass
from .threads import over_rows
from .workers import Workers

_Value = TypeVar("_Value")

_ONE_CHUNK_ENTRIES = 2**17
_TWO_CHUNK_ENTRIES = 2**20
# A chunk's transposed product has a row for each column, however few entries the chunk has.
_TWO_CHUNK_ENTRIES_PER_COLUMN = 16
# With enough chunks for all the cores, each can afford to make that share negligible.
_AMPLE_ENTRIES_PER_COLUMN, _AMPLE_PAIRS = 256, 16
_MOST_CHUNKS_JOINED = 4
_MATRICES_GATHERED = 8
_IN_MEMORY = Workers(math.inf)


@dataclass(frozen=True, eq=False, repr=False)
class ParallelChunks(Chunks):
    """Chunks whose tasks run on `workers`. Only where and when a task runs differs from the base.

    Attributes:
        size: An estimate of the stored entries, if there is one without a pass. It only decides
            what is kept.
        stand_ins: Pairs of a task and a faster one that gives the same results.
    """

    workers: Workers = _IN_MEMORY
    size: int | None = None
    stand_ins: tuple[tuple[Callable[..., Any], Callable[..., Any]], ...] = ()

    @classmethod
    def whole(cls, matrix: Stored) -> Self:
        return replace(super().whole(matrix), size=entries(matrix).size)

    @classmethod
    def of(cls, matrix: Stored | Chunks) -> "ParallelChunks":
        """Validated data, whichever way it is held."""
        if isinstance(matrix, ParallelChunks):
            return matrix
        if not isinstance(matrix, Chunks):
            return cls.whole(matrix)
        workers = _IN_MEMORY if matrix.in_memory else Workers()
        parts = [workers.later(part) if callable(part) else part for part in matrix.parts]
        return cls(parts, matrix.runs, matrix.width, matrix.sparse, matrix.steps, workers)

    @property
    def in_memory(self) -> bool:
        return self.workers is _IN_MEMORY

    @property
    def stored_entries(self) -> int:
        """Counted, if that has been done or there is no estimate."""
        is_counted = self.size is None or "survey" in vars(self)
        return self.survey.stored_entries if is_counted else self.size or 0

    def each(self, task: Callable[..., _Value], *arguments: Any) -> Iterator[_Value]:
        return self.workers.results(self._pending(Step(task, arguments)))

    def total(self, task: Callable[..., _Value], *arguments: Any) -> _Value:
        return self.workers.total(self._pending(Step(task, arguments)))

    def to_memory(self) -> Stored:
        parts = list(self.workers.results(self._pending()))
        are_sparse = all(isinstance(part, sp.csr_array) for part in parts)
        return _stack_on_threads(parts) if are_sparse and len(parts) > 1 else stack(*parts)

    def derived(self, task: Callable[..., Any], *arguments: Any, overwrites: bool = False) -> Self:
        return self.then(task, *arguments, overwrites=overwrites).kept(self.stored_entries)

    def run_digests(self) -> Iterator[bytes]:
        runs = runs_between(range(0, self.shape[0], DIGEST_ROWS), self.shape[0])
        # The chunks of a very wide matrix are short, because a whole run would not fit in memory.
        if self.workers.are_local and len(self.runs) > _MOST_CHUNKS_JOINED * len(runs):
            return map(_digest_in_pieces, self.sections(runs))
        return self.aligned(DIGEST_ROWS).each(digest_runs)

    def kept(self, size: int) -> Self:
        """The same matrix, of about `size` entries, held by the workers if they have room."""
        if self.workers.has_room(size):
            return replace(self, parts=self.workers.keep(self._pending()), steps=(), size=size)
        last = self.steps[-1:]
        if not self.sparse or any(step.overwrites for step in last):
            return replace(self, size=size)
        # A witness for a sparse chunk takes as long to work out as dozens of its products.
        inputs = replace(self, steps=self.steps[:-1])._pending()
        pending = replace(self, parts=inputs, steps=last)._pending()
        return replace(self, parts=self.workers.remembered(pending, size), steps=(), size=size)

    def gathered(self) -> Self:
        """The same matrix in this process if it is small, or else with the workers if it fits."""
        room = min(self.workers.memory, DEFAULT_MEMORY) / _MATRICES_GATHERED
        if self.in_memory:
            return self
        if (size := self.survey.stored_entries) * (12 if self.sparse else 8) > room:
            if not self.workers.can_keep(size):
                return self
            parts = self.workers.keep(self._pending())
            return self._surveyed(replace(self, parts=parts, steps=(), size=size))
        return self._joined()

    def copied_if_slow(self) -> Self:
        """The same matrix, for hundreds of passes. A slow store's chunks are filed as they come."""
        if not (self.steps and self.workers.are_local):
            return self
        parts = self.workers.copied_if_slow(self._pending())
        return self._surveyed(replace(self, parts=parts, steps=()))

    def settled(self) -> Self:
        """The same matrix, worked out for good: as one chunk in memory, or as the workers can."""
        if self.in_memory:
            return self._joined()
        return self._surveyed(self.stored(self.stored_entries, is_essential=True))

    def stored(self, size: int, is_essential: bool = False) -> Self:
        """As `kept`, but at once, and on disk if need be. See `Workers.store`."""
        # Chunks that have lost most of their entries are joined, or their number takes the time.
        wanted = chunk_entries(self.workers.memory) // 2
        starts = [run.start for run in self.runs[:: wanted * len(self.runs) // max(size, 1) or 1]]
        joined = self._regrouped(starts)
        parts = self.workers.store(joined._pending(), size, is_essential)
        return replace(joined, parts=parts, steps=(), size=size)

    def _joined(self) -> Self:
        return self._surveyed(replace(self.whole(self.to_memory()), stand_ins=self.stand_ins))

    def _surveyed(self, same: Self) -> Self:
        if "survey" in vars(self):
            vars(same)["survey"] = self.survey
        return same

    def split(self) -> Self:
        """A matrix in memory as chunks that several cores can share. The machine has no say."""
        if not self.in_memory or len(self.runs) > 1:
            return self
        matrix, rows = self.to_memory(), self.shape[0]
        # `size` is only an estimate, which a step that drops entries leaves too large.
        if (size := entries(matrix).size) <= _ONE_CHUNK_ENTRIES:
            return self
        pair = max(_TWO_CHUNK_ENTRIES, _TWO_CHUNK_ENTRIES_PER_COLUMN * self.width)
        pair = max(pair, min(_AMPLE_ENTRIES_PER_COLUMN * self.width, size // _AMPLE_PAIRS))
        count = 2 * -(-size // pair)
        pointers = matrix.indptr if self.sparse else np.arange(rows) * self.width  # type: ignore[union-attr]
        runs = runs_between(np.searchsorted(pointers, np.arange(count) * size // count), rows)
        parts = [self.workers.later(_view_of_rows, matrix, run) for run in runs]
        return replace(self, parts=parts, runs=runs, steps=())

    def aligned(self, multiple: int) -> Self:
        """The same matrix, with every chunk starting at a multiple of this many rows."""
        return self._regrouped([run.start - run.start % multiple for run in self.runs])

    def _regrouped(self, starts: list[int]) -> Self:
        if (runs := runs_between(starts, self.shape[0])) == self.runs:
            return self
        parts = [self.workers.later(stack, *section.parts) for section in self.sections(runs)]
        return replace(self, parts=parts, runs=runs, steps=())

    def sections(self, runs: list[slice]) -> Iterator[Self]:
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

    def restricted(self, rows: np.ndarray, cols: np.ndarray) -> Self:
        return replace(super().restricted(rows, cols), size=None)

    def transposed(self, runs: list[slice]) -> Self:
        """The transpose, in these runs of columns. Each draws on every chunk."""
        later = self.workers.later
        turned = [later(_transposed, part) for part in self._pending()]
        # A cluster works a task out once for all that need it, but threads would for each run.
        if self.workers.are_local and len(runs) > 1:
            turned = self.workers.store(turned, self.stored_entries)
        parts = [
            later(_side_by_side, *(later(_view_of_rows, part, run) for part in turned))
            for run in runs
        ]
        return replace(self, parts=parts, runs=runs, width=self.shape[0], steps=())

    def _only(self, places: list[int]) -> list[Any]:
        pending = self._pending()
        return [pending[place] for place in places]

    def _pending(self, *last: Step) -> list[Any]:
        steps = (*self.steps, *last)
        if last and not self.in_memory:
            start_pass()
        if not steps:
            return self.parts
        # What all chunks share travels once, with gaps for what they do not.
        shared = self.workers.shared(
            [
                replace(
                    s,
                    task=next((fast for task, fast in self.stand_ins if task is s.task), s.task),
                    arguments=tuple(
                        ByRow(None) if isinstance(a, ByRow) else a for a in s.arguments
                    ),
                )
                for s in steps
            ]
        )
        by_row = (item for step in steps for item in step.arguments if isinstance(item, ByRow))
        shares = [self.workers.shares(item, self.runs) for item in by_row]
        return [
            self.workers.later(apply_steps, part, shared, *own)
            for part, *own in zip(self.parts, *shares, strict=True)
        ]


def _view_of_rows(matrix: Stored, run: slice) -> Stored:
    """As `rows_of`. SciPy makes no copy of a part if it cannot see the array that holds it."""
    if isinstance(matrix, np.ndarray):
        return matrix[run]
    pointers = matrix.indptr[run.start : run.stop + 1]
    values, indices = (
        np.frombuffer(np.ascontiguousarray(whole[pointers[0] : pointers[-1]]).data, whole.dtype)
        for whole in (matrix.data, matrix.indices)
    )
    shape = len(pointers) - 1, matrix.shape[1]
    return sp.csr_array((values, indices, pointers - pointers[0]), shape=shape)


def _stack_on_threads(parts: list[Any]) -> sp.csr_array:
    """As `stack`. Most of its time goes to touching new memory, which threads can share."""
    starts = np.cumsum([0, *(part.indptr[-1] for part in parts)])
    kind = sp.get_index_dtype(maxval=max(starts[-1], parts[0].shape[1]))
    values, indices = np.empty(starts[-1], parts[0].dtype), np.empty(starts[-1], kind)

    def copy(first: int, last: int) -> None:
        for place in range(first, last):
            used = slice(starts[place], starts[place + 1])
            values[used], indices[used] = parts[place].data, parts[place].indices

    over_rows(starts, int(starts[-1]), copy)
    ends = (part.indptr[1:] + start for part, start in zip(parts, starts, strict=False))
    pointers = np.concatenate([[0], *ends]).astype(kind)
    return sp.csr_array((values, indices, pointers), shape=(pointers.size - 1, parts[0].shape[1]))


def _transposed(chunk: Stored) -> Stored:
    return np.ascontiguousarray(chunk.T) if isinstance(chunk, np.ndarray) else chunk.T.tocsr()


def _side_by_side(*parts: Stored) -> Stored:
    return sp.hstack(parts, format="csr") if sp.issparse(parts[0]) else np.hstack(parts)


def _digest_in_pieces(rows: Chunks) -> bytes:
    """One run's hash, in two or three passes that hold only a piece at a time."""
    if is_half_full(rows.total(count_nonzeros), rows.shape):
        return hashed(b"D", rows.each(all_values))
    positions = rows.each(nonzero_positions, ByRow(range(rows.shape[0])))
    return hashed(b"S", itertools.chain(positions, rows.each(nonzero_values)))
