"""Looks for the witness that proves a block optimal. A failure often shows a better block.

The checker's test is that of Doan, Toh and Vavasis (2013), by Kantorovich's theorem on Newton's
method. docs/blocks-theorem.md states it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..._core.result import Status
from ..._linalg.operators import LowRank
from ..matrix.interface import TooDense
from ..polish import Pair
from .bound import bound, solves_whole
from .problem import Problem
from .referee import Ruling, stronger
from .witness import Dual, PinnedSet

_ROUNDS = 160
_ATTEMPTS = 10
_SUBMISSIONS = 4
_FEEDBACK_ROUNDS = (5, 15, 40)

# Norms and margins are fractions of the block's value, which the witness must get under.
_RHO = 0.94
_LEAST_MARGIN = 1e-5
_AMPLE_MARGIN = 0.003
_NEAR_MISS = 0.01


@dataclass(frozen=True)
class _Attempt:
    """A better block; or the same one, with a ruling or else the nearest miss and its margin."""

    pair: Pair
    ruling: Ruling | None = None
    nearest: tuple[float, PinnedSet, LowRank] | None = None


def certify(problem: Problem, pair: Pair) -> tuple[Pair, Ruling | None]:
    """`pair` or a strictly better block, and the strongest claim that the checker accepts of it."""
    for _ in range(_ATTEMPTS):
        attempt = _find_witness(problem, pair)
        better, ruling = attempt.pair, attempt.ruling
        if better is pair and not (ruling := ruling or _near_miss(problem, attempt)):
            better, ruling = bound(problem, pair)
        if better is pair:
            return pair, ruling
        pair = better
    return bound(problem, pair)


def _near_miss(problem: Problem, attempt: _Attempt) -> Ruling | None:
    """A pinned witness that is just too large still gives a bound."""
    if attempt.nearest is None or solves_whole(problem.matrix):
        return None
    margin, pinned, guess = attempt.nearest
    if margin < -_NEAR_MISS:
        return None
    dual = pinned_dual(pinned, guess, attempt.pair.value, 0)
    return problem.judge(attempt.pair, replace(dual, norm_bound=dual.norm_bound * (1.001 - margin)))


def pinned_dual(pinned: PinnedSet, guess: LowRank, level: float, margin: float) -> Dual:
    """The witness at `guess`, whose norm is estimated at `margin` below the level."""
    multipliers = pinned.multipliers(guess.astype(np.float64))
    # What is not claimed of the margin speeds up the norm test; what is, serves Kantorovich's.
    claimed = min(0.6 * margin, max(0.2 * margin, 1e-3))
    return Dual(pinned.box.tau, True, level * (1 - claimed), guess, multipliers)


def _find_witness(problem: Problem, pair: Pair) -> _Attempt:
    level, search = pair.value, problem.dual_search
    # No witness has a norm below the runner-up's value.
    room = 1 - problem.search.runner_up() / level
    if room < _LEAST_MARGIN:
        return _Attempt(pair)
    pinned = PinnedSet.of_pair(problem.matrix, problem.theta, pair)
    search.restart(level)
    search.look_along(problem.search.close_runners_up(level))
    aim, last_margin, nearest = _Aim(), -np.inf, None
    ruling, least_margin, submissions = None, _LEAST_MARGIN, 0
    for step in problem.effort.steps(_ROUNDS):
        try:
            margin = 1 - search.observe(pinned.overflow, _RHO * level, level) / level
        except TooDense:
            break
        if not nearest or margin > nearest[0]:
            nearest = margin, pinned, search.guess
        # A wider margin shortens the check, so go on while it grows quickly.
        enough = margin > min(_AMPLE_MARGIN, room / 2) or margin < 1.3 * last_margin
        if margin > least_margin and enough:
            latest = problem.judge(pair, pinned_dual(pinned, search.guess, level, margin))
            ruling = stronger(ruling, latest) if ruling else latest
            submissions, nearest = submissions + 1, None
            settled = latest and (latest.status == Status.PROVED or margin > room / 3)
            if settled or submissions == _SUBMISSIONS:
                break
            # Either the margin is too thin for the theorem, or the estimate missed a direction.
            if latest or 1 - search.explore(pinned.overflow) / level > margin / 2:
                least_margin = min(2 * margin, (margin + room) / 2)
        last_margin = margin
        if margin < 0 and step in _FEEDBACK_ROUNDS:
            if (better := problem.improve(pair, search.basis)) is not pair:
                return _Attempt(better)
            room = 1 - problem.search.runner_up() / level
        search.advance(aim.value * level)
        if aim.stalled(margin):
            search.restart(3 * level)
        if aim.spent or room < _LEAST_MARGIN:
            break
    return _Attempt(pair, ruling, nearest)


class _Aim:
    """A low aim is fastest, but it trades overlapping runners-up for each other. So it rises."""

    # Each stage's aim; its least rounds; and how many times its latest gain may be left to go.
    STAGES = ((0.86, 6, 3), (0.96, 8, 6), (0.987, 14, 20))

    def __init__(self) -> None:
        self.stage = 0
        self.margins: list[float] = []

    @property
    def value(self) -> float:
        return self.STAGES[self.stage][0]

    @property
    def spent(self) -> bool:
        return self.stage == len(self.STAGES)

    def stalled(self, margin: float) -> bool:
        """Note a round's margin, and move on to the next stage if this one is too slow."""
        self.margins.append(margin)
        _, least_rounds, horizon = self.STAGES[self.stage]
        if len(self.margins) <= least_rounds:
            return False
        recent, earlier = max(self.margins[-3:]), max(self.margins[:-3])
        slipping = recent <= earlier - (1e-3 if recent > 0 else 0)
        if recent + horizon * max(recent - earlier, 0) > 0 and not slipping:
            return False
        self.stage, self.margins = self.stage + 1, []
        return True
