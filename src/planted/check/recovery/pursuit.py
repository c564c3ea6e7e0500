"""The theorem for basis pursuit: minimise ‖x‖₁ subject to Ax = b, or plus ‖Ax - b‖²/2τ."""

from typing import Any

import numpy as np

from ..certificate import Certificate
from ..data import Stored, entries, per_entry, with_entries
from ..errors import require
from ..fields import Fields
from ..rounding import TINY, UNIT, above, exact_sum, gamma, norm_above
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
from .system import System, as_system, column_norms_above, gram

MAX_PROVED_SUPPORT = 8192
_SHORTEST_COLUMN = 2.0**-200


def check_pursuit(data: Any, certificate: Certificate) -> Verdict:
    system, arrays = as_system(*pair(data, "A, b")).as_claimed(certificate)
    claim, gap = Claim.read(certificate, robust=False)
    finding = examine_pursuit(system, claim, arrays)
    subject = f"stated vector, with {arrays['x'].size} nonzeros,"
    if claim.proved:
        sentence = f"{nearby(finding.delta)}, the {subject} is the unique exact fit of least ‖x‖₁."
    else:
        sentence = bounded_sentence(system, claim, f"The {subject}", "‖x‖₁", gap)
    if system.failure_probability:
        sentence = f"{sentence[:-1]}, if the operator's rmatvec is the transpose of its matvec."
    return finding.verdict(system, claim, gap, sentence)


def examine_pursuit(system: System, claim: Claim, arrays: dict[str, np.ndarray]) -> Finding:
    fields = Fields(arrays, "the file")
    if claim.status == "nothing":
        support = fields.array("support", "i", (None,))
        require(not support.size, NOT_ZERO)
    else:
        support = fields.indices("support", system.shape[1])
    x, y = fields.floats("x", support.size), fields.floats("y", system.shape[0])
    fields.finish()
    require(x.all(), "the stated support holds a zero")

    require(system.can_hold(support.size), "the support is too large to check for an operator")
    columns = system.columns(support)
    residual = norm_above(system.b - columns @ x)
    misfit = above(residual + gamma(x.size) * norm_above(abs(columns) @ np.abs(x)))
    norm = above(exact_sum(np.abs(x)))
    upper, accuracy = objective_above(norm, misfit, claim.penalty), (0.0, 0.0)
    if not claim.penalty:
        accuracy = exact_fit(system.b, residual, misfit, system.allowed_level)

    norms = system.confirmed_norms(claim.norm)
    correlations, on_support = system.correlations(y), columns.T @ y
    errors = above(system.correlation_error * norm_above(y)) * norms + TINY
    require(
        (np.abs(correlations[support] - on_support) <= 2 * errors[support]).all(),
        "the operator's transposed product does not agree with its columns",
    )
    sizes = np.abs(correlations) + errors
    require(np.isfinite(sizes).all(), "the operator gives NaN or infinite values")
    lower = dual_bound(system.b, y, above(float(sizes.max())), claim.penalty)
    if claim.proved:
        correction = _correction(columns, x, y, on_support, misfit)
        sizes += correction * norms
        sizes[support] = 0
        require(above(float(sizes.max())) < 1, "not proved: a column off the support is active")
    return Finding(
        upper, lower, norm if x.size else 0.0, system.b, *accuracy, system.failure_probability
    )


def _correction(
    columns: Stored, x: np.ndarray, y: np.ndarray, on_support: np.ndarray, misfit: float
) -> float:
    """How far y is from a dual that meets the support's equalities exactly."""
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
        float((np.abs(x) / scales).min()) * least > above(MARGIN * misfit),
        "not proved: an entry is too small to tell from zero",
    )
    defect = norm_above((on_support - np.sign(x)) * scales) * (1 + 2 * UNIT)
    return above((defect + gamma(rows) * size * norm_above(y) + TINY**0.5) / least)
