"""Whether a block is stronger than the same search finds in randomised data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import stdtr

from .._linalg.operators import LowRank
from .matrix.interface import Matrix
from .matrix.offset import OffsetMatrix
from .polish import Pair
from .search import Search, climb
from .shrink import shrink

LEVEL = 0.01

_STARTS = 16
_LEAST_DRAWS, _MOST_DRAWS = 3, 16
# Two searches of one matrix can differ by this much, so no spread is taken to be smaller.
_LEAST_SPREAD = 0.015
_RETESTS = 3
_FAR_SMALLER = 4
_FROM_MEANS = 0.6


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
        return cls(max(float(stdtr(count - 1, -score)), gumbel_tail(score)), null_values)


def gumbel_tail(score: float) -> float:
    """The chance that a maximum lies this many standard deviations above its mean."""
    return float(-np.expm1(-np.exp(-max(score, -5) * np.pi / 6**0.5 - np.euler_gamma)))


@dataclass
class NullModel:
    """Randomises the residual, and shares its draws between blocks for as long as they suffice.

    `shared` is the θ of the latest draws, and the values that they reached.
    """

    rng: np.random.Generator
    shared: tuple[float, np.ndarray] | None = None

    def test(self, matrix: Matrix, theta: float, pair: Pair, keep_scales: bool) -> Significance:
        """Compare a block's value with matrices that keep row and column scales, or keep none."""
        if keep_scales and self.shared:
            # Deflation weakens the null; so does a larger θ; a smaller one helps it at most in
            # proportion. So earlier draws can only overstate it.
            shared_theta, values = self.shared
            shared = Significance.of(pair, values * max(1, shared_theta / theta))
            if shared.p_value < LEVEL:
                return shared
        draw = matrix.shuffler(keep_scales)
        if not keep_scales:
            draw = draw(self.rng).shuffler(False)  # within columns, and then within rows
        result, null_blocks = self._compare(draw, theta, pair, keep_scales)
        if keep_scales:
            self.shared = theta, result.null_values
        tested, may_centre = pair, keep_scales
        for _ in range(_RETESTS):
            if result.p_value < LEVEL:
                break
            broad = [other for other in null_blocks if _FAR_SMALLER * other.area >= pair.area]
            if not broad:
                # A few outliers do not explain a broad block. A smaller θ discounts them.
                value = tested.value * (1 + theta * pair.area) / (1 + theta / 2 * pair.area)
                theta /= 2
            elif may_centre:
                # Nor do columns that are high in every row, which no shuffle changes.
                means, may_centre = _column_means(matrix), False
                value = tested.value - _value_in(means, theta, pair)
                shares = (_value_in(means.T, theta, other) / other.value for other in broad)
                if value <= 0 or min(shares) < _FROM_MEANS:
                    break
                draw = partial(_centred, draw, means.T)
            else:
                break
            tested = replace(pair, value=value)
            again, null_blocks = self._compare(draw, theta, tested, keep_scales)
            if again.p_value < LEVEL:
                return Significance(again.p_value, again.null_values * (pair.value / value))
        return result

    def _compare(
        self,
        draw: Callable[[np.random.Generator], Matrix],
        theta: float,
        pair: Pair,
        transposed: bool,
    ) -> tuple[Significance, list[Pair]]:
        """Search copies until the outcome is clear. Also gives each one's best block."""
        null_blocks = [self._best_of(draw(self.rng), theta, pair, transposed)]
        while True:
            null_blocks.append(self._best_of(draw(self.rng), theta, pair, transposed))
            result = Significance.of(pair, np.array([other.value for other in null_blocks]))
            decided = len(null_blocks) >= _LEAST_DRAWS and not LEVEL / 4 < result.p_value < 0.25
            beaten = result.null_values.max() >= pair.value and result.p_value > LEVEL
            if decided or beaten or len(null_blocks) == _MOST_DRAWS:
                return result, null_blocks

    def _best_of(self, null: Matrix, theta: float, pair: Pair, transposed: bool) -> Pair:
        """The best block of a randomised copy."""
        starts = Search.cold(null.shape, self.rng).fresh_starts(null, theta, _STARTS)
        if transposed:
            # Columns keep their values, so the block's own are the likeliest to be strong again.
            own = null.transposed_times(np.abs(pair.v[:, None]).astype(np.float32))
            shrink(own, theta * np.abs(pair.v).sum(keepdims=True), np.zeros(1))
            starts[:, -1:] = own
        found = climb(null, theta, starts)
        if not found.values.size:
            return Pair(np.zeros(null.shape[0]), np.zeros(null.shape[1]), 0.0)
        v = np.ascontiguousarray(found.v[:, :1])
        u = null.times(v)
        shrink(u, theta * np.abs(v).sum(axis=0, dtype=np.float64), found.values[:1].copy())
        return Pair(u[:, 0], v[:, 0], float(found.values[0]))


def _column_means(matrix: Matrix) -> LowRank:
    """Each column's mean, in every row that is not all zero."""
    in_rows = (matrix.energies(0.0)[0][:, None] > 0) * 1.0
    return LowRank(in_rows, matrix.transposed_times(in_rows) / max(in_rows.sum(), 1))


def _centred(
    draw: Callable[[np.random.Generator], Matrix], means: LowRank, rng: np.random.Generator
) -> Matrix:
    return OffsetMatrix.of(draw(rng), means)


def _value_in(part: LowRank, theta: float, pair: Pair) -> float:
    return float(pair.u @ part.times(pair.v)) / (1 + theta * pair.area)
