"""Most entries of a whole matrix, for robust PCA: on any device, or faster on the host."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from ..._data.device import DeviceArray
from ..._data.threads import over_rows
from ..._linalg.arrays import beside, fetch, library
from ...check.recovery import Grid
from . import kernels
from .maps import EntryMap, Map
from .tangent import Tangent
from .vectors import Vector

_DENSE_SPEED = 4
"""A dense product handles an entry about this much faster than a loop over observations."""

LINE_SAMPLE = 128


class GridMap(Map):
    """The entries where the flat mask `kept` is true. Vectors have a place for every entry."""

    def __init__(self, shape: tuple[int, int], kept: Vector) -> None:
        self.shape, self.kept, self.xp = shape, kept, library(kept)
        self.size = shape[0] * shape[1]
        self.cost = self.size / _DENSE_SPEED
        self.row_counts, self.col_counts = self._line_counts()
        self.count = int(self.row_counts.sum())

    def _line_counts(self) -> list[np.ndarray]:
        counts = [self.xp.count_nonzero(self.spread(self.kept), axis=axis) for axis in (1, 0)]
        return np.split(fetch(self.xp.concat(counts)), [self.shape[0]])

    @cached_property
    def noise_norm(self) -> float:
        """√m + √n, with a measured entry's typical line in place of each."""
        sides = (counts.astype(float) for counts in (self.row_counts, self.col_counts))
        return sum(float(counts @ counts / self.count) ** 0.5 for counts in sides)

    def measure(self, left: np.ndarray, right: np.ndarray) -> Vector:
        return self.restricted(self.product(left, right))

    def product(self, left: np.ndarray, right: np.ndarray) -> Vector:
        """left rightᵀ at every entry, kept or not."""
        return self.xp.reshape(beside(left, self.kept) @ beside(right, self.kept).T, (-1,))

    def spread(self, y: Vector) -> Any:
        return self.xp.reshape(y, self.shape)

    def restricted(self, y: Vector) -> Vector:
        return self.xp.where(self.kept, y, 0.0)

    def both_products(self, y: Vector, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        matrix = self.spread(y)
        return fetch(self.xp.concat([matrix @ beside(v, y), (beside(u, y).T @ matrix).T]))

    def only(self, mask: Vector) -> Self:
        """The entries that the mask keeps too."""
        return type(self)(self.shape, mask if self.count == self.size else mask & self.kept)

    def with_signs(self, y: Vector, values: Vector, size: float) -> Vector:
        """y, which may be overwritten, with `size` times the signs of `values` where not kept."""
        return self.xp.where(self.kept, y, size * self.xp.sign(values))

    def within(self, values: Vector, by_row: Vector, by_col: Vector) -> Vector:
        """Where the size of a value is at most its row's limit plus its column's."""
        return self.xp.reshape(abs(self.spread(values)) <= by_row[:, None] + by_col, (-1,))

    @cached_property
    def _sampled_gaps(self) -> list[tuple[Any, Vector]]:
        """For each axis's sample: infinity where it is not kept, and each line's count."""
        xp, gaps = self.xp, []
        for axis in (0, 1):
            kept = _sampled(self.spread(self.kept), axis)
            barred = xp.where(kept, xp.zeros_like(kept, dtype=xp.float32), np.inf)
            gaps.append((barred, xp.astype(xp.count_nonzero(kept, axis=1), xp.float64)))
        return gaps

    def line_quantiles(self, values: Vector, share: float) -> list[Vector]:
        """Of the kept sizes in each row and in each column, from a sample. Zero if it is empty."""
        xp, quantiles = self.xp, []
        for axis in (1, 0):
            sizes = abs(xp.astype(_sampled(self.spread(values), axis), xp.float32))
            if self.count == self.size:
                found = xp.sort(sizes, axis=1, stable=False)[:, int(share * sizes.shape[1])]
            else:
                barred, counts = self._sampled_gaps[axis]
                sizes += barred
                places = xp.astype(share * counts, xp.int64)[:, None]
                found = xp.take_along_axis(xp.sort(sizes, axis=1, stable=False), places, axis=1)
                found = xp.where(counts > 0, found[:, 0], 0.0)
            quantiles.append(xp.astype(found, xp.float64))
        return quantiles


def _sampled(matrix: Any, axis: int) -> Any:
    """Some places along an axis, with one line of the matrix in each row."""
    if (side := matrix.shape[axis]) > 2 * LINE_SAMPLE:
        # Multiples of the golden ratio spread evenly, and follow no period that the data may have.
        places = np.sort(np.arange(LINE_SAMPLE) * 0.6180339887 % 1 * side).astype(np.int64)
        matrix = library(matrix).take(matrix, beside(places, matrix), axis=axis)
    return matrix if axis else matrix.T


class HostGridMap(GridMap):
    """Visits only the holes, the entries that are not kept, wherever that is enough."""

    def __init__(self, shape: tuple[int, int], kept: np.ndarray) -> None:
        self._places = np.flatnonzero(~kept)
        starts = np.arange(shape[0] + 1) * shape[1]
        pointers = np.searchsorted(self._places, starts)
        cols = self._places - np.repeat(starts[:-1], np.diff(pointers))
        self._holes = EntryMap(sp.csr_array((np.empty(cols.size), cols, pointers), shape=shape))
        super().__init__(shape, kept)

    def _line_counts(self) -> list[np.ndarray]:
        return [self.shape[1] - self._holes.row_counts, self.shape[0] - self._holes.col_counts]

    def restricted(self, y: np.ndarray) -> np.ndarray:
        y[self._places] = 0
        return y

    def with_signs(self, y: np.ndarray, values: np.ndarray, size: float) -> np.ndarray:
        y[self._places] = size * np.sign(values[self._places])
        return y

    def within(self, values: np.ndarray, by_row: np.ndarray, by_col: np.ndarray) -> np.ndarray:
        matrix, out = self.spread(values), np.empty(self.shape, bool)
        over_rows(
            self.shape[0],
            self.size // 4,
            lambda start, stop: kernels.within(matrix, by_row, by_col, out, start, stop),
        )
        return out.ravel()

    def tangent(self, u: np.ndarray, v: np.ndarray) -> Tangent:
        """With few holes, the whole grid's closed form less the holes' part is the faster."""
        tangent, holes = super().tangent(u, v), self._holes.tangent(u, v)

        def normal(step: np.ndarray) -> np.ndarray:
            left, right = step[: len(u)], step[len(u) :]
            whole = step + np.concatenate([u @ (right.T @ v), v @ (left.T @ u)])
            return whole - holes.backward(holes.forward(step))

        return replace(tangent, normal=normal) if self._holes.size < 2 * self.cost else tangent


def as_grid(data: Grid, resident: DeviceArray | None) -> tuple[GridMap, Vector]:
    """The map and the measurements, on the host or beside the device's own copy of the data."""
    if resident is None:
        known = np.ones(data.b.size, bool) if data.known is None else data.known
        return HostGridMap(data.shape, known), data.b
    xp = library(resident)
    values = xp.reshape(xp.astype(resident, xp.float64), (-1,))
    grid = GridMap(data.shape, abs(values) < data.cutoff)  # which NaN is not
    values = grid.restricted(values)
    values *= 2.0**-data.exponent
    return grid, values
