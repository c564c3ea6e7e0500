"""What the four theorems share: the claim, weak duality, and the meaning of rounding level."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..certificate import Certificate
from ..errors import require
from ..fields import Fields
from ..precision import Precision
from ..rounding import HUGE, above, below, gamma, norm_above
from ..scale import median_size, range_warning
from ..verdict import Verdict, relative_gap
from .arithmetic import norm_below
from .data import largest, unit_scaled

DOUBLE_LEVEL = 2.0**-40
SINGLE_LEVEL = 2.0**-20
PROOF_ALLOWANCE = 2.0**-26
"""What the checker's own error bounds may add to the level."""

MARGIN = 16
"""A nonzero must exceed, by this factor, what a change of delta can move it."""

OUTLIER_RATIO, OUTLIER_STEP = 1000, 100
"""A measurement that is set aside is this many times the others' median size, or their largest."""

NOT_ZERO = "the status is nothing, but the solution is not zero"

_FLAGS = ("refitted", "standardised", "by_products")


def exact_fit_level(values: np.ndarray) -> float:
    """The relative residual that the values' own rounding accounts for."""
    return SINGLE_LEVEL if _precision(values).is_rounded else DOUBLE_LEVEL


def _precision(values: np.ndarray) -> Precision:
    return Precision.of(np.split(values, [64, 4096]))  # The first few settle most data.


class Data:
    """Measurements, taken by a map that was divided by 2**map_exponent.

    Attributes:
        given_b: The measurements in the caller's units.
        outliers: The indices, among all that were given, of those that are set aside as missing.
        cutoff: The least of their sizes.
    """

    given_b: np.ndarray
    map_exponent = 0
    outliers = np.empty(0, np.int64)
    cutoff = math.inf

    def digest(self) -> str:
        raise NotImplementedError

    def _keeping(self, kept: np.ndarray) -> Self:
        raise NotImplementedError

    @cached_property
    def _scaled_b(self) -> tuple[np.ndarray, int]:
        return unit_scaled(self.given_b)

    @property
    def b(self) -> np.ndarray:
        """The measurements over 2**exponent."""
        return self._scaled_b[0]

    @property
    def exponent(self) -> int:
        return self._scaled_b[1]

    @cached_property
    def level(self) -> float:
        return exact_fit_level(self.given_b)

    @cached_property
    def allowed_level(self) -> float:
        """The largest residual that may be called exact. Above `level`, the verdict warns."""
        found = _precision(self.given_b)
        return SINGLE_LEVEL if found.may_be_rounded and found.endings.size else DOUBLE_LEVEL

    def without(self, outliers: np.ndarray) -> Self:
        """The data with these measurements missing. Only the largest, and huge ones, may be."""
        kept = np.ones(self.given_b.size, bool)
        kept[outliers] = False
        cutoff, others = float(np.abs(self.given_b[outliers]).min()), self.given_b[kept]
        peak = largest(others)
        require(
            0 < peak < cutoff
            and (peak <= cutoff / OUTLIER_STEP or median_size(others) <= cutoff / OUTLIER_RATIO),
            "a measurement that is set aside is not far larger than the others",
        )
        rest = self._keeping(kept)
        rest.outliers, rest.cutoff = outliers, cutoff
        return rest

    def as_claimed(self, certificate: Certificate) -> tuple[Self, dict[str, np.ndarray]]:
        """The data less the certificate's outliers, and its other arrays."""
        fields, data = Fields(certificate.arrays, "the file"), self
        if "outliers" in certificate.arrays:
            data = self.without(fields.indices("outliers", self.given_b.size))
        require(data.digest() == str(certificate.digest), "the certificate is for other data")
        return data, {name: x for name, x in certificate.arrays.items() if name != "outliers"}


