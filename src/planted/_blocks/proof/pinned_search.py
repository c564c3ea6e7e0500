"""The rounds of the dual search for the witness that proves one block.

Norms and margins are fractions of the block's value, which the witness must get under.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..._core.result import Status
from ..._linalg.operators import LowRank
from ..matrix.interface import TooDense
from ..polish import Pair
from .aim import HURRIED, PATIENT, Aim, is_hopeless
from .dual_search import CROWDED_RANK
from .full_rank import has_short_side
from .packing import Packed, compact
from .problem import Problem
from .referee import Ruling, stronger
from .submit import BOLDEST, PACKING_LOSS, least_weight, submit
from .witness import PinnedSet

LEAST_MARGIN = 1e-5
NEAR_MISS = 0.05

_ROUNDS = 160
_SUBMISSIONS = 4
_FEEDBACK_ROUNDS = (3, 8, 15, 40)
_RHO, _CROWDED_RHO, _FULL_RHO = 0.94, 0.98, 0.99
_AMPLE_MARGIN = 0.001
_SAFE_ROUNDING = 1e-12
# A witness ends with several times the rank of its first round, so this is beyond the limit.
_SWAMPING_RANK = 96
_MOST_WORK = 4000  # The sum of the rounds' ranks.
_UNLIKE = 8  # A warm start that misses by this much takes longer to unlearn than it saves.
_FULL_ROUNDS = 2
_STUCK = 0.05  # The share of a miss that a round takes off, if another block is to blame.


@dataclass(frozen=True)
class Nearest:
    """The guess with the widest margin so far, and its set."""

    margin: float
    pinned: PinnedSet
    guess: LowRank


@dataclass(frozen=True)
class Attempt:
    """The same block or a better one; and for the former, a ruling or else the nearest miss."""

    pair: Pair
    ruling: Ruling | None = None
    nearest: Nearest | None = None
    swamped: bool = False

    @property
    def miss(self) -> float:
        """How far above the block's value the nearest witness's norm is."""
        return max(-self.nearest.margin, 0) if self.nearest else 0.0


def find_witness(problem: Problem, pair: Pair, thrifty: bool = False) -> Attempt:
    """A `thrifty` search stops at once where noise swamps the block, and has a limit of work."""
    if _room(problem, pair) < LEAST_MARGIN:
        return Attempt(pair)
    search = _PinnedSearch(problem, pair, thrifty)
    with suppress(TooDense):
        for step in problem.effort.steps(_ROUNDS):
            if not search.round(step):
                break
    return Attempt(search.best, search.ruling, search.nearest, search.swamped)


def explored_margin(problem: Problem, pinned: PinnedSet, level: float, margin: float) -> float:
    """Few singular values are above rho, so the search can bring out all of those."""
    known = min(max(1 - margin, 0.5), _CROWDED_RHO)
    return 1 - problem.dual_search.explore(pinned.overflow, known * level) / level


def _room(problem: Problem, pair: Pair) -> float:
    """No witness has a norm below the runner-up's value."""
    return 1 - problem.search.runner_up() / pair.value


