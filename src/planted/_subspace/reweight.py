"""Sharpens the partial trace by iterating it.

A row on the support is a little longer than the others, so a Gram matrix weighted by length leans
towards the sparse vector: that is the partial-trace method of Hopkins, Schramm, Shi and Steurer
(2016). Measuring lengths in the metric that this suggests gives better weights, provided that each
row's own contribution is taken out again, as in message passing.
"""

from dataclasses import dataclass

import numpy as np

from .._linalg.arrays import (
    Array,
    beside,
    eigenpairs,
    fetch,
    identity,
    product,
    scale_rows,
    squared_lengths,
)

_DAMPING = 0.3


@dataclass(frozen=True)
class Posterior:
    """What the rows' lengths say about the sparse vector's unit coefficients z.

    Attributes:
        axes, spread: The eigenvectors, as columns, and falling eigenvalues of the expected z zᵀ.
        scores: Larger for a row that is more likely to hold a large nonzero.
    """

    axes: Array
    spread: np.ndarray
    scores: np.ndarray


class Reweighting:
    """Each `step` improves the posterior, for float32 rows with yᵀy = m I."""

    def __init__(self, y: Array) -> None:
        self._y = y
        width = y.shape[1]
        spread = np.full(width, 1 / width, np.float32)
        self.posterior = Posterior(identity(width, y), spread, fetch(squared_lengths(y)) / width)
        self._previous: tuple[np.ndarray, Array] | None = None

    def step(self) -> Posterior:
        y, posterior = self._y, self.posterior
        count, width = y.shape
        share = width / count
        deviation = max(float(posterior.scores.std()), 1e-6 * float(posterior.scores.mean()))
        standard = (posterior.scores - posterior.scores.mean()) / deviation
        weights = 1 - np.exp(-0.65 * share**0.5 * np.clip(standard, -4, 8))
        # The Onsager term: the part of the weighted Gram matrix that the last posterior explains.
        slope = float(np.mean(weights * standard)) / deviation
        root = posterior.axes * beside(np.sqrt(posterior.spread), y)
        onsager = 1.5 * count * (1 - share) ** 2 * slope * (root @ root.T)
        if self._previous:
            weights += _DAMPING * (self._previous[0] - weights)
            onsager += _DAMPING * (self._previous[1] - onsager)
        self._previous = weights, onsager

        # Shifting the weights adds a multiple of I, and makes the product a symmetric one.
        rooted = scale_rows(y, np.sqrt(weights - weights.min()))
        negated, axes = eigenpairs(onsager - rooted.T @ rooted)
        spread = _unit_trace_resolvent(-negated.astype(np.float64)).astype(np.float32)
        turned = y @ axes
        turned *= turned
        lengths = product(turned, spread)
        self.posterior = Posterior(axes, spread, lengths / np.maximum(1 + weights * lengths, 0.2))
        return self.posterior


def _unit_trace_resolvent(values: np.ndarray) -> np.ndarray:
    """1 / (λ - values), for the λ above these falling values at which the sum is 1."""
    gaps, excess = values[0] - values, 1.0
    # Newton's method on the sum's reciprocal, which is concave, rises to the root.
    for _ in range(12):
        terms = 1 / (gaps + excess)
        excess += terms.sum() * (terms.sum() - 1) / (terms @ terms)
    return terms / terms.sum()
