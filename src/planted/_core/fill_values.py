"""Huge numbers that stand for missing data, such as -9999 or netCDF's 9.97e36."""

import math

import numpy as np

from ..check import InputError
from ..check.exports import median_size
from ..check.recovery import OUTLIER_RATIO, largest

HUGE_VALUE = 2.0**29
FEWEST_OTHERS = 8
_MOST_DISTINCT = 4
_LEAST_FILL, _FILL_RATIO = 1e6, 1e4
# Nines and the limits of integer types are seldom measured, so they need stand out less.
_MARKERS = {
    *(10**digits - 1 for digits in range(3, 10)),
    *(2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)),
}
_MARKER_RATIO = 100


def fill_cutoff(values: np.ndarray) -> float:
    """The least size of a fill value, or infinity if there is none.

    Fill values are huge or well known, take only a few sizes, and stand far above all the others.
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
        ratio = _MARKER_RATIO if top in _MARKERS else _FILL_RATIO
        if top / ratio >= sizes.max() and top / OUTLIER_RATIO >= median_size(sizes):
            cutoff = top
    return cutoff


def _could_be_fill(size: float) -> bool:
    return size >= _LEAST_FILL or size in _MARKERS


def refuse_fill_values(values: np.ndarray, name: str) -> None:
    """For data that can have no missing values, and whose others a huge one would drown."""
    if (size := largest(values)) >= HUGE_VALUE and fill_cutoff(values) < math.inf:
        raise InputError(
            f"{name} holds a value of size {size:.3g}, far above all the ordinary ones, which "
            "would drown them; if it marks missing data put an estimate in its place, and "
            "otherwise a less extreme value"
        )
