"""The subspace that a claim is about: that of a matrix within delta of the data, row by row.

Rounding destroys exact zeros and exact dependence, so the claim is about a nearby matrix that has
them. The certificate defines that matrix, and this file bounds its distance.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..data import Stored, padded
from ..errors import require
from ..fields import Fields
from ..rounding import TINY, above, gamma, norm_above, norms_above
from .frame import MAX_ENTRIES, Frame
from .rows import (
    LEAST_COLUMN_PEAK,
    MAX_COLUMN_SCALE,
    dense_rows,
    rounding_level,
    row_blocks,
    scaled_rows,
    without_dust,
)

CONTRAST = 1000
"""A vector's largest entry exceeds its zeros by this factor, each relative to its row."""

# Bounds hold for all matrices this near, as a share of the rounding level: float32's roundoff.
_LEAST_RADIUS = 1 / 64


@dataclass(frozen=True)
class Subspace:
    """The span of an n x `rank` generator G, whose rows `rows` returns with their radii.

    If there is a `support`, it is that of a vector G x with x[pivot] != 0.
    """

    length: int
    rank: int
    delta: float
    rows: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    support: np.ndarray | None
    pivot: int


class _Columns:
    """The scaled data M, and the evidence that M[:, rest] is nearly M[:, kept] @ table."""

    def __init__(self, matrix: Stored, evidence: Fields, drop_dust: bool = False) -> None:
        width = matrix.shape[1]
        self.matrix, self.drop_dust = matrix, drop_dust
        self.scales = evidence.floats("col_scales", width, limit=MAX_COLUMN_SCALE)
        powers_of_two = (np.frexp(self.scales)[0] == 0.5) & (self.scales >= 1)
        require(powers_of_two.all(), "the column scales are not powers of two from 1 upwards")
        self.kept = evidence.indices("kept", width)
        self.rest = np.setdiff1d(np.arange(width), self.kept)
        self.table = evidence.floats("table", self.kept.size, self.rest.size)
        self.level = rounding_level(matrix)

    def rows(self, which: slice | np.ndarray) -> np.ndarray:
        return scaled_rows(self._raw(which), self.scales)

    def _raw(self, which: slice | np.ndarray) -> np.ndarray:
        rows = dense_rows(self.matrix, which)
        return without_dust(rows) if self.drop_dust else rows

    def measure(self, x: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Over each row's length: the table's worst misfit, |M x|, and that product's error."""
        count, width = self.matrix.shape
        misfit, peaks, used = np.float64(0), np.zeros(width), np.zeros(width, bool)
        values, errors = np.empty(count), np.empty(count)
        for block in row_blocks(self.matrix.shape):
            raw = self._raw(block)
            rows = scaled_rows(raw, self.scales)
            sizes = np.abs(rows)
            peaks, used = np.maximum(peaks, sizes.max(axis=0)), used | raw.any(axis=0)
            # A row is at least 1/2 long unless it is zero, and then nothing needs to move.
            lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) * (1 - gamma(width + 8))
            lengths[lengths == 0] = np.inf
            values[block] = np.abs(rows @ x) / lengths
            errors[block] = (gamma(width + 2) * (sizes @ np.abs(x)) + TINY * 2**40) / lengths
            if self.rest.size:
                left = rows[:, self.rest] - rows[:, self.kept] @ self.table
                spread = sizes[:, self.rest] + sizes[:, self.kept] @ np.abs(self.table)
                worst = norms_above(left, 1) + gamma(width + 2) * norms_above(spread, 1)
                misfit = np.maximum(misfit, (worst / lengths).max())
        require((peaks[used] >= LEAST_COLUMN_PEAK).all(), "the column scales hide a column")
        return above(float(misfit)) if self.rest.size else 0.0, values, errors

    def radius(self, delta: float) -> float:
        require(
            delta <= self.level,
            f"the claim needs the data to move by {delta:.2g}, which is above its rounding "
            f"level of {self.level:.2g}",
        )
        return max(delta, _LEAST_RADIUS * self.level)


def column_space(matrix: Stored, evidence: Fields, has_vector: bool, drop_dust: bool) -> Subspace:
    """G is the kept columns, with the pivot column moved so that G x is zero off the support."""
    columns = _Columns(matrix, evidence, drop_dust)
    count, width = matrix.shape
    if drop_dust:
        squares = sum(np.square(dense_rows(matrix, at)).sum(0) for at in row_blocks(matrix.shape))
        require(np.all(np.abs(squares - 1) < 0.5), "only unit columns may have rows taken as zero")
    kept, support, pivot = columns.kept, None, 0
    x = evidence.floats("coefficients", kept.size, limit=2) if has_vector else np.zeros(kept.size)
    delta, values, errors = columns.measure(padded(x, kept, width))
    if has_vector:
        support, pivot = evidence.indices("support", count), int(np.abs(x).argmax())
        require(abs(x[pivot]) >= 0.5, "the coefficients are not scaled to a largest size near 1")
        is_zero = np.ones(count, bool)
        is_zero[support] = False
        largest_zero = values[is_zero].max(initial=0)
        require(
            (values[support] > np.maximum(1.01 * errors[support], largest_zero)).all()
            and values.max() >= CONTRAST * largest_zero,
            "the support's entries do not stand clear of the zeros",
        )
        moved = above(float((values + errors)[is_zero].max(initial=0)) / abs(x[pivot]))
        delta = above(delta + moved * (1 + norm_above(columns.table[pivot])))
    radius = columns.radius(delta)

    def rows(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled = columns.rows(indices)
        return scaled[:, kept], radius * norms_above(scaled, 1)

    return Subspace(count, kept.size, delta, rows, support, pivot)


def null_space(matrix: Stored, evidence: Fields, has_vector: bool) -> Subspace:
    """G is -table on the kept rows and I on the rest, with the vector as its pivot column."""
    columns = _Columns(matrix, evidence)
    count, width = matrix.shape
    kept, rest, support, pivot = columns.kept, columns.rest, None, 0
    require(rest.size, "the null space is stated to be empty")
    require(max(count, rest.size) * width <= MAX_ENTRIES, "the matrix is too large to factor")
    generator = padded(-columns.table, kept, width)
    generator[rest, np.arange(rest.size)] = 1
    vector = np.zeros(width)
    if has_vector:
        support = evidence.indices("support", width)
        vector[support] = evidence.floats("coefficients", support.size, limit=2)
        pivot = int(np.abs(vector[rest]).argmax())
        require(
            vector[support].all() and abs(vector[rest[pivot]]) >= 2.0**-30,
            "the vector is zero on part of its support, or on the columns that are not kept",
        )
        generator[:, pivot] = vector
    delta, values, errors = columns.measure(vector)
    if has_vector:
        residual = above(float((values + errors).max()) + delta * norm_above(vector[rest]))
        delta = above(delta + residual / abs(vector[rest[pivot]]))
    radius = columns.radius(delta)

    scaled = columns.rows(slice(None))
    independent = Frame.of(scaled[:, kept], radius * norms_above(scaled, 1), np.ones(count))
    # Moving the data by `radius` moves the table by about this much. No claim rests on the
    # estimate: it only keeps rounding errors in the table from counting as nonzeros.
    radii = radius * (norms_above(generator, 1) + independent.condition)
    radii[rest] = 0
    return Subspace(width, rest.size, delta, lambda at: (generator[at], radii[at]), support, pivot)
