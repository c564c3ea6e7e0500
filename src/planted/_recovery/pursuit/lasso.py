"""The lasso at one penalty: by Newton steps where columns can be held, and else by products alone.

The second is FISTA (Beck and Teboulle, 2009) with restarts (O'Donoghue and Candès, 2015). Its
memory is a few vectors.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..task import Task
from .convex import convex_optimum, shrunk
from .design import Design
from .polish import Fit, Span

FEW_COLUMNS = 256
"""An operator's column costs a product, so only this many are formed for noisy data."""


@dataclass(frozen=True)
class Lasso:
    """A solution with all its entries, a dual, and their gap if it is above rounding level."""

    penalty: float
    x: np.ndarray
    residual: np.ndarray
    dual: np.ndarray
    gap: float = 0.0

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.x))


def by_newton(design: Design, start: np.ndarray, penalty: float, task: Task) -> Lasso:
    """To full accuracy."""
    span = Span.of(design, np.flatnonzero(start))
    x = start[span.support]
    fit, dual = convex_optimum(design, Fit(span, x, design.b - span.columns @ x), penalty, task)
    return Lasso(penalty, fit.padded(start.size), fit.residual, dual)


class Descent:
    """Keeps its place and its step from one penalty to the next. A step costs two products."""

    def __init__(self, design: Design, start: np.ndarray, task: Task) -> None:
        self.design, self.task, self.x = design, task, start
        self.residual, self.correlations = design.precise.residual(design.b, start)
        self._curvature = 1.0

    def to(self, penalty: float, gap: float, most_steps: int) -> Lasso:
        """Stops at this duality gap, or after so many steps."""
        design, momentum = self.design, 1.0
        squares = design.lengths**2
        x, residual, correlations = self.x, self.residual, self.correlations
        for _ in self.task.steps("lasso", most_steps):
            if self._gap(penalty) <= gap:
                break
            steps = 1 / (self._curvature * squares)
            new = shrunk(x + steps * correlations, steps * penalty)
            new_residual = design.b - design.precise.times(new)
            move, change = new - x, new_residual - residual
            met = float(change @ change) / (float(move @ (move * squares)) or 1.0)
            if met > self._curvature and np.linalg.norm(change) > design.tolerance / 100:
                self._curvature = 1.1 * met
                continue
            self._curvature = max(0.95 * self._curvature, 1.1 * met, 1e-3)
            momentum = 1.0 if move @ ((new - self.x) * squares) < 0 else momentum
            last, momentum = momentum, (1 + math.sqrt(1 + 4 * momentum**2)) / 2
            # The residual and its correlations are linear in x, so they move with it for nothing.
            before = self.x, self.residual, self.correlations
            after = new, new_residual, design.precise.correlations(new_residual)
            self.x, self.residual, self.correlations = after
            x, residual, correlations = (
                now + (last - 1) / momentum * (now - old)
                for now, old in zip(after, before, strict=True)
            )
        return Lasso(penalty, self.x, self.residual, self._dual(penalty), self._gap(penalty))

    def _dual(self, penalty: float) -> np.ndarray:
        return self.residual / max(penalty, float(np.abs(self.correlations).max()))

    def _gap(self, penalty: float) -> float:
        y = self._dual(penalty)
        objective = np.abs(self.x).sum() + self.residual @ self.residual / (2 * penalty)
        return float(1 - (self.design.b @ y - penalty / 2 * (y @ y)) / objective)
