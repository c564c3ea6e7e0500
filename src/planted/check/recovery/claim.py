"""What the four theorems share: the claim, weak duality, and the meaning of rounding level."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..certificate import Certificate
from ..errors import require
from ..fields import Fields
from ..rounding import HUGE, above, below, gamma, norm_above
from ..verdict import Verdict, relative_gap
from .arithmetic import norm_below

DOUBLE_LEVEL = 2.0**-40
SINGLE_LEVEL = 2.0**-20
PROOF_ALLOWANCE = 2.0**-26
"""What the checker's own error bounds may add to the level."""

MARGIN = 16
"""A nonzero must exceed, by this factor, what a change of delta can move it."""

NOT_ZERO = "the status is nothing, but the solution is not zero"


def exact_fit_level(values: np.ndarray) -> float:
    """The relative residual that counts as an exact fit. It depends on the values alone.

    They count as rounded to float32 if all are float32 numbers, some use its last eight bits, and
    they are not all whole numbers that it holds exactly.
    """
    with np.errstate(over="ignore"):
        for part in (values[:64], values):
            single = part.astype(np.float32)
            if not (single == part).all():
                return DOUBLE_LEVEL
    whole = (np.rint(single) == single).all() and np.abs(single).max() <= 2**24
    return DOUBLE_LEVEL if whole or not (single.view(np.uint32) & 255).any() else SINGLE_LEVEL


class Data(Protocol):
    """Measurements `b` over 2**exponent, taken by a map that was divided by 2**map_exponent."""

    b: np.ndarray
    exponent: int
    map_exponent: int
    level: float

    def digest(self) -> str: ...


@dataclass(frozen=True)
class Claim:
    """The scalars of a certificate, in the units of the normalised data.

    Attributes:
        status: "nothing" is "bounded", for a solution that is zero.
        penalty: The τ of f(x) + ‖residual‖² / 2τ, or zero for an exact fit.
        norm: A bound that the checker confirms: on the columns' norms for pursuit, and otherwise on
            the dual matrix's norm, less its part along the solution if `proved`.
        lam: The weight of the sparse part in robust PCA.
    """

    status: str
    penalty: float
    norm: float
    lam: float | None = None

    @classmethod
    def read(cls, data: Data, certificate: Certificate, robust: bool) -> tuple["Claim", float]:
        """The claim and its stated gap."""
        require(data.digest() == str(certificate.digest), "the certificate is for other data")
        fields = Fields(certificate.claim, "the claim")
        claim, gap = cls.of(fields, robust), fields.number("gap", 0, 1)
        fields.finish()
        return claim, gap

    @classmethod
    def of(cls, fields: Fields, robust: bool) -> "Claim":
        return cls(
            fields.choice("status", ("proved", "bounded", "nothing")),
            fields.number("penalty", 0, HUGE),
            fields.number("norm", 1 / HUGE, HUGE),
            fields.number("lam", 1 / HUGE, HUGE) if robust else None,
        )

    def __post_init__(self) -> None:
        require(not 0 < self.penalty < 1 / HUGE, "the penalty is too small")
        require(not (self.proved and self.penalty), "a penalised fit can be bounded, not proved")
        require(self.status != "nothing" or self.penalty, "only a penalised fit can be nothing")

    @property
    def proved(self) -> bool:
        return self.status == "proved"


@dataclass(frozen=True)
class Finding:
    """What the evidence shows: the solution's objective from above, and the optimum's below."""

    upper: float
    lower: float
    delta: float = 0.0
    failure_probability: float = 0.0

    @property
    def gap(self) -> float:
        return above(relative_gap(self.upper, self.lower))

    def verdict(self, gap: float, sentence: str) -> Verdict:
        require(self.gap <= gap or gap == 1, "the evidence does not give the stated gap")
        return Verdict(True, sentence, "", gap, self.delta, self.failure_probability)


def objective_above(norm: float, misfit: float, penalty: float) -> float:
    """From upper bounds on the solution's norm and on its residual's."""
    objective = above(norm + misfit * misfit / (2 * penalty)) if penalty else norm
    require(objective < math.inf, "the objective overflows")
    return objective


def dual_bound(b: np.ndarray, y: np.ndarray, dual_norm: float, penalty: float) -> float:
    """bᵀy - τ‖y‖²/2 from below, once y is scaled to be feasible."""
    length = norm_above(y)
    scale = max(dual_norm, 1.0)  # Enlarging y could break robust PCA's bound on its entries.
    gain = below(below(float(b @ y) - above(gamma(b.size) * norm_above(b) * length)) / scale)
    bound = below(gain - above(penalty * (length / scale) ** 2 / 2))
    return bound if bound > 0 else 0.0


def exact_fit_delta(b: np.ndarray, residual: float, distance: float, level: float) -> float:
    """The relative distance to the data that is fitted exactly, given the absolute one."""
    size = norm_below(b)
    require(residual <= level * size, "the solution does not fit the data to rounding level")
    delta = above(distance / size)
    require(delta <= level + PROOF_ALLOWANCE, "the claim holds only far from the given data")
    return delta


def bounded_sentence(data: Data, claim: Claim, subject: str, objective: str, gap: float) -> str:
    # Two digits can round down by 5%, and the sentence must not claim more than was checked.
    within = f"{gap * 1.05:.2g}, relatively"
    if claim.penalty:
        exponent = data.exponent + data.map_exponent
        value = float(np.ldexp(claim.penalty, exponent))
        penalty = repr(value) if 1e-300 < value < 1e300 else f"{claim.penalty!r} * 2**{exponent}"
        return f"{subject} minimises {objective} + ‖residual‖²/2τ at τ = {penalty} to {within}."
    return (
        f"{subject} fits the data to rounding level, and no exact fit has a smaller {objective} by "
        f"more than {within}."
    )


def nearby(delta: float) -> str:
    return f"For some data within {delta * 1.05:.2g} of the given data, relatively"
