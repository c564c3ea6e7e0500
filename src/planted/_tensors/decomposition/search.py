"""The search for a decomposition: fit from spectral starts, and replace the terms that do least."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .polish import Fit, refined
from .starts import by_deflation, from_pencil, from_slices

_MOST_STARTS, _MOST_REPAIRS = 4, 20
# The share of terms that a repair replaces, after each number of repairs that gained nothing.
_REPLACED = (0.02, 0.15)
_NEGLIGIBLE = 1e-3
_FIRST_RESTRAINT = 0.3
_REPAIR_GAIN, _AGREEMENT = 0.01, 1e-3
_NEARLY_EXACT = 1e-3
_NUDGE = 1e-5
_CLEAR_OF_NOISE = 4
_BATCH_COLUMNS = 2048


def best_fit(
    matrix: np.ndarray,
    rank: int,
    level: float,
    rng: np.random.Generator,
    tick: Callable[[], object],
) -> Fit:
    """For an unfolding of unit norm. An error of `level` is exact, and `tick` marks each step."""
    _, sizes, directions = np.linalg.svd(_triangle(matrix, tick))
    spanned = max(int(np.count_nonzero(sizes > level)), 1)
    # With more terms than dimensions, the pencil is tried once in case that many are enough.
    pencil = from_pencil(matrix, directions[: min(rank, spanned)].T, rng)
    fits = []
    if rank <= spanned or Fit.of(matrix, pencil).error < _NEARLY_EXACT:
        start = refined(matrix, pencil, tick)
        if rank <= spanned and start.error > _NEARLY_EXACT and _leaves_only_noise(start):
            return start
        fits.append(_repaired(matrix, start, level, rng, tick))
    while not _is_settled(sorted(fit.error for fit in fits), level):
        start = refined(matrix, from_slices(matrix, rank, rng), tick, _FIRST_RESTRAINT)
        fits.append(_repaired(matrix, start, level, rng, tick))
    best = min(fits, key=lambda fit: fit.error)
    if best.error > level:
        return refined(matrix, best.factor, tick)  # in case the best is still the restrained fit
    while len(best.factor) > spanned and _is_loose(matrix, best.factor, rng, tick):
        trial = refined(matrix, _most_needed(best.factor, 1), tick)
        if trial.error > level:
            break
        best = trial
    return best


def _triangle(matrix: np.ndarray, tick: Callable[[], object]) -> np.ndarray:
    """R of the unfolding's transpose. It keeps singular values that a Gram matrix would lose."""
    side = len(matrix)
    triangle: Any = np.empty((0, side))
    first, second = np.triu_indices(side)
    # A column off the diagonal stands for its mirror image too.
    columns, scales = first * side + second, np.where(first == second, 1, math.sqrt(2))
    for start in range(0, columns.size, _BATCH_COLUMNS):
        tick()
        batch = slice(start, start + _BATCH_COLUMNS)
        rows = (matrix.take(columns[batch], axis=1) * scales[batch]).T
        triangle = np.linalg.qr(np.vstack([triangle, rows]), mode="r")
    return triangle


def _leaves_only_noise(fit: Fit) -> bool:
    """Whether any term for what remains would gain far less than the least needed one does."""
    most_gain = np.linalg.eigvalsh(fit.rest @ fit.rest.T)[-1]
    return bool(_CLEAR_OF_NOISE * most_gain < _losses(fit.factor).min())


def _is_settled(errors: list[float], level: float) -> bool:
    """Whether a fit is exact, or two starts have met the same noise floor, or enough were tried."""
    agreed = len(errors) > 1 and errors[1] - errors[0] < _AGREEMENT * errors[0]
    return bool(errors) and (errors[0] <= level or agreed or len(errors) == _MOST_STARTS)


def _repaired(
    matrix: np.ndarray, fit: Fit, level: float, rng: np.random.Generator, tick: Callable[[], object]
) -> Fit:
    """Replace the faded terms and the least needed by the best for what remains, while it helps."""
    rank, idle = len(fit.factor), 0
    for _ in range(_MOST_REPAIRS):
        if fit.error <= level or idle == len(_REPLACED):
            break
        weights = np.linalg.norm(fit.factor, axis=1) ** 3
        faded = int(np.count_nonzero(weights < _NEGLIGIBLE * weights.max()))
        kept = _most_needed(fit.factor, faded + math.ceil(_REPLACED[idle] * rank))
        fresh = by_deflation(Fit.of(matrix, kept).rest, rank - len(kept), rng)
        trial = refined(matrix, np.vstack([kept, fresh]), tick)
        idle = 0 if trial.error < (1 - _REPAIR_GAIN) * fit.error else idle + 1
        fit = min(fit, trial, key=lambda rival: rival.error)
    return fit


def _most_needed(factor: np.ndarray, dropped: int) -> np.ndarray:
    """The factor without the terms that the others could best make up for."""
    return factor[np.argsort(_losses(factor))[dropped:]]


def _losses(factor: np.ndarray) -> np.ndarray:
    """The squared error that dropping each term would add, once the others are reweighted."""
    gram = (factor @ factor.T) ** 3
    return 1 / np.linalg.inv(gram + 1e-12 * (gram.trace() or 1) * np.eye(len(gram))).diagonal()


def _is_loose(
    matrix: np.ndarray,
    factor: np.ndarray,
    rng: np.random.Generator,
    tick: Callable[[], object],
) -> bool:
    """Whether an exact fit is one of a family, as it is with a spare term: a nudge then lasts."""
    nudge = _NUDGE * np.abs(factor).max() * rng.standard_normal(factor.shape)
    settled = refined(matrix, factor + nudge, tick).factor
    return bool(np.linalg.norm(settled - factor) > 1e-3 * np.linalg.norm(nudge))
