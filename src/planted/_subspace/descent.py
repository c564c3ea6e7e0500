"""Descends a smoothed ℓ1 norm on the sphere, from many starts in one matrix product.

Starts and results are rows. Most schedules begin among the posterior's leading axes, where the
sparse vector has more than its share and steps are cheap, and then widen to all of them.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._linalg.arrays import (
    Array,
    beside,
    clipped,
    fetch,
    in_threads,
    library,
    orthogonal_to,
    product,
    row_dots,
    scale_rows,
    stack,
    take,
    times,
    unit_rows,
)
from .reweight import Posterior

_STEP = 3.5
_FEWEST = 8
_SAME = 0.9


class Phase(NamedTuple):
    """So many steps, in this share of the axes, after which this share of the starts goes on.

    The loss is quadratic up to `knee`, and linear beyond. A `sign` of -1 raises it.
    """

    axes: float
    steps: int
    survivors: float
    knee: float = 0.8
    sign: int = 1
    momentum: float = 0.8


SHORT_SCHEDULE = (Phase(1, 20, 1),)
_LAST_PHASE = Phase(1, 12, 1)
DIRECT_SCHEDULE = (Phase(1, 50, 0.1, momentum=0.9), _LAST_PHASE)
"""Slower than the others, and far better when the posterior's leading axes happen to mislead."""
SCHEDULES = (
    (Phase(1 / 8, 10, 1), Phase(1 / 4, 12, 1), Phase(1 / 2, 12, 1), Phase(1, 8, 0.1), _LAST_PHASE),
    (Phase(1 / 4, 4, 1), Phase(3 / 8, 4, 1), Phase(1 / 2, 6, 1), Phase(1, 10, 0.1), _LAST_PHASE),
    DIRECT_SCHEDULE,
    (Phase(1 / 2, 22, 1), Phase(1, 10, 0.1), _LAST_PHASE),
    *[DIRECT_SCHEDULE] * 5,
)
"""No start is dropped early: until one converges, its loss says nothing about its chances."""
LIGHT_TAIL_SCHEDULE = (Phase(1, 30, 1, knee=1.6, sign=-1),)
"""For vectors with lighter tails than a Gaussian, such as ±1 at a density above a third."""


def descend(y: Array, starts: Array, phases: Sequence[Phase]) -> Array:
    """Unit vectors z where Huber's loss of y z is low, the lowest first."""
    z = None
    for phase in phases:
        width = min(y.shape[1], max(16, int(phase.axes * y.shape[1])))
        z = starts[:, :width] if z is None else _widened(z, width)
        # The offset keeps a start that is zero on these axes from staying zero.
        z, losses = in_threads(partial(_run_phase, phase), y[:, :width], unit_rows(z + 1e-12))
        z = take(z, np.argsort(fetch(losses))[: max(_FEWEST, int(phase.survivors * z.shape[0]))])
    return z


def _widened(z: Array, width: int) -> Array:
    shape = z.shape[0], width - z.shape[1]
    return stack(z, library(z).zeros(shape, dtype=z.dtype, device=z.device), axis=1)


def _run_phase(phase: Phase, y: Array, z: Array) -> tuple[Array, Array]:
    previous, values, step = z, None, phase.sign * _STEP / y.shape[0]
    for _ in range(phase.steps):
        values = times(z, y.T, reuse=values)
        gradient = orthogonal_to(clipped(values, -phase.knee, phase.knee, reuse=values) @ y, z)
        z, previous = unit_rows(z + phase.momentum * (z - previous) - step * gradient), z
    values = times(z, y.T, reuse=values)
    slopes = clipped(values, -phase.knee, phase.knee)
    return z, phase.sign * (2 * row_dots(slopes, values) - row_dots(slopes, slopes))


def starts(
    turned: Array, posterior: Posterior, unused: np.ndarray, count: int, rng: np.random.Generator
) -> Array:
    """The expected z if one row holds a large nonzero, for unused rows by score; then for two.

    `turned` is y in the posterior's axes, and so are the starts. Marks the rows that it uses.
    """
    order = np.argsort(-posterior.scores)
    singles = order[unused[order]][:count]
    unused[singles] = False
    ranks = (len(order) * rng.random((2, count - len(singles))) ** 3).astype(np.intp)
    one, other = (take(turned, indices) for indices in order[ranks])
    spread = beside(posterior.spread, turned)
    signs = np.copysign(np.float32(1), fetch(row_dots(one * spread, other)))
    return stack(take(turned, singles), one + scale_rows(other, signs)) * spread


def distinct(z: Array, most: int) -> np.ndarray:
    """The places of the first unit rows that are not close to an earlier one."""
    close = np.abs(product(z, z.T)) > _SAME
    return np.flatnonzero(~np.tril(close, -1).any(axis=1))[:most]
