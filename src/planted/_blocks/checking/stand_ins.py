"""Compiled versions of the checker's tasks that weight a sparse chunk and cut parts out of it.

Each must give the same bits as the plain one, which `verify` uses.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba.cpython.unsafe.numbers import trailing_zeros

from ..._data.chunks import ParallelChunks
from ..._linalg.jit import strict_kernel
from ...check import exports as plain
from ...check.exports import Stored, with_entries

Array = np.ndarray

# The plain tasks pass over a matrix of this size in less time than these take to load.
_SMALL_ENTRIES = 2**24
_SMALL_COUNTS = 63  # Most entries are small counts, each of which a row need look up only once.


def compiled(chunks: ParallelChunks) -> ParallelChunks:
    """The same matrix, on which, and on whose derived ones, these tasks stand in for the plain."""
    is_large = chunks.shape[0] * chunks.shape[1] > _SMALL_ENTRIES
    return replace(chunks, stand_ins=STAND_INS) if is_large else chunks


def _submatrix(chunk: sp.csr_array, wanted: Array, cols: Array) -> Stored:
    if cols.size == chunk.shape[1]:
        return plain.submatrix(chunk, wanted, cols)
    places = np.full(chunk.shape[1], -1, np.int32)
    places[cols] = np.arange(cols.size)
    if wanted.all():
        # Where only empty columns are left out, the values need no copy.
        indices = np.empty(chunk.data.size, chunk.indptr.dtype)
        if _renumber(_lines(chunk)[1], places, indices):
            return sp.csr_array((chunk.data, indices, chunk.indptr), (wanted.size, cols.size))
    return _selected(chunk, np.flatnonzero(wanted), places, cols.size)


def _selected(chunk: sp.csr_array, rows: Array, places: Array, width: int) -> sp.csr_array:
    """Some rows, with the columns renumbered by `places`, less those that have a negative one."""
    room, kind = int(np.diff(chunk.indptr)[rows].sum()) + 1, chunk.indptr.dtype
    pointers, indices, values = np.zeros(rows.size + 1, kind), np.empty(room, kind), np.empty(room)
    _select(*_lines(chunk), rows, places, pointers, indices, values)
    used = slice(pointers[-1])
    return sp.csr_array((values[used], indices[used], pointers), shape=(rows.size, width))


def _rescale(
    chunk: sp.csr_array, row_scales: Array | None = None, col_scales: Array | None = None
) -> Stored:
    of_rows = np.ones(chunk.shape[0]) if row_scales is None else _fresh(row_scales)
    of_cols = np.ones(chunk.shape[1]) if col_scales is None else _fresh(col_scales)
    _scale(*_lines(chunk), of_rows, of_cols, values := np.empty(chunk.data.size))
    return with_entries(chunk, values)


def _distinct_shares(chunk: sp.csr_array, row_scales: Array) -> Array:
    shares = np.empty(chunk.data.size)
    shares = shares[: _list_shares(*_lines(chunk)[::2], _fresh(row_scales), shares)]
    return np.unique(shares[shares != 0])


def _log_shares(chunk: sp.csr_array, row_scales: Array, keys: Array, weights: Array) -> Stored:
    values, longest = np.empty(chunk.data.size), np.diff(chunk.indptr).max(initial=0) + 1
    scratch = np.zeros(longest), np.zeros(longest, np.uint64), np.zeros(_SMALL_COUNTS)
    tables = _fresh(row_scales), _read_only(keys), _read_only(weights)
    if _look_up_shares(*_lines(chunk)[::2], *tables, *scratch, values):
        return with_entries(chunk, values)
    return plain.log_shares(chunk, row_scales, keys, weights)  # It says what is wrong.


def _scaled_log_shares(
    chunk: sp.csr_array, row_scales: Array, keys: Array, weights: Array, col_scales: Array
) -> Stored:
    rows, cols = chunk.shape
    places = np.where(col_scales != 0, np.arange(cols), -1).astype(np.int32)
    kept = _selected(chunk, np.arange(rows), places, cols)
    scaled = _rescale(_log_shares(kept, row_scales, keys, weights), None, col_scales)
    scaled.eliminate_zeros()  # type: ignore[union-attr]
    return scaled


def _column_offsets(chunk: sp.csr_array, means: Array, units: Array) -> Array:
    # A column's numbers lie side by side: its mean and scale, and then its sums and count.
    table = np.column_stack([means, 1 / units, np.zeros((means.size, 3))])
    _add_offsets(*_lines(chunk)[1:], table)
    absent, of_zero = chunk.shape[0] - table[:, 4], -means / units
    return np.stack([table[:, 2] + absent * of_zero, table[:, 3] + absent * of_zero**2])


def _on_sparse(task: Callable[..., Any], other: Callable[..., Any], chunk: Any, *rest: Any) -> Any:
    return (task if sp.issparse(chunk) and chunk.dtype == np.float64 else other)(chunk, *rest)


_PAIRS: list[tuple[Callable[..., Any], Callable[..., Any]]] = [
    (plain.submatrix, _submatrix),
    (plain.rescale, _rescale),
    (plain.distinct_shares, _distinct_shares),
    (plain.log_shares, _log_shares),
    (plain.scaled_log_shares, _scaled_log_shares),
    (plain.column_offsets, _column_offsets),
]
STAND_INS = tuple((original, partial(_on_sparse, task, original)) for original, task in _PAIRS)


def _lines(chunk: sp.csr_array) -> tuple[Array, Array, Array]:
    """In one set of types, which compiles once. Unsigned indices need no test for wrapping."""
    indices = chunk.indices.astype(np.int32, copy=False).view(np.uint32)
    return chunk.indptr.astype(np.uint64), _read_only(indices), _read_only(chunk.data)


def _read_only(values: Array) -> Array:
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def _fresh(scales: Array) -> Array:
    return np.array(scales, np.float64)


@strict_kernel
def _select(
    pointers: Array, indices: Array, values: Array, rows: Array, places: Array,
    out_pointers: Array, out_indices: Array, out_values: Array,
) -> None:  # fmt: skip
    count = np.uint64(0)
    for position in range(rows.size):
        for entry in range(pointers[rows[position]], pointers[rows[position] + 1]):
            place = places[indices[entry]]
            out_indices[count], out_values[count] = place, values[entry]
            count += np.uint64(place >= 0)
        out_pointers[position + 1] = count


@strict_kernel
def _renumber(indices: Array, places: Array, out: Array) -> bool:
    """Whether every index has a place."""
    for entry in range(indices.size):
        out[entry] = places[indices[entry]]
        if out[entry] < 0:
            return False
    return True


@strict_kernel
def _scale(
    pointers: Array, indices: Array, values: Array, of_rows: Array, of_cols: Array, out: Array
) -> None:
    for row in range(of_rows.size):
        for entry in range(pointers[row], pointers[row + 1]):
            out[entry] = values[entry] * of_cols[indices[entry]] * of_rows[row]


@strict_kernel
def _small_count(value: float) -> int:
    """A small count, which is the value if it is one."""
    return int(min(abs(value), _SMALL_COUNTS - 1))


@strict_kernel
def _row_shares(values: Array, scale: float, out: Array) -> tuple[int, int]:
    """List the values times the scale: all but the small counts, and then each of those once.

    Returns how many were listed, and a mask of the small counts.
    """
    count = seen = 0
    for value in values:
        whole = _small_count(value)
        if whole == value:
            seen |= 1 << whole
        else:
            out[count] = value * scale
            count += 1
    rest = seen
    while rest:
        out[count] = trailing_zeros(rest) * scale  # type: ignore[call-arg]
        count, rest = count + 1, rest & (rest - 1)
    return count, seen


@strict_kernel
def _list_shares(pointers: Array, values: Array, scales: Array, out: Array) -> int:
    count = 0
    for row in range(scales.size):
        count += _row_shares(values[pointers[row] : pointers[row + 1]], scales[row], out[count:])[0]
    return count


@strict_kernel
def _look_up_shares(
    pointers: Array, values: Array, scales: Array, keys: Array, weights: Array,
    found: Array, places: Array, of_counts: Array, out: Array,
) -> bool:  # fmt: skip
    """Whether each entry times its row's scale is one of the sorted keys, whose weight it gets."""
    for row in range(scales.size):
        first, last = pointers[row], pointers[row + 1]
        count, seen = _row_shares(values[first:last], scales[row], found)
        # A row's binary searches go in step, so that none waits for its own last read.
        places[:count], length = 0, keys.size
        while length > 1:
            half = np.uint64(length // 2)
            for at in range(count):
                places[at] += half * np.uint64(keys[places[at] + half] <= found[at])
            length -= length // 2
        for at in range(count):
            if keys[places[at]] != found[at]:
                return False
            found[at] = weights[places[at]]
        for small in range(_SMALL_COUNTS - 1, -1, -1):
            count -= (seen >> small) & 1
            of_counts[small] = found[count]
        others = 0
        for entry in range(first, last):
            whole = _small_count(values[entry])
            if whole == values[entry]:
                out[entry] = of_counts[whole]
            else:
                out[entry] = found[others]
                others += 1
    return True


@strict_kernel
def _add_offsets(indices: Array, values: Array, table: Array) -> None:
    for entry in range(indices.size):
        col = indices[entry]
        offset = (values[entry] - table[col, 0]) * table[col, 1]
        table[col, 2] += offset
        table[col, 3] += offset * offset
        table[col, 4] += 1
