"""Products that are accurate however long their sums, and a least eigenvalue from below."""

import math
from dataclasses import dataclass

import numpy as np

from ..data import Stored, entries, with_entries
from ..errors import Rejected
from ..norms import is_positive_definite
from ..rounding import UNIT, above, below, gamma, norm_above

_HIGH_BITS = 25


@dataclass(frozen=True)
class Split:
    """A matrix as high + low, exactly. The product of two high parts has no rounding error."""

    high: Stored
    low: Stored
    size: float
    low_size: float

    @classmethod
    def of(cls, matrix: Stored) -> "Split":
        values = entries(matrix)
        size = norm_above(values)
        grid = 2.0 ** (math.frexp(size)[1] - _HIGH_BITS)
        high = values * (1 / grid)
        np.rint(high, out=high)
        high *= grid
        low = values - high
        return cls(with_entries(matrix, high), with_entries(matrix, low), size, norm_above(low))

    @property
    def T(self) -> "Split":
        return Split(self.high.T, self.low.T, self.size, self.low_size)

    def times(self, other: "Split") -> tuple[np.ndarray, float]:
        """The product with a dense matrix, and a bound on its error in Frobenius norm."""
        product = self.high @ other.high + (
            self.high @ other.low + self.low @ (other.high + other.low)
        )
        small_terms = 2 * self.size * other.low_size + self.low_size * other.size
        error = gamma(self.high.shape[1] + 1) * small_terms + 2 * UNIT * norm_above(product)
        return product, above(error)

    def defect(self, other: "Split", target: np.ndarray) -> float:
        """An upper bound on ‖self other - target‖_F."""
        product, error = self.times(other)
        return above(norm_above(product - target) + error)


def norm_below(values: np.ndarray) -> float:
    """A lower bound on a vector's Euclidean norm."""
    return math.sqrt(max(0.0, below(float(values @ values) * (1 - gamma(values.size)))))


def least_root_below(gram: np.ndarray, error: float) -> float:
    """A positive lower bound on √λ_min, for every symmetric matrix within `error` of `gram`."""
    level = float(gram.diagonal().min()) / 4
    while error < level < math.inf:
        if is_positive_definite(gram.copy(), above(level + error)):
            return below(math.sqrt(level))
        level /= 8
    raise Rejected("not proved: the measurements do not determine the solution's coefficients")
