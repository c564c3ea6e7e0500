"""The convex optimum: minimise ‖x‖₁ + ‖Ax - b‖²/2τ, or subject to Ax = b at τ = 0.

This is the proximal point method, with each step solved through its dual by semismooth Newton (Li,
Sun and Toh, 2018). Ties and dependent columns are no trouble to it. After each step the optimality
conditions are solved on the current support, which ends the run at full accuracy.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsmr

from ...check.recovery import gram
from ..task import Task, inconsistent
from .design import Design
from .polish import Fit, Span

_OUTER_STEPS, _NEWTON_STEPS = 30, 40
_GROWTH, _LONGEST_STEP = 5, 1e8
_PIVOTS = 20
_GAP = 1e-10


def convex_optimum(
    design: Design, start: Fit, penalty: float, task: Task
) -> tuple[Fit, np.ndarray]:
    """The best solution that was reached from this one, and its dual."""
    if penalty and _is_zero_optimal(design, penalty):
        return Span.of(design, np.empty(0, np.intp)).fit(design.b), design.b / penalty
    if penalty and (found := _by_pivoting(design, start, penalty, task)):
        return found
    x, y = start.padded(design.shape[1]), np.zeros(design.shape[0])
    if penalty:
        y = start.span.matched(start.residual / penalty, np.sign(start.x), 1)
    correlations = design.precise.correlations(y)
    if (peak := float(np.abs(correlations).max())) > 2:
        y, correlations = y / peak, correlations / peak
    length = design.typical_length
    first = float(np.linalg.norm(design.b)) / (length * design.shape[0] ** 0.5)
    step = min(first, 10 * penalty / length**2) if penalty else first
    best, least = (start, y), np.inf
    for _ in task.steps("lasso" if penalty else "convex", _OUTER_STEPS):
        x, y, correlations, span = _proximal_step(design, x, y, correlations, step, penalty, task)
        fit, dual = _on_support(design, span, x[span.support], y, penalty)
        if (gap := _gap(design, fit, dual, penalty)) <= least:
            best, least = (fit, dual), gap
        if gap <= max(_GAP, 0 if penalty else design.system.level):
            break
        step = min(step * _GROWTH, first * _LONGEST_STEP)
    return best


def _is_zero_optimal(design: Design, penalty: float) -> bool:
    return all(
        np.abs(products.correlations(design.b)).max() <= limit
        for products, limit in ((design.rough, 1.01 * penalty), (design.precise, penalty))
    )


def _by_pivoting(
    design: Design, start: Fit, penalty: float, task: Task
) -> tuple[Fit, np.ndarray] | None:
    """Solve on a support, drop wrong signs, add violators, and repeat. Fast, but it can cycle."""
    span, signs = start.span, np.sign(start.x)
    products = design.rough
    for _ in task.steps("lasso", _PIVOTS):
        x = span.solve(span.columns.T @ design.b - penalty * signs)
        correlations = products.correlations((design.b - span.columns @ x) / penalty)
        right = x * signs > 0
        correlations[span.support] = 0
        over = np.flatnonzero(np.abs(correlations) > 1)
        if right.all() and not over.size:
            fit, y = _on_support(design, span, x, np.empty(0), penalty)
            if _gap(design, fit, y, penalty) <= _GAP:
                return fit, y
            if products is design.precise:
                break
            products = design.precise  # A rough product has hidden a violator.
            continue
        kept = span.support[right]
        room = min(20 + kept.size // 2, (design.shape[0] - kept.size) // 4)
        if room < 1:
            break
        added = over[np.argsort(-np.abs(correlations[over]))[:room]]
        support = np.concatenate([kept, added])
        order = np.argsort(support)
        signs = np.concatenate([signs[right], np.sign(correlations[added])])[order]
        span = Span.of(design, support[order])
    return None


def shrunk(values: np.ndarray, level: float | np.ndarray) -> np.ndarray:
    return values - np.clip(values, -level, level)


def _proximal_step(
    design: Design,
    anchor: np.ndarray,
    y: np.ndarray,
    correlations: np.ndarray,
    step: float,
    penalty: float,
    task: Task,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Span]:
    """Maximise bᵀy - τ‖y‖²/2 - ‖x‖²/2t, where x is anchor + tAᵀy shrunk by t."""
    length = design.typical_length
    for count in task.steps("lasso" if penalty else "convex", _NEWTON_STEPS):
        inner = anchor + step * correlations
        x = shrunk(inner, step)
        active = np.flatnonzero(x)
        narrow = active.size <= len(y)
        columns, products = design.columns(active) if narrow else (design.fetch(active), None)
        slope = design.b - penalty * y - columns @ x[active]
        size = float(np.linalg.norm(slope))
        enough = max(0.1 * length * float(np.linalg.norm(x - anchor)), design.tolerance / 100)
        if size <= enough * (1 if count else 1e-3) or count == _NEWTON_STEPS - 1:
            break
        # Damping in proportion to the slope limits the move where no column is active yet.
        shift = (penalty + 0.1 * size * length) / step + 1e-13 * length**2
        if products is not None:
            span = Span(active, columns, products, shift)
            direction = slope - columns @ span.solve(columns.T @ slope)
            direction /= shift * step
        else:
            direction = np.linalg.solve(gram(columns.T) + shift * np.eye(len(y)), slope) / step
        turn = design.precise.correlations(direction)
        gain = float(direction @ (design.b - penalty * y))
        distance = _line_search(inner, turn, step, gain, penalty * float(direction @ direction))
        y, correlations = y + distance * direction, correlations + distance * turn
    return (
        x,
        y,
        correlations,
        Span(active, columns, gram(columns) if products is None else products),
    )


def _line_search(
    inner: np.ndarray, turn: np.ndarray, step: float, gain: float, bend: float
) -> float:
    """The root of a falling, piecewise linear slope, by safeguarded Newton steps."""
    low, high, distance = 0.0, 16.0, 1.0
    for _ in range(20):
        x = shrunk(inner + (distance * step) * turn, step)
        slope = gain - distance * bend - float(turn @ x)
        low, high = (distance, high) if slope > 0 else (low, distance)
        moving = turn[x != 0]
        guess = distance + slope / (bend + step * float(moving @ moving) + 1e-300)
        if abs(guess - distance) <= 0.01 * distance:
            return guess
        distance = guess if low < guess < high else (low + high) / 2
    return low


def _on_support(
    design: Design, span: Span, x: np.ndarray, y: np.ndarray, penalty: float
) -> tuple[Fit, np.ndarray]:
    """Solve the optimality conditions as if this support and its signs were right."""
    if penalty:
        signs, residual = np.sign(x), design.b - span.columns @ x
        for _ in range(2):
            x = x + span.solve(span.columns.T @ residual - penalty * signs)
            residual = design.b - span.columns @ x
        return Fit(span, x, residual), span.matched(residual / penalty, signs, 1)
    fit = span.fit(design.b, x)
    keep = np.abs(fit.x) * design.lengths[span.support] > design.tolerance / 2
    if not keep.all():
        smaller = span.subset(keep).fit(design.b, fit.x[keep])
        fit = smaller if smaller.misfit <= design.tolerance else fit
    return fit, fit.span.matched(y, np.sign(fit.x))


def _gap(design: Design, fit: Fit, y: np.ndarray, penalty: float) -> float:
    if not penalty and fit.misfit > design.tolerance:
        return 1e10 * (1 + fit.misfit)
    y = y / max(1.0, float(np.abs(design.precise.correlations(y)).max()))
    objective = float(np.abs(fit.x).sum()) + (fit.misfit**2 / (2 * penalty) if penalty else 0)
    return 1 - float(design.b @ y - penalty / 2 * (y @ y)) / objective


def least_squares(design: Design, b: np.ndarray) -> tuple[np.ndarray, float]:
    """On all the columns, and its misfit if that is known to be above rounding level, or else 0."""
    weights = 1 / design.lengths
    balanced = LinearOperator(
        design.shape,
        matvec=lambda x: design.precise.times(x * weights),
        rmatvec=lambda y: design.precise.correlations(y) * weights,
        dtype=np.float64,
    )
    steps = 100 + 4 * min(design.shape)
    x, outcome, _, misfit, *_ = lsmr(balanced, b, 0, 1e-14, 1e-14, 1e14, steps)
    reached_least_squares = outcome in (0, 2, 5)
    return x * weights, misfit if reached_least_squares and misfit > 2 * design.tolerance else 0.0


def nearest_exact(design: Design, x: np.ndarray) -> np.ndarray:
    """The exact fit that is nearest to x. Raises if there is none."""
    step, misfit = least_squares(design, design.b - design.precise.times(x))
    if misfit:
        raise inconsistent(misfit / float(np.linalg.norm(design.b)))
    return x + step
