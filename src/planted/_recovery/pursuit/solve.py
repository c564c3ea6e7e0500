"""Basis pursuit from end to end: search, decide whether the data is exact, and prove."""

import math

import numpy as np

from ..._core.referee import NOTHING, UNPROVED, Ruling
from ..._core.result import Status
from ..task import Task
from .convex import convex_optimum, require_consistent
from .design import Design
from .polish import Fit, Span
from .search import convex_work, most_columns, sparse_fit
from .witness import bound, prove

_FEWEST_FOR_NOISE = 8
_DEAR_CONVEX = 2**36
"""Beyond this work, the convex program is tried only on request."""


def penalty_per_noise(design: Design) -> float:
    """About the largest correlation of a column with noise of unit deviation."""
    return design.typical_length * math.sqrt(2 * math.log(max(2, design.shape[1])))


def solve(design: Design, task: Task) -> tuple[Fit, float, Ruling]:
    """The solution, the penalty at which it stands, and what the checker grants."""
    options, rows = task.options, design.shape[0]
    if not design.b.any():
        return Span.of(design, np.empty(0, np.intp)).fit(design.b), 0.0, NOTHING
    with design.brief_work():
        found, noisy = sparse_fit(design, task)
    if options.is_noisy:
        return _penalised(design, found, task.given_penalty(penalty_per_noise(design)), task)
    if found.misfit <= design.tolerance:
        return _from_exact(design, found, task)
    if options.demands_exact:
        require_consistent(design)
    if options.demands_exact or not (noisy or convex_work(design) > _DEAR_CONVEX):
        fit, dual = convex_optimum(design, found, 0.0, task)
        telling = fit.x.size <= most_columns(design) or rows < _FEWEST_FOR_NOISE
        if options.demands_exact or (fit.misfit <= design.tolerance and telling):
            return fit, 0.0, prove(design, fit, dual, task)
    return _penalised(design, found, found.noise * penalty_per_noise(design), task)


def _from_exact(design: Design, found: Fit, task: Task) -> tuple[Fit, float, Ruling]:
    """Prove the search's fit, or else weigh it against the convex optimum."""
    options, rows = task.options, design.shape[0]
    with design.brief_work():
        ruling = prove(design, found, np.zeros(rows), task)
    too_dear = options.effort.spent or convex_work(design) > _DEAR_CONVEX
    if ruling.status == Status.PROVED or (too_dear and not options.convex):
        return found, 0.0, ruling
    fit, dual = convex_optimum(design, found, 0.0, task)
    if options.convex or (fit.misfit <= design.tolerance and fit.x.size <= found.x.size):
        return fit, 0.0, prove(design, fit, dual, task)
    return found, 0.0, bound(design, found, dual, 0.0, task) or ruling


def _penalised(design: Design, start: Fit, penalty: float, task: Task) -> tuple[Fit, float, Ruling]:
    fit, dual = convex_optimum(design, start, penalty, task)
    ruling = task.options.proving and bound(design, fit, dual, penalty, task)
    return fit, penalty, ruling or (UNPROVED if fit.x.any() else NOTHING)
