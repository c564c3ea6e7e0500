"""The passes over a matrix that every theorem is written against, done plainly and serially.

A subclass may run the same tasks on threads or on a cluster. docs/audit.md says what it must keep.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import scipy.sparse as sp

from .data import Stored, canonical, entries, require_shape, rows_of, stack, with_entries
from .digest import DIGEST_ROWS, digest_runs
from .errors import InputError, reading

_Value = TypeVar("_Value")

DEFAULT_MEMORY = 2**30
LEAST_MEMORY = 2**20

# Each thread holds a few copies of its chunk.
_CHUNKS_IN_MEMORY = 64
_MOST_CHUNK_ENTRIES = 2**22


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
class Step:
    """A task on one chunk, with its other arguments."""

    task: Callable[..., Any]
    arguments: tuple[Any, ...]
    overwrites: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Chunks:
    """Matrices stacked one on another. Splitting a sum by chunks only changes its order.

    `chunks_of` makes one. Each call of `each`, `total` or `stacked` is one pass. Their tasks take
    a chunk and then the other arguments, write none of them, and can be pickled.

    Attributes:
        parts: Each chunk, or what reads it.
        runs: Each chunk's rows.
        steps: What is still to be done to a part, in every pass, to give its chunk.
    """

    parts: list[Any]
    runs: list[slice]
    width: int
    sparse: bool
    steps: tuple[Step, ...] = ()

    @classmethod
    def whole(cls, matrix: Stored) -> Self:
        """One chunk in memory. It must be canonical already."""
        rows, width = matrix.shape
        return cls([matrix], [slice(0, rows)], width, not isinstance(matrix, np.ndarray))

    def __repr__(self) -> str:
        return f"Chunks({self.shape[0]} x {self.width} in {len(self.runs)})"

    @property
    def shape(self) -> tuple[int, int]:
        return self.runs[-1].stop, self.width

    @property
    def in_memory(self) -> bool:
        """Whether a pass reads nothing, which only decides between equally sound ways."""
        return not any(map(callable, self.parts))

    @cached_property
    def survey(self) -> Survey:
        least, greatest, counts = zip(*self.each(_survey), strict=True)
        return Survey(float(np.min(least)), float(np.max(greatest)), sum(counts))

    def each(self, task: Callable[..., _Value], *arguments: Any) -> Iterator[_Value]:
        """The task's result for each chunk, in order."""
        return map(self.then(task, *arguments)._chunk, range(len(self.runs)))

    def total(self, task: Callable[..., _Value], *arguments: Any) -> _Value:
        """The sum of the task's results, in any order."""
        values: Iterator[Any] = self.each(task, *arguments)
        return sum(values, next(values))

    def stacked(self, task: Callable[..., Stored], *arguments: Any) -> Stored:
        return stack(*self.each(task, *arguments))

    def times(self, x: np.ndarray) -> np.ndarray:
        """A x. Each entry errs by at most gamma(nonzeros of x) |A| |x|, underflow aside."""
        return self.stacked(_times, x)

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        """Aᵀ x, with the same bound."""
        return self.total(_transposed_times, ByRow(x))

    def to_memory(self) -> Stored:
        """The whole matrix, not to be written."""
        return self.stacked(unchanged)

    def then(self, task: Callable[..., Any], *arguments: Any, overwrites: bool = False) -> Self:
        """The matrix whose chunks are the task's results, worked out afresh in every pass.

        A task that `overwrites` values gets a copy, which a series of such tasks shares.
        """
        return replace(self, steps=(*self.steps, Step(task, arguments, overwrites)))

    def derived(self, task: Callable[..., Any], *arguments: Any, overwrites: bool = False) -> Self:
        """As `then`, for a matrix of much the same size that is to be used more than once."""
        result = self.then(task, *arguments, overwrites=overwrites)
        if not self.in_memory:
            return result
        return replace(self, parts=list(result.each(unchanged)), steps=())

    def restricted(self, rows: np.ndarray, cols: np.ndarray) -> Self:
        """The submatrix at these increasing indices. It reads only the chunks that it needs."""
        wanted = np.zeros(self.shape[0], bool)
        wanted[rows] = True
        places = [place for place, run in enumerate(self.runs) if wanted[run].any()]
        parts = self.then(submatrix, ByRow(wanted), cols)._only(places)
        runs = runs_between(np.searchsorted(rows, [run.start for run in self.runs]), rows.size)
        return replace(self, parts=parts, runs=runs, width=cols.size, steps=())

    def split(self) -> Self:
        """The same matrix, which a subclass may cut into more chunks ahead of heavy passes."""
        return self

    def run_digests(self) -> Iterator[bytes]:
        """The hashes of the digest's runs of rows, in order."""
        held: list[Stored] = []
        for chunk, run in zip(self.each(unchanged), self.runs, strict=True):
            held.append(chunk)
            spare = 0 if run.stop == self.shape[0] else run.stop % DIGEST_ROWS
            if (count := sum(part.shape[0] for part in held) - spare) > 0:
                rows = stack(*held)
                yield digest_runs(rows_of(rows, slice(0, count)))
                held = [rows_of(rows, slice(count, count + spare))]

    def _chunk(self, place: int) -> Any:
        part, shares = self.parts[place], by_row(self.steps, self.runs[place])
        return apply_steps(part() if callable(part) else part, self.steps, *shares)

    def _only(self, places: list[int]) -> list[Any]:
        """Parts that stand for these chunks, with no steps left to do."""
        parts = [partial(self._chunk, place) for place in places]
        return [part() for part in parts] if self.in_memory else parts


