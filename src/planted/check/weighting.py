"""Weightings, rebuilt from a certificate's tables with multiplications alone.

`log` differs in the last bit between machines, so the tables are stored. The checker confirms that
they match the weighting's definition to rounding, and the claim is about the matrix that they give.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .data import Stored, entries, per_entry, with_entries
from .errors import require
from .fields import Fields
from .rounding import gamma

COUNTS_PER_ROW = 10_000
VARIABLE_COLUMNS = 2000
_CONSTANT = 1e-6


@dataclass(frozen=True)
class Weighted:
    """Exactly `values`, less `centres` in each column if there are any.

    Each table is within `delta` of the weighting's exact definition, relatively. That is twice the
    tolerance, since the values that the tables are compared with are rounded too.
    """

    values: Stored
    centres: np.ndarray | None = None
    delta: float = 0.0


def tolerance(matrix: Stored) -> float:
    """Room for two machines' sums along a row or a column, and for their logarithms."""
    return 4 * gamma(max(matrix.shape) + 16)


def distinct_values(matrix: Stored) -> np.ndarray:
    values = entries(matrix)
    return np.unique(values[values != 0])


def look_up(matrix: Stored, keys: np.ndarray, weights: np.ndarray) -> Stored:
    """Replace each positive entry, which is one of the sorted `keys`, by its weight."""
    positions = np.searchsorted(np.append(0, keys), entries(matrix))
    return with_entries(matrix, np.append(0, weights)[positions])


def rescale(
    matrix: Stored, row_scales: np.ndarray | None = None, col_scales: np.ndarray | None = None
) -> Stored:
    """Multiply by the columns' scales, and then by the rows'."""
    values, of_row, of_col = per_entry(
        matrix,
        np.ones(matrix.shape[0]) if row_scales is None else row_scales,
        np.ones(matrix.shape[1]) if col_scales is None else col_scales,
    )
    return with_entries(matrix, (values * of_col) * of_row)


def reciprocals(values: np.ndarray) -> np.ndarray:
    """1 / values, and zero for zero."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values != 0)


def inverse_document_frequency(matrix: Stored) -> np.ndarray:
    return 1 + np.log((1 + matrix.shape[0]) / (1 + _column_counts(matrix)))


def unit_row_scales(matrix: Stored, col_scales: np.ndarray) -> np.ndarray:
    """What gives each row length 1 after the columns are scaled; 1 for a zero row."""
    lengths = np.sqrt(with_entries(matrix, entries(matrix) ** 2) @ col_scales**2)
    return 1 / np.where(lengths > 0, lengths, 1)


def depth_scales(matrix: Stored) -> np.ndarray:
    return COUNTS_PER_ROW * reciprocals(_in_range(matrix @ np.ones(matrix.shape[1]), "row"))


def column_moments(matrix: Stored, leeway: np.ndarray | float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation. A deviation at rounding level counts as zero.

    `leeway` raises that level, relatively.
    """
    rows, cols = matrix.shape
    ones = np.ones(rows)
    sizes = _in_range(ones @ abs(matrix), "column") / rows
    # Exact powers of two keep the squares in range.
    units = np.ldexp(1.0, np.frexp(sizes)[1])
    means = ones @ matrix / rows
    values, _, of_col = per_entry(matrix, ones, means)
    offsets = rescale(with_entries(matrix, values - of_col), None, 1 / units)
    absent = 0 if isinstance(matrix, np.ndarray) else rows - np.bincount(matrix.indices, None, cols)
    squares = ones @ with_entries(offsets, entries(offsets) ** 2) + absent * (means / units) ** 2
    # The offsets' sum is the mean's rounding error, which a tall, nearly constant column can feel.
    excess = (ones @ offsets - absent * (means / units)) ** 2 / rows
    deviations = np.sqrt(np.maximum(squares - excess, 0) / rows) * units
    return means, np.where(deviations > _CONSTANT * sizes * (1 + leeway), deviations, 0)


def _in_range(totals: np.ndarray, line: str) -> np.ndarray:
    """Beyond this range a scale could overflow or vanish, and drop its row or column unseen."""
    fine = (totals == 0) | ((totals >= 1e-290) & (totals <= 1e290))
    require(fine.all(), f"the weighting needs each {line}'s total size to be 0 or 1e-290 to 1e290")
    return totals


