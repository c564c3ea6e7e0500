"""Which measurements to set aside as missing, since they would drown all the others."""

from typing import TypeVar

import numpy as np

from .._core.fill_values import (
    FEWEST_OTHERS,
    FILL_RATIO,
    HUGE_VALUE,
    MOST_DISTINCT,
    fill_cutoffs,
    is_usual_fill,
    refuse_fill_values,
)
from ..check.exports import Stored, entries, median_size
from ..check.recovery import OUTLIER_STEP, Data, Entries, Grid, System, largest

_GROSS_RATIO = 2.0**32
"""Beside a value this many times their size, the others have few digits left."""

_SAMPLE = 9973

SomeData = TypeVar("SomeData", bound=Data)


def without_outliers(data: SomeData, lam: float | None = None) -> SomeData:
    """The data without fill values, and without other huge values that no structure explains."""
    values, gross = data.given_b, _gross_errors(data.given_b)
    cutoffs = {*fill_cutoffs(values), *_gross_cutoff(values, gross, robust=bool(lam))}
    at = np.empty(0, np.int64)
    for cutoff in sorted(cutoffs, reverse=True):
        others = np.abs(values) < cutoff
        huge = np.flatnonzero(~others)
        if isinstance(data, Entries | Grid) and _are_data(data, np.setdiff1d(huge, at), others):
            break
        at = huge
    if lam and isinstance(data, Grid) and gross.size > at.size and not _fill_lines(data, gross):
        # Entries this scattered are corrupt at the optimum, whatever their units.
        by_row, by_col = (np.bincount(side).max() for side in data.places(gross))
        at = gross if lam**2 * by_row * by_col < 1 else at
    if not at.size or np.count_nonzero(values) - at.size < FEWEST_OTHERS:
        return data
    return data if isinstance(data, System) and _have_own_column(data, at) else data.without(at)


def refuse_fill_in_map(matrix: Stored, exponent: int, name: str) -> None:
    """Given the map over 2**exponent. A huge entry with no ordinary one in its column is a unit."""
    if exponent <= 0:  # Then no entry is huge, and no pass is needed.
        return
    values = np.ldexp(entries(matrix), exponent)
    if cutoffs := fill_cutoffs(values):
        huge = abs(matrix) >= np.ldexp(cutoffs[-1], -exponent)
        counts, huge_counts = (matrix != 0).sum(axis=0), huge.sum(axis=0)
        if ((huge_counts > 0) & (counts > huge_counts)).any():
            refuse_fill_values(values, name)


def _gross_errors(values: np.ndarray) -> np.ndarray:
    if largest(values) < _GROSS_RATIO * median_size(values[:: 1 + values.size // _SAMPLE]):
        return np.empty(0, np.int64)
    return np.flatnonzero(np.abs(values) > _GROSS_RATIO * median_size(values))


def _gross_cutoff(values: np.ndarray, gross: np.ndarray, robust: bool) -> list[float]:
    """The least size of the gross errors that may be set aside, if any may."""
    # Values of ordinary size above a floor of rounding errors are the signal.
    gross = gross[np.abs(values[gross]) >= HUGE_VALUE]
    sizes = np.unique(np.abs(values[gross]))
    if sizes.size and not robust:  # So is a peak that falls smoothly to such a floor.
        sizes = sizes[sizes / FILL_RATIO >= np.r_[largest(np.delete(values, gross)), sizes[:-1]]]
    return sizes[:1].tolist()


def _are_data(data: Entries | Grid, at: np.ndarray, others: np.ndarray) -> bool:
    """Whether some structure explains these huge entries, beside the `others`."""
    distinct = np.unique(np.abs(data.given_b[at])).tolist()
    if len(distinct) > MOST_DISTINCT:
        return _fill_lines(data, at) or _fill_a_block(data, at)
    is_column_or_row = not all(map(is_usual_fill, distinct)) and _fill_lines(data, at)
    return is_column_or_row or _lie_where_large_lines_cross(data, at, others)


def _fill_lines(data: Entries | Grid, at: np.ndarray) -> bool:
    """Whether most lie in rows or columns that they mostly fill, which are in other units."""
    by_row, by_col = (
        (2 * np.bincount(lines, minlength=counts.size) > np.maximum(counts, 2))[lines]
        for lines, counts in zip(data.places(at), data.line_counts(), strict=True)
    )
    return bool(np.mean(by_row | by_col) > 0.5)


def _fill_a_block(data: Entries | Grid, at: np.ndarray) -> bool:
    """Whether they are most of the observations in their rows and columns."""
    observed = np.arange(data.given_b.size) if data.known is None else np.flatnonzero(data.known)
    in_rows, in_cols = map(np.isin, data.places(observed), data.places(at))
    return bool(2 * at.size > np.count_nonzero(in_rows & in_cols))


def _lie_where_large_lines_cross(data: Entries | Grid, at: np.ndarray, others: np.ndarray) -> bool:
    """As a variance does, in a covariance matrix with one variable in other units."""
    if at.size > MOST_DISTINCT**2:
        return False
    values = data.given_b[others]
    typical = median_size(values)
    by_row, by_col = (
        np.array([median_size(values[lines == line]) for line in own]) / typical
        for lines, own in zip(data.places(np.flatnonzero(others)), data.places(at), strict=True)
    )
    explained = np.abs(data.given_b[at]) / FILL_RATIO <= by_row * by_col * typical
    return bool((explained & (np.minimum(by_row, by_col) >= OUTLIER_STEP)).all())


def _have_own_column(system: System, at: np.ndarray) -> bool:
    """Whether some column touches only these rows, so that one huge coefficient explains them."""
    probe = np.random.default_rng(0).standard_normal(system.shape[0])
    whole = np.abs(system.correlations(probe))
    probe[at] = 0
    return bool((np.abs(system.correlations(probe)) < 1e-12 * whole).any())
