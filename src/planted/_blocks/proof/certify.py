"""Looks for the witness that proves a block optimal. A failure often shows a better block.

The checker's test is that of Doan, Toh and Vavasis (2013), by Kantorovich's theorem on Newton's
method. docs/blocks-theorem.md states it.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..._core.result import Status
from ..._linalg.operators import LowRank
from ..matrix.interface import TooDense
from ..polish import Pair
from .aim import Aim, is_hopeless
from .bound import bound, bounding_duals, first_ruling, quick_duals, solves_whole
from .dual_search import COSTLY_RANK, DualSearch
from .full_rank import full_rank_guess, has_short_side
from .packing import Packed, compact, in_digits, in_floats
from .problem import Problem
from .referee import Ruling, stronger
from .witness import Dual, PinnedSet

_ROUNDS = 160
_ATTEMPTS = 10
_SUBMISSIONS = 4
_FEEDBACK_ROUNDS = (3, 8, 15, 40)

# Norms and margins are fractions of the block's value, which the witness must get under.
_RHO, _CROWDED_RHO, _CROWDED_RANK = 0.94, 0.98, 24
_LEAST_MARGIN = 1e-5
_AMPLE_MARGIN = 0.003
_NEAR_MISS, _COSTLY_MISS, _FAR_MISS = 0.05, 0.12, 0.35
_OVERSHOOT = 0.003
# A witness ends with several times the rank of its first round, so this is beyond the limit.
_SWAMPING_RANK = 96
_DEAR_ENTRIES = 2**20  # With factors this large, a long shot is not worth its rounds.
_MOST_WORK = 4000  # The sum of the rounds' ranks.
_PACKING_LOSS, _BOLDEST = 0.25, 0.7  # Of the margin: what packing may take, and a claim.
_FINE_LOSS = 0.03  # Of the claim: what rounding the multipliers may take.
_SAFE_ROUNDING = 1e-10


@dataclass(frozen=True)
class _Attempt:
    """A better block; or the same one, with a ruling or else the nearest miss and its margin."""

    pair: Pair
    ruling: Ruling | None = None
    nearest: tuple[float, PinnedSet, LowRank] | None = None
    swamped: bool = False

    @property
    def miss(self) -> float:
        """How far above the block's value the nearest witness's norm is, relatively."""
        return max(-self.nearest[0], 0) if self.nearest else 0.0


def certify(problem: Problem, pair: Pair) -> tuple[Pair, Ruling | None]:
    """`pair` or a strictly better block, and the strongest claim that the checker accepts of it."""
    for _ in range(_ATTEMPTS):
        attempt = _find_witness(problem, pair)
        better = attempt.pair
        ruling = _ruling(problem, attempt) if better is pair else None
        if better is pair and not ruling:
            better, ruling = bound(problem, pair, attempt.miss)
        if better is pair:
            return pair, ruling
        pair = better
    return bound(problem, pair)


def certify_as_is(problem: Problem, pair: Pair) -> Ruling | None:
    """The strongest claim that the checker accepts of `pair`, even if a better block turns up."""
    attempt = _find_witness(problem, pair, problem.is_large and not has_short_side(problem.matrix))
    if attempt.swamped:
        return first_ruling(problem, pair, quick_duals(problem, pair.value))
    if attempt.pair is pair and (ruling := _ruling(problem, attempt)):
        return ruling
    best = attempt.pair
    if best is pair:
        starts = problem.search.runners_up.v[:, :1], problem.dual_search.basis
        best = problem.improve(pair, np.hstack(starts))
    duals, _ = bounding_duals(problem, best, attempt.miss * (best is pair), pair.value)
    return first_ruling(problem, pair, duals)


def _ruling(problem: Problem, attempt: _Attempt) -> Ruling | None:
    return attempt.ruling or _at_full_rank(problem, attempt) or _near_miss(problem, attempt)


def _at_full_rank(problem: Problem, attempt: _Attempt) -> Ruling | None:
    if attempt.nearest is None or attempt.miss > _FAR_MISS or not has_short_side(problem.matrix):
        return None
    margin, pinned, guess = full_rank_guess(problem, attempt.pair, attempt.nearest[2])
    if margin <= _LEAST_MARGIN:
        return None
    loss = _PACKING_LOSS * margin
    stored = in_digits(guess.astype(np.float64), loss * attempt.pair.value / 2)
    if isinstance(stored, Packed):
        return _submit(problem, attempt.pair, pinned, stored, margin - loss)
    return _submit(problem, attempt.pair, pinned, guess, margin)


def _submit(
    problem: Problem,
    pair: Pair,
    pinned: PinnedSet,
    guess: LowRank | Packed,
    margin: float,
    needed: float = 0,
) -> Ruling | None:
    """A block with a very small weight has `needed` more of the margin than is usually claimed."""
    dual = pinned_dual(pinned, guess, pair.value, margin)
    if pair.sign:
        # Theorem 2 charges an error in the multipliers over the block's least weight.
        error = _FINE_LOSS * (pair.value - dual.norm_bound) * _least_weight(pair)
        dual = replace(dual, fine=in_digits(dual.fine, error))
    bolder = replace(dual, norm_bound=pair.value * (1 - _BOLDEST * margin))
    if needed > _BOLDEST * margin:
        return problem.judge(pair, dual)
    if pair.value * (1 - needed) < dual.norm_bound:
        return problem.judge(pair, bolder)
    ruling = problem.judge(pair, dual)
    if ruling and ruling.status != Status.PROVED:
        return stronger(ruling, problem.judge(pair, bolder))
    return ruling


def _near_miss(problem: Problem, attempt: _Attempt) -> Ruling | None:
    """A pinned witness that is just too large still gives a bound."""
    if attempt.nearest is None or solves_whole(problem.matrix):
        return None
    (_, pinned, guess), level, miss = attempt.nearest, attempt.pair.value, attempt.miss
    # A wider box would halve the gap, but takes as many rounds again.
    widest = _COSTLY_MISS if guess.left.size + guess.right.size >= _DEAR_ENTRIES else _NEAR_MISS
    if miss <= widest and guess.rank >= _CROWDED_RANK:
        problem.dual_search.guess = guess
        with suppress(TooDense):
            miss = max(miss, -_explored_margin(problem.dual_search, pinned, level, -miss))
    if miss > widest:
        return None
    # The norm is known from below, and the check takes longer the less room it is given.
    room = 1e-3 + min(miss / 4, 0.005 + miss / 16)
    dual = pinned_dual(pinned, compact(guess, level, room / 3), level, 0)
    dual = replace(dual, fine=in_digits(dual.fine, _FINE_LOSS * room * level))
    first, *rest = (dual.norm_bound * (1 + miss + room + extra) for extra in (0, 0.01, 0.04))
    return problem.judge(attempt.pair, replace(dual, norm_bound=first, fallbacks=tuple(rest)))


def pinned_dual(pinned: PinnedSet, guess: LowRank | Packed, level: float, margin: float) -> Dual:
    """The witness at `guess`, whose norm is estimated at `margin` below the level."""
    multipliers = pinned.multipliers(in_floats(guess))
    # What is not claimed of the margin speeds up the norm test; what is, serves Kantorovich's.
    claimed = min(0.6 * margin, max(0.2 * margin, 1e-3))
    return Dual(pinned.box.tau, True, level * (1 - claimed), guess, multipliers)


def _find_witness(problem: Problem, pair: Pair, thrifty: bool = False) -> _Attempt:
    """A `thrifty` search stops at once where noise swamps the block, and has a limit of work."""
    level, search = pair.value, problem.dual_search
    # No witness has a norm below the runner-up's value.
    room = 1 - problem.search.runner_up() / level
    if room < _LEAST_MARGIN:
        return _Attempt(pair)
    pinned = PinnedSet.of_pair(problem.matrix, problem.theta, pair)
    search.restart(level)
    search.look_along(problem.search.close_runners_up(level))
    aim, margins, nearest, work, crowded = Aim(), [-np.inf], None, 0, False
    ruling, least_margin, submissions, needed = None, _LEAST_MARGIN, 0, 0.0
    for step in problem.effort.steps(_ROUNDS):
        # Each singular value above rho adds to the rank, and so to every round and the certificate.
        crowded = crowded or search.current.rank >= _CROWDED_RANK
        rho = _CROWDED_RHO if crowded else _RHO
        costly = search.current.rank >= COSTLY_RANK
        ample = min(_AMPLE_MARGIN / (2 if costly else 1), room / 2)
        # A wider margin shortens the check, so go on while it grows quickly.
        is_enough = partial(_is_enough, ample, margins[-1])
        try:
            margin = 1 - search.observe(pinned.overflow, rho * level, level) / level
            if not needed and margin > least_margin and _may_be_too_thin(pair, margin):
                needed = problem.least_room(pair)
                # Where no margin can be wide enough, any will do for a bound.
                if (wanted := needed / _BOLDEST / (1 - _PACKING_LOSS)) < room:
                    least_margin = max(least_margin, wanted)
            if crowded and margin > least_margin and is_enough(margin):
                margin = min(margin, _explored_margin(search, pinned, level, margin))
        except TooDense:
            break
        if thrifty and not search.current.rank and search.next_rank >= _SWAMPING_RANK:
            return _Attempt(pair, swamped=True)
        if not nearest or margin > nearest[0]:
            nearest = margin, pinned, search.guess
        if search.is_full and step > 1 and nearest[0] < -_NEAR_MISS:
            break
        if margin > least_margin and is_enough(margin):
            # If the checker refuses a witness, its rounding may be to blame.
            loss = _PACKING_LOSS * margin / 8**submissions
            stored = compact(search.guess, level, loss)
            left = margin - loss if isinstance(stored, Packed) else margin
            latest = _submit(problem, pair, pinned, stored, left, needed)
            ruling = stronger(ruling, latest) if ruling else latest
            submissions, nearest = submissions + 1, None
            in_vain = margin > room / 3 or needed > _BOLDEST * room
            if (
                latest and (latest.status == Status.PROVED or in_vain)
            ) or submissions == _SUBMISSIONS:
                break
            # Either the margin is too thin for the theorem, or the estimate missed a direction.
            holds = latest or _explored_margin(search, pinned, level, margin) > margin / 2
            if latest or (holds and submissions > 1):
                least_margin = min(2 * margin, (margin + room) / 2)
        overshot = crowded and margin < margins[-1] - _OVERSHOOT
        margins.append(margin)
        if margin < 0 and step in _FEEDBACK_ROUNDS:
            if (better := problem.improve(pair, search.basis)) is not pair:
                return _Attempt(better)
            room = 1 - problem.search.runner_up() / level
        is_dear = search.current.rank * sum(problem.matrix.shape) >= _DEAR_ENTRIES
        if thrifty and is_dear and is_hopeless(margins) and problem.effort.deadline is None:
            break
        if step:
            aim.spare_rivals(margin, room)
        search.advance(aim.value * level)
        # With a short side, a slow finish is better left to the search at full rank.
        if aim.stalled(
            margin - least_margin * bool(submissions), costly or has_short_side(problem.matrix)
        ):
            search.restart(3 * level)
        elif overshot and aim.stage:
            search.drop_momentum()
        work += search.current.rank
        if thrifty and work > _MOST_WORK and problem.effort.deadline is None:
            break
        if aim.spent or room < _LEAST_MARGIN:
            break
    return _Attempt(pair, ruling, nearest)


def _is_enough(ample: float, last_margin: float, margin: float) -> bool:
    return margin > ample or margin < 1.3 * last_margin


def _may_be_too_thin(pair: Pair, margin: float) -> bool:
    """The margin that a proof needs goes as the root of rounding over the block's least weight."""
    return min(margin, _AMPLE_MARGIN) ** 2 * _least_weight(pair) < _SAFE_ROUNDING


def _least_weight(pair: Pair) -> float:
    return float(min(np.abs(pair.u[pair.rows]).min(), np.abs(pair.v[pair.cols]).min()))


def _explored_margin(search: DualSearch, pinned: PinnedSet, level: float, margin: float) -> float:
    """Few singular values are above rho, so the search can bring out all of those."""
    known = min(max(1 - margin, 0.5), _CROWDED_RHO)
    return 1 - search.explore(pinned.overflow, known * level) / level
