"""The scaled rows that a claim is about, and the rounding level of the data."""

from collections.abc import Iterator

import numpy as np

from ..data import Stored, entries

DOUBLE_LEVEL = 2.0**-36
SINGLE_LEVEL = 2.0**-18
"""The largest delta for float64 data, and for data that was rounded to float32."""

MAX_COLUMN_SCALE = 2.0**450
LEAST_COLUMN_PEAK = 2.0**-7
"""In the scaled rows, each nonzero column has an entry this large, so delta hides no column."""

DUST = 2.0**-40
"""Orthonormalising turns a zero row into rounding errors below this."""

_BLOCK_ENTRIES = 2**17


def row_blocks(shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of rows that are small enough to make dense."""
    step = max(256, _BLOCK_ENTRIES // shape[1])
    return (slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step))


def dense_rows(matrix: Stored, which: slice | np.ndarray) -> np.ndarray:
    """Some rows in float64. They may be a view of the matrix."""
    rows = matrix[which]
    return np.ascontiguousarray(rows if isinstance(rows, np.ndarray) else rows.toarray(), "f8")


def without_dust(rows: np.ndarray) -> np.ndarray:
    return rows * (np.abs(rows).max(axis=1, keepdims=True) > DUST)


def rounding_level(matrix: Stored) -> float:
    """Decided by the values, like the digest. Small whole numbers are exact, not rounded."""
    rounded = False
    for block in row_blocks(matrix.shape):
        values = entries(matrix[block])
        with np.errstate(over="ignore"):
            single = values.astype(np.float32)
        if not (single == values).all():
            return DOUBLE_LEVEL
        rounded = rounded or not ((np.rint(single) == single) & (np.abs(single) <= 2**24)).all()
        if rounded and matrix.dtype.itemsize <= 4:
            break
    return SINGLE_LEVEL if rounded else DOUBLE_LEVEL


def row_scales(rows: np.ndarray) -> np.ndarray:
    """The powers of two that bring each row's largest size into [1/2, 1), short of overflow."""
    largest = np.abs(rows).max(axis=1, initial=0)
    return np.ldexp(1.0, np.minimum(-np.frexp(largest)[1], 1000))


def faint_excess(raw: np.ndarray, sizes: np.ndarray, faint: float) -> np.ndarray:
    """Positive for a column with most of its sum of sizes where the scaled `sizes` are faint."""
    # The factor keeps the sums finite.
    return np.einsum("ij,ij->j", np.abs(raw), np.where(sizes < faint, 2.0**-40, -(2.0**-40)))


def scaled_rows(rows: np.ndarray, col_scales: np.ndarray) -> np.ndarray:
    """Rescale by powers of two, which keeps supports and loses less than TINY to underflow."""
    rows = rows * row_scales(rows)[:, None]
    rows *= col_scales
    rows *= row_scales(rows)[:, None]
    return rows
