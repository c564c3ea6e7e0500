"""Takes one candidate to a stationary point, in float64."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._linalg.operators import LowRank, Operator, padded
from .anderson import Anderson
from .matrix.interface import Matrix
from .shrink import shrink

ROUGH = 3e-3
"""A change per step at which the value and the lines' means are good to a few digits."""

FINE = 1e-7
"""The change per step at which a block is chosen. A proof takes it on to rounding level."""

LARGE_ENTRIES = 2**22
"""Beyond this size, it is passes over the matrix that take the time."""

_MAX_STEPS = 500
_LEAST_CORE_ENTRIES, _STEPS_BEFORE_CORE = 2**17, 10
_NEAR_CUT = 0.8
# A core with one over this share of the entries takes only so many steps until it stops growing.
_COSTLY_CORE, _GROWING_STEPS = 32, 40
_CORE_SHARE = 1 / 3
# A dense product reads this many entries in the time that a sparse one takes for one.
_DENSE_SPEED = 6
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Pair:
    """Unit vectors, and their value uᵀAv / (1 + θ‖u‖₁‖v‖₁): the reciprocal of the objective.

    `change` is how far their last step moved them, or zero if only rounding did. `sign` is the
    problem's: 1 for a high block, with u, v >= 0; -1 for a low one, with u <= 0 <= v; 0 for any.
    """

    u: np.ndarray
    v: np.ndarray
    value: float
    change: float = 0.0
    sign: int = 0

    @property
    def factors(self) -> LowRank:
        return LowRank(self.u[:, None], self.v[:, None])

    @cached_property
    def area(self) -> float:
        """‖u‖₁‖v‖₁, which is √(rows x columns) for a block of equal entries."""
        return float(np.abs(self.u).sum() * np.abs(self.v).sum())

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.u)

    @cached_property
    def cols(self) -> np.ndarray:
        return np.flatnonzero(self.v)

    def has_support_of(self, other: "Pair") -> bool:
        return np.array_equal(self.rows, other.rows) and np.array_equal(self.cols, other.cols)


def polished(matrix: Matrix, theta: float, pair: Pair, tolerance: float = 0) -> Pair:
    """`pair` itself if it has settled to `tolerance`, or else the pair that it settles to."""
    if pair.change <= tolerance:
        return pair
    return polish_block(matrix, theta, pair.v, tolerance, sign=pair.sign)


def polish_block(
    matrix: Matrix,
    theta: float,
    start: np.ndarray,
    tolerance: float,
    max_steps: int = _MAX_STEPS,
    sign: int = 0,
    is_near: bool = False,
) -> Pair:
    """As `polish`. Slow steps are taken on a core of lines, which grows until no other joins.

    A start that `is_near` its top shows the core at once.
    """
    if matrix.stored_entries <= _LEAST_CORE_ENTRIES:
        return polish(matrix, theta, start, tolerance, max_steps, sign)
    if matrix.stored_entries <= LARGE_ENTRIES and not is_near:
        pair = polish(matrix, theta, start, tolerance, _STEPS_BEFORE_CORE, sign)
        if pair.change <= tolerance:
            return pair
        start = pair.v
    v = start.astype(np.float64)
    v /= np.linalg.norm(v) or 1
    products, level = matrix.times(v[:, None]), np.zeros(1)
    shrink(products.copy(), theta * np.abs(v).sum(keepdims=True), level, sign)
    in_rows, in_cols = _shares(products, v, theta * level[0], sign) > _NEAR_CUT, v != 0
    # Steps on a large matrix's core cost nothing beside the passes that a second visit would.
    is_small, may_grow = matrix.stored_entries <= LARGE_ENTRIES, True
    core_tolerance = tolerance * is_small
    while 0 < in_rows.mean() * in_cols.mean() <= _CORE_SHARE:
        rows, cols, last = np.flatnonzero(in_rows), np.flatnonzero(in_cols), v
        is_costly = is_small and rows.size * cols.size * _COSTLY_CORE > matrix.stored_entries
        steps = min(max_steps, _GROWING_STEPS) if is_costly and may_grow else max_steps
        core = polish(_core(matrix, rows, cols), theta, v[cols], core_tolerance, steps, sign)
        u, v = padded(core.u, rows, matrix.shape[0]), padded(core.v, cols, matrix.shape[1])
        # So small a move brings no row from outside the margin up to the cut.
        if min(np.linalg.norm(v - last), np.linalg.norm(v + last)) > ROUGH:
            products = matrix.times(v[:, None])
        of_rows = _shares(products, v, theta * core.value, sign)
        of_cols = _shares(matrix.transposed_times(u[:, None]), u, theta * core.value, abs(sign))
        may_grow = bool((of_rows[~in_rows] > 1).any() or (of_cols[~in_cols] > 1).any())
        if not may_grow and (steps == max_steps or core.change <= core_tolerance):
            return Pair(u, v, core.value, core.change, sign)
        in_rows, in_cols = in_rows | (of_rows > _NEAR_CUT), in_cols | (of_cols > _NEAR_CUT)
    return polish(matrix, theta, v, tolerance, max_steps, sign)


