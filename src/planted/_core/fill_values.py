"""Huge numbers that stand for missing data, such as -9999 or netCDF's 9.97e36."""

import numpy as np

from ..check import InputError
from ..check.recovery import OUTLIER_STEP, largest

HUGE_VALUE = 2.0**29
FEWEST_OTHERS = 8
MOST_DISTINCT = 4
FILL_RATIO = 1e4
_LEAST_FILL = 1e6
# Nines and the limits of integer types are seldom measured, so they need stand out less.
_DECIMAL_NINES = [999.9, 999.99, 9999.9, 9999.99, 99999.9, 99999.99]
_MARKERS = {
    *(10**digits - 1 for digits in range(3, 10)),
    *_DECIMAL_NINES,
    *np.array(_DECIMAL_NINES, np.float32).tolist(),
    *(2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)),
}


def fill_cutoffs(values: np.ndarray) -> list[float]:
    """The sizes from which all values could be fill values, largest first.

    Fill values are huge or well known, take only a few sizes, and stand far above all the others.
    """
    cutoffs: list[float] = []
    if not _could_be_fill(largest(values)):
        return cutoffs
    sizes = np.abs(values[values != 0])
    for _ in range(MOST_DISTINCT):
        top = float(sizes.max())
        sizes = sizes[sizes < top]
        if not _could_be_fill(top) or sizes.size < FEWEST_OTHERS:
            break
        if top / (OUTLIER_STEP if top in _MARKERS else FILL_RATIO) >= sizes.max():
            cutoffs.append(top)
    return cutoffs


def is_usual_fill(size: float) -> bool:
    """Whether it is a marker, a power of ten, or too large to be a count or a time."""
    return size in _MARKERS or size >= 2.0**63 or f"{size:.6e}".startswith("1.000000")


def _could_be_fill(size: float) -> bool:
    return size >= _LEAST_FILL or size in _MARKERS


def refuse_fill_values(values: np.ndarray, name: str) -> None:
    """For data that can have no missing values, and whose others a huge one would drown."""
    if (size := largest(values)) >= HUGE_VALUE and fill_cutoffs(values):
        raise InputError(
            f"{name} holds a value of size {size:.3g}, far above all the ordinary ones, which "
            "would drown them; if it marks missing data put an estimate in its place, and "
            "otherwise a less extreme value"
        )