class _PinnedSearch:
    def __init__(self, problem: Problem, pair: Pair, thrifty: bool) -> None:
        self.problem, self.pair, self.search = problem, pair, problem.dual_search
        self.best, self.swamped = pair, False
        self.ruling: Ruling | None = None
        self.nearest: Nearest | None = None
        self._thrifty, self._rho = thrifty, _RHO
        self._saves_work = thrifty and problem.effort.deadline is None
        self._pinned = PinnedSet.of_pair(problem.matrix, problem.theta, pair)
        self._aim = Aim()
        self._margins: list[float] = []
        self._least_margin, self._needed = LEAST_MARGIN, 0.0
        self._submissions = self._work = self._full_rounds = 0
        self._was_stuck = False
        self.search.start_from(self._pinned.cleared(self.search.current), self.search.basis)
        self.search.restart(pair.value)
        self.search.look_along(problem.search.close_runners_up(pair.value))

    def round(self, step: int) -> bool:
        """Returns whether to go on."""
        search, level = self.search, self.pair.value
        # Each singular value above rho adds to the rank, and so to every round and the certificate.
        if search.current.rank >= CROWDED_RANK:
            self._rho = max(self._rho, _FULL_RHO if search.fullness > 0.6 else _CROWDED_RHO)
        margin = 1 - search.observe(self._pinned.overflow, self._rho * level, level) / level
        if self._thrifty and not search.current.rank and search.next_rank >= _SWAMPING_RANK:
            self.swamped = True
            return False
        if not step and margin < -_UNLIKE and search.current.rank and not self._is_dear:
            search.start_from(LowRank.zero(self.problem.matrix.shape))
            return True
        if not self.nearest or margin > self.nearest.margin:
            self.nearest = Nearest(margin, self._pinned, search.guess)
        if self._is_enough(margin) and self._submit(margin):
            return False
        self._margins.append(margin)
        if margin < 0 and self._wants_feedback(step):
            self.best = self.problem.improve(self.pair, search.leads)
        search.advance(self._aim.value * level, is_steady=True)
        # With a short side, a slow finish is better left to the search at full rank.
        patience = HURRIED if self._is_dear or has_short_side(self.problem.matrix) else PATIENT
        self._aim.note(max(self._least_margin, self._ample / 4) - margin, patience)
        self._work += search.current.rank
        return self.best is self.pair and not self._is_in_vain()

    @property
    def _is_dear(self) -> bool:
        return self._saves_work and self.problem.is_dear(self.search.current.rank)

    @property
    def _ample(self) -> float:
        return min(_AMPLE_MARGIN, _room(self.problem, self.pair) / 4)

    def _is_enough(self, margin: float) -> bool:
        """A wider margin shortens the check, so the search goes on while it grows quickly."""
        # The margin that a proof needs goes as the root of rounding over the block's least weight.
        may_be_thin = min(margin, _AMPLE_MARGIN) ** 2 * least_weight(self.pair) < _SAFE_ROUNDING
        if margin > self._least_margin and may_be_thin and not self._needed:
            self._needed = self.problem.least_room(self.pair)
            wanted = self._needed / BOLDEST / (1 - PACKING_LOSS)
            # Where no margin can be wide enough, any will do for a bound.
            if wanted < _room(self.problem, self.pair):
                self._least_margin = max(self._least_margin, wanted)
        is_slowing = bool(self._margins) and margin < 1.5 * self._margins[-1]
        return margin > self._least_margin and (margin > self._ample or is_slowing)

    def _submit(self, margin: float) -> bool:
        """Returns whether the ruling is as good as this search will get."""
        level, room = self.pair.value, _room(self.problem, self.pair)
        # If the checker refuses a witness, its rounding may be to blame.
        share = PACKING_LOSS / 4**self._submissions
        stored = compact(self.search.guess, level, share * self.search.margins(level, margin))
        left = margin * (1 - share) if isinstance(stored, Packed) else margin
        latest = submit(self.problem, self.pair, self._pinned, stored, left, self._needed)
        self.ruling = stronger(self.ruling, latest) if self.ruling else latest
        self._submissions, self.nearest = self._submissions + 1, None
        in_vain = margin > room / 3 or self._needed > BOLDEST * room
        if latest and (latest.status == Status.PROVED or in_vain):
            return True
        if self._submissions == _SUBMISSIONS:
            return True
        if self.search.is_full and not latest:
            # The estimate missed directions that there is no room to take in.
            self.nearest = Nearest(0, self._pinned, self.search.guess)
            return True
        # Either the margin is too thin for the theorem, or the estimate missed a direction.
        holds = latest or explored_margin(self.problem, self._pinned, level, margin) > margin / 2
        if latest or (holds and self._submissions > 1):
            self._least_margin = min(2 * margin, (margin + room) / 2)
        return False

    def _wants_feedback(self, step: int) -> bool:
        """Whether to climb from what the witness fails along, in case it is a better block."""
        last, latest = [-np.inf, *self._margins][-2:]
        is_stuck = not self._was_stuck and abs(latest - last) < _STUCK * -latest
        self._was_stuck |= is_stuck
        return is_stuck or (step in _FEEDBACK_ROUNDS and not (self._thrifty and self._was_stuck))

    def _is_in_vain(self) -> bool:
        search, margins = self.search, self._margins
        if self._aim.spent or _room(self.problem, self.pair) < LEAST_MARGIN:
            return True
        if search.is_full and len(margins) > 2 and max(margins) < -NEAR_MISS:
            return True
        self._full_rounds += search.is_full
        if not self._saves_work:
            return False
        if self._is_dear and (self._full_rounds > _FULL_ROUNDS or is_hopeless(margins)):
            return True
        return self._work > _MOST_WORK