@dataclass(frozen=True)
class Claim:
    """The scalars of a certificate, in the units of the normalised data.

    Attributes:
        status: "nothing" is "bounded", for a solution that is zero.
        penalty: The τ of f(x) + ‖residual‖² / 2τ, or zero for an exact fit.
        norm: A bound that the checker confirms: on the columns' norms for pursuit, and otherwise on
            the dual matrix's norm, less its part along the solution if `proved`.
        lam: The weight of the sparse part in robust PCA.
        refitted: The result reports another answer beside this one. It changes only the wording.
        standardised: For pursuit, each entry of x is weighted by its column's length.
        by_products: For pursuit, the operator is applied to x, and its columns are not formed.
    """

    status: str
    penalty: float
    norm: float
    lam: float | None = None
    refitted: bool = False
    standardised: bool = False
    by_products: bool = False

    @classmethod
    def read(cls, certificate: Certificate, robust: bool) -> tuple["Claim", float]:
        """The claim and its stated gap."""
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
            **{name: fields.choice(name, (True,)) for name in _FLAGS if name in fields},
        )

    def __post_init__(self) -> None:
        require(not 0 < self.penalty < 1 / HUGE, "the penalty is too small")
        require(not (self.proved and self.penalty), "a penalised fit can be bounded, not proved")
        require(self.status != "nothing" or self.penalty, "only a penalised fit can be nothing")
        require(self.penalty or not self.standardised, "only a penalised fit can be standardised")
        require(self.penalty or not self.refitted, "only a penalised fit can have a refit")
        require(not (self.proved and self.by_products), "a proof needs the support's columns")

    @property
    def proved(self) -> bool:
        return self.status == "proved"


@dataclass(frozen=True)
class Finding:
    """What the evidence shows.

    Attributes:
        upper, lower: The solution's objective from above, and the optimum's from below.
        norm: The part of `upper` that is ‖x‖₁, or the nuclear norm.
        fitted: The measurements that the claim's accuracy is relative to.
        misfit: For an exact fit, the computed residual over their norm.
    """

    upper: float
    lower: float
    norm: float
    fitted: np.ndarray
    misfit: float = 0.0
    delta: float = 0.0
    failure_probability: float = 0.0

    @property
    def gap(self) -> float:
        return above(relative_gap(self.upper, self.lower))

    def verdict(self, data: Data, claim: Claim, gap: float, sentence: str) -> Verdict:
        require(self.gap <= gap or gap == 1, "the evidence does not give the stated gap")
        if count := data.outliers.size:
            sentence = (
                f"With every measurement of size {data.cutoff!r} or more taken as missing "
                f"({count:,} in all): {sentence[0].lower()}{sentence[1:]}"
            )
        if claim.refitted:
            sentence += (
                " This is about the result's convex optimum, not the refit that is reported beside "
                "it."
            )
        sentence += self._warnings(data, 0.0 if claim.proved else gap)
        return Verdict(True, sentence, "", gap, self.delta, self.failure_probability)

    def _warnings(self, data: Data, gap: float) -> str:
        """Where a true claim shows much less than it seems to."""
        text = range_warning(self.fitted, max(gap, self.delta))
        if 0 < self.norm < min(self.upper / 100, 100 * gap * self.upper):
            text += (
                f" The solution's norm is only {self.norm / self.upper:.2g} of the objective, so "
                "the gap says little about it."
            )
        if self.misfit > data.level:
            text += (
                " The data's values show no rounding as large as the residual, so the solution "
                "may not be an exact fit to the data as given."
            )
        return text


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


def exact_fit(b: np.ndarray, residual: float, distance: float, level: float) -> tuple[float, float]:
    """The residual, and the distance to the data that is fitted exactly, both relative to b."""
    size = norm_below(b)
    require(
        size and residual <= level * size, "the solution does not fit the data to rounding level"
    )
    delta = above(distance / size)
    require(delta <= level + PROOF_ALLOWANCE, "the claim holds only far from the given data")
    return residual / size, delta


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
