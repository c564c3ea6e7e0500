"""The fast search for a support: message passing, then exchanges of columns by least squares.

Message passing takes a few dozen products, but assumes a matrix that looks random. Where it
breaks, the same exchanges start from nothing, as orthogonal matching pursuit with removals.
"""

import math

import numpy as np

from ..task import Task
from .design import Design
from .polish import Fit, Span

_THRESHOLD = 1.5
_PASSING_STEPS = 60
_SIGNIFICANT = 2.5
_PATIENCE = 3
CLEAR_FIT = 0.05
"""A relative residual below this is taken for a noise floor, not for a search that failed."""


def sparse_fit(design: Design, task: Task) -> Fit:
    """An exact sparse fit if one is found, and otherwise the best for its number of columns."""
    support = _pass_messages(design, task)
    if task.options.is_noisy:  # The convex solver needs no more than a start.
        return Span.of(design, support).fit(design.b, rounds=1)
    fit = _exchange(design, support, task)
    if fit.misfit <= design.tolerance:
        return fit
    if is_clear(design, fit) and fit.x.size < design.shape[0] / 3:
        return fit
    greedy = _exchange(design, np.empty(0, np.intp), task)
    return min(fit, greedy, key=lambda found: _cost(design, found))


def is_clear(design: Design, fit: Fit) -> bool:
    return fit.misfit < CLEAR_FIT * float(np.linalg.norm(design.b))


def most_columns(design: Design) -> int:
    """A fit with more columns than this says nothing about whether the data is exact."""
    rows = design.shape[0]
    return max(1, rows - 1 - rows // 50)


def _pass_messages(design: Design, task: Task) -> np.ndarray:
    """The support after approximate message passing with garrote shrinkage."""
    (rows, cols), weights = design.shape, 1 / design.lengths
    x, z = np.zeros(cols), design.b
    support = np.empty(0, np.intp)
    first = lowest = float(np.linalg.norm(z)) / math.sqrt(rows)
    level, stalled, patience = first, 0, 0 if task.options.is_noisy else _PATIENCE
    # Very wide matrices need a higher threshold, or noise alone would fill the support.
    multiple = max(_THRESHOLD, math.sqrt(2 * math.log(max(1, cols / rows))) - 0.2)
    for _ in task.steps("search", _PASSING_STEPS):
        guess = x + design.rough_correlations(z) * weights
        active = np.flatnonzero(np.abs(guess) > multiple * level)
        shrink = (multiple * level / guess[active]) ** 2
        x = np.zeros(cols)
        x[active] = guess[active] * (1 - shrink)
        z = design.b - design.rough_times(x * weights) + z * ((active.size + shrink.sum()) / rows)
        level = float(np.linalg.norm(z)) / math.sqrt(rows)
        stalled = 0 if level < 0.98 * lowest else stalled + 1
        if level < lowest:
            lowest, support = level, active[shrink < 0.25]
        if stalled > patience or not first / 25 < level < 3 * first:
            break
    return support[: most_columns(design)]


def _exchange(design: Design, support: np.ndarray, task: Task) -> Fit:
    """Add the columns that best match the residual and drop the needless, while that pays."""
    best = fit = pruned(design, Span.of(design, support))
    stalled = 0
    for _ in task.steps("search", 30 + 4 * math.isqrt(design.shape[0])):
        room = min(most_columns(design), design.shape[1]) - fit.x.size
        if fit.misfit <= design.tolerance or stalled >= _PATIENCE or room <= 0:
            break
        scores = np.abs(design.rough_correlations(fit.residual / fit.misfit)) / design.lengths
        scores[fit.span.support] = -1
        count = min(room, 1 + stalled + fit.x.size // 6)
        added = np.argpartition(scores, -count)[-count:]
        last, fit = fit, pruned(design, Span.of(design, np.union1d(fit.span.support, added)))
        if _cost(design, fit) < _cost(design, best):
            best = fit
        gained = (last.misfit / max(fit.misfit, design.tolerance)) ** 2 - 1
        # Columns chosen from pure noise would gain about this much.
        chance = 2 * math.log(design.shape[1] / count) * count / (design.shape[0] - last.x.size)
        stalled = 0 if gained > chance else stalled + 1
    return best


def pruned(design: Design, span: Span) -> Fit:
    """Least squares, less the columns whose part is within the noise or the rounding."""
    fit = span.fit(design.b, rounds=2)
    keep = np.abs(fit.x) * span.own_lengths() > max(_SIGNIFICANT * fit.noise, design.tolerance / 2)
    if keep.all():
        return span.fit(design.b, fit.x, 1)
    smaller = span.subset(keep).fit(design.b)
    # Near copies of a column each look needless, and together are not.
    return fit if fit.misfit <= design.tolerance < smaller.misfit else smaller


def _cost(design: Design, fit: Fit) -> float:
    """The length of a description of b by this fit, as in the extended Bayesian criterion."""
    (rows, cols), count = design.shape, fit.x.size
    if fit.misfit <= design.tolerance:
        return -1e300 / (count + 1)
    return 2 * rows * math.log(fit.misfit) + count * math.log(rows * (cols / max(count, 1)) ** 2)
