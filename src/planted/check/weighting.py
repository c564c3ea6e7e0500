"""Weightings, rebuilt from a certificate's tables with multiplications alone.

`log` differs in the last bit between machines, so the tables are stored. The checker confirms that
they match the weighting's definition, and the claim is about the matrix that they give.
"""

from collections.abc import Callable

import numpy as np

from .data import Stored, entries, per_entry, with_entries
from .errors import require
from .fields import Fields

TOLERANCE = 1e-9


def _agrees(stored: np.ndarray, definition: np.ndarray, name: str) -> None:
    close = np.abs(stored - definition) <= TOLERANCE * np.abs(definition)
    require(close.all(), f"the weighting's {name} do not match its definition")


def distinct_counts(matrix: Stored) -> np.ndarray:
    values = entries(matrix)
    return np.unique(values[values != 0])


def inverse_document_frequency(matrix: Stored) -> np.ndarray:
    documents = np.asarray((matrix != 0).sum(axis=0))
    return 1 + np.log((1 + matrix.shape[0]) / (1 + documents))


def look_up(matrix: Stored, counts: np.ndarray, weights: np.ndarray) -> Stored:
    """Replace each positive count by its weight."""
    positions = np.searchsorted(np.append(0, counts), entries(matrix))
    return with_entries(matrix, np.append(0, weights)[positions])


def rescale(matrix: Stored, row_scales: np.ndarray, col_scales: np.ndarray) -> Stored:
    values, of_row, of_col = per_entry(matrix, row_scales, col_scales)
    return with_entries(matrix, (values * of_col) * of_row)


def unit_row_scales(matrix: Stored, col_scales: np.ndarray) -> np.ndarray:
    """What gives each row length 1 after the columns are scaled; 1 for a zero row."""
    lengths = np.sqrt(with_entries(matrix, entries(matrix) ** 2) @ col_scales**2)
    return 1 / np.where(lengths > 0, lengths, 1)


def _tfidf(matrix: Stored, tables: Fields) -> Stored:
    counts = distinct_counts(matrix)
    require((counts >= 1).all(), "tf-idf needs entries that are 0 or at least 1")
    weights = tables.floats("count_weights", counts.size)
    row_scales = tables.floats("row_scales", matrix.shape[0])
    col_scales = tables.floats("col_scales", matrix.shape[1])
    _agrees(weights, 1 + np.log(counts), "term frequencies")
    _agrees(col_scales, inverse_document_frequency(matrix), "column scales")
    frequencies = look_up(matrix, counts, weights)
    _agrees(row_scales, unit_row_scales(frequencies, col_scales), "row scales")
    return rescale(frequencies, row_scales, col_scales)


WEIGHTINGS: dict[str | None, Callable[[Stored, Fields], Stored]] = {
    None: lambda matrix, _: matrix,
    "tfidf": _tfidf,
}


def apply_weighting(matrix: Stored, name: str | None, tables: Fields) -> Stored:
    """The weighted matrix that a claim is about."""
    weighted = WEIGHTINGS[name](matrix, tables)
    tables.finish()
    return weighted
