"""The strongest claim that can be had for a block. A failed proof often shows a better block.

The checker's test is that of Doan, Toh and Vavasis (2013), by Kantorovich's theorem on Newton's
method. docs/blocks-theorem.md states it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..polish import Pair
from .bound import (
    CROWD_RANK,
    NOISE_RANK,
    bound,
    bounding_duals,
    first_ruling,
    quick_duals,
    solves_whole,
)
from .full_rank import full_rank_guess, has_short_side
from .packing import Packed, compact, in_digits
from .pinned_search import LEAST_MARGIN, NEAR_MISS, Attempt, find_witness
from .problem import Problem
from .referee import Ruling
from .submit import FINE_LOSS, PACKING_LOSS, pinned_dual, submit

_ATTEMPTS = 10
# Fractions of the block's value.
_FAR_MISS = 0.35
_FALLBACKS = (0.005, 0.015, 0.04, 0.07, 0.1)
_NOISE_LEEWAY = 0.05


@dataclass(frozen=True)
class Swamp:
    """A block's witness needed more than the limit of rank, so weaker blocks get a quick bound.

    `rank` is that of the quick bound's witness.
    """

    theta: float
    value: float
    rank: int

    def covers(self, theta: float, pair: Pair) -> bool:
        """A witness has less room both under a lower value and in a narrower box."""
        leeway = _NOISE_LEEWAY if self.rank == NOISE_RANK else 0
        return pair.value * max(1, theta / self.theta) <= self.value * (1 + leeway)


def certify(problem: Problem, pair: Pair) -> tuple[Pair, Ruling | None]:
    """`pair` or a strictly better block, and the strongest claim that the checker accepts of it."""
    for _ in range(_ATTEMPTS):
        attempt = find_witness(problem, pair)
        better = attempt.pair
        ruling = _ruling(problem, attempt) if better is pair else None
        if better is pair and not ruling:
            better, ruling = bound(problem, pair, attempt.miss)
        if better is pair:
            return pair, ruling
        pair = better
    return bound(problem, pair)


def certify_as_is(problem: Problem, pair: Pair) -> tuple[Ruling | None, Swamp | None]:
    """The strongest claim that the checker accepts of `pair`, even if a better block turns up."""
    thrifty = problem.is_large and not has_short_side(problem.matrix)
    attempt = find_witness(problem, pair, thrifty)
    search = problem.dual_search
    is_full = thrifty and search.is_full and problem.is_dear(search.current.rank)
    if attempt.ruling or not (attempt.swamped or is_full):
        return _settled(problem, pair, attempt, thrifty), None
    swamp = Swamp(problem.theta, pair.value, NOISE_RANK if attempt.swamped else CROWD_RANK)
    # At the limit of rank, the norm may be far above its estimate.
    ruling = _near_miss(problem, pair, attempt) if attempt.miss < NEAR_MISS else None
    return ruling or first_ruling(
        problem, pair, quick_duals(problem, pair.value, swamp.rank)
    ), swamp


def _settled(problem: Problem, pair: Pair, attempt: Attempt, thrifty: bool) -> Ruling | None:
    best = attempt.pair
    if best is pair and (ruling := _ruling(problem, attempt)):
        return ruling
    # A wider box would narrow this gap by less than half, and takes as many rounds again.
    is_close = attempt.miss < 3 * (best.value / pair.value - 1) + _FALLBACKS[0]
    if thrifty and best is not pair and is_close and (ruling := _near_miss(problem, pair, attempt)):
        return ruling
    if best is pair:
        starts = problem.search.runners_up.v[:, :1], problem.dual_search.leads
        best = problem.improve(pair, np.hstack(starts))
    duals, _ = bounding_duals(problem, best, attempt.miss * (best is pair), pair.value)
    return first_ruling(problem, pair, duals)


def _ruling(problem: Problem, attempt: Attempt) -> Ruling | None:
    return (
        attempt.ruling
        or _at_full_rank(problem, attempt)
        or _near_miss(problem, attempt.pair, attempt)
    )


def _at_full_rank(problem: Problem, attempt: Attempt) -> Ruling | None:
    if attempt.nearest is None or attempt.miss > _FAR_MISS or not has_short_side(problem.matrix):
        return None
    margin, pinned, guess = full_rank_guess(problem, attempt.pair, attempt.nearest.guess)
    if margin <= LEAST_MARGIN:
        return None
    loss = PACKING_LOSS * margin
    stored = in_digits(guess.astype(np.float64), loss * attempt.pair.value / 2)
    if isinstance(stored, Packed):
        return submit(problem, attempt.pair, pinned, stored, margin - loss)
    return submit(problem, attempt.pair, pinned, guess, margin)


def _near_miss(problem: Problem, pair: Pair, attempt: Attempt) -> Ruling | None:
    """A pinned witness that is just too large still gives a bound."""
    if attempt.nearest is None or solves_whole(problem.matrix):
        return None
    guess, level, miss = attempt.nearest.guess, pair.value, attempt.miss
    # A wider box would halve the gap, but takes as many rounds again.
    if miss > (_FAR_MISS if problem.is_dear(guess.rank) else NEAR_MISS):
        return None
    # The norm is known from below, and the check takes longer the less room it is given.
    room = 1e-3 + min(miss / 4, 0.005 + miss / 16)
    dual = pinned_dual(attempt.nearest.pinned, compact(guess, level, room / 3), level, 0)
    dual = replace(dual, fine=in_digits(dual.fine, FINE_LOSS * room * level))
    first, *rest = (level * (1 + miss + room + extra) for extra in (0, *_FALLBACKS))
    return problem.judge(pair, replace(dual, norm_bound=first, fallbacks=tuple(rest)))
