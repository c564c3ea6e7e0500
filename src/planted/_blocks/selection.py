"""Which block comes next, at what θ, and whether the run should end there."""

from dataclasses import dataclass, replace

import numpy as np

from .background import Origin, Totals
from .contrast import Extent
from .matrix.interface import Matrix
from .methods import Method
from .polish import Pair
from .problem import Problem
from .referee import Ruling
from .results import StopReason
from .significance import LEVEL, NullModel, Significance
from .theta import Choice, ThetaRule

# A block this much weaker than the first is what rounding left of the earlier ones.
_EXHAUSTED = 1e-12
_MOST_BACKGROUNDS = 2
_SHARP_GAP = 0.05


@dataclass(frozen=True)
class Selected:
    """A block, and what was decided about it.

    `flexible` says that nothing in the data fixed θ. `clear_above` is the mean over which what is
    left of the block is cleared, or None for never.
    """

    theta: float
    pair: Pair
    ruling: Ruling | None = None
    background: bool = False
    significance: Significance | None = None
    flexible: bool = False
    clear_above: float | None = None

    def revised(self, theta: float, pair: Pair, ruling: Ruling | None) -> "Selected":
        """The block that takes this one's place. It keeps the outcome of the test."""
        significance = self.significance
        if significance and theta != self.theta:
            null_values = significance.null_values * (pair.value / self.pair.value)
            significance = replace(significance, null_values=null_values)
        return replace(self, theta=theta, pair=pair, ruling=ruling, significance=significance)


class Selector:
    CARRIED = (
        "_floor", "_backgrounds", "rule._start",
        "null_model._shared", "null_model.rng.bit_generator.state",
    )  # fmt: skip

    def __init__(
        self,
        matrix: Matrix,
        original: Matrix,
        nonnegative: bool,
        method: Method,
        theta: float | None,
        size: float,
        rng: np.random.Generator,
    ) -> None:
        self.method, self.theta = method, theta
        self.extent = Extent(matrix)
        self.rule = ThetaRule(self.extent, size)
        self.totals = Totals(matrix, original, self.extent, nonnegative)
        self.null_model = NullModel(rng)
        self._floor, self._backgrounds = 0.0, 0

    def select(self, problem: Problem, *, test: bool, stop: bool) -> Selected | StopReason:
        """`test` measures the block's significance, and `stop` ends the run where it has none."""
        matrix, mean = problem.matrix, self.totals.residual_mean
        if self.theta is None:
            choice = self.rule.choose(matrix, mean, problem.search)
        else:
            choice = Choice(self.theta, None)
        theta = choice.theta
        pair, ruling = self.method.find(replace(problem, theta=theta), choice.pair)
        if pair is None or pair.value <= self._floor:
            return StopReason.EXHAUSTED
        self._floor = self._floor or _EXHAUSTED * pair.value

        origin = self.totals.origin(matrix, theta, pair)
        background = origin == Origin.TOTALS
        if stop and origin == Origin.DEFLATION:
            return StopReason.NOISE
        if stop and background and self._backgrounds == _MOST_BACKGROUNDS:
            return StopReason.BACKGROUND
        # Totals are what a background is made of, so it is compared with data that has none.
        significance = self.null_model.test(matrix, theta, pair, not background) if test else None
        if stop and significance and significance.p_value >= LEVEL:
            return StopReason.NOISE

        self._backgrounds += background
        diffuse = background and self.theta is None and choice.gap < _SHARP_GAP
        clear_above = mean if self.theta is None and not diffuse else None
        flexible = self.theta is None and not choice.gap
        selected = Selected(theta, pair, ruling, background, significance, flexible, clear_above)
        if diffuse and self._backgrounds == 1:
            # Taking out only its strongest part would leave an L shape that looks like structure.
            whole = problem.search.follow(matrix, self.rule.broad, pair)
            pair, ruling = self.method.find(replace(problem, theta=self.rule.broad), whole)
            return selected.revised(self.rule.broad, pair or whole, ruling)
        return selected
