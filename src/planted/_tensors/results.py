"""What the tensor functions return."""

from dataclasses import dataclass

import numpy as np

from .._core.result import Result
from .._text import counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TensorComponent(Result):
    """The leading component of a symmetric 3-tensor.

    Attributes:
        vector: A unit vector x; zero if the status is `nothing`.
        objective: T(x, x, x).
        upper_bound: No unit vector gives more. Infinite without a certificate.
    """

    vector: np.ndarray
    objective: float
    upper_bound: float

    def _describe(self) -> str:
        return f"d={self.vector.size}, objective={self.objective:.4g}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Decomposition(Result):
    """T as nearly as possible a sum of weight · a ⊗ a ⊗ a.

    Attributes:
        weights: Positive, the largest first.
        components: The unit vectors a, one in each row.
        residual: The Frobenius norm of what is left of T, relative to T's.
        exact: Whether that is at the rounding level of the input.
        stop_reason: Why the search ended, and why there are fewer components than asked for.
    """

    weights: np.ndarray
    components: np.ndarray
    residual: float
    exact: bool
    stop_reason: str

    def _describe(self) -> str:
        fit = "exact" if self.exact else f"residual={self.residual:.2g}"
        return f"{counted(self.weights.size, 'component')}, {fit}"
