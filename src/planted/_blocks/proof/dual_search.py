"""The dual search: a matrix W in a convex set C, with a small spectral norm.

The least Frobenius norm over C and the ball ‖W‖₂ <= rho is attained at W = project(L), where L
minimises a smooth function plus rho ‖L‖*. So L has low rank, and is all that a certificate needs.
Each round is one accelerated proximal gradient step on L:

    L <- the part of the spectrum of the overflow L - project(L) above rho.

Where the ball misses C, L grows along the directions to blame. They point at a better answer.

In each round the caller calls `observe`, and then `advance` unless the norm at `guess` will do.
All of it is in float32, and none of it is trusted.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._linalg.operators import LowRank, Operator
from ..._linalg.spectral import (
    Triplets,
    across,
    chebyshev,
    orthonormal,
    ritz_triplets,
    subspace_step,
    widened,
)
from ..matrix.composed import Deflated, Difference
from .seen import Seen

MAX_RANK = 192
COSTLY_RANK = 64
"""From this rank, rounds take most of a run's time."""
CROWDED_RANK = 24
"""From this rank, many singular values are near rho, and one just above it is slow to show."""

# The search and the checker hold many copies of L's factors, so long ones get a lower rank.
_MOST_FACTOR_ENTRIES, _LEAST_RANK_LIMIT = 3 * 2**23, 24
_WIDTH_STEP = 16
_SPARE_DIRECTIONS, _MOST_SPARE = 5, 48
_SPARE_DEGREE, _THOROUGH_DEGREE = 2, 8
_ONE_SIDED_ROUNDS = 8
_WARM_SIZE = 4
_ESTIMATE_STEPS = 12

Overflow = Callable[[LowRank], Operator]
"""Describes the set C, by mapping L to L - project(L)."""


