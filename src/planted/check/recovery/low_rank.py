"""The theorems for completion, general measurements and robust PCA.

Each minimises ‖X‖* subject to 𝒜X = b, or plus ‖𝒜X - b‖²/2τ. Robust PCA lets entries go unfitted
at the price λ, which puts the bound |y| <= λ on the dual.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..certificate import Certificate
from ..errors import require
from ..fields import Fields
from ..norms import FAILURE_BUDGET, MatrixBall, require_norm_below
from ..rounding import UNIT, above, gamma, norm_above, norms_above, product_size
from ..verdict import Verdict
from .claim import (
    DOUBLE_LEVEL,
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
from .data import largest, pair
from .face import Face, exact_face
from .measurements import Entries, Grid, Measurements, Sensors


def check_completion(data: Any, certificate: Certificate) -> Verdict:
    return _check(Entries(data), certificate)


def check_low_rank(data: Any, certificate: Certificate) -> Verdict:
    return _check(Sensors(*pair(data, "sensors, b")), certificate)


def check_robust_pca(data: Any, certificate: Certificate) -> Verdict:
    return _check(Grid(data), certificate)


def _check(data: Measurements, certificate: Certificate) -> Verdict:
    data, arrays = data.as_claimed(certificate)
    claim, gap = Claim.read(certificate, robust=isinstance(data, Grid))
    finding = examine_low_rank(data, claim, arrays)
    rank = f"rank {'' if claim.proved else 'at most '}{arrays['s'].size}"
    objective = f"‖L‖* + λ‖S‖₁ (λ = {claim.lam!r})" if claim.lam else "‖X‖*"
    if claim.proved and claim.lam:
        count = np.count_nonzero(proved_corrupt(arrays["y"], claim.lam))
        sentence = (
            f"{nearby(finding.delta)}, the split of least {objective} is unique, has {rank} and "
            f"{count} corrupt entries, and is the stated one to that accuracy."
        )
    elif claim.proved:
        sentence = (
            f"{nearby(finding.delta)}, the exact fit of least {objective} is unique, has {rank}, "
            "and is the stated matrix to that accuracy."
        )
    else:
        subject = f"The stated {'split' if claim.lam else 'matrix'}, of {rank},"
        if "row_offsets" in arrays:
            subject = (
                f"For the data less the stated offsets, as computed in float64, t{subject[1:]}"
            )
        sentence = bounded_sentence(data, claim, subject, objective, gap)
        if isinstance(data, Entries) and "row_offsets" in arrays:
            sentence += _offsets_warning(data, arrays)
    return finding.verdict(data, claim, gap, sentence)


def _offsets_warning(data: Entries, arrays: dict[str, np.ndarray]) -> str:
    """The fit undoes a wrong offset at the observed entries, but not at the missing ones."""
    offsets = (arrays[name].astype(np.float64) for name in ("row_offsets", "col_offsets"))
    plain, centred = data.b - data.b.mean(), data.less_offsets(*offsets)
    deviation, count = float(plain.std()) + DOUBLE_LEVEL, 0
    for lines, sizes in zip((data.rows, data.cols), data.line_counts(), strict=True):
        before, after = (np.abs(np.bincount(lines, b, sizes.size)) for b in (plain, centred))
        count += int(np.count_nonzero(after > before + deviation * (sizes + 4 * np.sqrt(sizes))))
    if count:
        return (
            f" The offsets lie far from the data in {count:,} of its rows and columns, whose "
            "missing entries may follow them and not the data."
        )
    u, s, v = (arrays[name].astype(np.float64) for name in "usv")
    if norm_above(centred - data.measure(u * s, v)) > 1.01 * deviation * plain.size**0.5:
        return " With these offsets, the fit is further from the data than the data's mean is."
    return ""


def proved_corrupt(y: np.ndarray, lam: float) -> np.ndarray:
    """The entries that a proof calls corrupt. Beside a float32 y, NumPy would round lam."""
    return np.abs(y.astype(np.float64)) == lam


@dataclass(frozen=True)
class _Fit:
    """The stated solution u diag(s) vᵀ, and its residual.

    That errs by `error` in norm, and by one rounding of each entry, for which `above` has room.
    """

    u: np.ndarray
    s: np.ndarray
    v: np.ndarray
    b: np.ndarray
    residual: np.ndarray
    error: float


def examine_low_rank(data: Measurements, claim: Claim, arrays: dict[str, np.ndarray]) -> Finding:
    fields, (rows, cols), b = Fields(arrays, "the file"), data.shape, data.b
    require(not (claim.standardised or claim.by_products), "the claim is of a form for pursuit")
    s = fields.floats("s", None)
    require(s.size <= min(rows, cols), "the stated rank is too large for the matrix")
    require((s > 0).all(), "a stated singular value is not positive")
    u, v = fields.floats("u", rows, s.size, limit=2), fields.floats("v", cols, s.size, limit=2)
    y = fields.floats("y", b.size)
    if "row_offsets" in arrays and claim.penalty and isinstance(data, Entries):
        b = data.less_offsets(*map(fields.floats, ("row_offsets", "col_offsets"), data.shape))
        _require_centred(data, b)
    fields.finish()
    require(data.known is None or not y[~data.known].any(), "the dual uses a missing entry")
    require(not claim.lam or largest(y) <= claim.lam, "the dual has an entry above lam")
    if claim.status == "nothing":
        require(not s.size and largest(b) <= (claim.lam or math.inf) * claim.penalty, NOT_ZERO)

    left = u * s
    residual = b - data.measure(left, v)
    error = data.measuring_error(left, v)
    fit = _Fit(u, s, v, b, residual, error)
    nuclear = above(product_size(left, v))
    upper = _objective(nuclear, fit, claim)

    dual = data.adjoint(y)
    kept = s.size if claim.proved else 0
    rest = MatrixBall(dual[0], -u[:, :kept], v[:, :kept], dual[1])
    risk = require_norm_below(rest, claim.norm, FAILURE_BUDGET)
    dual_norm, fitted, accuracy = claim.norm, b, (0.0, 0.0)
    if claim.proved:
        free = np.abs(y) < (claim.lam or math.inf)
        if data.known is not None:
            free &= data.known
        fitted = b * free
        if s.size:
            face = exact_face(data, u, v, dual, claim.norm, free)
            dual_norm = face.dual_norm
            accuracy = _proved_accuracy(data, fit, face, y, free, claim.lam)
        else:
            require(claim.norm < 1, "not proved: the dual is not below 1")
            signs = ~free * np.sign(y)
            require(claim.lam and np.array_equal(signs, np.sign(data.given_b)), _WRONG_SIGNS)
    elif not claim.penalty and not claim.lam:
        misfit = norm_above(residual)
        accuracy = exact_fit(b, misfit, above(misfit + error), data.allowed_level)
    lower = dual_bound(b, y, dual_norm, claim.penalty)
    return Finding(upper, lower, nuclear if s.size else 0.0, fitted, *accuracy, risk)


def _require_centred(data: Entries, centred: np.ndarray) -> None:
    """Offsets that enlarged the data would enlarge the objective, and so empty a relative gap.

    They may hold the column means of a fit, which is at most √min(m, n) times as long as its data.
    """
    spread = norm_above(data.b - data.b.mean()) + DOUBLE_LEVEL * norm_above(data.b)
    require(
        norm_above(centred) <= (1 + min(data.shape) ** 0.5) * spread,
        "the offsets do not centre the data, but make it larger",
    )


_WRONG_SIGNS = "not proved: a corrupt entry is too small, or has the wrong sign"


def _objective(nuclear: float, fit: _Fit, claim: Claim) -> float:
    if not claim.lam:
        return objective_above(nuclear, above(norm_above(fit.residual) + fit.error), claim.penalty)
    count, knee = fit.residual.size, claim.lam * claim.penalty
    if not claim.penalty:
        total = float(np.abs(fit.residual).sum()) * (1 + gamma(count)) + count**0.5 * fit.error
        return objective_above(above(nuclear + claim.lam * total), 0.0, 0.0)
    sparse = fit.residual - np.clip(fit.residual, -knee, knee)
    total = float(np.abs(sparse).sum()) * (1 + gamma(count))
    rounding = fit.error + 2 * UNIT * norm_above(fit.residual)
    misfit = above(norm_above(fit.residual - sparse) + rounding)
    return objective_above(above(nuclear + claim.lam * total), misfit, claim.penalty)


def _proved_accuracy(
    data: Measurements, fit: _Fit, face: Face, y: np.ndarray, free: np.ndarray, lam: float | None
) -> tuple[float, float]:
    """The misfit, and the distance to the data that the exact optimum fits, if all margins hold."""
    clean_residual = fit.residual * free
    misfit = norm_above(clean_residual)
    drift = above(fit.error + data.norm * face.drift * float(fit.s.max()))
    distance = above(misfit + drift)
    accuracy = exact_fit(fit.b * free, misfit, distance, data.allowed_level)
    require(
        float(fit.s.min()) * face.least > above(MARGIN * distance),
        "not proved: a singular value is too small to tell from zero",
    )
    if lam:
        require(
            above(largest(y * free) + face.correction) < lam,
            "not proved: the dual is too close to lam at a clean entry",
        )
        corrupt = np.flatnonzero(np.abs(y) == lam)
        rows, cols = np.divmod(corrupt, len(fit.v))
        by_row, by_col = doubtful_sizes(fit.u, fit.v, largest(clean_residual), misfit)
        margins = MARGIN * drift + by_row[rows] + by_col[cols]
        require((fit.residual[corrupt] * np.sign(y[corrupt]) > margins).all(), _WRONG_SIGNS)
    return accuracy


def doubtful_sizes(
    u: np.ndarray, v: np.ndarray, peak: float, norm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Twice what a residual with this largest entry and norm, or a refit as large, can be.

    At an entry, that is its row's term plus its column's.
    """
    return peak + 2 * norm * norms_above(u, 1), peak + 2 * norm * norms_above(v, 1)
