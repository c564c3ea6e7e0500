"""Looks for the witness that proves a block optimal. A failure often shows a better block."""

import numpy as np

from .._core.result import Status
from .._linalg.matrix import TooDense
from .._linalg.operators import LowRank
from .bound import bound
from .polish import Pair
from .problem import Problem
from .referee import Ruling, stronger
from .witness import Dual, PinnedSet

_ROUNDS = 80
_BETTER_BLOCKS = 8
_LEAST_MARGIN = 1e-5
_AMPLE_MARGIN = 0.015
_FIRST_RHO = 0.96


def certify(problem: Problem, pair: Pair) -> tuple[Pair, Ruling | None]:
    """The best block met on the way, and the strongest claim that the checker accepts for it."""
    for _ in range(_BETTER_BLOCKS):
        try:
            better, ruling = _prove(problem, pair)
        except TooDense:
            better, ruling = pair, None
        if better is pair and not ruling:
            better, ruling = bound(problem, pair)
            if better is pair or (ruling and ruling.gap > 1e-2):
                return better, ruling
        elif better is pair:
            return pair, ruling
        pair = better
    return bound(problem, pair)


def _prove(problem: Problem, pair: Pair) -> tuple[Pair, Ruling | None]:
    """A better pair, or else this one with a ruling if a pinned witness was accepted."""
    level, search = pair.value, problem.dual_search
    # No witness has a norm below the runner-up's value.
    room = 1 - problem.search.runner_up() / level
    if room < _LEAST_MARGIN:
        return pair, None
    pinned = PinnedSet.of_pair(problem.matrix, problem.theta, pair)
    search.restart()
    rho, norms, ruling, doubt = _FIRST_RHO, [], None, 1.0
    for step in problem.effort.steps(_ROUNDS):
        overflow = pinned.overflow(search.guess)
        norms.append(search.estimate(overflow, level) / level)
        margin = 1 - norms[-1]
        # A wider margin shortens the check, so go on while it grows quickly.
        slowed = step and margin < 1.3 * (1 - norms[-2])
        if margin > _LEAST_MARGIN * doubt and (margin > min(_AMPLE_MARGIN, room / 2) or slowed):
            ruling = stronger(
                ruling, problem.judge(pair, pinned_dual(pinned, search.guess, level, margin))
            )
            if ruling and (ruling.status == Status.PROVED or margin > room / 2 or doubt > 1):
                break
            doubt = 1.5 * margin / _LEAST_MARGIN
        search.advance(overflow, rho * level, level)
        if TRACE:
            print(
                "   ",
                step,
                round(norms[-1], 5),
                search.current.rank,
                round(rho, 4),
                round(1 - room, 5),
            )
        if margin < 0 and step in (3, 7, 15, 31, 63):
            better = problem.improve(pair, search.basis)
            if better is not pair:
                return better, None
            room = 1 - problem.search.runner_up() / level
            if room < _LEAST_MARGIN:
                break
        if step % 8 == 7 and step > 20 and min(norms[-8:]) - 1 > 0.7 * (min(norms[:-8]) - 1) > 0:
            if rho > 0.995:
                break
            rho = 1 - (1 - rho) / 3.2
    return pair, ruling


def pinned_dual(pinned: PinnedSet, guess: LowRank, level: float, margin: float) -> Dual:
    """The witness at `guess`, whose norm is estimated at `margin` below the level."""
    multipliers = pinned.multipliers(guess.astype(np.float64))
    return Dual(pinned.tau, True, level * (1 - 0.3 * margin), guess, multipliers)


TRACE = False
