"""The subspace that a claim is about: that of a matrix within delta of the data, row by row.

Rounding destroys exact zeros and exact dependence, so the claim is about a nearby matrix that has
them. The certificate defines that matrix, and this file bounds its distance.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..chunks import Chunks
from ..data import padded
from ..errors import require
from ..fields import Fields
from ..rounding import above, norm_above, norms_above
from .columns import Columns, kept_rows
from .frame import MAX_ENTRIES, Frame
from .minimal import SpanEntries, require_minimal_relation
from .rows import HELD_ENTRIES, chunks_with, picks, rounding_level, scaled_rows

CONTRAST = 1000
"""A vector's largest entry exceeds its zeros by this factor, each relative to its row."""

# Bounds hold for all matrices this near, as a share of the rounding level: float32's roundoff.
_LEAST_RADIUS = 1 / 64
# A stated nonzero exceeds the radius by this factor.
_CLEARANCE = 4
_FAINT = "an entry of the support is at rounding level"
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
    level: float
    """The move that the values' own rounding accounts for."""
    rows: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    support: np.ndarray | None
    pivot: int
    dropped: int = 0
    """How many of a span's columns are taken as combinations of the others."""
    entries: SpanEntries | None = None
    """For a span's vector, whose support a group has yet to show minimal."""


class _HeldRows:
    """Reads the `kept_rows` of the groups, many groups to a pass.

    `order` says which rows will be asked for. If it is wrong, that only costs passes.
    """

    def __init__(self, matrix: Chunks, columns: Columns, order: np.ndarray) -> None:
        self._matrix, self._columns = matrix, columns
        self._order = order[:0] if matrix.in_memory else order
        self._most = HELD_ENTRIES // columns.kept.size
        self.indices = np.unique(self._order[: self._most])
        self.rows = np.empty((0, 0))

    def take(self, indices: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.indices, indices)
        if places.max() >= self.indices.size or (self.indices[places] != indices).any():
            self._fetch(indices)
            places = np.searchsorted(self.indices, indices)
        return self.rows[places]

    def _fetch(self, indices: np.ndarray) -> None:
        self.indices = np.sort(indices)
        if self._order.size:
            coming = self._order[np.logical_or.accumulate(np.isin(self._order, indices))]
            self.indices = np.union1d(indices, coming[: self._most])
        holders = chunks_with(self._matrix, self.indices)
        self.rows = holders.stacked(kept_rows, self._columns, picks(self.indices))


def _radius(delta: float, level: float) -> float:
    require(
        delta <= level,
        f"the claim needs the data to move by {delta:.2g}, which is above its rounding "
        f"level of {level:.2g}",
    )
    return max(delta, _LEAST_RADIUS * level)


def _span_steps(columns: Columns, x: np.ndarray) -> np.ndarray:
    """A change to one kept entry carries the dropped columns with it, by the table."""
    kept_units, rest_units = columns.units[columns.kept], columns.units[columns.rest]
    scaled = 1 + norms_above(columns.table, 1)
    unscaled = kept_units + norms_above(columns.table * rest_units, 1)
    usable = np.abs(x) >= _LEAST_COEFFICIENT
    return np.stack([scaled, unscaled])[:, usable] / np.abs(x[usable])


def column_space(
    matrix: Chunks, evidence: Fields, has_vector: bool, zeroes_tiny_rows: bool, order: np.ndarray
) -> Subspace:
    """G is the kept columns, with one entry a row moved so that G x is zero off the support."""
    count, width = matrix.shape
    columns = Columns(width, evidence, zeroes_tiny_rows)
    kept, support, entries = columns.kept, None, None
    x = evidence.floats("coefficients", kept.size, limit=2) if has_vector else np.zeros(kept.size)
    pivot = int(np.abs(x).argmax())
    require(
        not has_vector or abs(x[pivot]) >= 0.5,
        "the coefficients are not scaled to a largest size near 1",
    )
    steps = _span_steps(columns, x) if has_vector else _NO_STEPS
    held = _HeldRows(matrix, columns, order)
    measures = columns.measure(matrix, padded(x, kept, width), steps, held.indices)
    held.rows = measures.wanted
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
        sizes = np.where(is_zero, values + errors, values - errors)
        entries = SpanEntries(sizes, support, pivot, held.take)
    radius = _radius(delta, measures.level_for(delta))
    if has_vector:
        require(values[support].min() > _CLEARANCE * radius * abs(x[pivot]), _FAINT)

    def rows(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        taken = held.take(indices)
        return taken[:, :-1], radius * taken[:, -1]

    level = rounding_level([measures.precision])
    return Subspace(
        count, kept.size, delta, level, rows, support, pivot, columns.rest.size, entries
    )


def null_space(matrix: Chunks, evidence: Fields, has_vector: bool) -> Subspace:
    """G is -table on the kept rows and I on the rest, with the vector as its pivot column."""
    count, width = matrix.shape
    columns = Columns(width, evidence)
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
    whole = matrix.to_memory()
    measures = columns.measure(matrix.whole(whole), vector, steps, kept[:0])
    delta = above(measures.misfit + float(measures.moves.max()))
    radius = _radius(delta, measures.level_for(delta))
    if has_vector:
        sizes = np.abs(vector[support])
        require(sizes.min() > _CLEARANCE * radius * sizes.max(), _FAINT)

    scaled = scaled_rows(columns.raw(whole, slice(None)), columns.scales)
    independent = Frame.of(scaled[:, kept], radius * norms_above(scaled, 1), np.ones(count))
    if support is not None:
        require_minimal_relation(scaled[:, support], vector[support])
    # Moving the data by `radius` moves the table by about this much. No claim rests on the
    # estimate: it only keeps rounding errors in the table from counting as nonzeros.
    condition = independent.condition * norm_above(scaled) / norm_above(scaled[:, kept])
    radii = radius * (norms_above(generator, 1) + condition)
    radii[rest] = 0
    level = rounding_level([measures.precision])
    return Subspace(
        width, rest.size, delta, level, lambda at: (generator[at], radii[at]), support, pivot
    )
