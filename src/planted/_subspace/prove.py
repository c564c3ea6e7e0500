"""Submits groups of rows to the checker until the vector is proved, or the effort is spent."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.effort import Effort
from .._core.progress import Progress, ProgressCallback
from .._core.result import Status
from ..check import Certificate
from ..check.data import Stored
from ..check.digest import digest
from ..check.errors import Rejected
from ..check.fields import Fields
from ..check.subspace import Proof
from .groups import Group, Plan, plans, propose

_USUAL_WORK = 1.5e11
"""The default effort, in operations: a few seconds."""


@dataclass(frozen=True)
class Ruling:
    """What the checker accepted. The default is nothing."""

    status: Status = Status.UNPROVED
    gap: float = math.inf
    lower_bound: int = 1
    certificate: Certificate | None = None


def certify(
    matrix: Stored,
    space: dict[str, bool],
    evidence: dict[str, np.ndarray],
    effort: Effort,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> Ruling:
    """The strongest claim about the subspace, and about its vector if `evidence` has one."""
    claim: dict[str, Any] = {**space, "has_vector": "support" in evidence}
    try:
        with np.errstate(all="ignore"):
            proof = Proof(matrix, Fields(claim, "claim"), Fields(evidence, "evidence"))
    except Rejected:
        return Ruling()
    prover = _Prover(proof, effort, rng, progress)
    for side in (proof.is_zero, ~proof.is_zero):
        if not proof.unique and side.any():
            prover.bound(np.flatnonzero(side))
    if not (prover.groups or proof.unique):
        return Ruling()

    status = Status.PROVED if proof.unique else Status.BOUNDED
    claim |= {"status": str(status), "lower_bound": proof.lower_bound}
    claim["groups"] = [group.claim for group in prover.groups]
    arrays = dict(evidence)
    for index, group in enumerate(prover.groups):
        arrays |= {f"group{index}/rows": group.rows, f"group{index}/weights": group.weights}
    certificate = Certificate("subspace", digest(matrix), claim, arrays)
    return Ruling(status, proof.verdict().gap, proof.lower_bound, certificate)


class _Prover:
    def __init__(
        self, proof: Proof, effort: Effort, rng: np.random.Generator, progress: ProgressCallback
    ) -> None:
        self.proof, self.effort, self.rng, self.progress = proof, effort, rng, progress
        self.groups: list[Group] = []
        self.work = _USUAL_WORK if effort.deadline is None else math.inf

    def bound(self, side: np.ndarray) -> None:
        """Try each plan on one group of these rows, and carry out the most promising."""
        proof = self.proof
        support = proof.subspace.support
        needed = math.inf if support is None else support.size + 1 - proof.rivals
        side = self.rng.permutation(side)
        best: tuple[float, Plan, Group | None] | None = None
        for plan in plans(side.size, proof.subspace.rank - int(proof.is_zero[side[0]])):
            if (best or self.groups) and not self._can_afford(plan):
                continue
            pilot = self._propose(plan, side[:: plan.groups])
            affordable = min(plan.groups, 1 + max(self.work, 0) / plan.work)
            promise = pilot.claim["support"] * affordable if pilot else 0
            if best is None or promise > best[0]:
                best = promise, plan, pilot
            if promise >= needed * (1 if plan.groups == 1 else 1.1):
                break
        if best is None:
            return
        _, plan, pilot = best
        self._submit(pilot)
        for start in range(1, plan.groups):
            if proof.unique or not self._can_afford(plan):
                return
            self._submit(self._propose(plan, side[start :: plan.groups]))

    def _can_afford(self, plan: Plan) -> bool:
        return plan.work <= self.work and not self.effort.spent

    def _propose(self, plan: Plan, rows: np.ndarray) -> Group | None:
        self.work -= plan.work
        rows = np.sort(rows)
        return propose(plan.test, rows, *self.proof.group_rows(rows), self.rng)

    def _submit(self, group: Group | None) -> None:
        if group is None:
            return
        try:
            with np.errstate(all="ignore"):
                self.proof.add_group(Fields(group.claim, "claim"), group.rows, group.weights)
        except Rejected:
            return
        self.groups.append(group)
        self.progress(Progress("proof", len(self.groups), None))
