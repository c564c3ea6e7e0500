"""The canonical forms of measurements, of matrices with missing entries, and their digests."""

import hashlib
import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..chunks import Chunks, chunks_of, is_list_of_chunks, unchanged, validate_chunk
from ..data import (
    MAX_EXPONENT,
    MAX_SIDE,
    Stored,
    canonical,
    check_pointers,
    entries,
    loaded,
    normalise,
    stack,
    with_entries,
)
from ..errors import InputError

MAX_DENSE_ENTRIES = 2**28
"""Nothing larger is made dense from a sparse matrix or an operator."""


def pair(data: Any, names: str) -> tuple[Any, Any]:
    if not (isinstance(data, tuple) and len(data) == 2):
        raise InputError(f"this certificate is about two arguments; give the tuple ({names})")
    return data


def joined(data: Any, name: str) -> Any:
    """A list of chunks as one matrix. Anything else is returned as it is."""
    return chunks_of(data, name=name) if is_list_of_chunks(data) else data


def as_vector(b: Any, length: int, owner: str) -> np.ndarray:
    """One measurement for each of `length` rows, from a vector, a row or a column."""
    b = loaded(joined(b, "b"))
    if sp.issparse(b):
        b = _triplets(b, "b")
    else:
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


def with_gaps(data: Any, absent_is_missing: bool) -> tuple[Stored, np.ndarray]:
    """A matrix with zeros for NaN, and which of its stored values are known.

    A sparse one keeps its stored zeros. Masked entries count as NaN.
    """
    data = joined(data, "the matrix")
    if not (isinstance(data, Chunks) and data.steps and data.steps[-1].task is validate_chunk):
        return _chunk_with_gaps(data, absent_is_missing, 0)
    # That validation would refuse NaN, and would drop the zeros that were observed.
    raw, parts, known = replace(data, steps=data.steps[:-1]), [], []
    for run, chunk in zip(data.runs, raw.each(unchanged), strict=True):
        values, mask = _chunk_with_gaps(chunk, absent_is_missing, run.start)
        if values.shape != (run.stop - run.start, data.width):
            rows = range(run.start, run.stop)
            validate_chunk(values, rows, data.width, False, "the matrix")  # which raises
        parts.append(values)
        known.append(mask)
    if any(map(sp.issparse, parts)):
        parts = [part if sp.issparse(part) else _storing_zeros(part) for part in parts]
    return stack(*parts), np.concatenate(known)


def _storing_zeros(values: Any) -> Stored:
    return with_entries(sp.csr_array(np.ones(values.shape, bool)), values.ravel())


def _chunk_with_gaps(
    data: Any, absent_is_missing: bool, first_row: int
) -> tuple[Stored, np.ndarray]:
    name = "the matrix"
    data = loaded(data)
    if sp.issparse(data):
        return _sparse_with_gaps(data, absent_is_missing, first_row)
    try:
        data = np.ma.asarray(data) if isinstance(data, list | tuple) else data  # for rows' masks
        masked, data = np.ma.getmask(data), np.asarray(data)
    except (TypeError, ValueError):
        masked = np.ma.nomask
    if not isinstance(data, np.ndarray) or data.dtype.kind not in "biuf":
        canonical(data, name)  # which raises
    missing = np.isnan(data)
    if masked is not np.ma.nomask:
        missing |= masked
    values = canonical(np.where(missing, 0, data) if missing.any() else data, name, first_row)
    return values, ~missing.ravel()


def made_dense(matrix: Any, reason: str) -> np.ndarray:
    if math.prod(matrix.shape) > MAX_DENSE_ENTRIES:
        raise InputError(
            f"{reason}, and a sparse matrix of shape {matrix.shape} has too many; give fewer rows "
            "or columns, or a dense array if it does fit"
        )
    return matrix.toarray()


def _triplets(data: Any, name: str) -> Any:
    """A validated COO copy, with its repeats and stored zeros."""
    try:
        if data.format in ("csr", "csc", "bsr"):
            data = data.copy()
            check_pointers(data)
        return data.tocoo(copy=True)
    except ValueError as cause:
        raise InputError(f"{name} is not a valid sparse matrix: {cause}") from cause


def _sparse_with_gaps(
    data: Any, absent_is_missing: bool, first_row: int
) -> tuple[sp.csr_array, np.ndarray]:
    if data.dtype.kind not in "biuf" or data.ndim != 2 or max(data.shape) > MAX_SIDE:
        canonical(data)  # which raises
    triplets = _triplets(data, "the matrix")
    matrix = sp.csr_array((triplets.data.astype(np.float64), triplets.coords), data.shape)
    matrix.sum_duplicates()
    if absent_is_missing and data.format in ("dia", "bsr"):
        raise InputError(
            f"the sparse {data.format} format pads with zeros, so it cannot say which entries were "
            "observed; give a COO or CSR matrix"
        )
    if absent_is_missing and matrix.nnz < triplets.nnz:
        raise InputError(
            f"the matrix repeats {triplets.nnz - matrix.nnz} of its entries, whose sums would be "
            "taken as observed; average the repeats, or call its sum_duplicates()"
        )
    known = ~np.isnan(matrix.data)
    matrix.data[~known] = 0
    canonical(matrix, first_row=first_row)
    return matrix, known


def column_checksums(matrix: Stored) -> np.ndarray:
    """The sums of each column's bit patterns, which change with any one entry.

    Hashing all of a sensing matrix would take longer than solving with it. Other matrices share
    these sums, even some multiples by a power of two, so a digest must add the map's exponent.
    """
    if not isinstance(matrix, np.ndarray):
        sums = np.zeros(matrix.shape[1], np.int64)
        np.add.at(sums, matrix.indices, matrix.data.view(np.int64))
        return sums
    has_negative_zero = matrix.view(np.int64).min() == np.iinfo(np.int64).min
    return (matrix + 0.0 if has_negative_zero else matrix).view(np.int64).sum(axis=0)


def joint_digest(*parts: np.ndarray | tuple[int, ...]) -> str:
    """SHA-256 over the parts' own digests. See docs/certificates.md."""
    total = hashlib.sha256()
    for part in parts:
        values = np.asarray(part)
        # Adding zero turns -0.0 into 0.0.
        plain = values + 0.0 if values.dtype.kind == "f" else values
        layout = "<f8" if values.dtype.kind == "f" else "<i8"
        total.update(hashlib.sha256(np.ascontiguousarray(plain, layout).data).digest())
    return total.hexdigest()
