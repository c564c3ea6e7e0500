"""Which block comes next by default, and when the run ends. docs/blocks.md explains each step.

Each θ of a grid has a best block, of strength s. The next block is the one with the greatest s θ^γ,
which is where its level is the share γ of its mean. Randomised copies only decide whether a block
beats noise. No step uses the caller's seed, so the blocks are a function of the data.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...choose import Choice
from ...convex.methods import Method
from ...deflate import Deflation
from ...null import LEVEL, Significance
from ...polish import Pair, polish_block
from ...results import StopReason
from ...search import SAME_DIRECTION, Candidates, Search
from ...stability import stability
from . import tuning
from .climb import Met, Starts, thinness
from .edge import best_edge, follow, row_scores, separation, slice_separation
from .gaps import observed_share
from .grid import Grid, Point
from .model import explained_share
from .null import Null
from .residual import ExcessResidual

_POINTS_AT_ONCE = 2
_EXPLORING_ROUNDS = 3
_EDGE_TRIES = 3
# Among this many rows a block is often a small share, which a few starts can all miss.
_MANY_ROWS = 2000
# A search in float32 cannot see a block this much weaker than the first.
_EXHAUSTED = 1e-5


@dataclass
class AutomaticState:
    """`floor` is the value of rounding error.

    Attributes:
        findings: The blocks so far that are not background.
        strongest_slice: The best score among those that are not clear-cut.
        refused_faint: Whether a block that beat noise was refused as faint.
    """

    grid: Grid
    floor: float
    null: Null | None = None
    findings: int = 0
    strongest_slice: float = 0.0
    refused_faint: bool = False


@dataclass(frozen=True)
class AutomaticTheta:
    """`p_values` measures each block's significance; `stop` ends the run where none has any.

    Attributes:
        contrast: γ.
        variances: The columns', above the background.
        is_text: Texts have many small blocks, which take many starts to find.
        trends: Those of the rows' and the columns' raw totals, unless they can have no effect.
    """

    thetas: np.ndarray
    contrast: float
    signs: tuple[int, ...]
    starts: Starts
    variances: np.ndarray
    trends: list[np.ndarray] | None
    floor: float
    constant: bool
    is_text: bool
    method: Method | None
    p_values: bool
    stop: bool

    keeps_its_choice = True

    @property
    def theta(self) -> float:
        return float(self.thetas[self.thetas.size // 2])

    def start(self, shape: tuple[int, int], seeds: list[int]) -> AutomaticState:
        grid = Grid.cold(shape, self.signs)
        return AutomaticState(grid, self.floor)

    def choose(self, residual: ExcessResidual, state: AutomaticState) -> Choice | StopReason:
        if self.constant:
            return StopReason.CONSTANT
        state.refused_faint = False
        if not state.grid.place:
            widely = self.is_text or residual.single.shape[0] >= _MANY_ROWS
            state.grid.search(residual.single, self.starts, state.grid.points, widely)
            state.grid.share(residual.single)
        if not (best := self._best(residual, state)) and residual.deflations:
            state.grid.reopen()
            # The lines that were heaviest at first may all be in blocks by now.
            starts = Starts.of(residual.to_shuffle)
            state.grid.search(residual.single, starts, state.grid.points, self.signs == (1,))
            state.grid.share(residual.single)
            best = self._best(residual, state)
        if not best and not self.stop:
            best = self._best_of_any(residual, state)
        if not best:
            values = [point.best for point in state.grid.points]
            is_noise = self.stop and max(values) > 100 * state.floor
            if state.refused_faint:
                return StopReason.FAINT
            return StopReason.NOISE if is_noise else StopReason.EXHAUSTED
        point, pair = self._at_best_edge(residual, state, *best)
        known = point.known
        pair = self._polished(residual, point, known, pair)
        choice = self.test(residual, state, point.theta, pair)
        if isinstance(choice, StopReason):
            return choice
        others = np.abs(pair.v @ known.v) <= SAME_DIRECTION
        return replace(
            choice,
            runners_up=known[np.flatnonzero(others)],
            stability=stability(residual.single, choice),
        )

    def test(
        self, residual: ExcessResidual, state: AutomaticState, theta: float, pair: Pair
    ) -> Choice | StopReason:
        if pair.value <= state.floor:
            return StopReason.EXHAUSTED
        measured = self.p_values or self.stop
        significance = self._significance(residual, state, theta, pair) if measured else None
        return replace(described(residual, self.trends, theta, pair), significance=significance)

    def deflation(
        self, residual: ExcessResidual, state: AutomaticState, choice: Choice
    ) -> Deflation:
        self.note(residual, state, choice)
        return residual.deflation(choice.theta, choice.pair)

    def note(self, residual: ExcessResidual, state: AutomaticState, choice: Choice) -> None:
        """Remember what a block that is kept says about later ones."""
        if not residual.deflations:
            state.floor = max(state.floor, _EXHAUSTED * choice.pair.value)
        state.findings += not choice.background
        if not choice.background and (choice.separation or 0) < tuning.CLEAR_SEPARATION:
            score = choice.pair.value * choice.theta**self.contrast
            state.strongest_slice = max(state.strongest_slice, score)

    def _score(self, point: Point) -> float:
        """As of the point's latest search. Taking out blocks seldom raises it."""
        handicap = tuning.LOW_HANDICAP if point.sign < 0 else 1
        theta = self.thetas[0] if point.thin else point.theta
        return max(point.best, point.promise) * theta**self.contrast * handicap

    def _best(self, residual: ExcessResidual, state: AutomaticState) -> tuple[Point, Pair] | None:
        """The best-scoring point whose best block is a finding. It closes those that it refuses."""
        grid, rounds = state.grid, 0
        latest: dict[Point, Pair] = {}
        while ranked := sorted((p for p in grid.points if not p.closed), key=self._score):
            point = ranked[-1]
            if point not in latest:
                stale = [p for p in ranked if p not in latest][-_POINTS_AT_ONCE:]
                latest |= zip(stale, grid.search(residual.single, self.starts, stale), strict=True)
            elif point.promise > point.best:
                [latest[point]] = grid.search(residual.single, self.starts, [point])
            elif not self._is_finding(residual, state, point.theta, latest[point]):
                point.closed = True
            elif point.unexplored and (rounds := rounds + 1) <= _EXPLORING_ROUNDS:
                [latest[point]] = grid.search(residual.single, self.starts, [point], widely=True)
            else:
                return point, latest[point]
        return None

    def _best_of_any(
        self, residual: ExcessResidual, state: AutomaticState
    ) -> tuple[Point, Pair] | None:
        """Where a number of blocks is demanded and only thin ones are left, the broadest."""
        points = [p for p in state.grid.points if p.theta == self.thetas[0] and p.sign]
        point = max(points, key=self._score)
        [pair] = state.grid.search(residual.single, self.starts, [point])
        return None if self._is_error(residual, state, point.theta, pair) else (point, pair)

    def _is_finding(
        self, residual: ExcessResidual, state: AutomaticState, theta: float, pair: Pair
    ) -> bool:
        if not self._is_block(residual, state, theta, pair):
            return False
        if not self.stop:
            return True
        if self._significance(residual, state, theta, pair).p_value >= LEVEL:
            return False
        if not state.findings:
            return True
        is_faint = self._is_faint(residual, state, theta, pair)
        state.refused_faint |= is_faint
        return not is_faint

    def _is_faint(
        self, residual: ExcessResidual, state: AutomaticState, theta: float, pair: Pair
    ) -> bool:
        """Whether the block is far below the best, or below noise's own strongest direction."""
        if self.is_text:
            share, margin = tuning.TEXT_FAINT, tuning.TEXT_MARGIN
            needs_margin = np.sum(pair.u**4) * tuning.FEW_TEXTS >= 1
        else:
            apart = separation(row_scores(residual.single, pair), pair.u != 0)
            if apart >= tuning.CLEAR_SEPARATION:
                return False
            share, margin = tuning.FAINT, tuning.MARGIN
            needs_margin = apart < slice_separation(pair.u != 0)
        if pair.value * theta**self.contrast < share * state.strongest_slice:
            return True
        if not needs_margin:
            return False
        # The spectral norm of independent entries is about a row's length plus a column's.
        energies = residual.to_shuffle.energies(theta * pair.value)
        return pair.value < margin * sum(float(side.mean()) ** 0.5 for side in energies)

    def _is_block(
        self, residual: ExcessResidual, state: AutomaticState, theta: float, pair: Pair
    ) -> bool:
        is_line = thinness(pair.u, pair.v) > tuning.ONE_LINE
        if is_line or self._is_error(residual, state, theta, pair):
            return False
        if pair.sign:
            return True
        # Taking off a background makes the outside of any block low, so a wide mixture is no sign.
        shares = [np.square(side[side < 0]).sum() for side in (pair.u, pair.v)]
        is_wide = 2 * pair.rows.size > pair.u.size or 2 * pair.cols.size > pair.v.size
        return not is_wide and max(min(x, 1 - x) for x in shares) >= tuning.LEAST_MIXTURE

    def _is_error(
        self, residual: ExcessResidual, state: AutomaticState, theta: float, pair: Pair
    ) -> bool:
        """Whether the block is what rounding or an earlier fit left."""
        fitted = abs(residual.subtracted_from(pair.u, pair.v))
        product = pair.value * (1 + theta * pair.area)
        return pair.value <= state.floor or product < tuning.LEFTOVER * fitted

    def _significance(
        self,
        residual: ExcessResidual,
        state: AutomaticState,
        theta: float,
        pair: Pair,
    ) -> Significance:
        """Strong blocks inflate a null, so none fails against one that was drawn before them.

        Nor does one that is much of the matrix fail against its own entries, scattered.
        """
        result = self._compared(residual, state.null, theta, pair) if state.null else None
        is_stale = not state.null or state.null.taken_out < len(residual.deflations)
        if not result or (result.p_value >= LEVEL and is_stale):
            state.null = Null.draw(residual, self.signs)
            result = self._compared(residual, state.null, theta, pair)
        assert state.null
        share = (pair.value * (1 + theta * pair.area)) ** 2 / (state.null.energy or 1)
        is_broad = thinness(pair.u, pair.v) <= tuning.THIN
        if result.p_value >= LEVEL and share > tuning.DOMINANT and is_broad:
            null = Null.draw(residual.without(theta, pair), self.signs)
            result = self._compared(residual, null, theta, pair)
        return result

    def _compared(
        self, residual: ExcessResidual, null: Null, theta: float, pair: Pair
    ) -> Significance:
        """At θ, or if that fails at a smaller one, where single lines weigh less in the null."""

        def tested(theta: float, value: float, u: np.ndarray, v: np.ndarray) -> Significance:
            observed = value * observed_share(residual.gaps, residual.matrix, u, v)
            result = null.significance(theta, pair.sign, observed, u, v)
            return Significance(result.p_value, result.null_values * (pair.value / observed))

        result = tested(theta, pair.value, pair.u, pair.v)
        if result.p_value < LEVEL or not (smaller := self.thetas[self.thetas < theta]).size:
            return result
        found, same = follow(residual.single, pair, smaller, max_steps=6)
        for at in np.flatnonzero(same).tolist():
            again = tested(smaller[at], found.values[at], found.u.column(at), found.v.column(at))
            result = again if again.p_value < result.p_value else result
        return result

    def _at_best_edge(
        self, residual: ExcessResidual, state: AutomaticState, point: Point, pair: Pair
    ) -> tuple[Point, Pair]:
        """Only the best block at its θ can be proved. If another wins there, it gets its turn."""
        latest, winner = point, pair
        for _ in range(_EDGE_TRIES):
            theta, v = best_edge(residual.single, latest.theta, winner, self.variances)
            if theta == latest.theta:
                break
            latest = Point(theta, point.sign, Met.untried(v))
            [winner] = state.grid.search_between(residual.single, self.starts, latest)
            if latest.thin or not self._is_block(residual, state, theta, winner):
                return point, pair
            if abs(winner.v @ v.column(0)) > tuning.SAME_BLOCK:
                break
        passes = latest is point or self._is_finding(residual, state, latest.theta, winner)
        return (latest, winner) if passes else (point, pair)

    def _polished(
        self, residual: ExcessResidual, point: Point, known: Candidates, pair: Pair
    ) -> Pair:
        """To rounding level, since the block's fit is worked out from its vectors."""
        matrix, theta = residual.matrix, point.theta
        search = Search(np.random.default_rng(0), Candidates.none(pair.v.size), sign=point.sign)
        if self.method:
            pair = self.method(matrix, theta, search) or pair
        else:
            pair = search.best_of(matrix, theta, known) or pair
        return polish_block(matrix, theta, pair.v, 0, sign=point.sign) if pair.change else pair


def described(
    residual: ExcessResidual, trends: list[np.ndarray] | None, theta: float, pair: Pair
) -> Choice:
    """A block is background if it is an effect of its lines' totals, which the fit missed."""
    of_rows = row_scores(residual.matrix, pair)
    apart = separation(of_rows, pair.u != 0)
    background = (
        apart < tuning.CLEAR_SEPARATION
        and trends is not None
        and explained_share(of_rows, trends[0]) > tuning.FROM_TOTALS
        and explained_share(residual.matrix.transposed_times(pair.u[:, None])[:, 0], trends[1])
        > tuning.FROM_TOTALS
    )
    return Choice(theta, pair, background, separation=apart)
