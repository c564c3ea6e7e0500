"""Three ways to measure a matrix, each with bounds on the rounding errors of its products."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from ..data import Stored, canonical, entries, with_entries
from ..errors import InputError
from ..rounding import above, gamma, norm_above, product_size
from .arithmetic import Split
from .claim import Data
from .data import (
    as_vector,
    column_checksums,
    joint_digest,
    made_dense,
    scaled_map,
    with_gaps,
)

_CHUNK_ENTRIES = 2**17
_PAIRS = 128


class Measurements(Data):
    """A linear map 𝒜 from matrices to vectors, and the vector `b` that it gave.

    Attributes:
        norm: An upper bound on ‖𝒜‖.
        known: Which entries of `b` are measurements, or None if all are.
    """

    shape: tuple[int, int]
    norm = 1.0
    known: np.ndarray | None = None

    def measure(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def measuring_error(self, left: np.ndarray, right: np.ndarray) -> float:
        """For `measure`, in Euclidean norm, even if `left` was itself rounded once."""
        return above(gamma(left.shape[1] + 2) * product_size(left, right))

    def adjoint(self, y: np.ndarray) -> tuple[Stored, float]:
        """𝒜*y, and a bound on its error in Frobenius norm."""
        raise NotImplementedError

    def face_gram(self, u: np.ndarray, v: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, float]:
        """The Gram matrix of S -> 𝒜(uSvᵀ)[free] over all S, and its error in spectral norm.

        The columns of u and v have lengths of at most 1.01.
        """
        rank = u.shape[1]
        first, second = np.triu_indices(rank)
        weights = self.adjoint(free.astype(np.float64))[0]
        runs = [slice(start, start + _PAIRS) for start in range(0, first.size, _PAIRS)]
        packed = np.empty((first.size, first.size))
        for cols in runs:
            sums = weights @ (v[:, first[cols]] * v[:, second[cols]])
            for rows in runs:
                packed[rows, cols] = (u[:, first[rows]] * u[:, second[rows]]).T @ sums
        place = np.empty((rank, rank), np.intp)
        place[first, second] = place[second, first] = np.arange(first.size)
        full = packed[place[:, None, :, None], place[None, :, None, :]]
        return full.reshape(rank**2, rank**2), above(1.05 * rank**2 * gamma(sum(self.shape) + 4))


class Entries(Measurements):
    """The observed entries of a matrix, in row-major order. Nothing here is dense."""

    def __init__(self, data: Any) -> None:
        values, known = with_gaps(data, absent_is_missing=True)
        self.shape = values.shape
        if isinstance(values, np.ndarray):
            self.rows, self.cols = np.nonzero(known.reshape(self.shape))
        else:
            rows = np.repeat(np.arange(self.shape[0]), np.diff(values.indptr))
            self.rows, self.cols = rows[known], values.indices[known].astype(np.intp)
        _require_some(known)
        self.given_b = entries(values)[known]

    @cached_property
    def pattern(self) -> sp.csr_array:
        pointers = np.searchsorted(self.rows, np.arange(self.shape[0] + 1))
        return sp.csr_array((self.b, self.cols, pointers), shape=self.shape)

    def _keeping(self, kept: np.ndarray) -> Self:
        return type(self)(sp.coo_array((self.given_b[kept], self.places(kept)), shape=self.shape))

    def places(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of these measurements."""
        return self.rows[at], self.cols[at]

    def line_counts(self) -> list[np.ndarray]:
        """The observations in each row, and in each column."""
        sides = zip((self.rows, self.cols), self.shape, strict=True)
        return [np.bincount(lines, minlength=length) for lines, length in sides]

    def digest(self) -> str:
        return joint_digest(self.shape, self.rows * self.shape[1] + self.cols, self.given_b)

    def less_offsets(self, row_offsets: np.ndarray, col_offsets: np.ndarray) -> np.ndarray:
        return self.b - (row_offsets[self.rows] + col_offsets[self.cols])

    def measure(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        result = np.empty(self.b.size)
        step = _CHUNK_ENTRIES // (left.shape[1] + 1) + 1
        for start in range(0, result.size, step):
            run = slice(start, start + step)
            factors = left.take(self.rows[run], axis=0), right.take(self.cols[run], axis=0)
            result[run] = np.einsum("ij,ij->i", *factors)
        return result

    def adjoint(self, y: np.ndarray) -> tuple[Stored, float]:
        return with_entries(self.pattern, y), 0.0


class Grid(Measurements):
    """Every entry of a matrix, with zero for a missing one. Absent from a sparse matrix is zero."""

    def __init__(self, data: Any) -> None:
        values, known = with_gaps(data, absent_is_missing=False)
        self.shape = values.shape
        if not isinstance(values, np.ndarray):
            values, known = (
                made_dense(values, "robust PCA works on every entry"),
                ~sp.csr_array(with_entries(values, ~known)).toarray().ravel(),
            )
        _require_some(known)
        self.known = None if known.all() else known
        self.given_b = values.ravel()

    def _keeping(self, kept: np.ndarray) -> Self:
        known = kept if self.known is None else kept & self.known
        return type(self)(np.where(known, self.given_b, np.nan).reshape(self.shape))

    def places(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of these measurements."""
        return np.divmod(at, self.shape[1])

    def line_counts(self) -> list[np.ndarray]:
        """The observations in each row, and in each column."""
        known = np.broadcast_to(True, self.given_b.shape) if self.known is None else self.known
        return [np.count_nonzero(known.reshape(self.shape), axis=axis) for axis in (1, 0)]

    def digest(self) -> str:
        missing = np.empty(0, np.int64) if self.known is None else np.flatnonzero(~self.known)
        return joint_digest(self.shape, missing, self.given_b)

    def measure(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        values = (left @ right.T).ravel()
        return values if self.known is None else values * self.known

    def adjoint(self, y: np.ndarray) -> tuple[Stored, float]:
        return y.reshape(self.shape), 0.0


class Sensors(Measurements):
    """Inner products with m matrices, held as the rows of `matrix`."""

    def __init__(self, sensors: Any, b: Any) -> None:
        try:
            if isinstance(sensors, list) and sensors and len(getattr(sensors[0], "shape", ())) == 3:
                sensors = np.ma.concatenate(sensors)
            stack = np.asanyarray(sensors)
        except (TypeError, ValueError) as cause:
            raise InputError(f"sensors is not a rectangular array: {cause}") from cause
        if stack.ndim != 3 or not stack.size:
            raise InputError(
                f"sensors has shape {stack.shape}; give an array of m matrices, each p x q"
            )
        self.shape = stack.shape[1], stack.shape[2]
        self._given = canonical(stack.reshape(len(stack), -1), "sensors, one to a row,")
        matrix, self.map_exponent = scaled_map(self._given)
        self.matrix: np.ndarray = np.asarray(matrix)
        self.norm = norm_above(self.matrix)
        self.given_b = as_vector(b, len(stack), "sensors")

    def _keeping(self, kept: np.ndarray) -> Self:
        return type(self)(self._given[kept].reshape(-1, *self.shape), self.given_b[kept])

    def digest(self) -> str:
        sizes = (*self.shape, self.map_exponent)
        return joint_digest(sizes, column_checksums(self._given), self.given_b)

    def measure(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.matrix @ (left @ right.T).ravel()

    def measuring_error(self, left: np.ndarray, right: np.ndarray) -> float:
        terms = math.prod(self.shape) + left.shape[1] + 4
        return above(gamma(terms) * self.norm * product_size(left, right))

    @cached_property
    def _transposed(self) -> Split:
        return Split.of(self.matrix).T

    def adjoint(self, y: np.ndarray) -> tuple[Stored, float]:
        product, error = self._transposed.times(Split.of(y[:, None]))
        return product.reshape(self.shape), error

    def face_gram(self, u: np.ndarray, v: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, float]:
        count, rank = len(self.matrix), u.shape[1]
        halves = (self.matrix.reshape(-1, self.shape[1]) @ v).reshape(count, -1, rank)
        images = (u.T @ halves).reshape(count, -1)[free]
        size = norm_above(images)
        error = above(1.03 * gamma(sum(self.shape) + 2) * rank * self.norm)
        return images.T @ images, above(gamma(count) * size * size + error * (2 * size + error))


def _require_some(known: np.ndarray) -> None:
    if not known.any():
        raise InputError("the matrix has no observed entry; give at least one number")
