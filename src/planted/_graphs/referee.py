"""What the three problems share in submitting claims."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.referee import UNPROVED, Referee, Ruling
from .._core.result import Status
from .._data import threads
from ..check import Certificate, Verdict
from ..check.exports import Stored, digest, entries


class Claims:
    """Submits ever stronger claims about one graph, and keeps the last that was accepted."""

    def __init__(
        self, problem: str, data: Stored, judge: Callable[[Any, Certificate], Verdict]
    ) -> None:
        hashing = threads.start(entries(data).size, digest, data)
        self._referee = Referee(problem, lambda offer: judge(data, offer).gap, hashing)
        self.ruling = UNPROVED

    @property
    def proved(self) -> bool:
        return self.ruling.status == Status.PROVED

    @property
    def upper_bound(self) -> float:
        return self.ruling.stated("upper_bound", math.inf)

    def _submit(self, claim: dict[str, Any], arrays: dict[str, np.ndarray]) -> Ruling | None:
        """The new ruling. None if the claim is rejected, or says no more than the last."""
        stronger = claim["status"] == "proved" or claim["upper_bound"] < self.upper_bound
        ruling = self._referee.submit(claim, arrays) if stronger and not self.proved else None
        self.ruling = ruling or self.ruling
        return ruling


def size_claim(size: int, bound: int) -> dict[str, Any]:
    return {"status": "proved" if bound <= size else "bounded", "upper_bound": max(size, bound)}