def chunks_of(data: Any, *, memory: float = DEFAULT_MEMORY, name: str = "the matrix") -> Chunks:
    """The matrix as chunks of rows, which every pass reads again, one after another.

    This is all that a copy of the checker needs. `planted.chunks_of` is faster.

    Args:
        data: Anything with a `shape` whose slices of rows are arrays or sparse matrices, such as a
            memory map; or a list of those. It must not change while it is in use.
        memory: Roughly the bytes to use for the matrix and its copies.
        name: What error messages call the matrix.

    Example:
        >>> import planted
        >>> A = planted.models.planted_blocks((200, 100), (30, 15), n_blocks=2).matrix
        >>> certificate = planted.find_blocks(A).certificate
        >>> chunks = planted.check.chunks_of([A[:120], A[120:]])
        >>> planted.check.verify(chunks, certificate).ok
        True
    """
    wanted = chunk_entries(memory)
    if isinstance(data, Chunks):
        return data
    sources, (rows, width) = sources_of(data, name)
    parts: list[Any] = []
    starts, step = [0], max(1, wanted // width)
    for source in sources:
        # Slicing a sparse matrix that has not been validated could crash SciPy.
        is_whole, length = sp.issparse(source), source.shape[0]
        for run in runs_between([] if is_whole else range(0, length, step), length):
            parts.append(partial(unchanged, source) if is_whole else partial(_read, source, run))
            starts.append(starts[-1] + run.stop - run.start)
    sparse = any(map(sp.issparse, sources)) or sp.issparse(parts[0]())
    raw = Chunks(parts, runs_between(starts, rows), width, sparse)
    return raw.then(validate_chunk, ByRow(range(rows)), width, sparse, name)


def as_chunks(data: Any) -> Chunks:
    """An array, a sparse matrix or a list of chunks, validated."""
    if isinstance(data, Chunks) or is_list_of_chunks(data):
        return chunks_of(data)
    return Chunks.whole(canonical(data))


def is_list_of_chunks(data: Any) -> bool:
    is_list = isinstance(data, list) and bool(data)
    return is_list and all(len(getattr(part, "shape", ())) == 2 for part in data)


def chunk_entries(memory: float) -> int:
    """The size of a chunk, for an allowance of this many bytes."""
    is_number = isinstance(memory, int | float) and not isinstance(memory, bool)
    if not (is_number and memory >= LEAST_MEMORY):
        raise InputError(f"memory must be at least {LEAST_MEMORY:,} bytes, not {memory!r}")
    return int(min(memory / 8 / _CHUNKS_IN_MEMORY, _MOST_CHUNK_ENTRIES))


def sources_of(data: Any, name: str) -> tuple[list[Any], tuple[int, int]]:
    """The matrices that are stacked to give the data, and its shape."""
    sources = data if isinstance(data, list) and data else [data]
    for source in sources:
        if not hasattr(source, "shape"):
            raise InputError(
                f"cannot read a {type(source).__name__} as chunks of {name}; give an array, or a "
                "list of arrays"
            )
        if len(source.shape) != 2:
            require_shape(source.shape, name if source is data else f"a chunk of {name}")
    if len(widths := {source.shape[1] for source in sources}) > 1:
        raise InputError(f"the chunks of {name} have from {min(widths)} to {max(widths)} columns")
    rows, width = sum(source.shape[0] for source in sources), widths.pop()
    require_shape((rows, width), name)
    return sources, (rows, width)


def validate_chunk(chunk: Any, rows: range, width: int, sparse: bool, name: str) -> Stored:
    matrix = canonical(chunk, f"the chunk of {name} that starts at row {rows.start}", rows.start)
    if matrix.shape != (len(rows), width):
        raise InputError(
            f"the chunk of {name} that starts at row {rows.start} has shape {matrix.shape}, but "
            f"was said to have {(len(rows), width)}"
        )
    if isinstance(matrix, np.ndarray):
        return sp.csr_array(matrix) if sparse else matrix
    return matrix if sparse else matrix.toarray()


def runs_between(starts: Any, stop: int) -> list[slice]:
    """The runs that these first rows cut from the range up to `stop`. None is empty."""
    cuts = {0, stop, *(int(start) for start in starts if 0 < start < stop)}
    return [slice(*ends) for ends in pairwise(sorted(cuts))]


def by_row(steps: Sequence[Step], run: slice) -> list[Any]:
    """A chunk's share of each `ByRow` argument."""
    return [item.values[run] for s in steps for item in s.arguments if isinstance(item, ByRow)]


def apply_steps(chunk: Any, steps: Sequence[Step], *shares: Any) -> Any:
    own, is_copy = iter(shares), False
    with np.errstate(all="ignore"):  # as in `verify`; a thread has its own setting
        for step in steps:
            if step.overwrites and not is_copy:
                chunk = with_entries(chunk, entries(chunk).copy())
            arguments = (next(own) if isinstance(a, ByRow) else a for a in step.arguments)
            chunk, is_copy = step.task(chunk, *arguments), step.overwrites
    return chunk


def unchanged(chunk: Any) -> Any:
    return chunk


def _read(source: Any, run: slice) -> Any:
    with reading(f"rows {run.start} to {run.stop - 1} of a store"):
        return source[run, :]


def _survey(chunk: Stored) -> Survey:
    values = entries(chunk)
    return Survey(values.min(initial=0), values.max(initial=0), values.size)


def _times(chunk: Stored, x: np.ndarray) -> np.ndarray:
    return chunk @ x


def _transposed_times(chunk: Stored, x: np.ndarray) -> np.ndarray:
    return chunk.T @ x


def submatrix(chunk: Stored, wanted: np.ndarray, cols: np.ndarray) -> Stored:
    rows = chunk if wanted.all() else chunk[np.flatnonzero(wanted)]
    if cols.size == chunk.shape[1]:
        return rows
    return rows.take(cols, axis=1) if isinstance(rows, np.ndarray) else rows[:, cols]
