"""Cuts that part each block's rows from the others.

If the blocks leave only noise, a row's group is simply the blocks that it is in. A block of mixed
sign has two sides, its high rows and its low ones, and any other has one.
"""

import numpy as np
import scipy.sparse as sp

from . import tuning
from .embedding import Embedding
from .graph import indicator


def sides_of(W: np.ndarray) -> sp.csc_array:
    """Rows x sides, true for a side's rows."""
    sides = sp.csc_array(sp.hstack([sp.csc_array(W > 0), sp.csc_array(W < 0)]))
    sizes = sides.sum(axis=0)
    return sides[:, (sizes > 0) & (sizes < len(W))]


def cuts(
    features: np.ndarray, sides: sp.csc_array, usual: np.ndarray, embedding: Embedding
) -> tuple[np.ndarray, np.ndarray]:
    """For each side, Fisher's weights on the centred features, and a level that its rows pass.

    Slices of a gradient count only if the clear-cut sides do not account for how the rows differ.
    If even all the sides do not, there are no cuts.
    """
    weights = np.linalg.lstsq(features.T @ features, (sides.T @ features).T, rcond=1e-12)[0]
    levels, clear = np.zeros(sides.shape[1]), np.zeros(sides.shape[1], bool)
    for side, along in enumerate(weights.T):
        scores, inside = (features @ along)[usual], sides[:, [side]].toarray()[usual, 0]
        if 0 < inside.sum() < inside.size:
            levels[side] = _best_level(scores, inside)
            clear[side] = _is_valley(scores, inside, levels[side])
    passed = features[embedding.rows] @ weights > levels
    for used in (clear, np.ones_like(clear)):
        if used.any() and _accounts_for(passed[:, used], embedding):
            return weights[:, used], levels[used]
    return weights[:, :0], levels[:0]


def _accounts_for(passed: np.ndarray, embedding: Embedding) -> bool:
    """Whether rows on the same sides differ, in every direction, by little more than noise."""
    points = embedding.along_profiles
    labels = np.unique(passed, axis=0, return_inverse=True)[1].ravel()
    within = points - (indicator(labels).T @ points / np.bincount(labels)[:, None])[labels]
    excess = within.T @ within - tuning.UNACCOUNTED * (points.T @ points)
    return bool(np.linalg.eigvalsh(excess).max(initial=0) <= embedding.rest**2)


def _best_level(scores: np.ndarray, inside: np.ndarray) -> float:
    """The widest gap, among the cuts that put nearly the fewest rows on the wrong side."""
    order = np.argsort(scores)
    ordered, wrong = scores[order], np.cumsum(np.where(inside[order], 1, -1))[:-1]
    strays = tuning.STRAYS * min(inside.sum(), (~inside).sum())
    cut = np.where(wrong <= wrong.min() + strays, np.diff(ordered), -1).argmax()
    return float(ordered[cut : cut + 2].mean())


def _is_valley(scores: np.ndarray, inside: np.ndarray, level: float) -> bool:
    peaks = np.median(scores[inside]), np.median(scores[~inside])
    reach = tuning.VALLEY_WIDTH * (peaks[0] - peaks[1]) / 2
    at_cut, *at_peaks = (np.count_nonzero(np.abs(scores - x) < reach) for x in (level, *peaks))
    return bool(reach > 0 and at_cut < min(at_peaks))
