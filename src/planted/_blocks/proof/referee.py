"""The blocks family's line to the checker: it submits evidence, and writes up what is accepted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.referee import checked
from ..._core.result import Status
from ..._linalg.operators import LowRank
from ...check import Certificate
from ...check import blocks as theorem
from ...check.exports import Fields, Rejected, claimed_name, relative_gap, require
from ..deflate import Deflation
from .witness import Dual

# A claim is a little weaker than what was checked, so that it holds with the rounding of any
# machine, and any storage of the data.
_PLATFORM_SLACK = 1e-12


@dataclass(frozen=True)
class Ruling:
    """One block's accepted claim and its evidence, as a certificate stores them."""

    claim: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @property
    def status(self) -> Status:
        return Status(self.claim["status"])

    @property
    def gap(self) -> float:
        return relative_gap(self.claim["objective"], self.claim["lower_bound"])

    def solution(self, shape: tuple[int, int]) -> LowRank:
        factors = LowRank(self.arrays["u"], self.arrays["v"])
        return factors.padded(self.arrays["rows"], self.arrays["cols"], shape)


def stronger(first: Ruling, second: Ruling | None) -> Ruling:
    """Of two rulings, the one that says more."""
    return min(
        first, second or first, key=lambda ruling: (ruling.status != Status.PROVED, ruling.gap)
    )


class Referee:
    """Keeps the checker's own residual in step with a run."""

    def __init__(
        self,
        digest: Callable[[], str],
        weighting: str | None,
        tables: dict[str, np.ndarray],
        first: theorem.Residual,
    ) -> None:
        self._digest, self._weighting, self._tables = digest, weighting, tables
        self._residual = first
        self._rulings: list[Ruling] = []

    def judge(
        self,
        theta: float,
        solution: LowRank,
        value: float,
        dual: Dual,
        sign: int = 0,
        convex: bool = False,
    ) -> Ruling | None:
        """What the checker makes of this evidence for the current residual; None if nothing.

        `value` is the solution's, as the solver has it, and `sign` is as in `Pair`. Only a `convex`
        solution need not be a block.
        """
        rows, cols = solution.support()
        claim: dict[str, Any] = {
            "theta": theta,
            "tau": float(dual.tau),
            "pinned": dual.pinned,
            "norm_bound": float(dual.norm_bound),
        }
        if sign:
            claim["sign"] = theorem.SIGN_NAMES[sign]
        arrays = {
            "rows": rows,
            "cols": cols,
            "u": solution.left[rows],
            "v": solution.right[cols],
            "coarse_left": dual.coarse.left,
            "coarse_right": dual.coarse.right,
            "fine_left": dual.fine.left,
            "fine_right": dual.fine.right,
        }
        evidence = Fields(claim, "claim"), Fields(arrays, "evidence"), self._residual.shape
        bounds = checked(
            lambda: theorem.check_witness(
                self._residual,
                theorem.Solution.read(*evidence),
                theorem.Witness.read(*evidence),
                theorem.failure_share(len(self._rulings)),
            )
        )
        if bounds is None or not (bounds.is_block or convex):
            return None
        claim["status"] = "bounded" if bounds.obstacle else "proved"
        # Where products cancel, the checker's allowance for rounding shows how far they can vary.
        allowance = abs(bounds.upper * value * 2.0**self._residual.exponent - 1)
        slack = _PLATFORM_SLACK + min(allowance, 1e-7)
        claim["objective"] = float(bounds.upper * (1 + slack))
        slack += 1e-3 * relative_gap(bounds.upper, bounds.lower)
        claim["lower_bound"] = float(bounds.lower * (1 - slack))
        return Ruling(claim | {"deflation": None}, arrays)

    def confirm(self, ruling: Ruling, theta: float, solution: LowRank, sign: int) -> None:
        """Raise ValueError unless a saved ruling holds for this block of the current residual."""
        claim, arrays = Fields(ruling.claim, "claim"), Fields(ruling.arrays, "evidence")
        share = theorem.failure_share(len(self._rulings))
        try:
            with np.errstate(all="ignore"):
                stated = theorem.Solution.read(claim, arrays, self._residual.shape)
                theorem.check_claim(self._residual, stated, claim, arrays, ruling.status, share)
            same = np.array_equal(stated.u, solution.left) and np.array_equal(
                stated.v, solution.right
            )
            require(
                same and (stated.theta, stated.sign) == (theta, sign), "it is about another block"
            )
        except Rejected as cause:
            raise ValueError(f"the checker rejects a saved proof: {cause}") from cause

    def record(self, ruling: Ruling, deflation: Deflation | None = None) -> Certificate | None:
        """Close the current block, and return the certificate of the run so far.

        None means that the checker refused the factor, so nothing later can be checked.
        """
        if deflation:
            rows, cols = ruling.arrays["rows"], ruling.arrays["cols"]
            w, h = deflation.w, deflation.h
            rest = checked(lambda: self._residual.deflated(rows, cols, w, h, deflation.cleared))
            if rest is None:
                return None
            self._residual = rest
            ruling = Ruling(
                ruling.claim | {"deflation": "clear" if deflation.cleared else "subtract"},
                ruling.arrays | {"w": w[rows], "h": h[cols]},
            )
        self._rulings.append(ruling)
        arrays = {f"weighting/{name}": table for name, table in self._tables.items()}
        for index, part in enumerate(self._rulings):
            arrays |= {f"block{index}/{name}": array for name, array in part.arrays.items()}
        blocks = [dict(part.claim) for part in self._rulings]
        claim = {"weighting": claimed_name(self._weighting), "blocks": blocks}
        return Certificate("blocks", self._digest(), claim, arrays)
