"""Matrices known only by their products with blocks of vectors."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


def padded(values: np.ndarray, indices: np.ndarray, length: int) -> np.ndarray:
    """`values` in the rows `indices`, and zero elsewhere, in the same precision."""
    result = np.zeros((length, *values.shape[1:]), values.dtype)
    result[indices] = values
    return result


def side_by_side(*parts: np.ndarray) -> np.ndarray:
    """`np.hstack` in Fortran order, where a column is quick to take."""
    result = np.empty((len(parts[0]), sum(p.shape[1] for p in parts)), np.result_type(*parts), "F")
    return np.concatenate(parts, axis=1, out=result)


class Operator(Protocol):
    """Products take vectors as columns, and return a new array of the same precision."""

    def times(self, x: np.ndarray) -> np.ndarray: ...

    def transposed_times(self, x: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class LowRank:
    """left rightᵀ."""

    left: np.ndarray
    right: np.ndarray

    @classmethod
    def zero(cls, shape: tuple[int, int], dtype: type = np.float32) -> "LowRank":
        return cls(np.empty((shape[0], 0), dtype), np.empty((shape[1], 0), dtype))

    @classmethod
    def of_dense(cls, values: np.ndarray) -> "LowRank":
        if values.shape[0] < values.shape[1]:
            return cls.of_dense(values.T).T
        return cls(np.ascontiguousarray(values), np.eye(values.shape[1]))

    @property
    def rank(self) -> int:
        return self.left.shape[1]

    @property
    def T(self) -> "LowRank":
        return LowRank(self.right, self.left)

    def __add__(self, other: "LowRank") -> "LowRank":
        left = np.concatenate([self.left, other.left], axis=1)
        return LowRank(left, np.concatenate([self.right, other.right], axis=1))

    def support(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the columns outside which both factors are zero."""
        return np.flatnonzero(self.left.any(axis=1)), np.flatnonzero(self.right.any(axis=1))

    def scaled(self, factor: float) -> "LowRank":
        return LowRank(self.left * float(factor), self.right)

    def astype(self, dtype: type | np.dtype) -> "LowRank":
        return LowRank(self.left.astype(dtype, copy=False), self.right.astype(dtype, copy=False))

    def restrict(self, rows: np.ndarray, cols: np.ndarray) -> "LowRank":
        return LowRank(self.left[rows], self.right[cols])

    def padded(self, rows: np.ndarray, cols: np.ndarray, shape: tuple[int, int]) -> "LowRank":
        """The inverse of `restrict`: this matrix on rows x cols, and zero elsewhere."""
        return LowRank(padded(self.left, rows, shape[0]), padded(self.right, cols, shape[1]))

    def to_dense(self) -> np.ndarray:
        return self.left @ self.right.T

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.left @ (self.right.T @ x)

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        return self.right @ (self.left.T @ x)
