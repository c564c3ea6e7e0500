"""The only line to the checker: submits the subspace and its groups, and returns a `Ruling`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.result import Status
from ..check import Certificate, Chunks
from ..check.exports import Fields, Rejected, digest
from ..check.subspace import Proof
from .groups import Group


@dataclass(frozen=True)
class Ruling:
    """What the checker accepted. The default is nothing."""

    status: Status = Status.UNPROVED
    gap: float = math.inf
    lower_bound: int = 1
    certificate: Certificate | None = None


@dataclass(frozen=True)
class Referee:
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
    ) -> "Referee | None":
        """None if the checker refuses the subspace, or its vector if `evidence` has one."""
        claim = {**space, "has_vector": "support" in evidence}
        try:
            with np.errstate(all="ignore"):
                proof = Proof(matrix, Fields(claim, "claim"), Fields(evidence, "evidence"), order)
        except Rejected:
            return None
        return cls(proof, matrix, claim, evidence, [])

    def accepts(self, group: Group) -> bool:
        try:
            with np.errstate(all="ignore"):
                self.proof.add_group(Fields(group.claim, "claim"), group.rows, group.weights)
        except Rejected:
            return False
        self.groups.append(group)
        return True

    def ruling(self) -> Ruling:
        proof = self.proof
        if not (self.groups or proof.unique):
            return Ruling()
        status = Status.PROVED if proof.unique else Status.BOUNDED
        claim = self.claim | {"status": str(status), "lower_bound": proof.lower_bound}
        claim["groups"] = [group.claim for group in self.groups]
        arrays = dict(self.evidence)
        for index, group in enumerate(self.groups):
            arrays |= {f"group{index}/rows": group.rows, f"group{index}/weights": group.weights}
        certificate = Certificate("subspace", digest(self.matrix), claim, arrays)
        return Ruling(status, proof.verdict().gap, proof.lower_bound, certificate)
