"""The theorem for basis pursuit: minimise ‖x‖₁ subject to Ax = b, or plus ‖Ax - b‖²/2τ."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..certificate import Certificate
from ..data import Stored, entries, padded, per_entry, with_entries
from ..errors import require
from ..fields import Fields
from ..rounding import TINY, UNIT, above, below, exact_sum, gamma, norm_above
from ..verdict import Verdict
from .arithmetic import least_root_below
from .claim import (
    MARGIN,
    NOT_ZERO,
    Claim,
    Finding,
    bounded_sentence,
    dual_bound,
    exact_fit,
    nearby,
    objective_above,
)
from .data import pair
from .system import ImplicitSystem, System, as_system, column_norms_above, gram, relative_lengths

MAX_PROVED_SUPPORT = 8192
_SHORTEST_COLUMN = 2.0**-200


def check_pursuit(data: Any, certificate: Certificate) -> Verdict:
    system, arrays = as_system(*pair(data, "A, b")).as_claimed(certificate)
    claim, gap = Claim.read(certificate, robust=False)
    finding = examine_pursuit(system, claim, arrays)
    free = " and a free intercept" if "intercept" in arrays else ""
    subject = f"stated vector, with {arrays['x'].size} nonzeros{free},"
    if claim.proved:
        sentence = f"{nearby(finding.delta)}, the {subject} is the unique exact fit of least ‖x‖₁."
    else:
        objective = "Σwⱼ|xⱼ|" if claim.standardised else "‖x‖₁"
        sentence = bounded_sentence(system, claim, f"The {subject}", objective, gap)
    if system.failure_probability:
        whose = "operator is linear and its" if claim.by_products else "operator's"
        sentence = f"{sentence[:-1]}, if the {whose} rmatvec is the transpose of its matvec."
    if claim.standardised:
        length = "length about its mean" if free else "length"
        sentence += f" Here wⱼ is column j's {length}, over the root mean square of them all."
    return finding.verdict(system, claim, gap, sentence)


def examine_pursuit(system: System, claim: Claim, arrays: dict[str, np.ndarray]) -> Finding:
    fields, (rows, cols) = Fields(arrays, "the file"), system.shape
    if claim.status == "nothing":
        support = fields.array("support", "i", (None,))
        require(not support.size, NOT_ZERO)
    else:
        support = fields.indices("support", cols)
    x, y = fields.floats("x", support.size), fields.floats("y", rows)
    intercept = fields.floats("intercept", 1) if "intercept" in fields else np.empty(0)
    fields.finish()
    require(x.all(), "the stated support holds a zero")
    weights = np.ones(cols)
    if claim.standardised:
        weights = relative_lengths(system.lengths(centred=bool(intercept.size)))

    norms = system.confirmed_norms(claim.norm)
    correlations = system.correlations(y)
    errors = above(system.correlation_error * norm_above(y)) * norms + TINY
    if claim.by_products:
        image, error = _product(system, padded(x, support, cols), claim.norm)
        agree = abs(y @ image - correlations[support] @ x) <= 4 * error * norm_above(y)
        error += gamma(2) * norm_above(np.abs(image) + np.abs(intercept).sum())
        residual = norm_above(system.b - (image + intercept.sum()))
    else:
        require(system.can_hold(support.size), "the support is too large to check for an operator")
        columns, values = system.columns(support), np.append(x, intercept)
        columns = _beside_ones(columns) if intercept.size else columns
        on_support = columns.T @ y
        agree = (np.abs(correlations[support] - on_support[: x.size]) <= 2 * errors[support]).all()
        error = gamma(values.size) * norm_above(abs(columns) @ np.abs(values))
        residual = norm_above(system.b - columns @ values)
    misfit, norm = above(residual + error), above(exact_sum(np.abs(x) * weights[support]))
    upper, accuracy = objective_above(norm, misfit, claim.penalty), (0.0, 0.0)
    if not claim.penalty:
        accuracy = exact_fit(system.b, residual, misfit, system.allowed_level)
    require(agree, "the operator's transposed product does not agree with its columns")

    # A free intercept needs a dual that sums to zero, and there is one this near to y.
    shift = above(abs(exact_sum(y)) / rows**0.5) if intercept.size else 0.0
    sizes = np.abs(correlations) + errors + shift * norms
    require(np.isfinite(sizes).all(), "the operator gives NaN or infinite values")
    lower = dual_bound(system.b, y, above(float((sizes / weights).max())), claim.penalty)
    if shift:
        lower = max(0.0, below(lower - above(shift * norm_above(system.b))))
    if claim.proved:
        sizes += _correction(columns, x, y, on_support, misfit) * norms
        sizes[support] = 0
        require(above(float(sizes.max())) < 1, "not proved: a column off the support is active")
    return Finding(
        upper, lower, norm if x.size else 0.0, system.b, *accuracy, system.failure_probability
    )


def _product(system: System, x: np.ndarray, longest: float) -> tuple[np.ndarray, float]:
    """An operator's Ax, and the distance from it that the sum of its columns is assumed within."""
    require(isinstance(system, ImplicitSystem), "only an operator is checked by its products")
    assert isinstance(system, ImplicitSystem)
    return system.times(x), above(system.correlation_error * longest * exact_sum(np.abs(x)))


def _beside_ones(columns: Stored) -> Stored:
    ones = np.ones((columns.shape[0], 1))
    if isinstance(columns, np.ndarray):
        return np.hstack([columns, ones])
    return sp.csr_array(sp.hstack([columns, sp.csr_array(ones)]))


def _correction(
    columns: Stored, x: np.ndarray, y: np.ndarray, on_support: np.ndarray, misfit: float
) -> float:
    """How far y is from a dual that meets the support's equalities exactly.

    A column beyond those of x is the intercept's, whose product with the dual must be zero.
    """
    rows, count = columns.shape
    require(count <= rows, "not proved: the support has more columns than there are measurements")
    require(count <= MAX_PROVED_SUPPORT, "not proved: the support is too large")
    lengths = column_norms_above(columns)
    require(lengths.min() >= _SHORTEST_COLUMN, "not proved: a column on the support is too short")
    # Powers of two make the columns about equally long, and add no rounding error.
    scales = np.ldexp(1.0, -np.frexp(lengths)[1])
    values, _, factors = per_entry(columns, np.ones(rows), scales)
    balanced = with_entries(columns, values * factors)
    size = norm_above(entries(balanced))
    least = least_root_below(gram(balanced), above(gamma(rows) * size * size))
    require(
        float((np.abs(x) / scales[: x.size]).min()) * least > above(MARGIN * misfit),
        "not proved: an entry is too small to tell from zero",
    )
    signs = np.pad(np.sign(x), (0, count - x.size))
    defect = norm_above((on_support - signs) * scales) * (1 + 2 * UNIT)
    return above((defect + gamma(rows) * size * norm_above(y) + TINY**0.5) / least)
