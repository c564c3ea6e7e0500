"""Finds groups of rows that bound every other vector, until there is a proof or no effort left."""

import math

import numpy as np

from .._core.effort import Effort
from .._core.progress import Progress, ProgressCallback
from .._core.referee import UNPROVED, Ruling
from .._linalg.arrays import Array
from ..check.subspace import HELD_ENTRIES
from .groups import Group, Plan, plans, propose
from .referee import GrowingClaim
from .solve import Answer
from .spaces import Span

_USUAL_WORK = 1.5e11
"""The default effort, in operations: a few seconds."""

_MOST_REFUSALS = 3


def certify(
    space: Span,
    answer: Answer,
    prove: bool | float,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> Ruling:
    """The strongest claim about the subspace, and about the answer's vector if that is exact."""
    # A budget in seconds starts here, so that a long search does not use it up.
    effort, rank = Effort.of(prove), answer.sample.rank
    if effort.spent or not rank:
        return UNPROVED
    is_zero = np.full(answer.values.size, answer.x is not None)
    is_zero[answer.support] = False
    zeros, others = (rng.permutation(np.flatnonzero(side)) for side in (is_zero, ~is_zero))
    # Effort that the zeros leave over goes to the first few of the others.
    few = HELD_ENTRIES // rank // 8
    order = np.concatenate([others[:few], zeros, others[few:]])
    claim = GrowingClaim.of(space.for_checker(), space.claim(), space.evidence(answer), order)
    if claim is None:
        return UNPROVED
    witness = _Witness(claim, answer.sample.rows, effort, rng, progress)
    for side in (zeros, others):
        if side.size and not claim.proof.unique:
            witness.bound(side)
    return claim.ruling()


class _Witness:
    """Groups are runs of a shuffled side, so every plan starts on the same rows."""

    def __init__(
        self,
        claim: GrowingClaim,
        like: Array,
        effort: Effort,
        rng: np.random.Generator,
        progress: ProgressCallback,
    ) -> None:
        self.claim, self.like, self.effort = claim, like, effort
        self.rng, self.progress = rng, progress
        self.work = _USUAL_WORK if effort.deadline is None else math.inf
        self.refusals = 0
        """The groups refused in a row, as all are once the checker's own work is spent."""

    def bound(self, side: np.ndarray) -> None:
        """Try each plan on one group of these rows, and carry out the most promising."""
        proof = self.claim.proof
        support = proof.subspace.support
        needed = math.inf if support is None else support.size + 1 - proof.rivals
        best: tuple[float, Plan, Group | None] | None = None
        for plan in plans(side.size, proof.subspace.rank - int(proof.is_zero[side[0]])):
            if (best or self.claim.groups) and not self._can_afford(plan):
                continue
            pilot = self._propose(plan, side, 0)
            affordable = min(plan.groups, 1 + max(self.work, 0) / plan.work)
            promise = pilot.claim["support"] * affordable if pilot else 0
            if best is None or promise > best[0]:
                best = promise, plan, pilot
            if promise >= needed * (1 if plan.groups == 1 else 1.1):
                break
        if best is None:
            return
        _, plan, pilot = best
        self.refusals = 0
        self._submit(pilot)
        for index in range(1, plan.groups):
            if proof.unique or self.refusals == _MOST_REFUSALS or not self._can_afford(plan):
                return
            self._submit(self._propose(plan, side, index))

    def _can_afford(self, plan: Plan) -> bool:
        return plan.work <= self.work and not self.effort.spent

    def _propose(self, plan: Plan, side: np.ndarray, index: int) -> Group | None:
        self.work -= plan.work
        start, stop = (side.size * at // plan.groups for at in (index, index + 1))
        indices = np.sort(side[start:stop])
        rows, radii = self.claim.proof.group_rows(indices)
        return propose(plan.test, indices, rows, radii, self.like, self.rng)

    def _submit(self, group: Group | None) -> None:
        if not group:
            return
        self.refusals += 1
        if self.claim.accepts(group):
            self.refusals = 0
            self.progress(Progress("proof", len(self.claim.groups), None))
