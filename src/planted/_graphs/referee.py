"""What the three problems' lines to the checker share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._core.result import Status
from .._data import threads
from ..check import Certificate, Verdict
from ..check.exports import Rejected, Stored, digest, entries


@dataclass(frozen=True)
class Ruling:
    """An accepted claim and its evidence. The empty ruling says nothing."""

    claim: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    gap: float = math.inf

    @property
    def status(self) -> Status:
        return Status(self.claim.get("status", Status.UNPROVED))

    @property
    def upper_bound(self) -> float:
        return self.claim.get("upper_bound", math.inf)


class Referee:
    """Submits evidence about data that is already validated, and keeps the strongest ruling."""

    def __init__(
        self, problem: str, data: Stored, judge: Callable[[Any, Certificate], Verdict]
    ) -> None:
        self._problem, self._data, self._judge = problem, data, judge
        self._digest = threads.start(entries(data).size, digest, data)
        self.ruling = Ruling()

    @property
    def proved(self) -> bool:
        return self.ruling.status == Status.PROVED

    def certificate(self) -> Certificate | None:
        claim, arrays = self.ruling.claim, self.ruling.arrays
        return Certificate(self._problem, self._digest(), claim, arrays) if claim else None

    def _submit(self, claim: dict[str, Any], arrays: dict[str, np.ndarray]) -> Ruling | None:
        """The new ruling. None if the claim is rejected, or says no more than the last."""
        stronger = claim["status"] == "proved" or claim["upper_bound"] < self.ruling.upper_bound
        if self.proved or not stronger:
            return None
        try:
            with np.errstate(all="ignore"):
                verdict = self._judge(self._data, Certificate(self._problem, "", claim, arrays))
        except Rejected:
            return None
        self.ruling = Ruling(claim, arrays, verdict.gap)
        return self.ruling


def size_claim(size: int, bound: int) -> dict[str, Any]:
    return {"status": "proved" if bound <= size else "bounded", "upper_bound": max(size, bound)}
