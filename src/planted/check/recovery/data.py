"""The canonical forms of measurements, of matrices with missing entries, and their digests."""

import hashlib
import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..data import MAX_EXPONENT, Stored, _frame_values, canonical, entries, normalise
from ..errors import InputError


def pair(data: Any, names: str) -> tuple[Any, Any]:
    if not (isinstance(data, tuple) and len(data) == 2):
        raise InputError(f"this certificate is about two arguments; give the tuple ({names})")
    return data


def as_vector(b: Any, length: int, owner: str) -> np.ndarray:
    """One measurement for each of `length` rows, from a vector, a row or a column."""
    if hasattr(b, "row_names"):
        b = b.values
    if not sp.issparse(b) and not hasattr(b, "columns"):
        try:
            b = np.asanyarray(b)
        except (TypeError, ValueError) as cause:
            raise InputError(f"b is not a vector of numbers: {cause}") from cause
    values = canonical(b.reshape(-1, 1) if len(b.shape) == 1 else b, "b")
    if sorted(values.shape) != [1, length]:
        raise InputError(
            f"b has shape {b.shape}, but {owner} takes {length} measurements; give one number for "
            "each"
        )
    return (values if isinstance(values, np.ndarray) else values.toarray()).ravel()


def largest(values: np.ndarray) -> float:
    return float(max(values.max(initial=0), -values.min(initial=0)))


def unit_scaled(values: np.ndarray) -> tuple[np.ndarray, int]:
    """A copy over 2**exponent, with its largest size in [1/2, 1), and the exponent."""
    size = largest(values)
    exponent = math.frexp(size)[1]
    if abs(exponent) > MAX_EXPONENT:
        normalise(values, size)  # which raises
    return values * 2.0**-exponent, exponent


def scaled_map(matrix: Stored) -> tuple[Stored, int]:
    return normalise(matrix, largest(entries(matrix)))


def with_gaps(data: Any) -> tuple[Stored, np.ndarray]:
    """A matrix with zeros for NaN, and which of its stored values are known.

    A sparse one keeps its stored zeros. Masked entries count as NaN.
    """
    name = "the matrix"
    if hasattr(data, "row_names"):
        data = data.values
    if hasattr(data, "columns") and hasattr(data, "dtypes"):
        data = _frame_values(data, name)
    if sp.issparse(data):
        return _sparse_with_gaps(data)
    try:
        masked, data = np.ma.getmask(data), np.asarray(data)
    except (TypeError, ValueError):
        masked = np.ma.nomask
    if not isinstance(data, np.ndarray) or data.dtype.kind not in "biuf":
        canonical(data, name)  # which raises
    missing = np.isnan(data)
    if masked is not np.ma.nomask:
        missing |= masked
    values = canonical(np.where(missing, 0, data) if missing.any() else data, name)
    return values, ~missing.ravel()


def _sparse_with_gaps(data: Any) -> tuple[sp.csr_array, np.ndarray]:
    if data.dtype.kind not in "biuf" or data.ndim != 2:
        canonical(data)  # which raises
    try:
        triplets = data.tocoo(copy=True)
        matrix = sp.csr_array((triplets.data.astype(np.float64), triplets.coords), data.shape)
    except ValueError as cause:
        raise InputError(f"the matrix is not a valid sparse matrix: {cause}") from cause
    matrix.sum_duplicates()
    known = ~np.isnan(matrix.data)
    matrix.data[~known] = 0
    canonical(matrix)
    return matrix, known


def joint_digest(*parts: str | np.ndarray | tuple[int, ...]) -> str:
    """SHA-256 over the parts' own digests. See docs/certificates.md."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            total.update(bytes.fromhex(part))
            continue
        values = np.asarray(part)
        # Adding zero turns -0.0 into 0.0.
        plain = values + 0.0 if values.dtype.kind == "f" else values
        layout = {"f": "<f8", "b": "u1"}.get(values.dtype.kind, "<i8")
        total.update(hashlib.sha256(np.ascontiguousarray(plain, layout).data).digest())
    return total.hexdigest()
