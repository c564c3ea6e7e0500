"""Gauss-Newton steps on the matrices of one rank, which take a close fit to an exact one."""

from dataclasses import replace

import numpy as np

from ..._linalg.operators import LowRank
from ..._linalg.spectral import Triplets, dense_triplets, low_rank_triplets
from .convex import TOLERANCE
from .problem import Fit, Problem
from .spectrum import Sum, factors, leading
from .vectors import Vector, copied

STALL = 0.7
"""A step that leaves this share of the residual has stalled."""

_STEPS, _CG_STEPS = 30, 60
_ACCURACY = 2e-14
_RANK_DROP = 8
_OVERHEAD = 5e4
_MOST_DENSE_ENTRIES = 2**22


def polish(problem: Problem, x: Triplets, most_stalls: int = 1) -> Fit | None:
    """The exact fit near x, at no higher a rank, if there is one."""
    fit, stalls = problem.fit(x), 0
    for _ in problem.task.steps("polish", _STEPS):
        if exact := finished(problem, fit, stalls > 0):
            return exact
        if stalls > most_stalls or not fit.rank:
            break
        last, (fit, _) = fit, newton_step(problem, fit)
        stalls = 0 if fit.misfit < STALL * last.misfit else stalls + 1
    return None


def finished(problem: Problem, fit: Fit, stalled: bool) -> Fit | None:
    """The fit in its final form, if it is exact and more steps would not improve it."""
    if fit.misfit <= _ACCURACY * fit.scale or (stalled and problem.is_exact(fit)):
        return problem.settled(fit.x) if problem.lam else fit
    return None


def newton_step(problem: Problem, fit: Fit) -> tuple[Fit, float]:
    """A better fit, or else the same one, and the arithmetic that it took."""
    x, rows = fit.x, len(fit.x.u)
    relative = max(fit.misfit / fit.scale, 1e-20)
    tolerance = min(0.1, max(relative, 0.1 * _ACCURACY / relative))
    most = _CG_STEPS // 3 if problem.lam else _CG_STEPS
    tangent = fit.clean.tangent(x.u, x.v)
    step = tangent.solve(tangent.backward(fit.residual), tolerance, most)
    work = (tangent.products + 3) * (fit.clean.cost * (fit.rank + 4) + _OVERHEAD)
    for length in (1, 0.4, 0.1):
        moved = LowRank(x.u * x.values + length * step[:rows], x.v)
        moved += LowRank(x.u, length * step[rows:])
        trial = problem.fit(leading(low_rank_triplets(moved), fit.rank))
        if trial.misfit < fit.misfit:
            return _pruned(problem, trial), work
    return fit, work


def _pruned(problem: Problem, fit: Fit) -> Fit:
    """Cut the singular values at their largest drop, if the rest explain little."""
    values = fit.x.values
    if values.size < 2:
        return fit
    rank = int(np.argmax(values[:-1] / values[1:])) + 1
    share = float(values[rank] / np.linalg.norm(values))
    floor = max(fit.misfit / fit.scale, problem.level / 8)
    if values[rank - 1] < _RANK_DROP * values[rank] or share > 1000 * floor or share >= 1e-4:
        return fit
    smaller = problem.fit(leading(fit.x, rank))
    # On the way to an exact fit a surplus falls with the residual, and a true part does not.
    return smaller if smaller.misfit <= 4 * floor * fit.scale else fit


def nearest_exact(problem: Problem, x: Triplets, y: Vector) -> Fit | None:
    """An exact fit near an approximate optimum with the dual y, of whatever rank that takes."""
    if problem.lam:
        # Fit the entries that the dual calls clean, so that the sparse part has true zeros.
        clean = problem.grid.only(abs(y) < problem.lam)
        plain = replace(problem, map=clean, b=clean.restricted(copied(problem.b)), lam=None)
        fit = polish(plain, x)
        no_worse = fit and problem.objective(fit.x) <= problem.objective(x) * (1 + 100 * TOLERANCE)
        return problem.settled(fit.x if fit and no_worse else x)
    fit = polish(problem, x)
    if fit is None and np.prod(problem.map.shape) <= _MOST_DENSE_ENTRIES:
        for _ in range(2):
            correction = problem.map.spread(problem.map.resolve(problem.residual(x), 1, 0))
            x = dense_triplets(Sum(correction, factors(x)).to_dense())
        fit = problem.fit(leading(x, int(np.count_nonzero(x.values > 1e-15 * x.top))))
    return fit if fit and problem.is_exact(fit) else None
