"""Which entries of noisy data are corrupt.

The convex program's sparse part holds every residual above about one deviation. That protects the
low-rank part, and is no test of an entry. Here an entry is corrupt if noise would rarely put it so
far from the fit, at a false discovery rate in the sense of Benjamini and Hochberg (1995).
"""

import numpy as np
from scipy.special import ndtri

from .factor_model import FactorModel
from .grids import LINE_SAMPLE, GridMap

_FALSE_DISCOVERIES, _FALSE_ALARMS = 0.03, 1e-3
_MEDIAN_SIZE, _MEDIAN_ERROR = 0.6745, 1.17
"""Of unit Gaussian noise; and the relative error of its estimate, times √count."""
_MOST_LONE_SCALE, _MOST_OVER_MEDIAN = 3, 1.25
_SHORT_LINE = 30
"""In entries for each unit of rank. One corruption can mislead the fit of a shorter line."""


def outlying(grid: GridMap, residual: np.ndarray, noise: float) -> np.ndarray:
    """Where a residual stands clear of the noise."""
    scores = _by_lines(grid, np.abs(residual, dtype=np.float32) / np.float32(noise))
    return scores > _cut(scores, grid.count)


def review(model: FactorModel, grid: GridMap) -> bool:
    """Take corrupt entries out of a fit, and put clean ones back. Says whether many moved."""
    # The fit follows an entry that it holds, and errs at one that it does not.
    fitted = model.weights > 0
    variances = 1 + np.where(fitted, -1, 1) * model.leverages().ravel()
    sizes = np.abs(model.residual) / np.sqrt(np.maximum(variances, 1e-3))
    if fitted.any():  # One corruption that has slipped in must not raise the noise, and admit more.
        model.limit_noise(_MOST_OVER_MEDIAN * float(np.median(sizes[fitted])) / _MEDIAN_SIZE)
    scores = _by_lines(grid, sizes / model.variance**0.5)
    cut = _cut(scores, grid.count)
    # A corruption drags the others in its line with it, so the worst go first.
    held, axis = grid.spread(scores * fitted), int(np.argmin(grid.shape))
    is_short = grid.shape[axis] < _SHORT_LINE * model.rank
    worst = held.max(axis=axis, keepdims=True)
    leaving = ((held > cut) & (held >= (1.0 if is_short else 0.3) * worst)).ravel()
    waiting = grid.spread(np.where(~fitted & grid.kept, scores, np.inf))
    returning = waiting <= cut
    if is_short:
        returning &= waiting == waiting.min(axis=axis, keepdims=True)
    returning = returning.ravel()
    model.weights[leaving], model.weights[returning] = 0, 1
    moved = np.count_nonzero(leaving) + np.count_nonzero(returning)
    return bool(moved > 0.005 * (grid.count - np.count_nonzero(fitted)))


def _by_lines(grid: GridMap, scores: np.ndarray) -> np.ndarray:
    """Scale down, in place, the lines that are plainly noisier, such as the pixels of foliage."""
    for side in np.argsort(grid.shape)[::-1]:
        if grid.shape[1 - side] < _SHORT_LINE:  # A few corruptions would pass for its noise.
            continue
        counts = np.clip((grid.row_counts, grid.col_counts)[side], 1, 2 * LINE_SAMPLE)
        scales = grid.line_quantiles(scores, 0.5)[side] / _MEDIAN_SIZE
        # Corruptions raise every line's median alike.
        scales /= max(1.0, float(np.quantile(scales, 0.25)))
        scales[scales < 1 + 3 * _MEDIAN_ERROR / counts**0.5] = 1
        # A line that is far noisier than nearly all others is itself corrupt.
        scales = np.minimum(scales, max(_MOST_LONE_SCALE, 1.5 * np.quantile(scales, 0.9)))
        if scales.max() > 1:
            matrix = grid.spread(scores)
            matrix /= np.expand_dims(scales.astype(scores.dtype), 1 - side)
    return scores


def _cut(scores: np.ndarray, count: int) -> float:
    """The score beyond which an entry is corrupt. There is none unless one is plainly so."""
    alarm = float(-ndtri(_FALSE_ALARMS / 2 / count))
    if scores.max() <= alarm:
        return alarm
    found = count
    while True:
        level = min(alarm, float(-ndtri(_FALSE_DISCOVERIES / 2 * found / count)))
        scores = scores[scores > level]
        if scores.size == found:
            return level
        found = scores.size
