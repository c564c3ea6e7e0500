"""T(x, x, x) is at most the norm of T's unfolding, for unit x. See docs/graph-theorems.md."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from ..certificate import Certificate
from ..digest import digest
from ..errors import require
from ..fields import Fields
from ..norms import is_positive_definite
from ..rounding import HUGE, UNIT, above, below, gamma, norm_above
from ..scale import range_warning
from ..verdict import Verdict, relative_gap
from .tensor import in_units, unfolding


def cubic_form(matrix: np.ndarray, x: np.ndarray) -> tuple[float, float]:
    """T(x, x, x) / ‖x‖³, and twice a bound on its rounding error, for ‖x‖ near 1."""
    square = float(x @ x)
    require(abs(square - 1) < 1e-6, "the stated vector does not have unit length")
    value = float((x @ matrix).reshape(x.size, x.size) @ x @ x) / (square * np.sqrt(square))
    return float(value), above(12 * gamma(x.size + 8) * norm_above(matrix))


def check_tensor_pca(data: Any, certificate: Certificate) -> Verdict:
    matrix = unfolding(data)
    require(digest(matrix) == str(certificate.digest), "the certificate is for other data")
    verdict = judge_tensor_pca(*in_units(matrix), certificate)
    return replace(verdict, claim=verdict.claim + range_warning(matrix.ravel(), verdict.gap))


def judge_tensor_pca(matrix: np.ndarray, unit: float, certificate: Certificate) -> Verdict:
    claim, arrays = Fields(certificate.claim, "the claim"), Fields(certificate.arrays, "the file")
    claim.choice("status", ("bounded",))
    value, error = cubic_form(matrix, arrays.floats("vector", len(matrix), limit=2))
    objective = claim.number("objective", 0, sys.float_info.max)
    require(
        value - 8 * error <= objective / unit <= value - error,
        "the stated objective is not the vector's",
    )
    bound = claim.number("upper_bound", 0, sys.float_info.max)
    require(1 / HUGE <= bound / unit <= HUGE, "the stated upper bound is out of range")
    claim.finish()
    arrays.finish()

    _require_norm_below(matrix, below(bound / unit))
    sentence = (
        f"T(x, x, x) is at least {objective!r} at the stated vector scaled to unit length, and at "
        f"most {bound!r} at any unit vector."
    )
    return Verdict(True, sentence, gap=relative_gap(objective, bound))


def _require_norm_below(matrix: np.ndarray, limit: float) -> None:
    """The deterministic test at every size: an unfolding is so wide that it is the cheaper one."""
    square, size = below(limit * limit), norm_above(matrix)
    shifted = square * np.eye(len(matrix)) - matrix @ matrix.T
    error = above(gamma(matrix.shape[1]) * above(size * size) + UNIT * square)
    require(is_positive_definite(shifted, error), "the unfolding's norm is above the stated bound")
