"""Which measurements to set aside as missing, since they would drown all the others."""

from typing import TypeVar

import numpy as np

from .._core.fill_values import FEWEST_OTHERS, HUGE_VALUE, fill_cutoff, refuse_fill_values
from ..check.exports import Stored, entries, median_size
from ..check.recovery import Data, Entries, Grid, System, largest

_GROSS_RATIO = 2.0**32
"""Beside a value this many times their size, the others have few digits left."""

_SAMPLE = 9973

SomeData = TypeVar("SomeData", bound=Data)


def without_outliers(data: SomeData, lam: float | None = None) -> SomeData:
    """The data without fill values, and without other huge values that no structure explains."""
    values = data.given_b
    at = _gross_errors(data, lam)
    if (cutoff := fill_cutoff(values)) < np.inf:
        at = np.union1d(at, np.flatnonzero(np.abs(values) >= cutoff))
    if not at.size or np.count_nonzero(values) - at.size < FEWEST_OTHERS:
        return data
    return data if isinstance(data, System) and _have_own_column(data, at) else data.without(at)


def refuse_fill_in_map(matrix: Stored, exponent: int, name: str) -> None:
    """Given the map over 2**exponent. A huge entry with no ordinary one in its column is a unit."""
    if exponent <= 0:  # Then no entry is huge, and no pass is needed.
        return
    values = np.ldexp(entries(matrix), exponent)
    if (cutoff := fill_cutoff(values)) < np.inf:
        huge = abs(matrix) >= np.ldexp(cutoff, -exponent)
        counts, huge_counts = (matrix != 0).sum(axis=0), huge.sum(axis=0)
        if ((huge_counts > 0) & (counts > huge_counts)).any():
            refuse_fill_values(values, name)


def _gross_errors(data: Data, lam: float | None) -> np.ndarray:
    values, none = data.given_b, np.empty(0, np.int64)
    if largest(values) < _GROSS_RATIO * median_size(values[:: 1 + values.size // _SAMPLE]):
        return none
    sizes, cutoff = np.abs(values), _GROSS_RATIO * median_size(values)
    at = np.flatnonzero(sizes > cutoff)
    if not at.size or (isinstance(data, Entries | Grid) and _fill_a_line(data, at)):
        return none
    if lam and isinstance(data, Grid):
        # Entries this scattered are corrupt at the optimum, whatever their units.
        by_row, by_col = (np.bincount(side).max() for side in data.places(at))
        if lam**2 * by_row * by_col < 1:
            return at
    # Values of ordinary size above a floor of rounding errors are the signal.
    return at[sizes[at] >= HUGE_VALUE]


def _fill_a_line(data: Entries | Grid, at: np.ndarray) -> bool:
    """Whether they are most of a row or a column, which may just be in other units."""
    sides = zip(data.places(at), data.line_counts(), strict=True)
    return any(
        (2 * np.bincount(lines, minlength=counts.size) > np.maximum(counts, 2)).any()
        for lines, counts in sides
    )


def _have_own_column(system: System, at: np.ndarray) -> bool:
    """Whether some column touches only these rows, so that one huge coefficient explains them."""
    probe = np.random.default_rng(0).standard_normal(system.shape[0])
    whole = np.abs(system.correlations(probe))
    probe[at] = 0
    return bool((np.abs(system.correlations(probe)) < 1e-12 * whole).any())
