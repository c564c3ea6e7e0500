"""Operators that are made of other operators."""

from dataclasses import dataclass

import numpy as np

from ..._linalg.operators import Operator, padded
from ..._linalg.spectral import across


@dataclass(frozen=True)
class Difference:
    first: Operator
    second: Operator

    def times(self, x: np.ndarray) -> np.ndarray:
        result = self.first.times(x)
        result -= self.second.times(x)
        return result

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        result = self.first.transposed_times(x)
        result -= self.second.transposed_times(x)
        return result


@dataclass(frozen=True)
class Deflated:
    """`whole` on the vectors orthogonal to the orthonormal `known` ones. It is given no others."""

    whole: Operator
    known: np.ndarray

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.whole.times(x)

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        return across(self.whole.transposed_times(x), self.known)


@dataclass(frozen=True)
class Window:
    """`whole` on rows x cols."""

    whole: Operator
    shape: tuple[int, int]
    rows: np.ndarray
    cols: np.ndarray

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.whole.times(padded(x, self.cols, self.shape[1])).take(self.rows, axis=0)

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        product = self.whole.transposed_times(padded(x, self.rows, self.shape[0]))
        return product.take(self.cols, axis=0)


@dataclass(frozen=True)
class Patched:
    """`base`, with `patch` added on rows x cols."""

    base: Operator
    rows: np.ndarray
    cols: np.ndarray
    patch: Operator

    def times(self, x: np.ndarray) -> np.ndarray:
        result = self.base.times(x)
        result[self.rows] += self.patch.times(x[self.cols])
        return result

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        result = self.base.transposed_times(x)
        result[self.cols] += self.patch.transposed_times(x[self.rows])
        return result