def _stated_moments(matrix: Stored, col_scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where rounding could decide whether a column is constant, the table decides."""
    return column_moments(matrix, np.where(col_scales == 0, 1, -1) * tolerance(matrix))


def _column_counts(matrix: Stored) -> np.ndarray:
    return np.ones(matrix.shape[0]) @ with_entries(matrix, (entries(matrix) != 0) * 1.0)


def _agrees(stored: np.ndarray, definition: np.ndarray, allowed: float, name: str) -> None:
    close = np.abs(stored - definition) <= allowed * np.abs(stored)
    require(close.all(), f"the weighting's {name} do not match its definition")


def _tfidf(matrix: Stored, tables: Fields) -> Weighted:
    counts, allowed = distinct_values(matrix), tolerance(matrix)
    require((counts >= 1).all(), "tf-idf needs entries that are 0 or at least 1")
    weights = tables.floats("count_weights", counts.size)
    row_scales = tables.floats("row_scales", matrix.shape[0])
    col_scales = tables.floats("col_scales", matrix.shape[1])
    _agrees(weights, 1 + np.log(counts), allowed, "term frequencies")
    _agrees(col_scales, inverse_document_frequency(matrix), allowed, "column scales")
    frequencies = look_up(matrix, counts, weights)
    _agrees(row_scales, unit_row_scales(frequencies, col_scales), allowed, "row scales")
    return Weighted(rescale(frequencies, row_scales, col_scales), None, 2 * allowed)


def _counts(matrix: Stored, tables: Fields) -> Weighted:
    require(entries(matrix).min(initial=0) >= 0, "counts cannot be negative")
    allowed = tolerance(matrix)
    row_scales = tables.floats("row_scales", matrix.shape[0], limit=_LARGEST)
    _agrees(row_scales, depth_scales(matrix), allowed, "row scales")
    shares = rescale(matrix, row_scales)
    keys = distinct_values(shares)
    weights = tables.floats("count_weights", keys.size)
    _agrees(weights, np.log1p(keys), allowed, "logarithms")
    logs = look_up(shares, keys, weights)

    col_scales = tables.floats("col_scales", matrix.shape[1])
    deviations, kept = _stated_moments(logs, col_scales)[1], col_scales != 0
    _agrees(col_scales[kept], reciprocals(deviations[kept]), allowed, "column scales")
    require(
        np.count_nonzero(kept) == min(VARIABLE_COLUMNS, np.count_nonzero(deviations))
        and deviations[~kept].max(initial=0)
        <= deviations[kept].min(initial=np.inf) * (1 + allowed),
        "the weighting does not keep the most variable columns",
    )
    weighted = rescale(logs, None, col_scales)
    if not isinstance(weighted, np.ndarray):
        weighted = weighted.copy()
        weighted.eliminate_zeros()
    return Weighted(weighted, None, 2 * allowed)


def _zscore(matrix: Stored, tables: Fields) -> Weighted:
    col_scales = tables.floats("col_scales", matrix.shape[1], limit=_LARGEST)
    centres, allowed = tables.floats("centres", matrix.shape[1]), tolerance(matrix)
    means, deviations = _stated_moments(matrix, col_scales)
    _agrees(col_scales, reciprocals(deviations), allowed, "column scales")
    # A mean can cancel to nothing, so it is compared on the scale of the column's values.
    scores = means * col_scales
    close = np.abs(centres - scores) <= allowed * (np.abs(scores) + (col_scales != 0))
    require(close.all(), "the weighting's centres do not match its definition")
    return Weighted(rescale(matrix, None, col_scales), centres, 2 * allowed)


_LARGEST = float(np.finfo(np.float64).max)

WEIGHTINGS: dict[str | None, Callable[[Stored, Fields], Weighted]] = {
    None: lambda matrix, _: Weighted(matrix),
    "tfidf": _tfidf,
    "counts": _counts,
    "zscore": _zscore,
}


def apply_weighting(matrix: Stored, name: str | None, tables: Fields) -> Weighted:
    """The weighted matrix that a claim is about."""
    weighted = WEIGHTINGS[name](matrix, tables)
    tables.finish()
    require(name is None or np.isfinite(entries(weighted.values)).all(), "the weighting overflows")
    return weighted