def _core(matrix: Matrix, rows: np.ndarray, cols: np.ndarray) -> Operator:
    part = matrix.restrict(rows, cols)
    is_full = rows.size * cols.size <= min(_DENSE_SPEED * part.stored_entries, LARGE_ENTRIES)
    return _Array(part.to_dense()) if is_full else part


@dataclass(frozen=True)
class _Array:
    values: np.ndarray

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.values @ x

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        return self.values.T @ x


def _shares(products: np.ndarray, weights: np.ndarray, tau: float, sign: int) -> np.ndarray:
    """Each line's weighted mean over the level, which it must pass to be in the block."""
    sizes = sign * products[:, 0] if sign else np.abs(products[:, 0])
    return sizes / (tau * np.abs(weights).sum() or 1)


def polish(
    matrix: Operator,
    theta: float,
    start: np.ndarray,
    tolerance: float = 0,
    max_steps: int = _MAX_STEPS,
    sign: int = 0,
) -> Pair:
    """Climb from the right vector `start` until steps are under `tolerance` or rounding.

    With θ = 0 the result is a singular pair. Slow climbs use Anderson acceleration (Anderson, 1965;
    Walker and Ni, 2011). With a `sign`, as in `Pair`, the start should be nonnegative.
    """
    v = start.astype(np.float64).reshape(-1, 1)
    values, best, last_change = np.zeros(1), 0.0, np.inf
    plain, acceleration = v, None
    for step in range(max_steps):
        u, image = _round_trip(matrix, theta, v, values, sign)
        if acceleration and v is not plain and values[0] < best * (1 - 1e-13):
            acceleration.reset()
            v = plain
            continue
        difference = image - v
        # v alone can stand still while the level moves, as in a block of one column.
        change = float(np.vdot(difference, difference) ** 0.5 + abs(1 - best / (values[0] or 1)))
        kept, best = (u, image), float(values[0])
        if change < 4e-15 or last_change <= change < 1e-13 or not best:
            change = 0.0
        if change <= tolerance:
            break
        if not acceleration and step >= 2 and change > 0.15 * last_change:
            acceleration = Anderson(len(v), memory=6)
        plain, last_change = image, change
        v = acceleration.propose(image, difference) if acceleration else image
    u, v = (np.where(np.abs(side[:, 0]) > _NEGLIGIBLE, side[:, 0], 0) for side in kept)
    # u vᵀ fixes the pair only up to a common sign.
    flip = -1 if v[np.abs(v).argmax()] < 0 else 1
    return Pair(flip * u + 0.0, flip * v + 0.0, best, change, sign)


def _round_trip(
    matrix: Operator, theta: float, v: np.ndarray, values: np.ndarray, sign: int
) -> tuple[np.ndarray, np.ndarray]:
    v = v / (float(np.vdot(v, v)) ** 0.5 or 1)
    u = matrix.times(v)
    totals = shrink(u, theta * np.abs(v).sum(axis=0), values, sign)
    image = matrix.transposed_times(u)
    shrink(image, theta * totals, values, abs(sign))
    return u, image
