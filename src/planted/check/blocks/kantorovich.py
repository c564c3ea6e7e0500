"""From nearly optimal to exactly optimal: the Kantorovich test of Doan, Toh and Vavasis.

Everything is in units where the level s = tau / theta is 1. The names follow Theorem 2 of
docs/blocks-theorem.md: `measure` bounds its quantities, and `require_exact_optimum` tests its
four conditions.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import require
from ..norms import MatrixBall
from ..rounding import UNIT, above, below, exact_sum, norm_above
from .evidence import Solution, Witness, along_sign
from .residual import Bounded


@dataclass(frozen=True)
class Side:
    """Bounds about the rows, for exactly unit u and v. The columns' are alike."""

    length: int  # rows in the matrix
    count: int  # rows in the block
    smallest: float  # <= the least |u_i| in the block
    total: tuple[float, float]  # an interval around ‖u‖₁
    defect: float  # >= ‖W v‖ in the block
    leak: float  # >= ‖W v‖ outside it
    outside_peak: float  # >= 0, and the greatest (R v)_i outside it, along the sign


@dataclass(frozen=True)
class Measured:
    theta: float
    second: float  # >= ‖W‖, where W = Y - u vᵀ
    rows: Side
    cols: Side
    one_sided: bool = False
    largest: float = math.inf  # >= the size of each entry of R
    block_second: float = math.inf  # >= ‖W‖ in the block

    @property
    def leak(self) -> float:
        """An upper bound on ‖W v‖ + ‖Wᵀ u‖."""
        return above(self.rows.defect + self.rows.leak + self.cols.defect + self.cols.leak)

    @property
    def norm(self) -> float:
        """An upper bound on ‖Y‖."""
        if not self.second < 1:
            return above(self.second + self.leak)
        # The leak's rounding allowance depends on the data's storage. Squared, it is too small to
        # make a lower bound that holds for a dense matrix fail for the same matrix held sparse.
        excess = self.rows.defect + self.leak * self.leak / below(1 - self.second)
        return above(1 + min(self.leak, excess))


def measure(
    solution: Solution,
    witness: Witness,
    operator: MatrixBall,
    row_products: Bounded,
    col_products: Bounded,
    largest: float = math.inf,
) -> Measured:
    """Bound the theorem's quantities, given the operator's norm bound and R's `largest` size."""
    theta, level = solution.theta, witness.tau / solution.theta
    u, v = solution.u[:, 0], solution.v[:, 0]
    # The stored vectors are within `drift` of unit length; the theorem's have it exactly.
    squares = (exact_sum(u[solution.rows] ** 2), exact_sum(v[solution.cols] ** 2))
    drift = above(max(abs(square - 1) for square in squares) + 4 * UNIT)
    require(drift <= 1e-9, "u and v do not have unit length")
    grow, shrink = above(1 + 2 * drift), below(1 - 2 * drift)
    u_total, v_total = exact_sum(np.abs(u[solution.rows])), exact_sum(np.abs(v[solution.cols]))

    def side(
        own: np.ndarray,
        support: np.ndarray,
        totals: tuple[float, float],
        products: Bounded,
        witness_product: tuple[np.ndarray, float],
        sign: int,
    ) -> Side:
        product, error = (values[:, 0] / level for values in products)
        inside, outside = own[support], own == 0
        shift = theta * totals[1]
        defect = norm_above(product[support] - shift * np.sign(inside) - inside)
        defect_error = norm_above(
            error[support] + 8 * UNIT * (np.abs(product[support]) + shift + np.abs(inside))
        )
        leak = norm_above(witness_product[0][outside]) + witness_product[1] * grow
        outside_peak = (along_sign(product[outside], sign) + error[outside]).max(initial=0)
        return Side(
            length=own.size,
            count=support.size,
            smallest=below(float(np.abs(inside).min()) * shrink),
            total=(below(totals[0] * shrink), above(totals[0] * grow)),
            defect=above((defect + defect_error) * grow + 3 * drift),
            leak=above(leak / level * grow),
            outside_peak=above(float(outside_peak) * grow),
        )

    (of_rows, of_cols), sign = operator.products(solution.u, solution.v), solution.sign
    return Measured(
        theta=theta,
        second=above(witness.norm_bound / level + 3 * drift),
        rows=side(u, solution.rows, (u_total, v_total), row_products, of_rows, sign),
        cols=side(v, solution.cols, (v_total, u_total), col_products, of_cols, abs(sign)),
        one_sided=sign != 0,
        largest=above(largest / level),
    )


