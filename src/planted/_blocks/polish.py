"""Takes one candidate to a stationary point, in float64."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._linalg.anderson import Anderson
from .._linalg.operators import LowRank, Operator
from .shrink import shrink

ROUGH = 3e-3
"""A change per step at which the value and the lines' means are good to a few digits."""

_MAX_STEPS = 500
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Pair:
    """Unit vectors, and their value uᵀAv / (1 + θ‖u‖₁‖v‖₁): the reciprocal of the objective."""

    u: np.ndarray
    v: np.ndarray
    value: float

    @property
    def factors(self) -> LowRank:
        return LowRank(self.u[:, None], self.v[:, None])

    @cached_property
    def area(self) -> float:
        """‖u‖₁‖v‖₁, which is √(rows x columns) for a block of equal entries."""
        return float(np.abs(self.u).sum() * np.abs(self.v).sum())

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.u)

    @cached_property
    def cols(self) -> np.ndarray:
        return np.flatnonzero(self.v)


def polish(matrix: Operator, theta: float, start: np.ndarray, tolerance: float = 0) -> Pair:
    """Climb from the right vector `start` until steps are under `tolerance` or rounding.

    With θ = 0 the result is a singular pair.
    """
    v = start.astype(np.float64).reshape(-1, 1)
    values, best, last_change = np.zeros(1), 0.0, np.inf
    plain, acceleration = v, None
    for step in range(_MAX_STEPS):
        u, image = _round_trip(matrix, theta, v, values)
        if acceleration and v is not plain and values[0] < best * (1 - 1e-13):
            acceleration.reset()
            v = plain
            continue
        difference = image - v
        # v alone can stand still while the level moves, as in a block of one column.
        change = float(np.vdot(difference, difference) ** 0.5 + abs(1 - best / (values[0] or 1)))
        kept, best = (u, image), float(values[0])
        if change < max(tolerance, 4e-15) or last_change <= change < 1e-13 or not best:
            break
        if not acceleration and step >= 2 and change > 0.15 * last_change:
            acceleration = Anderson(len(v), memory=6)
        plain, last_change = image, change
        v = acceleration.propose(image, difference) if acceleration else image
    u, v = (np.where(np.abs(side[:, 0]) > _NEGLIGIBLE, side[:, 0], 0) for side in kept)
    # u vᵀ fixes the pair only up to a common sign.
    sign = -1 if v[np.abs(v).argmax()] < 0 else 1
    return Pair(sign * u + 0.0, sign * v + 0.0, best)


def _round_trip(
    matrix: Operator, theta: float, v: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    v = v / (float(np.vdot(v, v)) ** 0.5 or 1)
    u = matrix.times(v)
    totals = shrink(u, theta * np.abs(v).sum(axis=0), values)
    image = matrix.transposed_times(u)
    shrink(image, theta * totals, values)
    return u, image
