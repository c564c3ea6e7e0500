"""Basis pursuit from end to end: search, decide whether the data is exact, and prove."""

import math

import numpy as np

from ..._core.result import Status
from ..._linalg.excess_search import Excess, least_excess
from ...check.recovery.claim import Claim
from ..referee import NOTHING, UNPROVED, Ruling
from ..task import Task
from .convex import convex_optimum, require_consistent
from .design import Design
from .polish import Fit, Span
from .search import is_clear, most_columns, sparse_fit

_WITNESS_STEPS = 400
_FEWEST_FOR_NOISE = 8
# In m²n: up to the first, the convex program is always tried before data is called noisy. Beyond
# the second, it is tried only on request.
_CHEAP_CONVEX, _DEAR_CONVEX = 2**28, 2**36


def penalty_per_noise(design: Design) -> float:
    """About the largest correlation of a column with noise of unit deviation."""
    return design.typical_length * math.sqrt(2 * math.log(max(2, design.shape[1])))


def solve(design: Design, task: Task) -> tuple[Fit, float, Ruling]:
    """The solution, the penalty at which it stands, and what the checker grants."""
    options, (rows, cols) = task.options, design.shape
    if not design.b.any():
        return Span.of(design, np.empty(0, np.intp)).fit(design.b), 0.0, NOTHING
    found = sparse_fit(design, task)
    if options.is_noisy:
        return _penalised(design, found, task.given_penalty(penalty_per_noise(design)), task)
    if found.misfit <= design.tolerance:
        return _from_exact(design, found, task)
    if options.demands_exact:
        require_consistent(design)
    affordable = _CHEAP_CONVEX if is_clear(design, found) else _DEAR_CONVEX
    if options.demands_exact or rows * rows * cols <= affordable:
        fit, dual = convex_optimum(design, found, 0.0, task)
        telling = fit.x.size <= most_columns(design) or rows < _FEWEST_FOR_NOISE
        if options.demands_exact or (fit.misfit <= design.tolerance and telling):
            return fit, 0.0, _prove(design, fit, dual, task)
    return _penalised(design, found, found.noise * penalty_per_noise(design), task)


def _from_exact(design: Design, found: Fit, task: Task) -> tuple[Fit, float, Ruling]:
    """Prove the search's fit, or else weigh it against the convex optimum."""
    options, (rows, cols) = task.options, design.shape
    ruling = _prove(design, found, np.zeros(rows), task)
    too_dear = options.effort.spent or rows * rows * cols > _DEAR_CONVEX
    if ruling.status == Status.PROVED or (too_dear and not options.convex):
        return found, 0.0, ruling
    fit, dual = convex_optimum(design, found, 0.0, task)
    if options.convex or (fit.misfit <= design.tolerance and fit.x.size <= found.x.size):
        return fit, 0.0, _prove(design, fit, dual, task)
    return found, 0.0, _certify(design, found, dual, False, 0.0, task) or ruling


def _penalised(design: Design, start: Fit, penalty: float, task: Task) -> tuple[Fit, float, Ruling]:
    if np.abs(design.system.correlations(design.b)).max() <= penalty:
        return start.span.subset(np.zeros(start.x.size, bool)).fit(design.b), penalty, NOTHING
    fit, dual = convex_optimum(design, start, penalty, task)
    ruling = task.options.proving and _certify(design, fit, dual, False, penalty, task)
    return fit, penalty, ruling or UNPROVED


def _prove(design: Design, fit: Fit, hint: np.ndarray, task: Task) -> Ruling:
    """Look for a dual that is below 1 off the support. The best that is found still gives a gap."""
    if not task.options.proving or fit.misfit > design.tolerance:
        return UNPROVED
    span, signs = fit.span, np.sign(fit.x)

    def excess(y: np.ndarray, rho: float) -> Excess:
        correlations = design.rough_correlations(y).astype(np.float64)
        correlations[span.support] = 0
        over = correlations - np.clip(correlations, -rho, rho)
        peak = float(np.abs(correlations).max())
        return Excess(peak, float(over @ over) / 2, lambda: design.rough_times(over))

    y, peak = least_excess(
        span.matched(hint, signs, 1),
        excess,
        lambda gradient: span.matched(gradient, 0.0, 1),
        task.proof_steps(_WITNESS_STEPS),
    )
    y = span.matched(y, signs)
    ruling = peak < 1 + 1e-6 and _certify(design, fit, y, True, 0.0, task)
    return ruling or _certify(design, fit, hint if hint.any() else y, False, 0.0, task) or UNPROVED


def _certify(
    design: Design, fit: Fit, y: np.ndarray, proved: bool, penalty: float, task: Task
) -> Ruling | None:
    nonzero = fit.x != 0
    arrays = {"support": fit.span.support[nonzero].astype(np.int64), "x": fit.x[nonzero], "y": y}
    return task.referee.submit(Claim(proved, penalty, design.norm_bound), arrays)
