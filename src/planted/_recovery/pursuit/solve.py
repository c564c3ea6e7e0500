"""Basis pursuit from end to end: search, decide whether the data is exact, and prove."""

from dataclasses import dataclass

import numpy as np

from ..._core.referee import NOTHING, UNPROVED, Ruling
from ..._core.result import Status
from ...check.exports import padded
from ..task import Task
from .convex import convex_optimum, least_squares, nearest_exact
from .design import Design, Standardised
from .lasso import FEW_COLUMNS
from .noisy import Estimate, at_penalty, estimate, penalty_per_noise
from .passing import likely_support
from .polish import Fit, Span
from .search import convex_work, most_columns, sparse_fit
from .witness import bound, prove

_FEWEST_FOR_NOISE = 8
_DEAR_CONVEX = 2**36
"""Beyond this work, the convex program is tried only on request."""
_MOST_CONVEX_ROWS = 2**13
"""An operator's exact convex program holds as many columns as it has rows."""
_STUCK_GAP, _MOST_HELD_ENTRIES = 0.05, 2**25
_DEPTH, _OPERATOR_DEPTH = 0.04, 1e-4
"""An operator's columns are formed only once products alone have fitted the data this closely."""


@dataclass(frozen=True)
class Answer:
    """Solutions for the system's own columns.

    Attributes:
        convex: The one that the `ruling` is about.
        refit: One that is preferred to it, if any is.
        weights: Those of the entries in a standardised objective.
    """

    convex: np.ndarray
    ruling: Ruling
    exact: bool
    refit: np.ndarray | None = None
    penalty: float = 0.0
    noise: float = 0.0
    weights: np.ndarray | None = None


def solve(design: Design, task: Task) -> Answer:
    options, cols = task.options, design.shape[1]
    if np.linalg.norm(design.b) <= design.tolerance:
        return Answer(np.zeros(cols), NOTHING, True)
    with design.brief_work():
        depth = _OPERATOR_DEPTH if design.matrix_free else _DEPTH
        support, fitted = likely_support(design, task, depth)
        if design.matrix_free and (options.is_noisy or not fitted):
            found = None
        else:
            found, noisy = sparse_fit(design, support, task)
    if found is None:
        return _by_products(design, support, task)
    exact = None if options.is_noisy else _exact(design, found, noisy, task)
    return exact or _noisy(design, found.padded(cols), task)


def _exact(design: Design, found: Fit, noisy: bool, task: Task) -> Answer | None:
    """None if the data is to be taken for noisy."""
    options = task.options
    if found.misfit <= design.tolerance:
        return _as_answer(design, *_from_exact(design, found, task))
    if options.demands_exact:
        nearest_exact(design, np.zeros(design.shape[1]))  # which raises if there is none
    elif noisy or convex_work(design) > _DEAR_CONVEX or _is_inconsistent(design):
        return None
    fit, dual = convex_optimum(design, found, 0.0, task)
    telling = fit.x.size <= most_columns(design) or design.shape[0] < _FEWEST_FOR_NOISE
    if options.demands_exact or (fit.misfit <= design.tolerance and telling):
        return _as_answer(design, fit, prove(design, fit, dual, task))
    return None


def _is_inconsistent(design: Design) -> bool:
    """A tall system shows it by least squares, far sooner than the convex program would."""
    return design.shape[1] < design.freedom and least_squares(design, design.b)[1] > 0


def _as_answer(design: Design, fit: Fit, ruling: Ruling) -> Answer:
    return Answer(fit.padded(design.shape[1]), ruling, fit.misfit <= design.tolerance)


def _from_exact(design: Design, found: Fit, task: Task) -> tuple[Fit, Ruling]:
    """Prove the search's fit, or else weigh it against the convex optimum."""
    options, (rows, cols) = task.options, design.shape
    with design.brief_work():
        ruling = prove(design, found, np.zeros(rows), task)
    too_dear = options.effort.spent or convex_work(design) > _DEAR_CONVEX
    if ruling.status == Status.PROVED or (too_dear and not options.convex):
        return found, ruling
    fit, dual = convex_optimum(design, found, 0.0, task)
    if options.convex or (fit.misfit <= design.tolerance and fit.x.size <= found.x.size):
        return fit, prove(design, fit, dual, task)
    return found, bound(design, found.padded(cols), dual, 0.0, task) or ruling


def _noisy(design: Design, start: np.ndarray, task: Task) -> Answer:
    if design.system.has_lengths and not task.options.penalty:
        design = Standardised(design)
        start = start * design.weights
    with design.brief_work():
        return _bounded(design, _estimate(design, start, task), task)


def _estimate(design: Design, start: np.ndarray, task: Task) -> Estimate:
    options, per_noise = task.options, penalty_per_noise(design)
    if options.penalty or (options.noise and options.convex):
        penalty = task.given_penalty(per_noise)
        return Estimate(at_penalty(design, start, penalty, task), None, penalty / per_noise)
    return estimate(design, start, task)


def _by_products(design: Design, support: np.ndarray, task: Task) -> Answer:
    """For a large operator that message passing has not fitted."""
    options, (rows, cols) = task.options, design.shape
    scores = design.precise.correlations(design.b) / design.lengths**2
    start = padded(scores[support], support, cols)
    found = _estimate(design, start * (not options.penalty), task)
    # Columns that are much alike defeat steps along the gradient, and few cost little to form.
    stuck = found.lasso.gap > _STUCK_GAP and found.lasso.size < rows / 2
    few = 0 < found.lasso.size <= FEW_COLUMNS and not options.penalty
    if (stuck or few) and rows * cols <= _MOST_HELD_ENTRIES:
        design.matrix_free = False
        return solve(design, task)
    if options.is_noisy:
        return _bounded(design, found, task)
    x = found.lasso.x if found.refit is None else found.refit
    is_close = found.noise * rows**0.5 <= _OPERATOR_DEPTH * np.linalg.norm(design.b)
    if is_close and design.system.can_hold(int(np.count_nonzero(x))):
        fit, noisy = sparse_fit(design, np.flatnonzero(x), task)
        if exact := _exact(design, fit, noisy, task):
            return exact
    if not options.demands_exact:
        return _bounded(design, found, task)
    if rows <= _MOST_CONVEX_ROWS:
        fit = Span.of(design, np.flatnonzero(x)[: most_columns(design)]).fit(design.b)
        if exact := _exact(design, fit, False, task):
            return exact
    x = nearest_exact(design, x)
    is_exact = np.linalg.norm(design.b - design.precise.times(x)) <= design.tolerance
    ruling = options.proving and bound(design, x, found.lasso.dual, 0.0, task, by_products=True)
    return Answer(x, ruling or UNPROVED, bool(is_exact))


def _bounded(design: Design, found: Estimate, task: Task) -> Answer:
    lasso, refit = found.lasso, None if task.options.convex else found.refit
    flags = {
        "refitted": refit is not None,
        "by_products": design.matrix_free and lasso.size > FEW_COLUMNS,
    }
    ruling = task.options.proving and bound(
        design, lasso.x, lasso.dual, lasso.penalty, task, **flags
    )
    return Answer(
        design.as_given(lasso.x),
        ruling or (UNPROVED if lasso.size else NOTHING),
        False,
        None if refit is None else design.as_given(refit),
        lasso.penalty,
        found.noise,
        design.weights,
    )
