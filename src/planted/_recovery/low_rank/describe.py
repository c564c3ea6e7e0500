"""From a solver's answer to the fields of a result, in the caller's units."""

from typing import Any

import numpy as np

from ..._linalg.arrays import clipped, fetch
from ..._linalg.spectral import Triplets
from ...check.recovery import Measurements
from ..groups import connected_groups
from .problem import Problem
from .solve import Answer


def matrix_fields(data: Measurements, problem: Problem, answer: Answer) -> dict[str, Any]:
    """Those of a `LowRankMatrix`, but for its names and outliers."""
    task, x, (rows, cols) = problem.task, answer.x, problem.map.shape
    offsets = answer.offsets or {"row_offsets": np.zeros(rows), "col_offsets": np.zeros(cols)}
    groups = connected_groups(data)
    noise = answer.noise or (answer.penalty and answer.penalty / problem.map.noise_norm)
    return {
        **task.standing(answer.ruling),
        **task.levels(answer.penalty, noise),
        **{name: task.in_callers_units(values) for name, values in offsets.items()},
        "exact": answer.fit is not None,
        "row_groups": groups[0],
        "col_groups": groups[1],
        **factor_fields(problem, x),
    }


def factor_fields(problem: Problem, x: Triplets) -> dict[str, Any]:
    """Those in which a refit differs from the convex optimum."""
    return {
        "U": x.u.copy(),
        "s": problem.task.in_callers_units(x.values),
        "Vt": x.v.T.copy(),
        "thin_rows": np.flatnonzero(problem.map.row_counts < x.values.size),
        "thin_cols": np.flatnonzero(problem.map.col_counts < x.values.size),
    }


def sparse_part(problem: Problem, answer: Answer) -> np.ndarray:
    """The corruptions that go with a robust fit."""
    residual = problem.residual(answer.x)
    if answer.fit is not None:
        residual -= answer.fit.residual
    else:
        limit = (problem.lam or 0) * answer.penalty
        residual -= clipped(residual, -limit, limit)
    residual *= 2.0**problem.task.data.exponent
    return fetch(residual).reshape(problem.map.shape)
