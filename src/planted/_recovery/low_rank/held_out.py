"""Completion of noisy data: row and column offsets, and the penalty, chosen by held-out entries."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from ..._linalg.spectral import Triplets
from ...check.recovery.measurements import Entries
from .convex import Splitting
from .maps import EntryMap
from .problem import Problem
from .solve import Answer, penalised, penalty_per_noise
from .spectrum import norm_estimate

_HELD_SHARE, _MOST_HELD = 0.1, 50_000
_PATH_RATIO, _PATH_STEPS, _PATH_TOLERANCE = 0.6, 30, 3e-3
# Offsets are tried only if they alone leave less than this much of the held-out squared error.
_USEFUL_OFFSETS = 0.9


def fit_offsets(
    shape: tuple[int, int], rows: np.ndarray, cols: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Row and column effects, each shrunk by how much of its spread is chance.

    The overall mean is in the columns' offsets, so a line with no entries falls back on it.
    """
    mean = float(values.mean())
    sides, effects = (rows, cols), [np.zeros(length) for length in shape]
    counts = [np.bincount(side, minlength=n) for side, n in zip(sides, shape, strict=True)]
    for turn in range(16):
        own = 1 - turn % 2
        rest = values - mean - effects[1 - own][sides[1 - own]]
        count, used = counts[own], np.count_nonzero(counts[own])
        sums = np.bincount(sides[own], rest, shape[own])
        between = float(sums**2 @ (1 / np.maximum(count, 1)))
        within = max(0.0, float(rest @ rest) - between) / max(1, values.size - used)
        spread = max(0.0, between - used * within) / values.size
        effects[own] = sums * spread / (count * spread + within + 1e-300)
    return effects[0], effects[1] + mean


@dataclass(frozen=True)
class _Choice:
    error: float
    penalty: float
    x: Triplets | None
    offsets: bool


class _Holdout:
    """The observations, split at random."""

    def __init__(self, problem: Problem, data: Entries) -> None:
        self.problem, self.data, count = problem, data, data.b.size
        size = min(_MOST_HELD, int(_HELD_SHARE * count))
        self.held = np.zeros(count, bool)
        self.held[problem.task.rng.choice(count, size, replace=False)] = True
        self.kept = kept = ~self.held
        rows, cols, values = data.rows[kept], data.cols[kept], data.b[kept]
        self.map = EntryMap(sp.csr_array((values, (rows, cols)), shape=data.shape))
        self.centred = data.less_offsets(*fit_offsets(data.shape, rows, cols, values))
        # The noise's spectral norm grows as the root of the number of entries.
        self.growth = (count / values.size) ** 0.5

    @property
    def offsets_help(self) -> bool:
        errors = (float(np.sum(b[self.held] ** 2)) for b in (self.centred, self.data.b))
        return next(errors) < _USEFUL_OFFSETS * next(errors)

    def best(self, offsets: bool, first: float, steps: int) -> _Choice:
        """Lower the penalty from `first` until the held-out error rises."""
        b = self.centred if offsets else self.data.b
        training = replace(self.problem, map=self.map, b=b[self.kept])
        if not training.b.any():
            return _Choice(float(np.sum(b[self.held] ** 2)), first, None, offsets)
        if steps > 1:
            first = min(first, 1.2 * norm_estimate(self.map.spread(training.b), training.task.rng))
        rows, cols = self.data.rows[self.held], self.data.cols[self.held]
        splitting, path = Splitting(training), []
        for penalty in first * _PATH_RATIO ** np.arange(steps):
            splitting.run(penalty / self.growth, _PATH_TOLERANCE, 0.1)
            x = splitting.x
            misses = b[self.held] - np.einsum("ij,ij->i", x.u[rows] * x.values, x.v[cols])
            path.append(_Choice(float(misses @ misses), float(penalty), x, offsets))
            if len(path) > 1 and x.values.size and path[-1].error > 0.998 * path[-2].error:
                break
        at = min(range(len(path)), key=lambda place: path[place].error)
        if not 0 < at < len(path) - 1:
            return path[at]
        before, least, after = (choice.error for choice in path[at - 1 : at + 2])
        vertex = (before - after) / (2 * (before - 2 * least + after) or 1)
        return replace(path[at], penalty=path[at].penalty * _PATH_RATIO**vertex)


def noisy_completion(
    data: Entries, offsets: bool | None, problem: Problem, noise_estimate: float | None
) -> Answer:
    """The penalised form. `offsets` and the penalty are chosen here if they were not given."""
    scale, holdout = penalty_per_noise(problem), _Holdout(problem, data)
    options = [offsets] if offsets is not None else [False, True][: 1 + holdout.offsets_help]
    if noise_estimate is not None:
        first = 3 * max(noise_estimate, 1e-20) * scale
        choices = [holdout.best(option, first, _PATH_STEPS) for option in options]
    elif len(options) > 1:
        choices = [holdout.best(option, problem.task.given_penalty(scale), 1) for option in options]
    else:
        choices = [_Choice(0.0, problem.task.given_penalty(scale), None, options[0])]
    choice = min(choices, key=lambda choice: choice.error)
    if not choice.offsets:
        return penalised(problem, choice.penalty, choice.x)
    by_row, by_col = fit_offsets(data.shape, data.rows, data.cols, data.b)
    centred = replace(problem, b=data.less_offsets(by_row, by_col))
    stated = {"row_offsets": by_row, "col_offsets": by_col}
    return penalised(centred, choice.penalty, choice.x, stated)
