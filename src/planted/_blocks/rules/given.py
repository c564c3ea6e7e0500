"""The paper's rule: the best block at the given θ, whose rank-one fit is then subtracted."""

from dataclasses import dataclass, replace

import numpy as np

from ..choose import Choice
from ..convex.methods import Method
from ..deflate import Deflation, Residual, subtraction
from ..null import NullModel
from ..polish import FINE, Pair, polished
from ..results import StopReason
from ..search import Search
from .stopping import Stopping, StoppingState


@dataclass
class GivenState:
    search: Search
    stopping: StoppingState


@dataclass(frozen=True)
class GivenTheta:
    theta: float
    method: Method | None
    stopping: Stopping

    keeps_its_choice = False

    def start(self, shape: tuple[int, int], seeds: list[int]) -> GivenState:
        searching, testing = map(np.random.default_rng, seeds)
        return GivenState(Search.cold(shape, searching), StoppingState(NullModel(testing)))

    def choose(self, residual: Residual, state: GivenState) -> Choice | StopReason:
        matrix, search = residual.matrix, state.search
        if self.method:
            pair = self.method(matrix, self.theta, search)
        else:
            pair = search.best(matrix, self.theta)
        choice = self.test(residual, state, self.theta, pair) if pair else StopReason.EXHAUSTED
        if isinstance(choice, StopReason):
            return choice
        # Polished after the test, since noise is slow to settle and ends the run anyway.
        pair = polished(matrix, self.theta, choice.pair, FINE)
        return replace(choice, pair=pair, runners_up=search.runners_up)

    def test(
        self, residual: Residual, state: GivenState, theta: float, pair: Pair
    ) -> Choice | StopReason:
        return self.stopping.test(residual, state.stopping, theta, pair)

    def deflation(self, residual: Residual, state: GivenState, choice: Choice) -> Deflation:
        state.stopping.backgrounds += choice.background
        return subtraction(residual, choice.pair)
