"""The graph family's line to the checker."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core.result import Status
from ..check import Certificate, Verdict
from ..check.data import Stored
from ..check.digest import digest
from ..check.errors import Rejected


@dataclass
class Referee:
    """Submits evidence about data that is already validated, and keeps the strongest accepted."""

    problem: str
    data: Stored
    judge: Callable[[Any, Certificate], Verdict]
    certificate: Certificate | None = None
    gap: float = math.inf

    @cached_property
    def _digest(self) -> str:
        return digest(self.data)

    @property
    def status(self) -> Status:
        return Status(self.certificate.claim["status"]) if self.certificate else Status.UNPROVED

    @property
    def proved(self) -> bool:
        return self.status == Status.PROVED

    @property
    def upper_bound(self) -> float:
        return self.certificate.claim["upper_bound"] if self.certificate else math.inf

    def submit(self, claim: dict[str, Any], arrays: dict[str, np.ndarray]) -> bool:
        """Whether this was accepted as the strongest claim so far."""
        if self.proved or (
            claim["status"] != "proved" and claim["upper_bound"] >= self.upper_bound
        ):
            return False
        certificate = Certificate(self.problem, self._digest, claim, arrays)
        try:
            with np.errstate(all="ignore"):
                self.gap = self.judge(self.data, certificate).gap
        except Rejected:
            return False
        self.certificate = certificate
        return True

    def reset(self) -> None:
        """Forget the claims about an answer that has been bettered."""
        self.certificate, self.gap = None, math.inf

    def outcome(self, found: bool) -> dict[str, Any]:
        """The fields that every graph result has."""
        return {
            "status": self.status if found else Status.NOTHING,
            "gap": self.gap,
            "certificate": self.certificate,
            "upper_bound": self.upper_bound,
        }


def size_claim(size: int, bound: int) -> dict[str, Any]:
    return {"status": "proved" if bound <= size else "bounded", "upper_bound": max(size, bound)}