class DualSearch:
    """Keeps L and its subspace from one set to the next, so that a similar set starts warm.

    Attributes:
        current, guess: L, and the point ahead of it at which the next round looks.
        basis: Orthonormal right vectors. After a round, L's own are the first of them.
        probe: The right vectors along which W was last seen to be largest.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        rng: np.random.Generator,
        sign: int = 0,
        max_rank: int = MAX_RANK,
    ) -> None:
        self.rng, self.sign = rng, sign
        self._rank_limit = min(MAX_RANK, max(_MOST_FACTOR_ENTRIES // sum(shape), _LEAST_RANK_LIMIT))
        self.max_rank = min(max_rank, self._rank_limit, *shape)
        self.current = self.guess = self._zero = LowRank.zero(shape)
        self.basis = self.probe = self._extra_directions = self.current.right
        self._age = self._growth = 0
        self._leads_basis = self._is_cold = True
        self._rho = 0.0
        self._forget_round()

    def _forget_round(self) -> None:
        """The last round's vectors take as much room as L, so they go before the next are made."""
        left, right = self._zero.left, self._zero.right
        self._triplets, self._seen = Triplets(left, np.zeros(0), right), Seen.of(right, left)

    @property
    def is_full(self) -> bool:
        """Whether L is at its limit of rank, so that `observe` may miss the largest directions."""
        return self.current.rank > self._rank_limit - _SPARE_DIRECTIONS

    @property
    def fullness(self) -> float:
        return self.current.rank / self._rank_limit

    @property
    def floor(self) -> float:
        """What three quarters of `max_rank` singular values reached. The last ones lag behind."""
        values = self._triplets.values
        return float(values[self.max_rank * 3 // 4]) if values.size == self.max_rank else 0.0

    @property
    def next_rank(self) -> int:
        """How many singular values `observe` found above rho."""
        return self._triplets.count_above(self._rho)

    @property
    def leads(self) -> np.ndarray:
        """Right vectors near which a better block would be: W's largest, and L's."""
        return np.hstack([self.probe[:, : _WIDTH_STEP // 2], self.basis[:, : _WIDTH_STEP // 2]])

    def margins(self, level: float, least: float) -> np.ndarray:
        """How far W may grow along each of the guess's terms at once, as in `Seen.margins`."""
        return self._seen.margins(self.guess.right, level, least)

    def start_from(self, term: LowRank, basis: np.ndarray | None = None) -> None:
        """Take a similar witness's term as L. One of full rank came from another search."""
        if term.rank < min(len(term.left), len(term.right)):
            # Products round otherwise in another layout, and a checkpoint does not keep that.
            self.current = term = LowRank(*map(np.ascontiguousarray, (term.left, term.right)))
            self.basis = (
                term.right if basis is None else np.hstack([term.right, basis[:, term.rank :]])
            )
            self._leads_basis = False
            self.drop_momentum()

    def restart(self, level: float) -> None:
        """Drop the momentum, and cut what L has built up to a few times `level`.

        A one-sided box does not clip what L's terms cancel in each other, so they stay as they are.
        """
        if not self.sign:
            sizes = np.sqrt(np.einsum("ij,ij->j", self.current.left, self.current.left))
            limit = np.float32(_WARM_SIZE * level)
            left = self.current.left * (limit / np.maximum(sizes, limit))
            self.current = LowRank(left, self.current.right)
        self.drop_momentum()

    def drop_momentum(self) -> None:
        self.guess, self._age = self.current, 0

    def look_along(self, directions: np.ndarray) -> None:
        """Have the next round look along these right vectors too."""
        self._extra_directions = directions

    def witness(self, overflow: Overflow) -> Operator:
        return Difference(self.guess, overflow(self.guess))

    def observe(
        self, overflow: Overflow, rho: float, ceiling: float, accuracy: float | None = None
    ) -> float:
        """‖W‖₂ at `guess`, from below: roughly if it is above `ceiling`, and closely if not.

        Closely is to a relative `accuracy`, or else to a fraction of the distance to the ceiling.
        """
        # This is as large as the data, so it is let go before the checker needs the room.
        operator = overflow(self.guess)
        self._forget_round()
        self._triplets, self._rho = self._look(operator), rho
        norm = self._seen.norm
        self._widen(operator)
        self._sharpen(operator, _THOROUGH_DEGREE if norm < ceiling else _SPARE_DEGREE)
        self.basis, self._leads_basis = self._triplets.v, False
        if not self.guess.rank:
            norm, self.probe = self._triplets.top, self.basis[:, :_WIDTH_STEP]
            if not accuracy and norm < ceiling / 2:
                return norm
        if norm >= ceiling:
            return norm
        return self._closely(Difference(self.guess, operator), norm, ceiling, accuracy)

    def _next_basis(self) -> np.ndarray:
        # Where the spectrum is crowded, a few spare directions would take many rounds to converge.
        rank = self.current.rank
        needed = rank + max(rank // 8, min(3 * self._growth, rank)) + _SPARE_DIRECTIONS
        # At the limit of rank these take the place of the weakest, or they would be cut off.
        extra = self._extra_directions[:, : max(1, self.max_rank // 2)]
        self._extra_directions = extra[:, :0]
        kept = min(needed, self.max_rank - extra.shape[1]) if extra.size else self._width(needed)
        basis = self.basis[:, :kept]
        if not self._leads_basis:
            basis = orthonormal(basis)
        self._leads_basis &= basis.shape[1] >= self.guess.rank
        width = self._width(max(needed, basis.shape[1] + extra.shape[1]))
        self._is_cold = not basis.size or 2 * width > 3 * (basis.shape[1] + _SPARE_DIRECTIONS)
        return self._extended(basis, widened(extra, width - basis.shape[1], self.rng))

    def _width(self, needed: int) -> int:
        return min(needed + -needed % _WIDTH_STEP, self.max_rank)

    @staticmethod
    def _extended(basis: np.ndarray, more: np.ndarray) -> np.ndarray:
        if not more.size:
            return basis
        # What is left of a vector that the basis nearly has is mostly rounding, hence twice.
        return np.hstack([basis, orthonormal(across(orthonormal(across(more, basis)), basis))])

    def _look(self, overflow: Operator) -> Triplets:
        """Note W's spectrum on the next basis, and return the overflow's first triplets from it."""
        basis = self._next_basis()
        image = overflow.times(basis)
        triplets = ritz_triplets(overflow, image)
        if self._leads_basis:
            image[:, : self.guess.rank] -= self.guess.left
        else:
            image -= self.guess.times(basis)
        self._seen = Seen.of(basis, image)
        self.probe = self._seen.leading(_WIDTH_STEP)
        return triplets

    def _widen(self, overflow: Operator) -> None:
        """Have the triplets reach down to rho, as far as the rank limit allows."""
        width, is_cold = self._seen.basis.shape[1], self._is_cold
        while True:
            if is_cold and self._triplets.top > self._rho / 5:
                self._triplets = subspace_step(overflow, self._triplets.v)
            needed = self.next_rank + _SPARE_DIRECTIONS
            if needed <= width or width >= self.max_rank or self._triplets.values.size < width:
                return
            if not self.current.rank and needed == width + _SPARE_DIRECTIONS:
                needed = max(needed, 2 * width)
            width, is_cold = self._width(needed), not self.current.rank
            self._triplets = subspace_step(overflow, widened(self._triplets.v, width, self.rng))

    def _sharpen(self, overflow: Operator, degree: int) -> None:
        """A few narrow products on the spare directions find what would take several rounds."""
        count = self.next_rank
        known, spare = self._triplets[:count], self._triplets[count : count + _MOST_SPARE]
        if count < CROWDED_RANK or not spare.values.size:
            return
        start, edge = spare.v, max(spare.values[-1], 0.8 * spare.top)
        if degree > _SPARE_DEGREE:
            start = widened(start[:, : _WIDTH_STEP // 2], _WIDTH_STEP, self.rng)
            edge = 0.98 * self._rho
        rest, start = Deflated(overflow, known.v), across(start, known.v)
        found = subspace_step(rest, chebyshev(rest, start, edge, degree))[: self.max_rank - count]
        values = np.append(known.values, found.values)
        self._triplets = Triplets(
            np.hstack([known.u, found.u]), values, np.hstack([known.v, found.v])
        )

    def _closely(
        self, witness: Operator, norm: float, ceiling: float, accuracy: float | None
    ) -> float:
        if not self._triplets.values.size and not self.guess.rank:
            return 0.0
        width = min(_WIDTH_STEP, self.max_rank)
        # The directions that this round brought out come after those that L had.
        newest = self.basis[:, max(min(self.guess.rank, self.next_rank - 1), 0) :][:, : width // 4]
        if self.guess.rank:
            self.probe = np.hstack([newest, self.probe])
        for step in range(_ESTIMATE_STEPS):
            found = subspace_step(witness, widened(self.probe, width, self.rng))
            self.probe, gain, norm = found.v, found.top - norm, max(found.top, norm)
            if norm >= ceiling:
                self.look_along(self.probe[:, :2])
                break
            if gain <= (accuracy * norm if accuracy else (ceiling - norm) / (4 + step)):
                break
        return norm

    def explore(self, overflow: Overflow, known: float) -> float:
        """‖W‖₂ from a fresh start, for when the warm subspace may have missed a direction.

        A Chebyshev polynomial brings out the singular values above the `known` one.
        """
        witness = self.witness(overflow)
        probe = widened(self.basis[:, :0], min(_WIDTH_STEP, self.max_rank), self.rng)
        found = subspace_step(witness, chebyshev(witness, probe, known, _ESTIMATE_STEPS))
        self.look_along(found.v[:, : _WIDTH_STEP // 2])
        return found.top

    def advance(self, aim: float, is_steady: bool = False) -> None:
        """Take one step, holding the directions that L has had to build up to `aim`, not rho.

        Along a close runner-up most entries are already clipped, and it takes a low aim to gain.
        A set that `is_steady` from round to round can take more momentum.
        """
        triplets, rho = self._triplets, self._rho
        pressure = (rho - aim) * np.clip(triplets.values / rho - 1, 0, 1)
        pressed = replace(triplets, values=triplets.values + pressure)
        previous, self.current = self.current, pressed.excess(rho)
        self.guess, self._growth = self.current, self.current.rank - previous.rank
        self._age, self._leads_basis = self._age + 1, True
        momentum = (self._age - 1) / (self._age + (-0.6 if is_steady else 0.5))
        if momentum and self._age <= _ONE_SIDED_ROUNDS:
            # At first, momentum across L's right vectors saves no rounds, and adds to their cost.
            ahead = previous.left @ (-momentum * (previous.right.T @ self.current.right))
            ahead += (1 + momentum) * self.current.left
            self.guess = LowRank(ahead, self.current.right)
        elif momentum and self.current.rank:
            both = self.current.scaled(1 + momentum) + previous.scaled(-momentum)
            self.guess, self._leads_basis = subspace_step(both, self.current.right).excess(0), False
