"""The only code that touches all rows of the basis, whether in memory, in chunks or on a device."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._core.inputs import MatrixLike, as_chunked_table, named
from .._data.adapters import values_of
from .._data.chunks import ParallelChunks
from .._data.device import adopt, as_real_matrix, on_device
from .._data.sources import as_chunks
from .._data.threads import over_rows
from .._linalg.arrays import Array, cast, fetch, library, peaks, product, scale_rows, take, times
from .._linalg.jit import kernel
from ..check import Chunks, InputError
from ..check.exports import Precision, Stored, stack
from ..check.subspace import (
    TINY_ROW,
    chunks_with,
    dense_rows,
    picks,
    pieces,
    precision,
    rounding_level,
)

MAX_COLUMNS = 5000

_DEVICE_PIECE_ENTRIES = 2**26


class Tall:
    """An n x d basis, read in place and never written.

    A large array is not scanned for NaN in advance, since that would double the cost of a solve.
    Every pass and every sample checks what it reads, and `validate` covers a call without one.

    Attributes:
        local: The whole matrix, if its rows can be read at random. Otherwise `hold` comes first.
        zeroes_tiny_rows: Whether rows with no entry above TINY_ROW are read as zero.
    """

    def __init__(self, data: MatrixLike) -> None:
        source = values_of(data)
        self._validated = not _is_plain_array(source)
        if on_device(source):
            source = as_real_matrix(adopt(source))[0]
            table = named(data, _one_chunk(source))
        elif self._validated:
            table = as_chunked_table(data)
            source = table.values
        else:
            table = named(data, _one_chunk(np.asarray(source)))
        self.names, self._chunks, self._source = table.row_names, table.values, source
        self.shape: tuple[int, int] = self._chunks.shape
        if self.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"the basis has {self.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}; its "
                "vectors must be the columns, so transpose it if they are the rows"
            )
        self.local: Any = self._chunks.to_memory() if self._chunks.in_memory else None
        self.zeroes_tiny_rows = False
        self._held_at = np.empty(0, np.intp)
        self._held: Stored

    def for_checker(self) -> Chunks:
        """The validated data, on the host."""
        return as_chunks(self._source)

    def hold(self, indices: np.ndarray) -> None:
        """The first pass over chunks. It fetches these sorted rows, and all that `take` needs."""
        parts, precisions, tiny_rows = zip(
            *self._chunks.each(_first_look, picks(indices)), strict=True
        )
        self._held_at, self._held = indices, stack(*parts)
        self.level = rounding_level(precisions)
        self._has_rounded_zero_rows = self.zeroes_tiny_rows = _are_rounding_errors(
            tiny_rows, self.level
        )
        if indices.size == self.shape[0]:
            self.local = self._held
            self._source = self._chunks = ParallelChunks.whole(self._held)

    @cached_property
    def level(self) -> float:
        """Anything smaller than this, relative to its row, may be a rounding error."""
        is_stored = isinstance(self.local, np.ndarray) or sp.issparse(self.local)
        return rounding_level([(precision if is_stored else _device_precision)(self.local)])

    @cached_property
    def _has_rounded_zero_rows(self) -> bool:
        return _are_rounding_errors(tuple(self._chunks.each(_tiny_rows_in)), self.level)

    def _starts_zeroing_tiny_rows(self, sizes: np.ndarray, limit: float) -> bool:
        """Whether rows of these sizes are rounded zeros, so that they have to be read again."""
        if self.zeroes_tiny_rows or not sizes[sizes <= limit].any():
            return False
        self.zeroes_tiny_rows = self._has_rounded_zero_rows
        return self.zeroes_tiny_rows

    def take(self, indices: np.ndarray) -> Array:
        """These sorted, distinct rows in float64, not to be written."""
        if self.local is None:
            rows = dense_rows(*self._among_held(indices))
        else:
            whole = indices.size == self.shape[0]
            with np.errstate(over="ignore"):
                rows = _dense(self.local, slice(0, indices.size) if whole else indices)
        sizes = peaks(rows, 1)
        self._require_finite(sizes)
        self._validated |= indices.size == self.shape[0]
        self._starts_zeroing_tiny_rows(sizes, TINY_ROW)
        return _without_tiny_rows(rows) if self.zeroes_tiny_rows else rows

    def _among_held(self, indices: np.ndarray) -> tuple[Stored, np.ndarray]:
        if (missing := np.setdiff1d(indices, self._held_at, assume_unique=True)).size:
            more = chunks_with(self._chunks, missing).each(_picked, picks(missing))
            self._held = stack(self._held, *more)
            self._held_at = np.concatenate([self._held_at, missing])
        order = np.argsort(self._held_at, kind="stable")
        return self._held, order[np.searchsorted(self._held_at, indices, sorter=order)]

    def validate(self) -> None:
        if not self._validated:
            self.measure(np.zeros((self.shape[1], 1)), np.ones(self.shape[1]))

    def measure(self, x: np.ndarray, col_scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """B x for a matrix x, and |B| col_scales, in one pass."""
        parts = list(self._chunks.each(_measure_chunk, self.zeroes_tiny_rows, x, col_scales))
        products, sizes = (stack(*side) for side in zip(*parts, strict=True))
        self._require_finite(sizes)
        self._require_finite(products)
        self._validated = True
        if self._starts_zeroing_tiny_rows(sizes, TINY_ROW * col_scales.sum()):
            return self.measure(x, col_scales)
        return products, sizes

    def total(self, task: Callable[..., Array], *arguments: Any) -> Array:
        """One pass: the sum of the task's results for dense runs of rows."""
        self.validate()
        return self._chunks.total(_total_of_pieces, self.zeroes_tiny_rows, task, *arguments)

    def stacked(self, task: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
        """One pass: the task's results for dense runs of rows, one on another."""
        self.validate()
        return self._chunks.stacked(_stack_of_pieces, self.zeroes_tiny_rows, task, *arguments)

    def _require_finite(self, numbers: np.ndarray) -> None:
        if not np.isfinite(numbers).all():
            _ = self.for_checker().survey  # which names a bad entry
            raise InputError("the matrix's entries are so large that sums overflow; rescale it")


def _is_plain_array(data: Any) -> bool:
    """Whether finiteness is all that is left to check."""
    is_array = type(data) in (np.ndarray, np.memmap)
    return is_array and data.ndim == 2 and data.size > 0 and data.dtype.kind in "biuf"


def _one_chunk(array: Array) -> Chunks:
    count, width = array.shape
    return ParallelChunks([array], [slice(0, count)], width, sparse=False, size=count * width)


def _picked(chunk: Stored, indices: np.ndarray) -> Stored:
    return chunk[indices]


def _dense(chunk: Any, which: slice | np.ndarray) -> Array:
    if not on_device(chunk):
        return dense_rows(chunk, which)
    return cast(chunk[which, :] if isinstance(which, slice) else take(chunk, which), "float64")


def _without_tiny_rows(rows: Array) -> Array:
    return scale_rows(rows, 1.0 * (peaks(rows, 1) > TINY_ROW))


def _dense_pieces(chunk: Any, zeroes_tiny_rows: bool = False) -> Iterator[Array]:
    runs = pieces(chunk.shape, _DEVICE_PIECE_ENTRIES) if on_device(chunk) else pieces(chunk.shape)
    for run in runs:
        yield _without_tiny_rows(_dense(chunk, run)) if zeroes_tiny_rows else _dense(chunk, run)


def _total_of_pieces(
    chunk: Any, zeroes_tiny_rows: bool, task: Callable[..., Array], *rest: Any
) -> Array:
    values = (task(rows, *rest) for rows in _dense_pieces(chunk, zeroes_tiny_rows))
    return sum(values, next(values))


def _stack_of_pieces(
    chunk: Any, zeroes_tiny_rows: bool, task: Callable[..., np.ndarray], *rest: Any
) -> np.ndarray:
    return stack(*(task(rows, *rest) for rows in _dense_pieces(chunk, zeroes_tiny_rows)))


def _device_precision(array: Array) -> Precision:
    """Rows cross to the host only if they are float32 numbers, and only until they settle it."""
    xp, whole = library(array), True
    for rows in _dense_pieces(array):
        with np.errstate(over="ignore"):
            if not fetch(xp.all(cast(rows, "float32") == rows)):
                return Precision(single=False)
        whole = whole and bool(fetch(xp.all((xp.round(rows) == rows) & (xp.abs(rows) <= 2**24))))
    runs = () if whole else pieces(array.shape)
    return Precision.of(fetch(cast(array[run, :], "float32")) for run in runs)


class _TinyRows(NamedTuple):
    """Whether a chunk has tiny rows, and its Gram matrix times the `_probe`."""

    found: bool
    image: np.ndarray


def _probe(width: int) -> np.ndarray:
    return np.cos(np.arange(width))


def _tiny_rows_in(chunk: Any) -> _TinyRows | None:
    """None if the chunk cannot be from an orthonormal basis whose tiny rows stand apart."""
    probe = _probe(chunk.shape[1])
    found, image = False, np.zeros_like(probe)
    for rows in _dense_pieces(chunk):
        sizes = peaks(rows, 1)
        if not (sizes < 2).all() or ((sizes > TINY_ROW) & (sizes < 1000 * TINY_ROW)).any():
            return None
        found = found or bool(sizes[sizes <= TINY_ROW].any())
        image += product(times(rows, probe), rows)
        # An orthonormal basis gives the probe's squared length in all, and no part gives more.
        if image @ probe > 2 * probe.size:
            return None
    return _TinyRows(found, image)


def _are_rounding_errors(parts: tuple[_TinyRows | None, ...], level: float) -> bool:
    """Tiny rows are rounding errors if the basis is orthonormal and no row is in between."""
    possible = [part for part in parts if part]
    if len(possible) < len(parts) or not any(part.found for part in possible):
        return False
    image = np.sum([part.image for part in possible], axis=0)
    return bool(np.abs(image - _probe(image.size)).max() < 16 * level)


def _first_look(chunk: Stored, indices: np.ndarray) -> tuple[Stored, Precision, _TinyRows | None]:
    return _picked(chunk, indices), precision(chunk), _tiny_rows_in(chunk)


def _measure_chunk(
    chunk: Any, zeroes_tiny_rows: bool, x: np.ndarray, col_scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if sp.issparse(chunk) and not zeroes_tiny_rows:
        return chunk @ x, abs(chunk) @ col_scales
    products, sizes = np.empty((chunk.shape[0], x.shape[1])), np.empty(chunk.shape[0])
    in_place = isinstance(chunk, np.ndarray) and chunk.dtype in (np.float32, np.float64)
    if in_place and chunk.flags.c_contiguous and x.shape[1] == 1 and not zeroes_tiny_rows:
        # One compiled version then serves read-only data too.
        view, vector = chunk.view(), x[:, 0].copy()
        view.flags.writeable = False
        over_rows(
            len(view),
            view.size // 8,
            lambda a, b: _measure(view[a:b], vector, col_scales, products.ravel()[a:b], sizes[a:b]),
        )
        return products, sizes
    start = 0
    for rows in _dense_pieces(chunk, zeroes_tiny_rows):
        at = slice(start, start := start + rows.shape[0])
        products[at], sizes[at] = product(rows, x), product(library(rows).abs(rows), col_scales)
    return products, sizes


@kernel
def _measure(
    rows: np.ndarray, x: np.ndarray, col_scales: np.ndarray, products: np.ndarray, sizes: np.ndarray
) -> None:
    """One vector, at the speed of memory."""
    for i in range(rows.shape[0]):
        total, size = 0.0, 0.0
        for j in range(rows.shape[1]):
            total += rows[i, j] * x[j]
            size += abs(rows[i, j]) * col_scales[j]
        products[i], sizes[i] = total, size
