"""The canonical form of a data matrix."""

import math
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from .errors import InputError, MissingValues

Stored: TypeAlias = np.ndarray | sp.csr_array
"""Finite float64 values: C-ordered, or CSR with sorted, distinct indices and no stored zeros.

They may share memory with the caller's, so nothing writes them.
"""

MAX_SIDE = 2**27
MAX_EXPONENT = 900
_ORDINARY_EXPONENT = 16


def canonical(data: Any, name: str = "the matrix", first_row: int = 0) -> Stored:
    """Validate an array, a sparse matrix or chunks. The caller's data is never written."""
    data = loaded(data)
    if np.ma.is_masked(data):
        raise MissingValues(
            f"{name} has {np.ma.count_masked(data)} masked entries; fill them first"
        )
    if not sp.issparse(data):
        try:
            data = np.asarray(data)
        except (RuntimeError, TypeError, ValueError) as cause:
            raise InputError(f"{name} is not a rectangular array of numbers: {cause}") from cause
    if data.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {data.dtype} values; give real numbers")
    require_shape(data.shape, name)
    with np.errstate(over="ignore"):
        if sp.issparse(data):
            matrix: Stored = _canonical_sparse(data, name)
        else:
            matrix = np.ascontiguousarray(data, dtype=np.float64)
    _require_finite(matrix, name, first_row)
    return matrix


def require_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2 or not all(0 < side <= MAX_SIDE for side in shape):
        raise InputError(
            f"{name} has shape {tuple(shape)}; give two dimensions, each from 1 to {MAX_SIDE:,}"
        )


def loaded(data: Any) -> Any:
    """`Chunks` as one matrix, and anything else as it is."""
    return data.to_memory() if hasattr(type(data), "to_memory") else data


def entries(matrix: Stored) -> np.ndarray:
    """The stored values, as a flat view."""
    return matrix.reshape(-1) if isinstance(matrix, np.ndarray) else matrix.data


def with_entries(matrix: Stored, values: np.ndarray) -> Stored:
    """A matrix with the same layout and other values."""
    if isinstance(matrix, np.ndarray):
        return values.reshape(matrix.shape)
    return sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def per_entry(
    matrix: Stored, row_values: np.ndarray, col_values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stored values, with their rows' and columns' values in shapes that broadcast."""
    if isinstance(matrix, np.ndarray):
        return matrix, row_values[:, None], col_values
    return matrix.data, np.repeat(row_values, np.diff(matrix.indptr)), col_values[matrix.indices]


def padded(values: np.ndarray, indices: np.ndarray, length: int) -> np.ndarray:
    """`values` at `indices`, and zero elsewhere."""
    result = np.zeros((length, *values.shape[1:]))
    result[indices] = values
    return result


def rows_of(matrix: Stored, run: slice) -> Stored:
    """A run of rows, not to be written. SciPy copies one that holds under half of the entries."""
    if isinstance(matrix, np.ndarray):
        return matrix[run]
    pointers = matrix.indptr[run.start : run.stop + 1]
    used = slice(pointers[0], pointers[-1])
    parts = matrix.data[used], matrix.indices[used], pointers - pointers[0]
    return sp.csr_array(parts, shape=(len(pointers) - 1, matrix.shape[1]))


def stack(*parts: Stored) -> Stored:
    if len(parts) == 1:
        return parts[0]
    return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts)


def normalise(matrix: Stored, largest: float) -> tuple[Stored, int]:
    """The matrix over 2**exponent, and the exponent, given its largest size.

    Data of ordinary size is not copied. Any other gets a largest size in [1/2, 1).
    """
    exponent = unit_exponent(largest)
    return times_power_of_two(matrix, -exponent), exponent


def times_power_of_two(matrix: Stored, exponent: int) -> Stored:
    return with_entries(matrix, entries(matrix) * 2.0**exponent) if exponent else matrix


def unit_exponent(largest: float) -> int:
    """The exponent by which `normalise` scales data with this largest size."""
    exponent = math.frexp(largest)[1]
    if abs(exponent) > MAX_EXPONENT:
        raise InputError(
            f"the largest entry has size {largest:.3g}; rescale it to between 1e-270 and 1e270"
        )
    return 0 if abs(exponent) <= _ORDINARY_EXPONENT else exponent


def check_pointers(matrix: Any) -> None:
    """Raise ValueError for a compressed matrix that would crash SciPy's compiled code."""
    matrix.check_format(full_check=True)
    # SciPy leaves this out when the last pointer is not positive.
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
        raise ValueError("indptr must be a non-decreasing sequence")


def _canonical_sparse(data: Any, name: str) -> sp.csr_array:
    # Values become float64 before duplicates are summed, and SciPy's in-place steps only ever
    # see copies: even its `astype` sorts the original.
    try:
        if data.format in ("csr", "csc"):
            layout = sp.csr_array if data.format == "csr" else sp.csc_array
            parts = np.ascontiguousarray(data.data, np.float64), data.indices, data.indptr
            view = layout(tuple(map(np.ascontiguousarray, parts)), shape=data.shape)
            check_pointers(view)
            matrix = view.tocsr()
        else:
            triplets = data.tocoo(copy=True)
            values = triplets.data.astype(np.float64)
            matrix = sp.csr_array((values, (triplets.row, triplets.col)), shape=data.shape)
    except ValueError as cause:
        raise InputError(f"{name} is not a valid sparse matrix: {cause}") from cause
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def _require_finite(matrix: Stored, name: str, first_row: int) -> None:
    finite = np.isfinite(entries(matrix))
    if finite.all():
        return
    first = int(finite.argmin())
    if isinstance(matrix, np.ndarray):
        row, col = divmod(first, matrix.shape[1])
    else:
        row, col = int(np.searchsorted(matrix.indptr, first, "right")) - 1, matrix.indices[first]
    count = finite.size - np.count_nonzero(finite)
    raise (MissingValues if np.isnan(entries(matrix)).any() else InputError)(
        f"{name} has {count} NaN or infinite {'entry' if count == 1 else 'entries'}, the first at "
        f"row {first_row + row}, column {col} (counting from 0); fill or drop them"
    )
