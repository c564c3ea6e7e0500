"""The canonical form of a data matrix."""

import math
import os
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from .errors import InputError, reading

Stored: TypeAlias = np.ndarray | sp.csr_array
"""Finite float64 values: C-ordered, or CSR with sorted, distinct indices and no stored zeros.

They may share memory with the caller's, so nothing writes them.
"""

MAX_SIDE = 2**27
MAX_EXPONENT = 900
_ORDINARY_EXPONENT = 16
_DLPACK_HOST = (1, 3)  # ordinary and pinned memory


def canonical(data: Any, name: str = "the matrix", first_row: int = 0) -> Stored:
    """Validate an array, sparse matrix, DataFrame or table. The caller's data is never written."""
    if hasattr(data, "row_names"):
        data = data.values
    if isinstance(data, str | os.PathLike):
        raise InputError(f"{name} is a path or a text; read a file with planted.read_matrix first")
    if hasattr(type(data), "obs_names"):
        raise InputError(f"{name} is an AnnData; give its X or a layer, or use planted.tl.blocks")
    if hasattr(data, "columns") and hasattr(data, "dtypes"):
        data = frame_values(data, name)
    with reading(name):
        data = in_host_memory(data)
    if np.ma.is_masked(data):
        raise InputError(f"{name} has {np.ma.count_masked(data)} masked entries; fill them first")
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


def in_host_memory(data: Any) -> Any:
    """An array that is on a device, in a store or yet to be computed, as one that is not."""
    if on_device(data):
        return to_host(data)
    if hasattr(data, "to_memory"):
        return data.to_memory()
    if hasattr(data, "compute"):
        return data.compute()
    return np.asarray(data) if hasattr(data, "chunks") and hasattr(data, "__array__") else data


def on_device(data: Any) -> bool:
    """Whether this is an array in memory that NumPy cannot read, such as a GPU's."""
    if isinstance(data, np.ndarray) or not hasattr(type(data), "__dlpack_device__"):
        return False
    if data.__dlpack_device__()[0] not in _DLPACK_HOST:
        return True
    if hasattr(data, "__array_namespace__"):
        try:
            np.asarray(data)
        except (RuntimeError, TypeError):
            return True
    return False


def to_host(array: Any) -> np.ndarray:
    """A device's array as NumPy's, not to be written."""
    if hasattr(array, "detach"):  # PyTorch exports no tensor that tracks gradients.
        return np.from_dlpack(array.detach().cpu())
    return np.from_dlpack(array, device="cpu")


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


def frame_values(frame: Any, name: str) -> Any:
    kinds = zip(frame.columns, frame.dtypes, strict=True)
    others = [str(column) for column, dtype in kinds if getattr(dtype, "kind", "f") not in "biuf"]
    if others:
        raise InputError(
            f"{name} has {len(others)} columns that are not numeric, the first being "
            f"{others[0]!r}; drop them, or make them the index"
        )
    if len(frame.columns) and all(getattr(d, "fill_value", None) == 0 for d in frame.dtypes):
        return frame.sparse.to_coo()
    if hasattr(frame, "iloc"):
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    return frame.to_numpy()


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
    raise InputError(
        f"{name} has {count} NaN or infinite {'entry' if count == 1 else 'entries'}, the first at "
        f"row {first_row + row}, column {col} (counting from 0); fill or drop them"
    )
