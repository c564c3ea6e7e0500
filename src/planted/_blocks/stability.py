"""How well a block comes back in subsamples of the rows of the residual that it was found in."""

import numpy as np

from .._linalg.operators import Operator, padded
from .choose import Choice
from .shrink import shrink

_PARTS, _SPLITS = 4, 2
# Rows that chance brought together agree in any subsample, since they were chosen for it.
_CHANCE_ROWS = 2
_NEAREST = 0.95


def stability(matrix: Operator, choice: Choice) -> float:
    """From 0 to 1. Each quarter of the block's rows chooses its own columns, in one product.

    It is the mean cosine between their weights, discounted if few rows carry the block. Near
    randomised data's strength a disagreement counts for more: other rows may not pass the test.
    """
    theta, pair = choice.theta, choice.pair
    weights = pair.u[pair.rows]
    u = _masks(weights) * weights[:, None]
    u = (u / (np.linalg.norm(u, axis=0) + 1e-300)).astype(np.float32)
    v = matrix.transposed_times(padded(u, pair.rows, pair.u.size))
    # The larger θ keeps the level that a column's mean must pass.
    costs = theta * _PARTS**0.5 * np.abs(u).sum(axis=0, dtype=np.float64)
    shrink(v, costs, np.zeros(costs.size), abs(pair.sign))
    splits = np.arange(costs.size) // _PARTS
    agreement = min(float(np.abs(v.T @ v)[np.triu(splits[:, None] == splits, 1)].mean()), 1)
    rows = 1 / float(np.square(weights * weights).sum())
    return (agreement * rows**2 / (rows**2 + _CHANCE_ROWS**2)) ** _severity(choice)


def _severity(choice: Choice) -> float:
    """How many times over a disagreement counts: once, if far above noise or untested."""
    if choice.significance is None:
        return 1.0
    ratio = float(choice.significance.null_values.mean() / choice.pair.value)
    return 1 / (1 - min(ratio, _NEAREST) ** 4)


def _masks(u: np.ndarray) -> np.ndarray:
    """Rows x subsamples. Rows are dealt out by weight, so that the parts are alike."""
    rng, order = np.random.default_rng(0), np.argsort(-np.abs(u).astype(np.float32), kind="stable")
    hands = np.tile(np.arange(_PARTS), (_SPLITS, -(-u.size // _PARTS), 1))
    parts = np.empty((u.size, _SPLITS), np.intp)
    parts[order] = rng.permuted(hands, axis=2).reshape(_SPLITS, -1).T[: u.size]
    return (parts[:, :, None] == np.arange(_PARTS)).reshape(u.size, -1).astype(np.float32)
