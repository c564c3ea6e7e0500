"""Scales rows and columns by powers of two, as the checker will, so that no column is faint."""

from typing import NamedTuple

import numpy as np

from .._linalg.arrays import (
    Array,
    beside,
    cast,
    exponents,
    fetch,
    library,
    peaks,
    product,
    scale_rows,
)
from .._linalg.conjugate_gradients import conjugate_gradients
from ..check.subspace import LEAST_COLUMN_PEAK, MAX_COLUMN_SCALE, unit_scales

_ROUNDS = 12
# An entry this many bits above its fitted size shows that others are rounding errors of zeros.
_MISFIT_BITS = 12


class Balanced(NamedTuple):
    """The scaled rows, the logarithm of what each was divided by, and the columns' factors."""

    rows: Array
    log_scales: np.ndarray
    col_scales: np.ndarray


def scaled(rows: Array, col_scales: np.ndarray) -> Balanced:
    factors = unit_scales(peaks(rows, 1))
    rows, log_scales = scale_rows(rows, factors), -np.log(factors)
    if col_scales.max() > 1:
        rows *= beside(col_scales, rows)
        factors = unit_scales(peaks(rows, 1))
        rows, log_scales = scale_rows(rows, factors), log_scales - np.log(factors)
    return Balanced(rows, log_scales, col_scales)


def balance(rows: Array) -> Balanced:
    xp = library(rows)
    result = scaled(rows, np.ones(rows.shape[1]))
    if _shows_every_column(rows, result):
        return result
    result = scaled(rows, np.ldexp(1.0, _unit_exponents(rows).clip(max=450)))
    if _shows_every_column(rows, result):
        return result
    for done in range(_ROUNDS):
        largest = peaks(result.rows, 0)
        # Means undo a column's unit best, and the last round makes sure of the peaks.
        levels = largest if done == _ROUNDS - 1 else fetch(xp.mean(xp.abs(result.rows), axis=0))
        bits = np.frexp(np.where(levels > 0, levels, levels.max()))[1]
        if np.ptp(bits) <= 1 and _are_visible(largest):
            break
        scales = result.col_scales * np.ldexp(1.0, np.minimum(bits.max() - bits, 450))
        result = scaled(rows, np.minimum(scales / scales.min(), MAX_COLUMN_SCALE))
    return result


def _are_visible(column_peaks: np.ndarray) -> bool:
    return bool((column_peaks[column_peaks > 0] >= 4 * LEAST_COLUMN_PEAK).all())


def _shows_every_column(rows: Array, balanced: Balanced) -> bool:
    """The checker's test, with a margin: most of a column's sum lies where it is not faint."""
    scaled_rows = balanced.rows
    is_faint = (scaled_rows < LEAST_COLUMN_PEAK) & (scaled_rows > -LEAST_COLUMN_PEAK)
    # The factor keeps huge sums finite, and would make tiny ones zero.
    factor = 2.0**-40 if balanced.log_scales.max() > 600 else 1.0
    mass, factors = library(rows).abs(rows), np.full(rows.shape[0], factor)
    whole = product(factors, mass)
    mass *= cast(is_faint, "float64")
    return _are_visible(peaks(scaled_rows, 0)) and not (2 * product(factors, mass) > whole).any()


def _unit_exponents(rows: Array) -> np.ndarray:
    """How many bits each column's unit lies below the largest.

    Fitting the nonzeros' exponents by a row's part plus a column's finds the units whatever the
    pattern of zeros. If they do not fit, the columns' largest entries stand for the units.
    """
    xp, (count, width) = library(rows), rows.shape
    pattern, bits = cast(rows != 0, "float64"), exponents(rows)
    per_row = np.maximum(product(pattern, np.ones(width)), 1)
    per_column = product(np.ones(count), pattern)
    row_means = product(bits, np.ones(width)) / per_row

    def normal(parts: np.ndarray) -> np.ndarray:
        return (per_column + 1e-6) * parts - product(product(pattern, parts) / per_row, pattern)

    target = product(np.ones(count), bits) - product(row_means, pattern)
    tolerance = max(1e-5, 1e-3 / (float(np.linalg.norm(target)) or 1))
    parts = conjugate_gradients(normal, target, tolerance, 200)
    highest = fetch(xp.max(xp.where(rows != 0, bits - beside(parts, rows), -np.inf), axis=1))
    if not (highest - row_means + product(pattern, parts) / per_row <= _MISFIT_BITS).all():
        parts = np.frexp(peaks(rows, 0))[1]
    return np.rint(parts.max() - parts).astype(np.intc)
