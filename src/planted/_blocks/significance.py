"""Whether a block is stronger than the same search finds in randomised data."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from .._linalg.matrix import Matrix
from .polish import Pair
from .search import Search, climb
from .shrink import shrink

LEVEL = 0.01

_STARTS = 16
_LEAST_DRAWS, _MOST_DRAWS = 3, 16
# Two searches of one matrix can differ by this much, so no spread is taken to be smaller.
_LEAST_SPREAD = 0.015


@dataclass(frozen=True)
class Significance:
    p_value: float
    null_values: np.ndarray

    @classmethod
    def of(cls, pair: Pair, null_values: np.ndarray) -> "Significance":
        """Fit the tail of the log values: Student's, or Gumbel's for a maximum, if heavier."""
        logs, count = np.log(np.maximum(null_values, 1e-300)), len(null_values)
        # A block of a few entries can be a rare meeting of outliers, which a few draws would miss.
        least_spread = max(_LEAST_SPREAD, 0.3 / pair.area)
        spread = max(float(logs.std(ddof=1)), least_spread) * (1 + 1 / count) ** 0.5
        score = (np.log(pair.value) - logs.mean()) / spread
        gumbel = -np.expm1(-np.exp(-max(score, -5) * np.pi / 6**0.5 - np.euler_gamma))
        return cls(float(max(stdtr(count - 1, -score), gumbel)), null_values)


class NullModel:
    """Randomises the residual, and shares its draws between blocks for as long as they suffice."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._shared: tuple[float, np.ndarray] | None = None

    def test(self, matrix: Matrix, theta: float, pair: Pair, keep_scales: bool) -> Significance:
        """Compare a block's value with matrices that keep row and column scales, or keep none."""
        if keep_scales and self._shared:
            # Deflation weakens the null; so does a larger θ; a smaller one helps it at most in
            # proportion. So earlier draws can only overstate it.
            shared_theta, values = self._shared
            shared = Significance.of(pair, values * max(1, shared_theta / theta))
            if shared.p_value < LEVEL:
                return shared
        draw, draws = matrix.shuffler(keep_scales), []
        if not keep_scales:
            draw = draw(self.rng).shuffler(False)  # within columns, and then within rows
        while True:
            draws.append(self._best_value(draw(self.rng), theta, pair, transposed=keep_scales))
            if len(draws) < 2:
                continue
            result = Significance.of(pair, np.array(draws))
            decided = len(draws) >= _LEAST_DRAWS and not LEVEL / 4 < result.p_value < 0.25
            beaten = max(draws) >= pair.value and result.p_value > LEVEL
            if decided or beaten or len(draws) == _MOST_DRAWS:
                break
        if keep_scales:
            self._shared = theta, result.null_values
        return result

    def _best_value(self, null: Matrix, theta: float, pair: Pair, transposed: bool) -> float:
        starts = Search(null.shape, self.rng).fresh_starts(null, theta, _STARTS)
        if transposed:
            # Columns keep their values, so the block's own are the likeliest to be strong again.
            own = null.transposed_times(np.abs(pair.v[:, None]).astype(np.float32))
            shrink(own, theta * np.abs(pair.v).sum(keepdims=True), np.zeros(1))
            starts[:, -1:] = own
        return float(climb(null, theta, starts).values.max(initial=0))
