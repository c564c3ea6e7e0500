"""The dual search for an affine set: a point of it at which some sizes all lie below 1.

The sizes are entries or singular values. L-BFGS minimises half the sum of their squared excesses
over a level rho, along the set. A low rho gives long steps and a wide margin, but may be out of
reach, so rho moves towards 1 whenever progress stalls. None of it is trusted.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

_FIRST_ROOM, _LAST_ROOM, _ROOM_DIVISOR = 0.1, 1e-4, 3.2
_MEMORY = 8


class Excess(NamedTuple):
    """The largest size at a point, and half its squared excesses with a way to their gradient."""

    peak: float
    value: float
    gradient: Callable[[], np.ndarray]


_Pairs = deque[tuple[np.ndarray, np.ndarray, float]]


def least_excess(
    start: np.ndarray,
    excess: Callable[[np.ndarray, float], Excess],
    along: Callable[[np.ndarray], np.ndarray],
    steps: Iterable[int],
) -> tuple[np.ndarray, float]:
    """The point with the lowest peak that was met, and that peak. It stops once clearly below 1.

    Args:
        start: A point of the affine set.
        excess: Evaluates a point at a level rho.
        along: Projects a vector on the set's directions.
        steps: One is taken for each evaluation.
    """
    room, length = _FIRST_ROOM, 1.0
    best, lowest = start, np.inf
    point = trial = start
    gradient = direction = start
    values: list[float] = []
    pairs: _Pairs = deque(maxlen=_MEMORY)
    for _ in steps:
        found = excess(trial, 1 - room)
        if found.peak < lowest:
            best, lowest = trial, found.peak
        if lowest < 1 - room / 20:
            break
        if values and not found.value < values[-1] and length > 0.01:
            length /= 3
            trial = point + length * direction
            continue
        slope = along(found.gradient())
        if values:
            move, change = trial - point, slope - gradient
            if (curvature := float(move @ change)) > 0:
                pairs.append((move, change, curvature))
        point, gradient = trial, slope
        values.append(found.value)
        span, gain = (3, 0.8) if room > _LAST_ROOM else (12, 0.95)
        stuck = not float(gradient @ gradient) > 1e-12 * found.value
        if stuck or (len(values) > span and values[-1] > gain * values[-1 - span]):
            if room <= _LAST_ROOM:
                break
            room, values = room / _ROOM_DIVISOR, []
            continue
        direction, length = _direction(gradient, found.value, pairs), 1.0
        trial = point + direction
    return best, float(lowest)


def _direction(gradient: np.ndarray, value: float, pairs: _Pairs) -> np.ndarray:
    if not pairs:  # The step at which a parabola with this slope would touch zero.
        return gradient * (-2 * value / float(gradient @ gradient))
    direction, weights = -gradient, []
    for move, change, curvature in reversed(pairs):
        weights.append(float(move @ direction) / curvature)
        direction -= weights[-1] * change
    _, change, curvature = pairs[-1]
    direction *= curvature / float(change @ change)
    for (move, change, curvature), weight in zip(pairs, reversed(weights), strict=True):
        direction += (weight - float(change @ direction) / curvature) * move
    return direction
