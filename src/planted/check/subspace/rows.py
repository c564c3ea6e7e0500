"""The scaled rows that a claim is about, and the rounding level of the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..chunks import ByRow, Chunks
from ..data import Stored, entries
from ..precision import Precision

DOUBLE_LEVEL = 2.0**-36
SINGLE_LEVEL = 2.0**-18
"""The largest delta for float64 data, and for data that was rounded to float32."""

MAX_COLUMN_SCALE = 2.0**450
LEAST_COLUMN_PEAK = 2.0**-7
"""In the scaled rows, each nonzero column has an entry this large, so delta hides no column."""

TINY_ROW = 2.0**-40
"""Orthonormalising turns a zero row into rounding errors below this."""

HELD_ENTRIES = 2**24
"""Of data that is not in memory, one pass fetches about this many entries for the groups."""

_PIECE_ENTRIES = 2**17


def pieces(shape: tuple[int, ...], size: int = _PIECE_ENTRIES, least: int = 256) -> Iterator[slice]:
    """Runs of a chunk's rows that are small enough to make dense."""
    step = max(least, size // shape[1])
    return (slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step))


@dataclass(frozen=True)
class _Picks:
    indices: np.ndarray

    def __getitem__(self, run: slice) -> np.ndarray:
        first, stop = np.searchsorted(self.indices, [run.start, run.stop])
        return self.indices[first:stop] - run.start


def picks(indices: np.ndarray) -> ByRow:
    """An argument that gives each task those of these sorted rows that are in its chunk."""
    return ByRow(_Picks(indices))


def chunks_with(matrix: Chunks, indices: np.ndarray) -> Chunks:
    """Only the chunks that hold some of these rows, for a task that takes their `picks`."""
    if len(matrix.runs) == 1:
        return matrix
    places = np.unique(np.searchsorted([run.stop for run in matrix.runs], indices, "right"))
    parts, runs = ([items[at] for at in places] for items in (matrix.parts, matrix.runs))
    return replace(matrix, parts=parts, runs=runs)


def dense_rows(matrix: Stored, which: slice | np.ndarray) -> np.ndarray:
    """Some rows in float64. They may be a view of the matrix."""
    rows = matrix[which]
    return np.ascontiguousarray(rows if isinstance(rows, np.ndarray) else rows.toarray(), "f8")


def without_tiny_rows(rows: np.ndarray) -> np.ndarray:
    return rows * (np.abs(rows).max(axis=1, keepdims=True) > TINY_ROW)


def precision(chunk: Stored) -> Precision:
    return Precision.of(entries(chunk[piece]) for piece in pieces(chunk.shape))


def rounding_level(parts: Sequence[Precision]) -> float:
    """The relative move of a row that the values' own rounding accounts for."""
    return SINGLE_LEVEL if Precision.joined(parts).is_rounded else DOUBLE_LEVEL


def unit_scales(peaks: np.ndarray) -> np.ndarray:
    """The powers of two that bring these sizes into [1/2, 1), short of overflow."""
    return np.ldexp(1.0, np.minimum(-np.frexp(peaks)[1], 1000))


def scaled_rows(rows: np.ndarray, col_scales: np.ndarray) -> np.ndarray:
    """Rescale by powers of two, which keeps supports and loses less than TINY to underflow."""
    rows = rows * unit_scales(np.abs(rows).max(axis=1, initial=0))[:, None]
    rows *= col_scales
    rows *= unit_scales(np.abs(rows).max(axis=1, initial=0))[:, None]
    return rows
