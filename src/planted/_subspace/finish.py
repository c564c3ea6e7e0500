"""Approximate message passing, which takes a weakly correlated start the rest of the way.

Each candidate's values are modelled as a mixture of a narrow Gaussian, the zeros, and a wide one.
Shrinking the values under that model and projecting back, less the Onsager term, makes the
narrow part shrink to the noise level if there is a sparse vector nearby.

The iteration follows Donoho, Maleki and Montanari (2009).
"""

import math
from dataclasses import dataclass

import numpy as np

from .._linalg.arrays import (
    Array,
    beside,
    clipped,
    fetch,
    library,
    product,
    row_dots,
    take,
    unit_rows,
)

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

    def zeros(self, y: Array, index: int) -> np.ndarray:
        """The rows where a candidate is more likely to be zero than not."""
        squares = np.square(product(y, self.z[index]))
        return _posterior(squares, self.share[index], self.narrow[index])[0] <= 0.5


def finish(y: Array, z: Array, share: float, narrow: float, grace: int = 5) -> Finished:
    """Iterate from these float32 starts and this mixture, until `grace` steps after one settles."""
    (count, width), active = y.shape, np.arange(z.shape[0])
    result = Finished(np.empty(z.shape, np.float32), *np.empty((2, active.size), np.float32))
    shares, narrows = (beside(np.full((active.size, 1), v, np.float32), y) for v in (share, narrow))
    average = beside(np.full((count, 1), 1 / count, np.float32), y)
    values, last = z @ y.T, _STEPS - 1
    for step in range(_STEPS):
        values = unit_rows(values) * math.sqrt(count)
        squares = values * values
        wide = _posterior(squares, shares, narrows)[0]
        shares = clipped(wide @ average, 0.5 / count, 0.95)
        energy = row_dots(1 - wide, squares)[:, None] / (count * (1 - shares))
        narrows = clipped(energy, _LEAST_VARIANCE, narrow)
        wide, slope = _posterior(squares, shares, narrows)
        derivative = wide + 2 * slope * squares * wide * (1 - wide)
        shrunk = values * (wide - derivative @ average)
        image = shrunk @ y
        z = unit_rows(image + 1e-6 * z)
        result.narrow[active] = fetch(narrows)[:, 0]
        going = np.flatnonzero(result.narrow[active] >= SETTLED)
        if going.size < active.size or step == last:
            result.z[active], result.share[active] = fetch(z), fetch(shares)[:, 0]
            last = min(last, step + grace)
            if step == last or not going.size:
                break
            state = active, z, shares, narrows, image, shrunk
            active, z, shares, narrows, image, shrunk = (take(array, going) for array in state)
        values = image @ y.T - width * shrunk
    return result


def _posterior(squares: Array, share: Array, narrow: Array) -> tuple[Array, Array]:
    """The chance of the wide part, and the slope of its log-odds in the squared value."""
    xp = library(squares)
    wide = (1 - (1 - share) * narrow) / share
    slope = (1 / narrow - 1 / wide) / 2
    odds = (1 - share) / share * xp.sqrt(wide / narrow) * xp.exp(xp.maximum(-slope * squares, -50))
    return 1 / (1 + odds), slope
