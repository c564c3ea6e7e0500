"""The fast search for a support: message passing, then exchanges of columns by least squares.

Where message passing breaks, the same exchanges start from nothing, as orthogonal matching pursuit
(Pati, Rezaiifar and Krishnaprasad, 1993) with removals.
"""

import math

import numpy as np

from ..task import Task
from .design import Design
from .passing import meets_noise
from .polish import Fit, Span

_SIGNIFICANT = 2.5
_MOST_STALLS = 3
# Up to the first, the convex program is always tried before data is called noisy. Up to the second,
# a clear fit is not enough to rule it out.
_TINY_CONVEX, _CHEAP_CONVEX = 2**22, 2**28
_CLEAR_FIT = 0.05
"""A relative residual below this is taken for a noise floor, not for a search that failed."""


def sparse_fit(design: Design, support: np.ndarray, task: Task) -> tuple[Fit, bool]:
    """An exact sparse fit, or else the best for its size; and whether the data is plainly noisy."""
    support = support[: most_columns(design)]
    if task.options.is_noisy:  # The convex solver needs no more than a start.
        return Span.of(design, support).fit(design.b, rounds=1), True
    fit = _exchange(design, support, task)
    if fit.misfit <= design.tolerance:
        return fit, False
    large = convex_work(design) > _CHEAP_CONVEX
    if _is_clear(design, fit) and fit.x.size < design.shape[0] / 3:
        return fit, large or _passing_ends_at_noise(design, task)
    if _passing_ends_at_noise(design, task):
        return fit, True
    greedy = _exchange(design, np.empty(0, np.intp), task)
    fit = min(fit, greedy, key=lambda found: _cost(design, found))
    return fit, large and _is_clear(design, fit)


def _passing_ends_at_noise(design: Design, task: Task) -> bool:
    worthwhile = convex_work(design) > _TINY_CONVEX and not task.options.demands_exact
    return worthwhile and meets_noise(design, task)


def convex_work(design: Design) -> int:
    """m²n, which the convex program's cost follows."""
    return design.shape[0] ** 2 * design.shape[1]


def _is_clear(design: Design, fit: Fit) -> bool:
    return fit.misfit < _CLEAR_FIT * float(np.linalg.norm(design.b))


def most_columns(design: Design) -> int:
    """A fit with more columns than this says nothing about whether the data is exact."""
    rows = design.freedom
    return max(1, rows - 1 - rows // 50)


def _exchange(design: Design, support: np.ndarray, task: Task) -> Fit:
    """Add the columns that best match the residual and drop the needless, while that pays."""
    best = fit = _pruned(design, Span.of(design, support))
    stalled = 0
    for _ in task.steps("search", 30 + 4 * math.isqrt(design.shape[0])):
        room = min(most_columns(design), design.shape[1]) - fit.x.size
        if fit.misfit <= design.tolerance or stalled >= _MOST_STALLS or room <= 0:
            break
        scores = np.abs(design.rough.correlations(fit.residual / fit.misfit)) / design.lengths
        scores[fit.span.support] = -1
        count = min(room, 1 + stalled + fit.x.size // 6)
        added = np.argpartition(scores, -count)[-count:]
        last, fit = fit, _pruned(design, Span.of(design, np.union1d(fit.span.support, added)))
        if _cost(design, fit) < _cost(design, best):
            best = fit
        gained = (last.misfit / max(fit.misfit, design.tolerance)) ** 2 - 1
        # Columns chosen from pure noise would gain about this much.
        chance = 2 * math.log(design.shape[1] / count) * count / (design.shape[0] - last.x.size)
        stalled = 0 if gained > chance else stalled + 1
    return best


def _pruned(design: Design, span: Span) -> Fit:
    """Least squares, less the columns whose part is within the noise or the rounding."""
    fit = span.fit(design.b, rounds=2)
    keep = np.abs(fit.x) * span.own_lengths() > max(_SIGNIFICANT * fit.noise, design.tolerance / 2)
    if keep.all():
        return span.fit(design.b, fit.x, 1)
    smaller = span.subset(keep).fit(design.b)
    # Near copies of a column each look needless, and together are not.
    return fit if fit.misfit <= design.tolerance < smaller.misfit else smaller


def _cost(design: Design, fit: Fit) -> float:
    """The description length of b by this fit, as in Chen and Chen's extended BIC (2008)."""
    (rows, cols), count = design.shape, fit.x.size
    if fit.misfit <= design.tolerance:
        return -1e300 / (count + 1)
    return 2 * rows * math.log(fit.misfit) + count * math.log(rows * (cols / max(count, 1)) ** 2)
