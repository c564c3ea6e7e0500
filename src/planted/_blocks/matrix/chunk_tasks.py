"""What a chunked matrix asks of one chunk. These run on threads or on a cluster's workers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._linalg.operators import LowRank, Operator
from ...check.exports import Stored
from . import kernels
from .box import Box
from .dense import DenseMatrix
from .sparse import FEW_VECTORS, SparseMatrix


@dataclass(frozen=True)
class Sums:
    """Adding these stacks what belongs to rows, so a cluster can reduce them where they are."""

    of_rows: list[np.ndarray]
    of_cols: np.ndarray

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.of_rows + other.of_rows, self.of_cols + other.of_cols)


def in_memory(values: Stored) -> DenseMatrix | SparseMatrix:
    return DenseMatrix(values) if isinstance(values, np.ndarray) else SparseMatrix.of(values)


def times(chunk: Stored, x: np.ndarray) -> np.ndarray:
    if isinstance(chunk, np.ndarray) or (x.dtype == np.float64 and x.shape[1] < FEW_VECTORS):
        return (chunk @ x).astype(x.dtype, copy=False)
    matrix = SparseMatrix.of(chunk)
    return (matrix if x.dtype == np.float64 else matrix.by_rows()).times(x)


def times_and_core(
    chunk: Stored, x: np.ndarray, cols: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray, Stored]:
    product, picked = times(chunk, x), np.zeros(chunk.shape[0], bool)
    picked[np.argsort(-np.abs(product[:, 0]))[: int(share * picked.size)]] = True
    return product, picked, columns_of(chunk, cols, np.flatnonzero(picked))


def columns_of(chunk: Stored, cols: np.ndarray, rows: np.ndarray | None = None) -> Stored:
    """The submatrix at these increasing indices; of all rows, unless some are given."""
    if isinstance(chunk, np.ndarray):
        return chunk[:, cols] if rows is None else chunk[np.ix_(rows, cols)]
    rows = np.arange(chunk.shape[0]) if rows is None else rows
    return SparseMatrix.of(chunk).restrict(rows, cols).stored


def transposed_times(chunk: Stored, x: np.ndarray) -> np.ndarray:
    if isinstance(chunk, np.ndarray):
        return (x.T @ chunk).T.astype(x.dtype, copy=False)
    return SparseMatrix.of(chunk).transposed_times(x)


def operator_times(chunk: Operator, x: np.ndarray) -> np.ndarray:
    return chunk.times(x)


def operator_transposed_times(chunk: Operator, x: np.ndarray) -> np.ndarray:
    return chunk.transposed_times(x)


def as_sums(chunk: Stored, task: Callable[..., Any], *arguments: Any) -> Sums:
    of_rows, of_cols = task(chunk, *arguments)
    return Sums([of_rows], of_cols)


def energies(chunk: Stored, tau: float) -> tuple[np.ndarray, np.ndarray]:
    return in_memory(chunk).energies(tau)


def summarise(chunk: Stored) -> tuple[np.ndarray, ...]:
    rows, cols = chunk.shape
    if isinstance(chunk, np.ndarray):
        counts = np.full(rows, cols), np.full(cols, rows)
    else:
        counts = np.diff(chunk.indptr), np.bincount(chunk.indices, minlength=cols)
    matrix = in_memory(chunk)
    of_rows, of_cols = zip(matrix.energies(0.0), counts, strict=True)
    return np.column_stack([*of_rows, np.full(rows, matrix.largest())]), np.column_stack(of_cols)


def less(chunk: Stored, w: np.ndarray, h: np.ndarray, floor: float) -> Stored:
    if isinstance(chunk, np.ndarray):
        rows = w.nonzero()[0]
        chunk[rows] = np.maximum(chunk[rows] - w[rows, None] * h, floor)
    else:
        kernels.subtract_outer(*SparseMatrix.of(chunk).lines, w, h, floor)
    return chunk


def overflow(
    chunk: Stored, left: np.ndarray, right: np.ndarray, box: Box, *skips: np.ndarray
) -> Operator:
    return in_memory(chunk).overflow(LowRank(left, right), box, *skips)


def balance(
    chunk: Stored, left: np.ndarray, targets: np.ndarray, start: np.ndarray,
    right: np.ndarray, box: Box, v: np.ndarray,
) -> np.ndarray:  # fmt: skip
    return in_memory(chunk).balance(LowRank(left, right), box, v, targets, start)


def shuffle_columns(sample: Stored, rows: np.ndarray, keep_scales: bool, seed: int) -> Stored:
    return in_memory(sample[rows]).shuffler(keep_scales)(np.random.default_rng(seed)).T.stored


def shuffle_rows(chunk: Stored, keep_scales: bool, seeds: np.ndarray) -> Stored:
    return in_memory(chunk).T.shuffler(keep_scales)(np.random.default_rng(seeds[0])).stored