def require_exact_optimum(measured: Measured) -> None:
    """Establish that the optimum is unique, has rank one and exactly this support, or reject."""
    theta, second, rows, cols = measured.theta, measured.second, measured.rows, measured.cols
    require(second < 1, "the witness leaves room for another optimum")
    radius = _root_distance(measured)
    require(radius < min(rows.smallest, cols.smallest), "an entry of u or v may be zero")

    data_norm = above(2 + theta * math.sqrt(rows.length * cols.length))
    change = above(
        radius * data_norm
        + _repair_size(measured, rows, cols, radius)
        + _repair_size(measured, cols, rows, radius)
    )
    require(above(second + change) < 1, "the exact witness may leave room for another optimum")


def _root_distance(measured: Measured) -> float:
    """A radius within which P(lambda, u, v) = 0 has an exact root."""
    theta, rows, cols = measured.theta, measured.rows, measured.cols
    defect = above(rows.defect + cols.defect)
    require(defect < 0.01, "u and v are not stationary")
    # The Jacobian's border is g = (R v, Rᵀ u). `along` is its part along (u, v).
    along = below(math.sqrt(2) * (below(1 - defect) + theta * rows.total[0] * cols.total[0]))
    border_squared = above(
        (1 + defect + theta * cols.total[1] * math.sqrt(rows.count)) ** 2
        + (1 + defect + theta * rows.total[1] * math.sqrt(cols.count)) ** 2
    )
    room = below(1 - min(measured.second, measured.block_second))
    ideal_inverse = above(border_squared / (along * along * room) + 1 / along)
    disturbance = above(ideal_inverse * defect)
    require(disturbance < 0.5, "the Jacobian may be singular")
    inverse = above(ideal_inverse / below(1 - disturbance))
    lipschitz = above(math.sqrt(2) * (1 + defect + theta * math.sqrt(rows.count * cols.count)))
    require(above(inverse * inverse * lipschitz * defect) <= 0.5, "Kantorovich's condition fails")
    return above(2 * inverse * defect)


def _repair_size(measured: Measured, own: Side, other: Side, radius: float) -> float:
    """How far the witness must move, in the rows outside the block, to be exact at the root."""
    if own.count == own.length:
        return 0.0
    theta = measured.theta
    width = above(theta * math.sqrt(other.count))
    allowed = below(below(theta * other.total[0]) - above(radius * width))
    row_norm = above(1 + width + measured.one_sided * math.sqrt(other.count))
    any_row_norm = above(measured.largest * math.sqrt(other.count))
    is_short = any_row_norm <= row_norm
    row_norm = any_row_norm if is_short else row_norm
    reached = above((1 + radius) * (own.outside_peak + radius * row_norm))
    slack = below(allowed - reached)
    require(slack > 0, "a row or column outside the block is on the point of joining it")
    strip_norm = above(1 + width * math.sqrt(own.length))
    mismatch = above(own.leak + radius + radius * (1 + radius) * strip_norm)
    if not measured.one_sided:
        return above(2 * width * mismatch / slack)
    by_slack = (1 + radius) * (1 + width + row_norm) * mismatch / slack if is_short else math.inf
    return above(min(mismatch / below(other.smallest - radius), by_slack))
