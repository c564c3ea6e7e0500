"""Two-sided bounds on the optimum, from a solution and a witness."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..errors import Rejected, require
from ..norms import MatrixBall, first_norm_bound, require_norm_below
from ..rounding import above, below, exact_sum, gamma, norm_above, product_size
from .dual import PLAIN, Kernels, witness_operator
from .evidence import Solution, Witness, along_sign
from .kantorovich import Measured, measure, require_exact_optimum
from .residual import MAX_DRIFT, Residual

MAX_SOLUTION_ENTRIES = 2**26
"""The largest support of a solution of rank above one, which is multiplied out."""

BLOCK_SECONDS = (0.9, 0.99)
"""The bounds that are tried for the norm of W in the block, where that of all W is too weak."""

_THRESHOLD_TOLERANCE = 0.01
_TILE_ENTRIES = 2**20


@dataclass(frozen=True)
class Bounds:
    """The optimum lies in [lower, upper], in the data's units, and the solution attains `upper`.

    `obstacle` says why the solution is not proved to be the only optimum; it is None if it is.
    `is_block` says that the solution has rank one, and that no line pads its support.
    `is_in_data` says that it is far too strong to have been made by the residual's drift.
    `rounding` is the share of `upper` that allows for the error of the products.
    `norm_bound` is the bound on the witness's norm that was established.
    """

    lower: float
    upper: float
    obstacle: str | None
    failure_probability: float
    is_block: bool
    is_in_data: bool
    rounding: float
    norm_bound: float


def check_witness(
    residual: Residual,
    solution: Solution,
    witness: Witness,
    failure_probability: float,
    kernels: Kernels = PLAIN,
    fallbacks: Sequence[float] = (),
) -> Bounds:
    """Establish all that this evidence can, or reject it.

    A solver may give `fallbacks` to try in turn, if the witness's `norm_bound` does not hold.
    Either norm test may then err, so the chance of error is up to twice that returned.
    """
    require(solution.rank == 1 or not witness.pinned, "only a rank-one witness can be pinned")
    row_products, col_products = residual.products(solution.u, solution.v)
    upper, rounding = _objective_above(solution, *row_products)
    is_block = solution.rank == 1
    if is_block:
        threshold = (1 - _THRESHOLD_TOLERANCE) * solution.theta / upper
        is_block = _lines_reach(threshold, solution.rows, solution.v, solution.sign, *row_products)
        is_block &= _lines_reach(
            threshold, solution.cols, solution.u, abs(solution.sign), *col_products
        )
    operator = witness_operator(residual, solution, witness, kernels)
    norm, risk = first_norm_bound(operator, [witness.norm_bound, *fallbacks], failure_probability)
    witness = replace(witness, norm_bound=norm)

    level = above(witness.tau / solution.theta)
    obstacle: str | None = "the witness is not pinned to the block"
    if witness.pinned:
        measured = measure(
            solution, witness, operator, row_products, col_products, residual.largest
        )
        norm = above(level * measured.norm)
        obstacle = _obstacle(measured)
        if obstacle:
            shown = _exact_by_block(measured, solution, level, operator, failure_probability)
            # A false claim needs the test of its first false statement to err.
            obstacle, risk = (obstacle, risk) if shown is None else (None, max(risk, shown))
    require(norm < math.inf, "the witness overflows")
    lower = below(1 / max(norm, level))
    unit = 2.0**-residual.exponent
    require(lower * unit > 2.0**-1000 and upper * unit < math.inf, "the optimum is out of range")
    is_block |= obstacle is None
    is_in_data = residual.drift(solution.theta) * upper <= MAX_DRIFT
    return Bounds(
        lower * unit,
        upper * unit,
        obstacle,
        risk,
        is_block,
        is_in_data,
        rounding,
        witness.norm_bound,
    )


def _obstacle(measured: Measured) -> str | None:
    try:
        require_exact_optimum(measured)
    except Rejected as rejection:
        return str(rejection)
    return None


def _exact_by_block(
    measured: Measured, solution: Solution, level: float, operator: MatrixBall, allowed: float
) -> float | None:
    """Try Theorem 2 with a bound on the block's own norm. Returns the chance of error, or None."""
    for second in BLOCK_SECONDS:
        if _obstacle(replace(measured, block_second=second)):
            break
        block = operator.restricted(solution.rows, solution.cols)
        with suppress(Rejected):
            # The margin covers the rounding of the level, and the lengths of u and v.
            risk = require_norm_below(block, (second - 1e-8) * level, allowed / len(BLOCK_SECONDS))
            return risk * len(BLOCK_SECONDS)
    return None


def _lines_reach(
    threshold: float,
    lines: np.ndarray,
    x: np.ndarray,
    sign: int,
    products: np.ndarray,
    errors: np.ndarray,
) -> bool:
    """Whether each line's mean, weighted by x, is as far from zero as at a stationary point."""
    reached = along_sign(products[lines], sign) + errors[lines]
    return bool((reached >= threshold * np.abs(x).sum()).all())


def _objective_above(
    solution: Solution, products: np.ndarray, errors: np.ndarray
) -> tuple[float, float]:
    """An upper bound on (‖X‖* + θ‖X‖₁) / R•X, given R v and its errors; and their share of it."""
    u, v = solution.u[solution.rows], solution.v[solution.cols]
    products, errors = products[solution.rows], errors[solution.rows]
    uncertainty = exact_sum(np.abs(u) * (errors + gamma(2) * np.abs(products)))
    correlation = below(exact_sum(u * products) - above(uncertainty))
    require(correlation > 2.0**-300, "the solution does not correlate with the data")

    if solution.rank == 1:
        entry_sum = exact_sum(np.abs(u)) * exact_sum(np.abs(v))
    else:
        count = len(u) * len(v)
        require(count <= MAX_SOLUTION_ENTRIES, "the solution's support is too large to check")
        rounding = gamma(solution.rank) * math.sqrt(count) * norm_above(u) * norm_above(v)
        step = max(1, _TILE_ENTRIES // len(v))
        tiles = (np.abs(u[start : start + step] @ v.T).sum() for start in range(0, len(u), step))
        entry_sum = float(sum(tiles)) * (1 + gamma(count)) + rounding
    upper = above((product_size(u, v) + solution.theta * entry_sum) / correlation)
    return upper, uncertainty / (correlation + uncertainty)
