"""Whether a block is stronger than the same search finds in randomised data."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from .._linalg.matrix import Matrix
from .search import Search

LEVEL = 0.01

_LEAST_DRAWS, _MOST_DRAWS = 3, 16
# Two searches of one matrix can differ by this much, so no spread is taken to be smaller.
_LEAST_SPREAD = 0.015


@dataclass(frozen=True)
class Significance:
    p_value: float
    null_values: np.ndarray

    @classmethod
    def of(cls, value: float, null_values: np.ndarray) -> "Significance":
        """Fit the tail of the log values: Student's, or Gumbel's for a maximum, if heavier."""
        logs, count = np.log(np.maximum(null_values, 1e-300)), len(null_values)
        spread = max(float(logs.std(ddof=1)), _LEAST_SPREAD) * (1 + 1 / count) ** 0.5
        score = (np.log(value) - logs.mean()) / spread
        gumbel = -np.expm1(-np.exp(-max(score, -5) * np.pi / 6**0.5 - np.euler_gamma))
        return cls(float(max(stdtr(count - 1, -score), gumbel)), null_values)


class NullModel:
    """Randomises the residual, and shares its draws between blocks for as long as they suffice."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._shared: tuple[float, np.ndarray] | None = None

    def test(self, matrix: Matrix, theta: float, value: float, keep_scales: bool) -> Significance:
        """Compare a block's value with matrices that keep row and column scales, or keep none."""
        if keep_scales and self._shared:
            # Deflation weakens the null; so does a larger θ; a smaller one helps it at most in
            # proportion. So earlier draws can only overstate it.
            shared_theta, values = self._shared
            shared = Significance.of(value, values * max(1, shared_theta / theta))
            if shared.p_value < LEVEL:
                return shared
        draw, draws = matrix.shuffler(keep_scales), []
        while True:
            null = draw(self.rng) if keep_scales else draw(self.rng).shuffler(False)(self.rng)
            pair = Search(null.shape, self.rng).best(null, theta)
            draws.append(pair.value if pair else 0.0)
            if len(draws) < 2:
                continue
            result = Significance.of(value, np.array(draws))
            decided = len(draws) >= _LEAST_DRAWS and not LEVEL / 4 < result.p_value < 0.25
            beaten = max(draws) >= value and result.p_value > LEVEL
            if decided or beaten or len(draws) == _MOST_DRAWS:
                break
        if keep_scales:
            self._shared = theta, result.null_values
        return result
