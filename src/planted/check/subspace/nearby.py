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
    faint_excess,
    rounding_level,
    row_blocks,
    scaled_rows,
    without_dust,
)

CONTRAST = 1000
"""A vector's largest entry exceeds its zeros by this factor, each relative to its row."""

# Bounds hold for all matrices this near, as a share of the rounding level: float32's roundoff.
_LEAST_RADIUS = 1 / 64
# A stated nonzero exceeds the radius by this factor.
_CLEARANCE = 4
_FAINT = "an entry of the support is at rounding level"
_MAX_COLUMNS = 2**14
_LEAST_COEFFICIENT = 2.0**-200
_NO_STEPS = np.zeros((2, 1))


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
    dropped: int = 0
    """How many of a span's columns are taken as combinations of the others."""


@dataclass(frozen=True)
class _Measures:
    """What one pass finds. Each array has an entry for each row, over that row's length.

    Attributes:
        misfit: The largest move of a row that makes the table exact.
        values, errors: |M x|, and how far it may be from the true product after that move.
        moves: The further move that makes the row's product zero.
    """

    misfit: float
    values: np.ndarray
    errors: np.ndarray
    moves: np.ndarray


class _Columns:
    """The scaled data M, and the evidence that M[:, rest] is nearly M[:, kept] @ table.

    The certificate chooses the column scales, and could make any entry negligible with them. So a
    move's size is the larger of two: relative to the scaled row, and relative to the data's row.
    """

    def __init__(self, matrix: Stored, evidence: Fields, drop_dust: bool = False) -> None:
        width = matrix.shape[1]
        require(width <= _MAX_COLUMNS, "the matrix has too many columns")
        self.matrix, self.drop_dust = matrix, drop_dust
        self.scales = evidence.floats("col_scales", width, limit=MAX_COLUMN_SCALE)
        powers_of_two = (np.frexp(self.scales)[0] == 0.5) & (self.scales >= 1)
        require(powers_of_two.all(), "the column scales are not powers of two from 1 upwards")
        self.units = self.scales.max() / self.scales
        """Takes a scaled row back to a multiple of the data's, and shrinks no entry."""
        self.kept = evidence.indices("kept", width)
        self.rest = np.setdiff1d(np.arange(width), self.kept)
        self.table = evidence.floats("table", self.kept.size, self.rest.size)
        self.level = rounding_level(matrix)

    def rows(self, which: slice | np.ndarray) -> np.ndarray:
        return scaled_rows(self._raw(which), self.scales)

    def _raw(self, which: slice | np.ndarray) -> np.ndarray:
        rows = dense_rows(self.matrix, which)
        return without_dust(rows) if self.drop_dust else rows

    def measure(self, x: np.ndarray, steps: np.ndarray) -> _Measures:
        """Each column of `steps` bounds the length of a change to a row that adds 1 to its product
        with x: first as scaled, then times `units`. Each row takes the change that suits it best.
        """
        count, width = self.matrix.shape
        kept, rest, table_sizes = self.kept, self.rest, np.abs(self.table)
        underflow = TINY * (1 + table_sizes.sum(axis=0))
        misfit, peaks, used = np.float64(0), np.zeros(width), np.zeros(width, bool)
        values, errors, moves = np.empty((3, count))
        excess = np.zeros(width)
        for block in row_blocks(self.matrix.shape):
            raw = self._raw(block)
            rows = scaled_rows(raw, self.scales)
            sizes = np.abs(rows)
            peaks, used = np.maximum(peaks, sizes.max(axis=0)), used | raw.any(axis=0)
            excess += faint_excess(raw, sizes, self.level)
            lengths, data_lengths = _lengths_below(rows), _lengths_below(rows * self.units)
            value = np.abs(rows @ x)
            error = gamma(width + 2) * (sizes @ np.abs(x)) + TINY * 2**40
            if rest.size:
                left = np.abs(rows[:, rest] - rows[:, kept] @ self.table) + underflow
                left += gamma(width + 2) * (sizes[:, rest] + sizes[:, kept] @ table_sizes)
                error += (left @ np.abs(x[rest])) * (1 + gamma(width))
                scaled = norms_above(left, 1) / lengths
                unscaled = norms_above(left * self.units[rest], 1) / data_lengths
                misfit = np.maximum(misfit, np.maximum(scaled, unscaled).max())
            costs = np.maximum(steps[0] / lengths[:, None], steps[1] / data_lengths[:, None])
            values[block], errors[block] = value / lengths, error / lengths
            moves[block] = (value + error) * costs.min(axis=1)
        require(
            (peaks[used] >= LEAST_COLUMN_PEAK).all() and (excess <= 0).all(),
            "the column scales hide a column",
        )
        return _Measures(above(float(misfit)) if rest.size else 0.0, values, errors, moves)

    def radius(self, delta: float) -> float:
        require(
            delta <= self.level,
            f"the claim needs the data to move by {delta:.2g}, which is above its rounding "
            f"level of {self.level:.2g}",
        )
        return max(delta, _LEAST_RADIUS * self.level)


