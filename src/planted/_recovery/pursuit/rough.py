"""Small copies of the sensing matrix. A search's products cost what it takes to read them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._data.threads import over_rows, start
from ...check.exports import Stored
from . import kernels

_LARGE_ENTRIES = 2**19
_COLUMN_ERROR = 2e-4

_Product = Callable[[np.ndarray], np.ndarray]


class Rough:
    """Ax and Aᵀy, with each column of A right to about four digits."""

    def times(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def correlations(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def residual(self, b: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """b - Ax, and its correlations."""
        residual = b - self.times(x)
        return residual, self.correlations(residual)


class Products(Rough):
    def __init__(self, times: _Product, correlations: _Product) -> None:
        self._times, self._correlations = times, correlations

    def times(self, x: np.ndarray) -> np.ndarray:
        return self._times(x)

    def correlations(self, y: np.ndarray) -> np.ndarray:
        return self._correlations(y)


class Quantised(Rough):
    """A matrix in row order, as 16-bit multiples of a step for each row."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._codes, self.steps = np.empty(matrix.shape, np.int16), np.empty(len(matrix))
        self._work = matrix.size // 32
        bits = matrix.view(np.int64)
        bits.flags.writeable = False  # One type, so that the kernel compiles once.
        kernels.quantise(bits, self._codes, self.steps)

    def _over_rows(self, kernel: Callable[..., Any], *arguments: np.ndarray) -> list[Any]:
        return over_rows(
            len(self.steps),
            self._work,
            lambda first, last: kernel(self._codes, self.steps, *arguments, first, last),
        )

    def times(self, x: np.ndarray) -> np.ndarray:
        out = np.zeros(len(self.steps))
        self._over_rows(kernels.subtract_products, -x.astype(np.float32), out)
        return out

    def correlations(self, y: np.ndarray) -> np.ndarray:
        return np.sum(self._over_rows(kernels.row_sum, np.array(y, np.float64)), axis=0)

    def residual(self, b: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        out = b.copy()
        parts = self._over_rows(kernels.residual_and_sum, x.astype(np.float32), out)
        return out, np.sum(parts, axis=0)


class RoughCopy:
    """Begins on another thread, while the checker's code is still validating the matrix."""

    def __init__(self, given: Any) -> None:
        self._given = given
        self._early = start(given.size, _quantised, given) if _suits(given) else None

    def of(self, matrix: Stored, lengths: np.ndarray) -> Rough:
        """In 16 bits if the matrix is large and its shortest column survives; else in float32."""
        if isinstance(matrix, np.ndarray) and _suits(matrix):
            lines = self._early() if self._early and matrix is self._given else _quantised(matrix)
            if not matrix.flags.c_contiguous:
                return Products(lines.correlations, lines.times)
            # Rounding errors are uniform across a step.
            if np.linalg.norm(lines.steps) / 12**0.5 <= _COLUMN_ERROR * lengths.min():
                return lines
        single = matrix.astype(np.float32)
        transposed = single.T
        return Products(
            lambda x: single @ x.astype(np.float32), lambda y: transposed @ y.astype(np.float32)
        )


def _suits(A: Any) -> bool:
    plain = type(A) is np.ndarray and A.ndim == 2 and A.dtype == np.float64 and A.flags.forc
    return bool(plain and A.size >= _LARGE_ENTRIES)


def _quantised(matrix: np.ndarray) -> Quantised:
    return Quantised(matrix if matrix.flags.c_contiguous else matrix.T)
