"""Makes a weighting's tables. The checker applies them, so both sides work on the same numbers."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..check import InputError, weighting
from ..check.data import Stored, entries, with_entries
from ..check.errors import Rejected
from ..check.fields import Fields
from .inputs import as_choice

Tables: TypeAlias = dict[str, np.ndarray]


def _tfidf_tables(matrix: Stored) -> Tables:
    counts = weighting.distinct_values(matrix)
    if counts.size and counts[0] < 1:
        raise InputError(
            f"tf-idf needs counts, which are 0 or at least 1, but the matrix holds {counts[0]:g}; "
            "leave the weighting out if the data is already weighted"
        )
    weights = 1 + np.log(counts)
    col_scales = weighting.inverse_document_frequency(matrix)
    row_scales = weighting.unit_row_scales(weighting.look_up(matrix, counts, weights), col_scales)
    return {"count_weights": weights, "row_scales": row_scales, "col_scales": col_scales}


def _counts_tables(matrix: Stored) -> Tables:
    if (least := entries(matrix).min(initial=0)) < 0:
        raise InputError(
            f"the counts weighting needs counts, but the matrix holds {least:g}; leave the "
            'weighting out if the data is already prepared, or use "zscore"'
        )
    row_scales = weighting.depth_scales(matrix)
    shares = weighting.rescale(matrix, row_scales)
    deviations = weighting.column_moments(with_entries(shares, np.log1p(entries(shares))))[1]
    deviations[np.argsort(-deviations, kind="stable")[weighting.VARIABLE_COLUMNS :]] = 0
    return {
        "row_scales": row_scales,
        "count_weights": np.log1p(weighting.distinct_values(shares)),
        "col_scales": weighting.reciprocals(deviations),
    }


def _zscore_tables(matrix: Stored) -> Tables:
    means, deviations = weighting.column_moments(matrix)
    col_scales = weighting.reciprocals(deviations)
    return {"col_scales": col_scales, "centres": means * col_scales}


_TABLES: dict[str | None, Callable[[Stored], Tables]] = {
    None: lambda _: {},
    "tfidf": _tfidf_tables,
    "counts": _counts_tables,
    "zscore": _zscore_tables,
}


def weigh(matrix: Stored, name: str | None) -> tuple[weighting.Weighted, Tables]:
    """The weighted matrix, and the tables that rebuild it from the raw one."""
    make_tables = _TABLES[as_choice("weighting", name, _TABLES)]
    try:
        with np.errstate(all="ignore"):
            tables = make_tables(matrix)
            return weighting.apply_weighting(matrix, name, Fields(tables, "its tables")), tables
    except Rejected as cause:
        raise InputError(f"cannot apply {name}: {cause}; rescale the data towards 1") from cause
