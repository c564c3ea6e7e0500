"""Makes a weighting's tables. The checker applies them, so both sides work on the same numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..check import InputError, weighting
from ..check.data import Stored
from ..check.fields import Fields
from .inputs import as_choice


@dataclass(frozen=True)
class Weighted:
    """A weighted matrix, and the tables that rebuild it from the raw one."""

    name: str | None
    tables: dict[str, np.ndarray]
    values: Stored


def _tfidf_tables(matrix: Stored) -> dict[str, np.ndarray]:
    counts = weighting.distinct_counts(matrix)
    if counts.size and counts[0] < 1:
        raise InputError(
            f"tf-idf needs counts, which are 0 or at least 1, but the matrix holds {counts[0]:g}; "
            "leave the weighting out if the data is already weighted"
        )
    weights = 1 + np.log(counts)
    col_scales = weighting.inverse_document_frequency(matrix)
    row_scales = weighting.unit_row_scales(weighting.look_up(matrix, counts, weights), col_scales)
    return {"count_weights": weights, "row_scales": row_scales, "col_scales": col_scales}


_TABLES: dict[str | None, Callable[[Stored], dict[str, np.ndarray]]] = {
    None: lambda _: {},
    "tfidf": _tfidf_tables,
}


def weigh(matrix: Stored, name: str | None) -> Weighted:
    tables = _TABLES[as_choice("weighting", name, _TABLES)](matrix)
    return Weighted(name, tables, weighting.apply_weighting(matrix, name, Fields(tables, "tables")))
