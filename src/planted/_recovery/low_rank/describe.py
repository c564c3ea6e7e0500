"""From a solver's answer to the fields of a result, in the caller's units."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from .maps import EntryMap, GridMap, Map
from .problem import Problem
from .solve import Answer, penalty_per_noise


def matrix_fields(problem: Problem, answer: Answer) -> dict[str, Any]:
    """Those of a `LowRankMatrix`, but for its names."""
    task, x, (rows, cols) = problem.task, answer.x, problem.map.shape
    offsets = answer.offsets or {"row_offsets": np.zeros(rows), "col_offsets": np.zeros(cols)}
    groups = _groups(problem.map)
    noise = answer.noise or (answer.penalty and answer.penalty / penalty_per_noise(problem))
    return {
        **answer.proof,
        **task.levels(answer.penalty, noise),
        **{name: task.in_callers_units(values) for name, values in offsets.items()},
        "exact": answer.fit is not None,
        "U": x.u.copy(),
        "s": task.in_callers_units(x.values),
        "Vt": x.v.T.copy(),
        "row_groups": groups[:rows],
        "col_groups": groups[rows:],
        "thin_rows": np.flatnonzero(problem.map.row_counts < x.values.size),
        "thin_cols": np.flatnonzero(problem.map.col_counts < x.values.size),
    }


def sparse_part(problem: Problem, answer: Answer) -> np.ndarray:
    """The corruptions that go with a robust fit."""
    residual = problem.residual(answer.x)
    if answer.fit is not None:
        residual -= answer.fit.residual
    else:
        knee = (problem.lam or 0) * answer.penalty
        residual -= np.clip(residual, -knee, knee)
    residual *= 2.0**problem.task.data.exponent
    return residual.reshape(problem.map.shape)


def _groups(measured: Map) -> np.ndarray:
    """A label for each row and then each column, shared along chains of observations."""
    rows, cols = measured.shape
    # Any two rows then share a column, and every column meets a row.
    if measured.row_counts.min() > cols / 2 and measured.col_counts.min() > 0:
        return np.zeros(rows + cols, np.int32)
    if isinstance(measured, EntryMap):
        pattern = measured.pattern
    elif isinstance(measured, GridMap):
        pattern = sp.csr_array(measured.spread(measured.restricted(np.ones(measured.size, bool))))
    else:
        return np.zeros(rows + cols, np.int32)
    pointers = np.concatenate([pattern.indptr, np.full(cols, pattern.nnz)])
    links = np.ones(pattern.nnz), pattern.indices + rows, pointers
    return connected_components(sp.csr_array(links, shape=(rows + cols,) * 2), directed=False)[1]
