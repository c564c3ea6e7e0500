"""Approximate message passing (Donoho, Maleki and Montanari, 2009).

It takes a few dozen products, but assumes a matrix that looks random, and otherwise diverges.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ..task import Task
from .design import Design

_THRESHOLD = 1.5
_SEARCH_STEPS, _PROBE_STEPS = 60, 100
_MOST_STALLS = 3
_CERTAIN = 3.5
# At rest, the level keeps to the first for several steps, and the residual to the second for one.
_RESTING_STEPS, _LEVEL_CHANGE, _RESIDUAL_CHANGE = 6, 0.015, 0.05
_NEAR_LIMIT = 0.6
"""With this share of the entries that can be recovered, a slow success can look like rest."""

_Shrinkage = Callable[[np.ndarray], tuple[np.ndarray, float]]
"""From thresholds over sizes, to the shares of those entries that are kept and the total slope."""


class _Message(NamedTuple):
    """The corrected residual, its root mean square, and the entries' sizes over that."""

    residual: np.ndarray
    level: float
    scores: np.ndarray


def _garrote(ratios: np.ndarray) -> tuple[np.ndarray, float]:
    return 1 - ratios**2, ratios.size + float(ratios @ ratios)


def _soft(ratios: np.ndarray) -> tuple[np.ndarray, float]:
    return 1 - ratios, ratios.size


def _messages(
    design: Design, shrinkage: _Shrinkage, multiple: float, steps: Iterator[int]
) -> Iterator[_Message]:
    """Ends early if the residual grows or vanishes."""
    (rows, cols), weights = design.shape, 1 / design.lengths
    x, z = np.zeros(cols), design.b
    correlations = design.rough.correlations(z)
    first = level = _level(z)
    for _ in steps:
        guess = x + correlations * weights
        scores = np.abs(guess) / level
        active = np.flatnonzero(scores > multiple)
        shares, slope = shrinkage(multiple / scores[active])
        x = np.zeros(cols)
        x[active] = guess[active] * shares
        z, correlations = design.rough.residual(design.b + z * (slope / rows), x * weights)
        level = _level(z)
        if not 0 < level < 3 * first:
            return
        yield _Message(z, level, scores)


def _level(residual: np.ndarray) -> float:
    return math.sqrt(residual @ residual / residual.size)


def likely_support(design: Design, task: Task, depth: float) -> tuple[np.ndarray, bool]:
    """With garrote shrinkage, whose low bias finds more entries than the ℓ₁ norm does.

    It stops once the residual is `depth` times the data, and says whether it got there.
    """
    (rows, cols), support = design.shape, np.empty(0, np.intp)
    first = lowest = _level(design.b)
    stalled, most_stalls = 0, 0 if task.options.is_noisy else _MOST_STALLS
    # Very wide matrices need a higher threshold, or noise alone would fill the support.
    multiple = max(_THRESHOLD, math.sqrt(2 * math.log(max(1, cols / rows))) - 0.2)
    for message in _messages(design, _garrote, multiple, task.steps("search", _SEARCH_STEPS)):
        stalled = 0 if message.level < 0.98 * lowest else stalled + 1
        if message.level < lowest:
            lowest, support = message.level, np.flatnonzero(message.scores > 2 * multiple)
        if stalled > most_stalls or message.level <= depth * first:
            break
    return support, lowest <= depth * first


def meets_noise(design: Design, task: Task) -> bool:
    """Whether soft thresholds come to rest at a residual that they cannot remove.

    At the minimax threshold they drive it to zero just where the ℓ₁ optimum is a sparse fit. So
    this foretells the convex program's failure, at a small part of its cost.
    """
    (multiple, most), last = _minimax(*design.shape), design.b
    levels: deque[float] = deque([_level(last)], _RESTING_STEPS)
    for message in _messages(design, _soft, multiple, task.steps("search", _PROBE_STEPS)):
        if message.level < 1e-3 * _level(design.b):  # Rough products cannot go much lower.
            break
        levels.append(message.level)
        steady = len(levels) == _RESTING_STEPS and min(levels) > (1 - _LEVEL_CHANGE) * max(levels)
        if steady and _level(message.residual - last) < _RESIDUAL_CHANGE * message.level:
            # While much of the data is unexplained, true entries do not yet stand clear.
            bar = _CERTAIN if message.level < _level(design.b) / 3 else min(_CERTAIN, 2 * multiple)
            return bool(np.count_nonzero(message.scores > bar) < _NEAR_LIMIT * most)
        last = message.residual
    return False


def _minimax(rows: int, cols: int) -> tuple[float, float]:
    """The multiple of the level at which soft thresholds recover the most entries, and how many."""
    z = np.linspace(0.3, 5, 95)
    risk = 2 * ((1 + z**2) * ndtr(-z) - z * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))
    counts = (rows - risk * cols) / (1 + z**2 - risk)
    return float(z[counts.argmax()]), float(counts.max())
