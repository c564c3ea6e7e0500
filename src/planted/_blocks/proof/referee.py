"""The blocks family's line to the checker: it submits evidence, and writes up what is accepted."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.referee import checked
from ..._core.result import Status
from ..._linalg.operators import LowRank
from ...check import Certificate
from ...check import blocks as theorem
from ...check.exports import Fields, Rejected, claimed_name, relative_gap, require
from ..checking import kernels_for
from ..deflate import Deflation
from .packing import Packed
from .room import least_room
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

    @property
    def coarse(self) -> LowRank | Packed:
        arrays = self.arrays
        factors = LowRank(arrays["coarse_left"], arrays["coarse_right"])
        if "coarse_left_mix" not in arrays:
            return factors
        return Packed(factors, LowRank(arrays["coarse_left_mix"], arrays["coarse_right_mix"]))

    @property
    def rank(self) -> int:
        """That of the coarse term."""
        return self.arrays.get("coarse_left_mix", self.arrays["coarse_left"]).shape[1]

    def solution(self, shape: tuple[int, int]) -> LowRank:
        factors = LowRank(self.arrays["u"], self.arrays["v"])
        return factors.padded(self.arrays["rows"], self.arrays["cols"], shape)


def _stated(theta: float, solution: LowRank, sign: int) -> Ruling:
    """The part of a ruling that only says which solution it is about."""
    rows, cols = solution.support()
    claim: dict[str, Any] = {"theta": theta} | ({"sign": theorem.SIGN_NAMES[sign]} if sign else {})
    arrays = {"rows": rows, "cols": cols, "u": solution.left[rows], "v": solution.right[cols]}
    return Ruling(claim, arrays)


def _arrays(name: str, term: LowRank | Packed) -> dict[str, np.ndarray]:
    if isinstance(term, LowRank):
        return {f"{name}_left": term.left, f"{name}_right": term.right}
    mixes = {f"{name}_left_mix": term.mixes.left, f"{name}_right_mix": term.mixes.right}
    return _arrays(name, term.digits) | mixes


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
        first: theorem.Residual | theorem.Excess,
        fill: theorem.Fill | None = None,
    ) -> None:
        self._fill = fill
        self._digest, self._weighting, self._tables = digest, weighting, tables
        self._excess = first if isinstance(first, theorem.Excess) else None
        self._residual = first.residual() if isinstance(first, theorem.Excess) else first
        self._rulings: list[Ruling] = []

    @property
    def place(self) -> int:
        """How many blocks come before the current one."""
        return len(self._rulings)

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
        stated = _stated(theta, solution, sign)
        claim = stated.claim | {
            "tau": float(dual.tau),
            "pinned": dual.pinned,
            "norm_bound": float(dual.norm_bound),
        }
        arrays = stated.arrays | _arrays("coarse", dual.coarse) | _arrays("fine", dual.fine)
        evidence = Fields(claim, "claim"), Fields(arrays, "evidence"), self._residual.shape
        bounds = checked(
            lambda: theorem.check_witness(
                self._residual,
                theorem.Solution.read(*evidence),
                theorem.Witness.read(*evidence),
                theorem.failure_share(self.place),
                kernels_for(self._residual),
                dual.fallbacks,
            )
        )
        if bounds is None or not (bounds.is_block or convex):
            return None
        if self._excess and not bounds.is_in_data:
            return None
        claim["norm_bound"] = float(bounds.norm_bound)
        claim["status"] = "bounded" if bounds.obstacle else "proved"
        # Where products cancel, the checker's allowance for rounding shows how far they can vary.
        allowance = abs(bounds.upper * value * 2.0**self._residual.exponent - 1)
        slack = _PLATFORM_SLACK + min(allowance, 1e-7) + bounds.rounding
        claim["objective"] = float(bounds.upper * (1 + slack))
        slack += 1e-3 * relative_gap(bounds.upper, bounds.lower)
        claim["lower_bound"] = float(bounds.lower * max(1 - slack, 0))
        return Ruling(claim | {"deflation": None}, arrays)

    def least_room(self, theta: float, solution: LowRank, value: float, sign: int) -> float:
        """As in `room.py`, for the current residual."""
        stated = _stated(theta, solution, sign)
        fields = Fields(stated.claim, "claim"), Fields(stated.arrays, "evidence")
        read = checked(lambda: theorem.Solution.read(*fields, self._residual.shape))
        return least_room(self._residual, read, value) if read else np.inf

    def confirm(self, ruling: Ruling, theta: float, solution: LowRank, sign: int) -> None:
        """Raise ValueError unless a saved ruling holds for this block of the current residual."""
        claim, arrays = Fields(ruling.claim, "claim"), Fields(ruling.arrays, "evidence")
        share = theorem.failure_share(self.place)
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
            take_out = self._refit if self._excess else self._deflate
            if not (closed := checked(lambda: take_out(ruling, deflation))):
                return None
            ruling = closed
        claim: dict[str, Any] = {"weighting": claimed_name(self._weighting)}
        arrays = {f"weighting/{name}": table for name, table in self._tables.items()}
        if self._fill:
            claim["missing"] = self._fill.count
            arrays |= {f"fill/{name}": table for name, table in self._fill.tables.items()}
        if excess := self._excess:
            claim["background"] = excess.model
            arrays |= {f"background/{name}": table for name, table in excess.tables.items()}
            lines = {"rows": excess.searched.rows, "cols": excess.searched.cols}
            in_data = {side: lines[side][ruling.arrays[side]] for side in lines}
            ruling = Ruling(ruling.claim, ruling.arrays | in_data)
        self._rulings = [*self._rulings, ruling]
        for index, part in enumerate(self._rulings):
            arrays |= {f"block{index}/{name}": array for name, array in part.arrays.items()}
        claim["blocks"] = [dict(part.claim) for part in self._rulings]
        return Certificate("blocks", self._digest(), claim, arrays)

    def after(
        self, theta: float, solution: LowRank, sign: int, deflation: Deflation
    ) -> "Referee | None":
        """One that can judge the next block above a background, before this one is recorded."""
        following, stated = copy(self), _stated(theta, solution, sign)
        following._rulings = [*self._rulings, stated]
        return following if checked(lambda: following._refit(stated, deflation)) else None

    def _deflate(self, ruling: Ruling, deflation: Deflation) -> Ruling:
        rows, cols, w, h = ruling.arrays["rows"], ruling.arrays["cols"], deflation.w, deflation.h
        self._residual = self._residual.deflated(rows, cols, w, h, deflation.cleared)
        return Ruling(
            ruling.claim | {"deflation": "clear" if deflation.cleared else "subtract"},
            ruling.arrays | {"w": w[rows], "h": h[cols]},
        )

    def _refit(self, ruling: Ruling, deflation: Deflation) -> Ruling:
        excess, factor = self._excess, deflation.factor
        assert excess
        assert factor
        stated = Fields(ruling.claim, "claim"), Fields(ruling.arrays, "evidence")
        solution = theorem.Solution.read(*stated, self._residual.shape)
        fit = {
            "w": factor.w[solution.rows] * 2.0**excess.searched.exponent,
            "h": factor.h[solution.cols],
            "left": factor.left,
            "right": factor.right,
            "amplitudes": factor.amplitudes,
        }
        self._excess = excess.refitted(solution, Fields(fit, "evidence"))
        self._residual = self._excess.residual()
        return Ruling(ruling.claim | {"deflation": "refit"}, ruling.arrays | fit)