def _lengths_below(rows: np.ndarray) -> np.ndarray:
    """A row is at least 1/2 long unless it is zero, and then nothing needs to move."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) * (1 - gamma(rows.shape[1] + 8))
    return np.where(lengths == 0, np.inf, lengths)


def _span_steps(columns: _Columns, x: np.ndarray) -> np.ndarray:
    """A change to one kept entry carries the dropped columns with it, by the table."""
    kept_units, rest_units = columns.units[columns.kept], columns.units[columns.rest]
    scaled = 1 + norms_above(columns.table, 1)
    unscaled = kept_units + norms_above(columns.table * rest_units, 1)
    usable = np.abs(x) >= _LEAST_COEFFICIENT
    return np.stack([scaled, unscaled])[:, usable] / np.abs(x[usable])


def column_space(matrix: Stored, evidence: Fields, has_vector: bool, drop_dust: bool) -> Subspace:
    """G is the kept columns, with one entry a row moved so that G x is zero off the support."""
    columns = _Columns(matrix, evidence, drop_dust)
    count, width = matrix.shape
    if drop_dust:
        squares = sum(np.square(dense_rows(matrix, at)).sum(0) for at in row_blocks(matrix.shape))
        require(np.all(np.abs(squares - 1) < 0.5), "only unit columns may have rows taken as zero")
    kept, support = columns.kept, None
    x = evidence.floats("coefficients", kept.size, limit=2) if has_vector else np.zeros(kept.size)
    pivot = int(np.abs(x).argmax())
    require(
        not has_vector or abs(x[pivot]) >= 0.5,
        "the coefficients are not scaled to a largest size near 1",
    )
    steps = _span_steps(columns, x) if has_vector else _NO_STEPS
    measures = columns.measure(padded(x, kept, width), steps)
    delta, values, errors = measures.misfit, measures.values, measures.errors
    if has_vector:
        support = evidence.indices("support", count)
        is_zero = np.ones(count, bool)
        is_zero[support] = False
        largest_zero = values[is_zero].max(initial=0)
        require(
            (values[support] > np.maximum(1.01 * errors[support], largest_zero)).all()
            and values.max() >= CONTRAST * largest_zero,
            "the support's entries do not stand clear of the zeros",
        )
        delta = above(delta + float(measures.moves[is_zero].max(initial=0)))
    radius = columns.radius(delta)
    if has_vector:
        require(values[support].min() > _CLEARANCE * radius * abs(x[pivot]), _FAINT)

    def rows(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # In blocks, since the dropped columns may far outnumber the kept ones.
        entries, radii = np.empty((indices.size, kept.size)), np.empty(indices.size)
        for block in row_blocks((indices.size, width)):
            scaled = columns.rows(indices[block])
            entries[block], radii[block] = scaled[:, kept], radius * norms_above(scaled, 1)
        return entries, radii

    return Subspace(count, kept.size, delta, rows, support, pivot, columns.rest.size)


def null_space(matrix: Stored, evidence: Fields, has_vector: bool) -> Subspace:
    """G is -table on the kept rows and I on the rest, with the vector as its pivot column."""
    columns = _Columns(matrix, evidence)
    count, width = matrix.shape
    kept, rest, support, pivot = columns.kept, columns.rest, None, 0
    require(rest.size, "the null space is stated to be empty")
    require(max(count, rest.size) * width <= MAX_ENTRIES, "the matrix is too large to factor")
    generator = padded(-columns.table, kept, width)
    generator[rest, np.arange(rest.size)] = 1
    vector, steps = np.zeros(width), _NO_STEPS
    if has_vector:
        support = evidence.indices("support", width)
        vector[support] = evidence.floats("coefficients", support.size, limit=2)
        pivot = int(np.abs(vector[rest]).argmax())
        require(
            vector[support].all() and abs(vector[rest[pivot]]) >= 2.0**-30,
            "the vector is zero on part of its support, or on the columns that are not kept",
        )
        generator[:, pivot] = vector
        steps = np.array([[1], [columns.units[rest[pivot]]]]) / abs(vector[rest[pivot]])
    measures = columns.measure(vector, steps)
    delta = above(measures.misfit + float(measures.moves.max()))
    radius = columns.radius(delta)
    if has_vector:
        sizes = np.abs(vector[support])
        require(sizes.min() > _CLEARANCE * radius * sizes.max(), _FAINT)

    scaled = columns.rows(slice(None))
    independent = Frame.of(scaled[:, kept], radius * norms_above(scaled, 1), np.ones(count))
    # Moving the data by `radius` moves the table by about this much. No claim rests on the
    # estimate: it only keeps rounding errors in the table from counting as nonzeros.
    condition = independent.condition * norm_above(scaled) / norm_above(scaled[:, kept])
    radii = radius * (norms_above(generator, 1) + condition)
    radii[rest] = 0
    return Subspace(width, rest.size, delta, lambda at: (generator[at], radii[at]), support, pivot)
