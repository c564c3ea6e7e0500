"""Approximate message passing, which takes a weakly correlated start the rest of the way.

Each candidate's values are modelled as a mixture of a narrow Gaussian, the zeros, and a wide one.
Shrinking the values under that model and projecting back, less the echo of the last step, makes the
narrow part shrink to the noise level if there is a sparse vector nearby.
"""

import math
from dataclasses import dataclass

import numpy as np

from .whiten import unit_rows

SETTLED = 0.02
"""A narrow variance below this is as far as message passing needs to go."""

_STEPS = 40
_LEAST_VARIANCE = 0.004


@dataclass(frozen=True)
class Finished:
    """Unit candidates as rows, with each one's share of nonzeros and the variance of its zeros."""

    z: np.ndarray
    share: np.ndarray
    narrow: np.ndarray

    def zeros(self, y: np.ndarray, index: int) -> np.ndarray:
        """The rows where a candidate is more likely to be zero than not."""
        squares = np.square(y @ self.z[index].astype(y.dtype))
        return _posterior(squares, self.share[index], self.narrow[index])[0] <= 0.5


def finish(y: np.ndarray, z: np.ndarray, share: float, narrow: float, grace: int = 5) -> Finished:
    """Iterate from these starts and this mixture, until `grace` steps after one settles."""
    count, width = y.shape
    z = z.copy()
    shares, narrows = (np.full((len(z), 1), value, y.dtype) for value in (share, narrow))
    values, active, last = z @ y.T, np.arange(len(z)), _STEPS
    for step in range(_STEPS):
        values = unit_rows(values) * math.sqrt(count)
        squares = values * values
        wide = _posterior(squares, shares[active], narrows[active])[0]
        shares[active] = wide.mean(axis=1, keepdims=True).clip(0.5 / count, 0.95)
        energy = np.vecdot(1 - wide, squares)[:, None] / (count * (1 - shares[active]))
        narrows[active] = energy.clip(_LEAST_VARIANCE, narrow)
        wide, slope = _posterior(squares, shares[active], narrows[active])
        derivative = wide + 2 * slope * squares * wide * (1 - wide)
        shrunk = values * (wide - derivative.mean(axis=1, keepdims=True))
        image = shrunk @ y
        z[active] = unit_rows(image + 1e-6 * z[active])
        going = narrows[active, 0] >= SETTLED
        if not going.all():
            last = min(last, step + grace)
        if step >= last or not going.any():
            break
        active = active[going]
        values = image[going] @ y.T - width * shrunk[going]
    return Finished(z, shares[:, 0], narrows[:, 0])


def _posterior(
    squares: np.ndarray, share: np.ndarray, narrow: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chance of the wide part, and the slope of its log-odds in the squared value."""
    wide = (1 - (1 - share) * narrow) / share
    slope = (1 / narrow - 1 / wide) / 2
    odds = (1 - share) / share * np.sqrt(wide / narrow) * np.exp(-np.minimum(slope * squares, 50))
    return 1 / (1 + odds), slope
