"""The recovery family's line to the checker."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.result import Status
from .._data.threads import start
from ..check import Certificate
from ..check.exports import Fields, Rejected
from ..check.recovery import Claim, Data, Finding


@dataclass(frozen=True)
class Ruling:
    """What the checker grants, under the names that a result gives it."""

    status: Status
    gap: float = math.inf
    certificate: Certificate | None = None


UNPROVED = Ruling(Status.UNPROVED)
NOTHING = Ruling(Status.NOTHING)


class Referee:
    """Submits evidence about data that is already validated."""

    def __init__(
        self,
        problem: str,
        data: Data,
        examine: Callable[[Any, Claim, dict[str, np.ndarray]], Finding],
        proving: bool,
    ) -> None:
        self.problem, self.data, self._examine = problem, data, examine
        # Hashing the data runs beside the search.
        self._digest = start(1000 * data.b.size, data.digest) if proving else data.digest

    def submit(
        self,
        arrays: dict[str, np.ndarray],
        status: Status,
        penalty: float,
        norm: float,
        lam: float | None = None,
    ) -> Ruling | None:
        """The ruling on this evidence for a `Claim`, or None if it is rejected."""
        stated = {"status": str(status), "penalty": penalty, "norm": norm}
        if lam is not None:
            stated["lam"] = lam
        try:
            claim = Claim.of(Fields(stated, "the claim"), robust=lam is not None)
            with np.errstate(all="ignore"):
                gap = self._examine(self.data, claim, arrays).gap
        except Rejected:
            return None
        # Another machine's rounding must not push the gap above the stated one.
        gap = min(1.0, 1.001 * gap + min(gap, 1e-9) + 1e-14)
        certificate = Certificate(self.problem, self._digest(), stated | {"gap": gap}, arrays)
        return Ruling(status, gap, certificate)
