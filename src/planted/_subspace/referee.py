"""Builds a claim group by group, with the checker, and submits it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.referee import UNPROVED, Referee, Ruling, checked
from .._core.result import Status
from ..check import Chunks
from ..check.exports import Fields, digest
from ..check.subspace import Proof
from .groups import Group


@dataclass(frozen=True)
class GrowingClaim:
    """A `proof` in the making, and what the checker has accepted for it."""

    proof: Proof
    matrix: Chunks
    claim: dict[str, Any]
    evidence: dict[str, np.ndarray]
    groups: list[Group]

    @classmethod
    def of(
        cls,
        matrix: Chunks,
        space: dict[str, bool],
        evidence: dict[str, np.ndarray],
        order: np.ndarray,
    ) -> "GrowingClaim | None":
        """None if the checker refuses the subspace, or its vector if `evidence` has one."""
        claim = {**space, "has_vector": "support" in evidence}
        fields = Fields(claim, "claim"), Fields(evidence, "evidence")
        proof = checked(lambda: Proof(matrix, *fields, order))
        return None if proof is None else cls(proof, matrix, claim, evidence, [])

    def accepts(self, group: Group) -> bool:
        def add() -> bool:
            self.proof.add_group(Fields(group.claim, "claim"), group.rows, group.weights)
            self.groups.append(group)
            return True

        return bool(checked(add))

    def ruling(self) -> Ruling:
        proof = self.proof
        if not (self.groups or proof.unique):
            return UNPROVED
        status = Status.PROVED if proof.unique else Status.BOUNDED
        claim = self.claim | {"status": str(status), "lower_bound": proof.lower_bound}
        claim["groups"] = [group.claim for group in self.groups]
        arrays = dict(self.evidence)
        for index, group in enumerate(self.groups):
            arrays |= {f"group{index}/rows": group.rows, f"group{index}/weights": group.weights}
        # The checker has accepted each part already.
        referee = Referee("subspace", lambda _: proof.verdict().gap, lambda: digest(self.matrix))
        return referee.submit(claim, arrays) or UNPROVED
