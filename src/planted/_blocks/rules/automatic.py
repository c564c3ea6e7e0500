"""The default rule: a θ for each block, a whole first background, and clearing."""

from dataclasses import dataclass, replace

import numpy as np

from ..choose import Choice
from ..convex.methods import Method
from ..deflate import Deflation, Residual, clearing, subtraction
from ..null import NullModel
from ..polish import FINE, Pair, polished
from ..results import StopReason
from ..search import Search
from .stopping import Stopping, StoppingState
from .theta import ThetaRule

_SHARP_SEPARATION = 0.05


@dataclass
class AutomaticState:
    """`theta` starts the next search. `sharp` says whether the latest block has a sharp edge."""

    search: Search
    stopping: StoppingState
    theta: float
    sharp: bool = False


@dataclass(frozen=True)
class AutomaticTheta:
    thetas: ThetaRule
    method: Method | None
    stopping: Stopping
    constant: bool

    @property
    def theta(self) -> float:
        return self.thetas.usual

    def start(self, shape: tuple[int, int], seeds: list[int]) -> AutomaticState:
        searching, testing = map(np.random.default_rng, seeds)
        return AutomaticState(
            Search.cold(shape, searching), StoppingState(NullModel(testing)), self.theta
        )

    def choose(self, residual: Residual, state: AutomaticState) -> Choice | StopReason:
        if self.constant:
            return StopReason.CONSTANT
        matrix, search, mean = residual.matrix, state.search, self.stopping.totals.mean_of(residual)
        tuned = self.thetas.tune(matrix, mean, search, state.theta)
        state.theta = self.theta if tuned.separation else min(tuned.theta, self.theta)
        state.sharp = tuned.separation >= _SHARP_SEPARATION
        pair = self.method(matrix, tuned.theta, search) if self.method else tuned.pair
        choice = self.test(residual, state, tuned.theta, pair) if pair else StopReason.EXHAUSTED
        if isinstance(choice, StopReason):
            return choice
        if choice.background and not state.sharp and not state.stopping.backgrounds:
            choice = self._whole_background(residual, search, choice)
        # Polished after the test, since noise is slow to settle and ends the run anyway.
        pair = polished(matrix, choice.theta, choice.pair, FINE)
        return replace(choice, pair=pair, runners_up=search.runners_up)

    def test(
        self, residual: Residual, state: AutomaticState, theta: float, pair: Pair
    ) -> Choice | StopReason:
        return self.stopping.test(residual, state.stopping, theta, pair)

    def deflation(self, residual: Residual, state: AutomaticState, choice: Choice) -> Deflation:
        state.stopping.backgrounds += choice.background
        if choice.background and not state.sharp:
            return subtraction(residual, choice.pair)
        return clearing(residual, choice.pair, self.stopping.totals.mean_of(residual))

    def _whole_background(self, residual: Residual, search: Search, part: Choice) -> Choice:
        """Taking out only its strongest part would leave an L shape that looks like structure."""
        theta, significance = self.thetas.broad, part.significance
        whole = search.follow(residual.matrix, theta, part.pair)
        if self.method:
            whole = self.method(residual.matrix, theta, search) or whole
        if significance:
            null_values = significance.null_values * (whole.value / part.pair.value)
            significance = replace(significance, null_values=null_values)
        return Choice(theta, whole, True, significance)
