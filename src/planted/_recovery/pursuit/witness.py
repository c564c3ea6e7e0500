"""Duals for a sparse vector: one that proves it optimal, or one that bounds the gap.

The condition for a proof is that of Fuchs (2004).
"""

import numpy as np

from ..._core.referee import UNPROVED, Ruling
from ..._core.result import Status
from ..._linalg.excess_search import Excess, least_excess
from ..referee import submit_fit
from ..task import Task
from .design import Design
from .polish import Fit

_STEPS = 400
_ROUGH_REACH = 0.998
"""Nearer to 1 than this, the errors of rough products would matter."""


def prove(design: Design, fit: Fit, hint: np.ndarray, task: Task) -> Ruling:
    """Look for a dual that is below 1 off the support. The best that is found still gives a gap."""
    if not task.options.proving or fit.misfit > design.tolerance:
        return UNPROVED
    span, signs = fit.span, np.sign(fit.x)

    def excess(y: np.ndarray, rho: float) -> Excess:
        products = design.rough if rho < _ROUGH_REACH else design.precise
        correlations = products.correlations(y).astype(np.float64)
        correlations[span.support] = 0
        over = correlations - np.clip(correlations, -rho, rho)
        peak = float(np.abs(correlations).max())
        return Excess(peak, float(over @ over) / 2, lambda: design.rough.times(over))

    y, peak = least_excess(
        span.matched(hint, signs, 1),
        excess,
        lambda gradient: span.matched(gradient, 0.0, 1),
        task.proof_steps(_STEPS),
    )
    y = span.matched(y, signs)
    x = fit.padded(design.shape[1])
    if peak < 1 + 1e-6 and (ruling := _submit(design, x, y, Status.PROVED, 0.0, task)):
        return ruling
    return bound(design, x, hint if hint.any() else y, 0.0, task) or UNPROVED


def bound(
    design: Design, x: np.ndarray, y: np.ndarray, penalty: float, task: Task, **flags: bool
) -> Ruling | None:
    """The gap that any dual gives."""
    status = Status.BOUNDED if x.any() else Status.NOTHING
    return _submit(design, x, y, status, penalty, task, **flags)


def _submit(
    design: Design,
    x: np.ndarray,
    y: np.ndarray,
    status: Status,
    penalty: float,
    task: Task,
    **flags: bool,
) -> Ruling | None:
    x, support = design.as_given(x), np.flatnonzero(x).astype(np.int64)
    arrays = {"support": support, "x": x[support], "y": y}
    if design.centred:
        arrays |= {"y": y - y.mean(), "intercept": np.array([design.intercept(x)])}
    flags["standardised"] = design.weights is not None
    return submit_fit(task.referee, arrays, status, penalty, design.norm_bound, None, **flags)
