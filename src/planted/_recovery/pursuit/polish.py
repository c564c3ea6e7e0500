"""Least squares on a few columns of the sensing matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...check.exports import Stored, padded
from ..cholesky import Cholesky
from .design import Design


class Span:
    """Some columns, factored. A tiny ridge stands in for a rank decision."""

    def __init__(
        self, support: np.ndarray, columns: Stored, products: np.ndarray, shift: float = 0.0
    ) -> None:
        self.support, self.columns, self.gram = support, columns, products
        self._factor = Cholesky(products, shift)

    @classmethod
    def of(cls, design: Design, support: np.ndarray) -> "Span":
        return cls(support, *design.columns(support))

    def subset(self, keep: np.ndarray) -> "Span":
        at = np.flatnonzero(keep)
        return Span(self.support[at], self.columns[:, at], self.gram[np.ix_(at, at)])

    def solve(self, values: np.ndarray) -> np.ndarray:
        """With the Gram matrix."""
        return self._factor.solve(values)

    def inverse(self) -> np.ndarray:
        """Of the Gram matrix."""
        return self._factor.inverse()

    def own_lengths(self) -> np.ndarray:
        """Each column's distance from the span of the others."""
        return self._factor.inverse_diagonal() ** -0.5

    def fit(self, b: np.ndarray, start: np.ndarray | None = None, rounds: int = 3) -> "Fit":
        """Least squares. Each round undoes more of the ridge and of the Gram matrix's rounding."""
        x = np.zeros(self.support.size) if start is None else start
        residual = b if start is None else b - self.columns @ x
        for _ in range(rounds):
            x = x + self.solve(self.columns.T @ residual)
            residual = b - self.columns @ x
        return Fit(self, x, residual)

    def matched(self, y: np.ndarray, target: np.ndarray | float, rounds: int = 3) -> np.ndarray:
        """The vector nearest to y whose products with the columns are `target`."""
        for _ in range(rounds):
            y = y + self.columns @ self.solve(target - self.columns.T @ y)
        return y


@dataclass(frozen=True)
class Fit:
    span: Span
    x: np.ndarray
    residual: np.ndarray

    @cached_property
    def misfit(self) -> float:
        return float(np.linalg.norm(self.residual))

    @property
    def noise(self) -> float:
        return self.misfit / max(1, self.residual.size - self.x.size) ** 0.5

    def padded(self, length: int) -> np.ndarray:
        return padded(self.x, self.span.support, length)
