"""Exact duals, which prove a partition. The symbols are those of docs/graph-theorems.md.

The relaxation is that of Peng and Wei (2007), and of Ames (2014) for densest clusters.
"""

from collections.abc import Iterable

import numpy as np

from ..._linalg.excess_search import Excess, least_excess
from ..spectrum import Spectrum
from .relaxation import top_off_constant

_BACKOFF = 0.03
_SCALING_ROUNDS = 8


class ExactDuals:
    """The duals that meet the optimality equations at one partition, by their Z and t."""

    def __init__(self, weights: np.ndarray, labels: np.ndarray) -> None:
        self.weights, self.labels, self.sizes = weights, labels, np.bincount(labels)
        self.apart = labels[:, None] != labels
        own = labels[:, None] == np.arange(self.sizes.size)
        self.averages, self.largest = own / self.sizes, float(max(weights.max(), -weights.min()))
        means = weights @ self.averages
        self._y = 2 * means[own] - (means[own] @ self.averages)[labels]
        # C has zero means, so t alone fixes each row's mean of N over each other cluster.
        self._mean_slopes = 0.5 / self.sizes[labels, None] + 0.5 / self.sizes
        at_zero = 0.5 * (self._y[:, None] + self._y @ self.averages) - means
        self._mean_limits = np.where(own, np.nan, at_zero / self._mean_slopes)
        self.ceiling = float(self._mean_limits.min(where=~own, initial=self._out_of_reach))

    @property
    def _out_of_reach(self) -> float:
        return 2 * self.largest * self.labels.size

    def _centre(self, matrix: np.ndarray) -> np.ndarray:
        """Q M Q."""
        matrix = matrix - (matrix @ self.averages).take(self.labels, axis=1)
        return matrix - (self.averages.T @ matrix)[self.labels]

    def could_exist(self) -> bool:
        """C is fixed within each cluster too, and its eigenvalues there must be below t."""
        members = (np.flatnonzero(self.labels == c) for c in np.flatnonzero(self.sizes > 1))
        parts = (self.weights[np.ix_(nodes, nodes)] for nodes in members)
        return all(top_off_constant(part) < self.ceiling for part in parts)

    def start(self) -> tuple[np.ndarray, float]:
        """N has the means that a high t leaves, mostly where weights are low, to cancel noise."""
        if self.sizes.size == 1:
            return np.zeros_like(self.weights), self.ceiling
        spare = self._mean_limits - self.ceiling
        backoff = _BACKOFF * np.nanmean(spare) + 1e-6 * self.largest
        wanted = np.nan_to_num((spare + backoff) * self._mean_slopes, nan=1)
        shape = self.weights.astype(np.float32)
        between = shape[self.apart]
        np.subtract(between.max(), shape, out=shape).clip(0, out=shape)
        shape += 0.2 * between.std() + 1e-6 * self.largest
        averages, wanted = self.averages.astype(np.float32), wanted.astype(np.float32)
        scales = np.sqrt(wanted / (shape @ averages))
        for _ in range(_SCALING_ROUNDS):
            scales = np.sqrt(scales * wanted / ((shape * scales.T[self.labels]) @ averages))
        spread = scales.T[self.labels]
        cross = self.weights + shape * spread * spread.T
        cross *= self.apart
        # The scaling is not exact, so t backs off a little further.
        return cross, self.ceiling - 1.5 * float(backoff)

    def search(self, steps: Iterable[int]) -> tuple[np.ndarray, float]:
        """Move C and t to where C's eigenvalues are below t, and N is positive."""
        cross, level = self.start()
        first = self._centre(np.where(self.apart, cross, self.weights))
        # Between clusters, N = C + base - t * slope.
        base = 0.5 * (self._y[:, None] + self._y) - self.weights
        slope = self._mean_slopes[:, self.labels]
        # The two conditions' margins follow the sizes of C's entries and of its eigenvalues.
        entry_scale = 0.3 * float(np.sqrt(np.mean(first**2))) or self.largest
        value_scale = entry_scale * self.labels.size**0.5
        # In these units, the penalty curves about as much along t as along C.
        stride = 1 / np.sqrt(self.labels.size + (slope**2).sum(where=self.apart))
        # The range of P is pushed below every level, since the conditions leave it out.
        sunk = ~self.apart * slope * (2 * self._out_of_reach)

        def excess(point: np.ndarray, aim: float) -> Excess:
            centred, level = point[:-1].reshape(first.shape), point[-1] * stride
            spectrum = Spectrum.of((centred - sunk).astype(np.float32), True)
            rho = float(level - (1 - aim) * value_scale)
            lack = np.where(self.apart, level * slope - base - centred, -np.inf)
            short = (lack + (1 - aim) * entry_scale).clip(0)

            def gradient() -> np.ndarray:
                over = spectrum.excess(rho)
                return np.append(over - short, (np.vdot(short, slope) - over.trace()) * stride)

            peak = 1 + max((spectrum.top - level) / value_scale, lack.max() / entry_scale)
            return Excess(peak, spectrum.penalty(rho) + np.vdot(short, short) / 2, gradient)

        def along(vector: np.ndarray) -> np.ndarray:
            cross = vector[:-1].reshape(first.shape) * self.apart
            return np.append(self._centre(cross), vector[-1])

        point = least_excess(np.append(first, level / stride), excess, along, steps)[0]
        centred = point[:-1].reshape(first.shape)
        highest = (centred + base - 1e-10 * self._out_of_reach) / slope
        return centred * self.apart, float(highest.min(where=self.apart, initial=self.ceiling))
