"""Clear-cut blocks: those whose rows stand apart from the others, with a gap between.

If all the blocks are so, a row's group is simply the blocks that it is in. A block of mixed sign
has two sides, its high rows and its low ones, and any other has one.
"""

import numpy as np
import scipy.sparse as sp

# A cut is clear if few rows lie near it: within this share of the way between the two medians.
_MARGIN = 0.1
# A cut through the middle of a normal distribution has 0.21 of the smaller part so near.
_MOST_NEAR = 0.12


def sides_of(W: np.ndarray) -> sp.csc_array:
    """Rows x sides, true for a side's rows."""
    sides = sp.csc_array(sp.hstack([sp.csc_array(W > 0), sp.csc_array(W < 0)]))
    sizes = sides.sum(axis=0)
    return sides[:, (sizes > 0) & (sizes < len(W))]


def clear_cuts(features: np.ndarray, sides: sp.csc_array) -> tuple[np.ndarray, np.ndarray] | None:
    """Weights on the centred features, and a level, that only a side's rows pass; for each side.

    The weights are Fisher's discriminant. None if a side is not clear-cut.
    """
    weights = np.linalg.lstsq(features.T @ features, (sides.T @ features).T, rcond=1e-12)[0]
    levels = []
    for side, along in enumerate(weights.T):
        if (level := _clear_level(features @ along, sides[:, [side]].toarray()[:, 0])) is None:
            return None
        levels.append(level)
    return weights, np.array(levels)


def _clear_level(scores: np.ndarray, inside: np.ndarray) -> float | None:
    order, size = np.argsort(scores), np.count_nonzero(inside)
    ordered = scores[order]
    # Cutting above each row in turn: the members below the cut, and the others above it.
    wrong = (scores.size - size + np.cumsum(np.where(inside[order], 1, -1)))[:-1]
    cut = np.lexsort((-np.diff(ordered), wrong))[0]
    level = float(ordered[cut : cut + 2].mean())
    margin = _MARGIN * (np.median(scores[inside]) - np.median(scores[~inside]))
    near = np.count_nonzero(np.where(inside, scores - level, level - scores) <= margin)
    return level if margin > 0 and near <= _MOST_NEAR * min(size, scores.size - size) else None
