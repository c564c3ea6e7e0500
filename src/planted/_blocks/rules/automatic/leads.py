"""Starts for a sparse matrix, which can hold hundreds of small blocks that chance would not meet.

Each column leads to the block of its highest entries' rows. One step from there costs so little
that it is taken from every column, and its value says which leads are worth a climb.
"""

from dataclasses import dataclass

import numpy as np

from ...._data.threads import over_rows
from ...._linalg.jit import inlined, kernel
from ...matrix.sparse import SparseMatrix
from ...matrix.vectors import Vectors
from ...shrink import shrink

_ROWS, _COLUMNS = 24, 16


@dataclass(frozen=True)
class Leads:
    """Row i is for a unit vector u: the greatest entries of Aᵀu, their columns, and ‖u‖₁."""

    products: np.ndarray
    cols: np.ndarray
    totals: np.ndarray
    width: int

    @classmethod
    def of(cls, matrix: SparseMatrix) -> "Leads":
        rows, width = matrix.shape
        means = (matrix.transposed_times(np.ones((rows, 1)))[:, 0] / rows).astype(np.float32)
        # A strong block has a column that is not light.
        energies = matrix.energies(0.0)[1]
        sources = np.flatnonzero(energies >= np.median(energies))
        products = np.zeros((sources.size, _COLUMNS), np.float32)
        cols, totals = np.zeros(products.shape, np.uint32), np.zeros(sources.size)
        of_cols, of_rows = matrix.T.single, matrix.single

        def step(start: int, stop: int) -> None:
            part = slice(start, stop)
            scratch = np.zeros(_ROWS, np.float32), np.zeros(_ROWS, np.uint32), 0 * means
            _step(*of_cols, *of_rows, means, sources[part], *scratch, products[part], cols[part],
                  totals[part])  # fmt: skip

        over_rows(sources.size, matrix.stored_entries * _ROWS, step)
        # The rows were chosen for their own column, which would always look like a block by itself.
        products[:, 0] = products[:, 1]
        # A block's columns all lead to it, so one that a companion outdoes is left out.
        strengths = np.zeros(width)
        strengths[sources] = np.linalg.norm(products, axis=1)
        kept = (strengths[sources] >= strengths[cols[:, :2]].max(axis=1)) & (products[:, 0] > 0)
        return cls(products[kept], cols[kept], totals[kept], width)

    def values(self, theta: float) -> np.ndarray:
        values = np.zeros(self.totals.size)
        shrink(self.products.copy().T, theta * self.totals, values, 1)
        return values

    def starts(self, leads: np.ndarray, theta: float) -> Vectors:
        """Unit right vectors."""
        weights, firsts = self.products[leads], np.arange(leads.size)[:, None] * _COLUMNS
        shrink(weights.T, theta * self.totals[leads], np.zeros(leads.size), 1)
        spans = np.hstack([firsts, firsts + np.count_nonzero(weights, axis=1, keepdims=True)])
        return Vectors(spans, self.cols[leads].ravel(), weights.ravel(), self.width)


@kernel
def _step(
    col_starts: np.ndarray, col_rows: np.ndarray, col_values: np.ndarray, row_starts: np.ndarray,
    row_cols: np.ndarray, row_values: np.ndarray, means: np.ndarray, sources: np.ndarray,
    weights: np.ndarray, rows: np.ndarray, sums: np.ndarray, products: np.ndarray,
    cols: np.ndarray, totals: np.ndarray,
) -> None:  # fmt: skip
    """Fill a lead for each source column. `weights`, `rows` and `sums` are scratch, all zero."""
    for lead, source in enumerate(sources):
        for entry in range(col_starts[source], col_starts[source + 1]):
            if col_values[entry] > weights[-1]:
                _insert(weights, rows, col_values[entry], col_rows[entry])
        count, total, square = 0, 0.0, 1e-60
        for weight in weights:
            count, total, square = count + (weight > 0), total + weight, square + weight * weight
        totals[lead] = total / np.sqrt(square)
        for at in range(count):
            weight, weights[at] = np.float32(weights[at] / np.sqrt(square)), 0
            row = rows[at]
            for entry in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])):
                sums[row_cols[entry]] += weight * row_values[entry]
        best, places, share = products[lead], cols[lead], np.float32(totals[lead])
        for row in rows[:count]:
            for entry in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])):
                col = row_cols[entry]
                product, sums[col] = sums[col] - share * means[col], 0
                if product > best[-1]:
                    _insert(best, places, product, col)


@inlined
def _insert(values: np.ndarray, places: np.ndarray, value: float, place: int) -> None:
    """Into a falling list, whose last value it exceeds."""
    at = values.size - 1
    while at and values[at - 1] < value:
        values[at], places[at] = values[at - 1], places[at - 1]
        at -= 1
    values[at], places[at] = value, place
