"""Huge numbers that stand for missing data, such as netCDF's 9.97e36 or 2³¹ - 1."""

import math

import numpy as np

from ..check import InputError
from ..check.recovery import OUTLIER_RATIO, largest

LEAST_FILL = 2.0**29
FEWEST_OTHERS = 8
_MOST_DISTINCT = 4
_NINES = [10.0**digits - 1 for digits in range(3, 9)]


def fill_cutoff(values: np.ndarray) -> float:
    """The least size of a fill value, or infinity if there is none.

    Fill values are huge or all nines, take only a few sizes, and stand far above all the others.
    """
    cutoff = math.inf
    if not _could_be_fill(largest(values)):
        return cutoff
    sizes = np.abs(values[values != 0])
    for _ in range(_MOST_DISTINCT):
        top = float(sizes.max())
        sizes = sizes[sizes < top]
        if not _could_be_fill(top) or sizes.size < FEWEST_OTHERS:
            break
        if top / OUTLIER_RATIO >= sizes.max():
            cutoff = top
    return cutoff


def _could_be_fill(size: float) -> bool:
    return size >= LEAST_FILL or size in _NINES


def refuse_fill_values(values: np.ndarray, name: str) -> None:
    """For a problem that has no missing values, and would lose the others in their rounding."""
    if (cutoff := fill_cutoff(values)) < math.inf:
        raise InputError(
            f"{name} holds a value of size {cutoff:.3g}, over a million times any ordinary one, "
            "which would drown them; if it marks missing data put an estimate in its place, and "
            "otherwise a less extreme value"
        )
