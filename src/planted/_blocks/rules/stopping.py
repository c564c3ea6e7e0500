"""Whether a block ends the run: as rounding error, as noise, or as one background too many."""

from dataclasses import dataclass

from ..choose import Choice
from ..deflate import Residual
from ..null import LEVEL, NullModel
from ..polish import Pair
from ..results import StopReason
from .background import Origin, Totals

# A block this much weaker than the first is what rounding left of the earlier ones.
_EXHAUSTED = 1e-12
_MOST_BACKGROUNDS = 2


@dataclass
class StoppingState:
    """`floor` is the value of rounding error. `backgrounds` counts those taken out so far."""

    null_model: NullModel
    floor: float = 0.0
    backgrounds: int = 0


@dataclass(frozen=True)
class Stopping:
    """`p_values` measures each block's significance; `stop` ends the run where it has none."""

    totals: Totals
    p_values: bool
    stop: bool

    def test(
        self, residual: Residual, state: StoppingState, theta: float, pair: Pair
    ) -> Choice | StopReason:
        if pair.value <= state.floor:
            return StopReason.EXHAUSTED
        state.floor = state.floor or _EXHAUSTED * pair.value
        origin = self.totals.origin(residual, theta, pair)
        background = origin == Origin.TOTALS
        if self.stop and origin == Origin.DEFLATION:
            return StopReason.NOISE
        if self.stop and background and state.backgrounds == _MOST_BACKGROUNDS:
            return StopReason.BACKGROUND
        if not (self.p_values or self.stop):
            return Choice(theta, pair, background)
        # Totals are what a background is made of, so it is compared with data that has none.
        significance = state.null_model.test(residual.matrix, theta, pair, not background)
        if self.stop and significance.p_value >= LEVEL:
            return StopReason.NOISE
        return Choice(theta, pair, background, significance)
