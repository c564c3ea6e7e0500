"""The shared dual search: a matrix W in a convex set C, with a small spectral norm.

The least Frobenius norm over C and the ball ‖W‖₂ <= rho is attained at W = project(L), where L
minimises a smooth function plus rho ‖L‖*. So L has low rank, and is all that a certificate needs.
Each round is one accelerated proximal gradient step on L:

    L <- the part of the spectrum of the overflow L - project(L) above rho.

Where the ball misses C, L grows along the directions to blame. They point at a better answer.
"""

from dataclasses import replace

import numpy as np

from .operators import Difference, LowRank, Operator
from .spectral import Triplets, subspace_step, widened

_WIDTH_STEP = 16
_SPARE_DIRECTIONS = 6
MAX_RANK = 192
_PRESSURE = 2.5


class DualSearch:
    """Keeps L and its subspace from call to call, so a similar set C starts warm."""

    def __init__(self, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self.rng = rng
        self.max_rank = min(MAX_RANK, *shape)
        self.current = self.guess = LowRank.zero(shape)
        self.basis = self.current.right
        self.probe = self.current.right
        self.age = 0

    def restart(self) -> None:
        """Drop the momentum, after the set or rho has changed much."""
        self.guess, self.age = self.current, 0

    def estimate(self, overflow: Operator, ceiling: float, accuracy: float | None = None) -> float:
        """‖project(guess)‖₂ from below: roughly above `ceiling`, and closely under it.

        Closely is to a relative `accuracy`, or else to a fraction of the distance to the ceiling.
        """
        witness = Difference(self.guess, overflow)
        width = min(_WIDTH_STEP, self.max_rank)
        if self.guess.rank:
            image = witness.times(self.basis)
            squares, vectors = np.linalg.eigh(image.T @ image)
            norm = float(np.sqrt(max(squares[-1], 0)))
            self.probe = self.basis @ vectors[:, : -width - 1 : -1].copy()
        else:
            norm = 0.0
        for step in range(12):
            if norm >= ceiling:
                break
            triplets = subspace_step(witness, widened(self.probe, width, self.rng))
            self.probe, gain, norm = triplets.v, triplets.top - norm, triplets.top
            if gain <= (accuracy * norm if accuracy else (ceiling - norm) / (4 + step)):
                break
        return norm

    def advance(self, overflow: Operator, rho: float, ceiling: float) -> None:
        """Take one step, given the overflow at `guess`, aiming at rho so as to get under `ceiling`."""
        if not self.basis.size:
            self.basis = self.probe
        triplets = self._spectrum(overflow, rho)
        # Along a close rival most entries are already clipped, and a plain step does little. So
        # the directions that L has had to build up are held to a lower rho.
        pressure = _PRESSURE * (ceiling - rho) * np.clip(triplets.values / rho - 1, 0, 1)
        pressed = replace(triplets, values=triplets.values + pressure)
        previous, self.current = self.current, pressed.excess(rho)
        self.basis, self.guess = triplets.v, self.current
        self.age += 1
        momentum = (self.age - 1) / (self.age + 0.5)
        if momentum and self.current.rank:
            ahead = self.current.scaled(1 + momentum) + previous.scaled(-momentum)
            self.guess = subspace_step(ahead, self.current.right).excess(0)

    def _spectrum(self, overflow: Operator, rho: float) -> Triplets:
        """Triplets that reach down to rho, as far as the rank limit allows."""
        basis, needed = self.basis, self.current.rank + _SPARE_DIRECTIONS
        while True:
            width = min(needed + -needed % _WIDTH_STEP, self.max_rank)
            triplets = subspace_step(overflow, widened(basis, width, self.rng))
            if basis.shape[1] < width:
                triplets = subspace_step(overflow, triplets.v)
            needed = int(np.count_nonzero(triplets.values > rho)) + _SPARE_DIRECTIONS
            if needed <= width or width == self.max_rank:
                return triplets
            basis = triplets.v
