"""The fast search: Gauss-Newton steps on matrices of one rank, which grows when they stall.

New directions are the residual's singular vectors that stand above what the same residual gives
with random signs. So the rank need not be known, and small singular values are found once the
large ones are out of the way.
"""

import numpy as np

from ..._linalg.operators import LowRank
from ..._linalg.spectral import Triplets, low_rank_triplets
from .problem import Fit, Problem
from .spectrum import Spectrum, Sum, factors, leading, norm_estimate, zero

_STEPS, _POLISH_STEPS, _CG_STEPS = 300, 30, 60
_STALL, _SLOW_STALL = 0.7, 0.93
_ACCURACY = 2e-14
_ABOVE_CHANCE = 1.2
_CLIFF = 8
_AMPLE = 3.5
"""Measurements for each parameter, below which the search is slower and can overshoot."""
# After this much arithmetic, the rank grows only while that removes a quarter of the residual.
_PATIENT_WORK, _WORTHWHILE = 5e8, 0.75
_OVERHEAD = 5e4


class Search:
    """Looks for an exact fit with fewer parameters than measurements.

    Attributes:
        closest: Of the fits that stalled, the best for its number of parameters.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.rng = problem, problem.task.rng
        self.closest: Fit | None = None
        # In robust PCA the convex program is the better remedy for a search that is going badly.
        self._work = _PATIENT_WORK * 0.95 if problem.lam else 0.0

    @property
    def noise(self) -> float:
        """The deviation of one measurement, if there was no exact fit."""
        fit = self.closest
        return 0.0 if fit is None else fit.misfit * (fit.clean.count / max(1, fit.spare)) ** 0.5

    def run(self) -> Fit | None:
        fit = self.problem.fit(zero(self.problem.map.shape))
        stalled, before_growth = True, np.inf
        for _ in self.problem.task.steps("search", _STEPS):
            if self._is_finished(fit, stalled):
                return self._lowest(self._finished(fit))
            if stalled:
                self.closest = min(fit, self.closest or fit, key=_prediction_error)
                patient = self._work < _PATIENT_WORK or fit.misfit < _WORTHWHILE * before_growth
                before_growth = fit.misfit
                if not patient or (grown := self._grown(fit)) is None:
                    return None
                fit = grown
            last, fit = fit, self._step(fit)
            scarce = _AMPLE * fit.clean.freedom(fit.rank + 1) > fit.clean.count
            slow = scarce and self._work < _PATIENT_WORK / 10
            stalled = not fit.misfit < (_SLOW_STALL if slow else _STALL) * last.misfit
        return None

    def _lowest(self, fit: Fit) -> Fit:
        """With few measurements, a part that they hardly see can hide a fit of lower rank."""
        while fit.rank > 1 and not self.problem.lam:
            x, clean = fit.x, fit.clean
            if clean.freedom(fit.rank) < clean.count / _AMPLE:
                break
            seen = [
                np.linalg.norm(clean.measure(x.u[:, [k]], x.v[:, [k]])) for k in range(fit.rank)
            ]
            keep = np.arange(fit.rank) != np.argmin(seen * x.values)
            lower = self.polish(Triplets(x.u[:, keep], x.values[keep], x.v[:, keep]), 5)
            if lower is None:
                break
            fit = lower
        return fit

    def polish(self, x: Triplets, patience: int = 1) -> Fit | None:
        """The exact fit near x, at no higher a rank, if there is one."""
        fit, stalls = self.problem.fit(x), 0
        for _ in self.problem.task.steps("polish", _POLISH_STEPS):
            if self._is_finished(fit, stalls > 0):
                return self._finished(fit)
            if stalls > patience or not fit.rank:
                break
            last, fit = fit, self._step(fit)
            stalls = 0 if fit.misfit < _STALL * last.misfit else stalls + 1
        return None

    def _is_finished(self, fit: Fit, stalled: bool) -> bool:
        return fit.misfit <= _ACCURACY * fit.scale or (stalled and self.problem.is_exact(fit))

    def _finished(self, fit: Fit) -> Fit:
        return self.problem.settled(fit.x) if self.problem.lam else fit

    def _grown(self, fit: Fit) -> Fit | None:
        clean, most = fit.clean, min(fit.clean.shape)
        ranks = range(fit.rank + 1, most + 1)
        allowed = 0.98 * clean.count if fit.rank else clean.count + 1
        room = int(np.searchsorted([clean.freedom(rank) for rank in ranks[:256]], allowed))
        if not room:
            return None
        residual = (fit.residual / fit.misfit).astype(np.float32)
        signs = self.rng.integers(0, 2, residual.size, np.int8) * np.int8(2) - np.int8(1)
        level = _ABOVE_CHANCE * norm_estimate(clean.spread(residual * signs), self.rng)
        found = Spectrum(self.rng).all_above(Sum(clean.spread(residual)), level, 4, 16)
        count = min(room, max(1, int(np.count_nonzero(found.values > level))))
        new = factors(leading(found, count)).astype(np.float64)
        image = clean.measure(new.left, new.right)
        if not (energy := float(image @ image)):
            return None
        x = low_rank_triplets(factors(fit.x) + new.scaled(float(image @ fit.residual) / energy))
        self._work += 10 * clean.cost * 16
        return self.problem.fit(x)

    def _step(self, fit: Fit) -> Fit:
        x, rows = fit.x, len(fit.x.u)
        relative = max(fit.misfit / fit.scale, 1e-20)
        tolerance = min(0.1, max(relative, 0.1 * _ACCURACY / relative))
        most = _CG_STEPS // 3 if self.problem.lam else _CG_STEPS
        tangent = fit.clean.tangent(x.u, x.v)
        step = tangent.solve(tangent.backward(fit.residual), tolerance, most)
        self._work += (tangent.products + 3) * (fit.clean.cost * (fit.rank + 4) + _OVERHEAD)
        for length in (1, 0.4, 0.1):
            moved = LowRank(x.u * x.values + length * step[:rows], x.v)
            moved += LowRank(x.u, length * step[rows:])
            trial = self.problem.fit(leading(low_rank_triplets(moved), fit.rank))
            if trial.misfit < fit.misfit:
                return self._pruned(trial)
        return fit

    def _pruned(self, fit: Fit) -> Fit:
        """Drop singular values below a cliff, if they explain little more than the residual."""
        values = fit.x.values
        if values.size < 2:
            return fit
        rank = int(np.argmax(values[:-1] / values[1:])) + 1
        share = float(values[rank] / np.linalg.norm(values))
        floor = max(fit.misfit / fit.scale, self.problem.level / 8)
        if values[rank - 1] < _CLIFF * values[rank] or share > 1000 * floor:
            return fit
        smaller = self.problem.fit(leading(fit.x, rank))
        # On the way to an exact fit a surplus falls with the residual, and a true part does not.
        return smaller if smaller.misfit <= 4 * floor * fit.scale and share < 1e-4 else fit


def _prediction_error(fit: Fit) -> float:
    """Generalised cross-validation, with a power more, since each rank is the best of many."""
    return fit.misfit**2 * (fit.clean.count / max(1, fit.spare)) ** 3
