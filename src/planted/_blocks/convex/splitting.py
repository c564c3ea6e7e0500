"""The proximal splitting of Doan, Toh and Vavasis (2013), on a dense array.

It minimises ‖X₁‖* + θ‖X₂‖₁ subject to X₁ = X₂ and A•X₂ = 1, by taking the two proximal maps in
turn (Douglas-Rachford splitting: Lions and Mercier, 1979). The first needs only the top of a
spectrum, found from the last one. A sign constrains X₂, and so makes its shrinkage one-sided.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..._linalg.operators import LowRank
from ..._linalg.spectral import Triplets, dense_triplets, low_rank_triplets, subspace_step, widened
from ..anderson import Anderson
from ..matrix.box import Box
from ..matrix.dense import DenseMatrix
from ..proof.witness import Dual

CHECK_EVERY = 10
_RETUNE_EVERY = 25
_SPARE_DIRECTIONS = 8
_STEP = 0.6  # over the norm of the solution


@dataclass(frozen=True)
class Iterate:
    """A solution that reaches `value`, and a Y in `tau`'s box that shows none passes `bound`."""

    solution: LowRank
    value: float
    y: np.ndarray
    tau: float
    bound: float

    @property
    def gap(self) -> float:
        return 1 - self.value / self.bound

    def duals(self) -> list[Dual]:
        """Y, with ever more room for the checker's rounding."""
        nothing, y = LowRank.zero(self.y.shape), LowRank.of_dense(self.y)
        return [Dual(self.tau, False, self.bound * (1 + room), nothing, y) for room in (1e-8, 1e-4)]


class Splitting:
    def __init__(
        self,
        values: np.ndarray,
        theta: float,
        start: LowRank,
        rng: np.random.Generator,
        sign: int = 0,
    ) -> None:
        self.values, self.theta, self.rng, self.sign = values, theta, rng, sign
        self._squares = values * values
        state = start.to_dense()
        self._state = state / np.vdot(values, state)
        self._step = self._first_step = _STEP * float(np.linalg.norm(self._state))
        self._multiplier = 0.0
        self._basis = start.right
        self._acceleration = Anderson(values.size, memory=10 if values.size < 2**18 else 5)
        self._plain, self._change = self._state, np.inf
        self._taken = 0
        self._landmark: tuple[np.ndarray, np.ndarray] | None = None
        self.advance()

    def solve(self, tolerance: float, steps: Iterable[int]) -> Iterate:
        """The best solution and the best bound met before the gap closes or the steps run out."""
        best = self.iterate()
        for step in steps:
            if best.gap <= tolerance:
                break
            self.advance()
            if step % CHECK_EVERY == CHECK_EVERY - 1:
                latest = self.iterate()
                primal = max(best, latest, key=lambda iterate: iterate.value)
                dual = min(best, latest, key=lambda iterate: iterate.bound)
                best = Iterate(primal.solution, primal.value, dual.y, dual.tau, dual.bound)
        return best

    def advance(self) -> None:
        self.low_rank = self._spectrum().excess(self._step)
        first = self.low_rank.to_dense()
        self._reflected = 2 * first - self._state
        self.sparse = self._shrink_entries(self._reflected)
        residual = self.sparse - first
        change = float(np.linalg.norm(residual))
        self._taken += 1
        if self._taken % _RETUNE_EVERY == 0 and self._retuned(first):
            return
        if self._state is not self._plain and change > 2 * self._change:
            self._acceleration.reset()
            self._state = self._plain
        else:
            self._plain, self._change = self._state + residual, change
            self._state = self._acceleration.propose(self._plain, residual)

    def _retuned(self, x: np.ndarray) -> bool:
        """Move the step size towards the ratio of how far X and Y have lately travelled."""
        y = (self._state - x) / self._step
        last, self._landmark = self._landmark, (x, y)
        if last is None:
            return False
        x_moved, y_moved = (float(np.linalg.norm(moved)) for moved in (x - last[0], y - last[1]))
        factor = min(max((x_moved / (y_moved * self._step + 1e-300)) ** 0.5, 1 / 3), 3)
        if 1 / 1.5 < factor < 1.5 or not 1e-5 < factor * self._step / self._first_step < 1e3:
            return False
        self._step, self._multiplier = factor * self._step, factor * self._multiplier
        self._state = self._plain = x + self._step * y
        self._acceleration.reset()
        self.advance()
        return True

    def iterate(self) -> Iterate:
        """The current solution, cut to the sparse iterate's rows and columns, and its bound."""
        in_rows, in_cols = (
            self.sparse.any(axis=1, keepdims=True),
            self.sparse.T.any(axis=1, keepdims=True),
        )
        triplets = low_rank_triplets(
            LowRank(self.low_rank.left * in_rows, self.low_rank.right * in_cols)
        )
        sizes = triplets.values / (triplets.top or 1)
        solution = LowRank(triplets.u * sizes, triplets.v)
        x = solution.to_dense()
        # Entries of the wrong sign are dropped, which adds at most their nuclear norm.
        wrong = np.where(self.sign * x < 0, x, 0)
        x -= wrong
        cost = sizes.sum() + min(x.shape) ** 0.5 * np.linalg.norm(wrong)
        cost += self.theta * np.abs(x).sum()
        value = float(np.vdot(self.values, x) / cost) if cost else 0.0
        multiplier = max(self._multiplier, 1e-9 * self._step)
        tau = self.theta * self._step / multiplier
        least, most = Box(tau, self.sign).limits
        y = (self.sparse - self._reflected) / multiplier
        y = np.clip(y, self.values + least, self.values + most)
        gram = y.T @ y if y.shape[0] > y.shape[1] else y @ y.T
        norm = float(np.linalg.eigvalsh(gram)[-1]) ** 0.5
        return Iterate(solution, value, y, tau, max(norm, tau / self.theta))

    def _spectrum(self) -> Triplets:
        """The state's singular triplets, down to the step size."""
        width, state = (
            self._basis.shape[1] + _SPARE_DIRECTIONS * (not self._taken),
            DenseMatrix(self._state),
        )
        while 4 * width < min(self.values.shape):
            triplets = subspace_step(
                state, subspace_step(state, widened(self._basis, width, self.rng)).v
            )
            needed = int(np.count_nonzero(triplets.values > self._step)) + _SPARE_DIRECTIONS
            self._basis = widened(triplets.v, needed, self.rng)
            if needed < width + _SPARE_DIRECTIONS // 2:
                return triplets
            width = 2 * width
        triplets = dense_triplets(self._state)
        self._basis = triplets.v[
            :, : np.count_nonzero(triplets.values > self._step) + _SPARE_DIRECTIONS
        ]
        return triplets

    def _shrink_entries(self, point: np.ndarray) -> np.ndarray:
        """soft(point + multiplier A), with the multiplier that makes its product with A one."""
        cut, low, high = self.theta * self._step, -np.inf, np.inf
        reach = cut / np.sqrt(self._squares.max())
        limits = Box(cut, -self.sign).limits
        for _ in range(100):
            shrunk = point + self._multiplier * self.values
            shrunk -= np.clip(shrunk, *limits)
            error = float(np.vdot(self.values, shrunk)) - 1
            if abs(error) < 1e-12 * max(1, self.theta):
                break
            low, high = (low, self._multiplier) if error > 0 else (self._multiplier, high)
            slope = float(np.vdot(self._squares, shrunk != 0))
            proposal = self._multiplier - (error / slope if slope else -(reach := 2 * reach))
            if proposal == self._multiplier:
                break
            self._multiplier = proposal if low < proposal < high else (low + high) / 2
        return shrunk
