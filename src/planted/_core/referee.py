"""The one way that a solver submits evidence to the checker."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..check import Certificate
from ..check.exports import Rejected
from .result import Status

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Ruling:
    """What the checker grants, under the names that a result gives it."""

    status: Status
    gap: float = math.inf
    certificate: Certificate | None = None

    def stated(self, name: str, default: Any) -> Any:
        """A field of the accepted claim, or `default` if there is no claim."""
        return self.certificate.claim[name] if self.certificate else default


UNPROVED = Ruling(Status.UNPROVED)
NOTHING = Ruling(Status.NOTHING)


def checked(check: Callable[[], _Value]) -> _Value | None:
    """What a part of the checker returns when it is run as `verify` runs it; None if it rejects."""
    try:
        with np.errstate(all="ignore"):
            return check()
    except Rejected:
        return None


@dataclass(frozen=True)
class Referee:
    """Submits claims about data that is already validated.

    Attributes:
        problem: The theorem's name in a certificate.
        gap_of: Checks a certificate in all but its digest, and returns its gap or rejects it.
        digest: The data's, which may still be being worked out on another thread.
    """

    problem: str
    gap_of: Callable[[Certificate], float]
    digest: Callable[[], str]

    def submit(self, claim: dict[str, Any], arrays: dict[str, np.ndarray]) -> Ruling | None:
        """None if the checker rejects the claim."""
        gap = checked(lambda: self.gap_of(Certificate(self.problem, "", claim, arrays)))
        if gap is None:
            return None
        certificate = Certificate(self.problem, self.digest(), claim, arrays)
        return Ruling(Status(claim["status"]), gap, certificate)
