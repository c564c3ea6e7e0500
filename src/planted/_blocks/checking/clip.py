"""The sparse clip in two sweeps: float32 finds the zeros that may be clipped, and float64 clips.

docs/rounding.md proves that the first sweep misses none.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._linalg.jit import inlined, strict_kernel
from ...check.blocks import SparseClip
from .vectors import (
    DOUBLES,
    SINGLES,
    TILE,
    line_zeros,
    load,
    lowest_bit,
    multiply_add,
    not_between,
    pattern,
    readable,
    repeated,
    tile_times,
    total,
    zeros,
)

_LEAST_SCALE = 2.0**-300
_SINGLE_ERROR = 2.0**-23
_BATCH = 2**18  # The zeros that may be found before the allowance is asked.


@dataclass(frozen=True)
class _Screen:
    """The staircase's columns of `right`, each of whose own columns is divided by its scale.

    `panels` has them in float32, in sizes of at most 1, with a vector for sixteen columns.
    """

    cols: np.ndarray
    scales: np.ndarray
    panels: np.ndarray

    @classmethod
    def of(cls, right: np.ndarray, cols: np.ndarray) -> "_Screen":
        cols, rank = readable(cols, np.int32), right.shape[1]
        panels = line_zeros((-(-cols.size // SINGLES), rank, SINGLES), np.float32)
        scales = np.full(rank, _LEAST_SCALE)
        _fill_panels(readable(right), cols, scales, panels)
        return cls(cols, scales, panels)


@dataclass(frozen=True)
class CompiledClip(SparseClip):
    """A row's entries come in no order."""

    @cached_property
    def _screens(self) -> list[_Screen]:
        return [_Screen.of(self.right, cols) for cols in self.orders]

    @cached_property
    def _padded(self) -> np.ndarray:
        """`right`, with a whole number of vectors in each row."""
        cols, rank = self.right.shape
        padded = line_zeros((cols, rank + -rank % DOUBLES))
        padded[:, :rank] = self.right
        return padded

    def __call__(
        self,
        data: sp.csr_array,
        left: np.ndarray,
        in_rows: np.ndarray,
        widths: np.ndarray,
        run: range,
    ) -> sp.csr_array:
        left, in_rows = readable(left), readable(in_rows, bool)
        spans, found = self._candidates(left, in_rows, readable(widths, np.int64), run.start)
        block = np.flatnonzero(self.in_cols & self.stores_block).astype(np.int32)
        room = data.nnz + found.size + block.size * int(in_rows.sum())
        pointers = np.zeros(len(left) + 1, np.int64)
        cols, values = np.empty(room, np.int32), np.empty(room)
        _clip(
            *pattern(data), left, readable(self._padded), *self.box, spans, found,
            in_rows, readable(self.in_cols, bool), block, pointers, cols, values,
        )  # fmt: skip
        for array in (cols, values):
            array.resize(pointers[-1], refcheck=False)
        # SciPy would widen the columns to the pointers' type.
        narrow = pointers.astype(np.int32) if pointers[-1] < 2**31 else pointers
        return sp.csr_array((values, cols, narrow), shape=data.shape)

    def _candidates(
        self, left: np.ndarray, in_rows: np.ndarray, widths: np.ndarray, chunk: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's span of a list of columns, outside which its staircase is in the box."""
        spans, parts, count = np.zeros((len(left), 2), np.int64), [np.empty(0, np.int32)], 0
        for band, screen in zip((~in_rows, in_rows), self._screens, strict=True):
            rows = np.flatnonzero(band & (widths > 0))
            rows = rows[np.argsort(-widths[rows])]
            while rows.size:
                found = np.empty(_BATCH + TILE * screen.cols.size, np.int32)
                done, size = _screen(
                    left, rows, widths, readable(screen.cols, np.int32), readable(screen.scales),
                    readable(screen.panels, np.float32), *self.box, count, spans, found,
                )  # fmt: skip
                parts.append(found[:size])
                rows, count = rows[done:], count + size
                self.allowance.reserve(chunk, count)
        return spans, np.concatenate(parts)


@strict_kernel
def _fill_panels(
    right: np.ndarray, cols: np.ndarray, scales: np.ndarray, panels: np.ndarray
) -> None:
    for col in cols:
        for k in range(scales.size):
            scales[k] = max(scales[k], abs(right[col, k]))
    for place, col in enumerate(cols):
        for k in range(scales.size):
            panels[place // SINGLES, k, place % SINGLES] = right[col, k] / scales[k]


@strict_kernel
def _screen(
    left: np.ndarray,
    rows: np.ndarray,
    widths: np.ndarray,
    cols: np.ndarray,
    scales: np.ndarray,
    panels: np.ndarray,
    least: float,
    most: float,
    offset: int,
    spans: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Takes rows, widest first, while `found` has room. Returns how many, and the room used."""
    rank, tau, size = scales.size, min(-least, most), 0
    weights = scales / tau
    own, limits = np.zeros((TILE, rank), np.float32), np.zeros((TILE, 2), np.float32)
    tile = np.empty((TILE, SINGLES), np.float32)
    # For each row of a tile, its panels with a candidate: the panel, above a bit for each column.
    marks, counts = np.empty((TILE, len(panels) + 1), np.int64), np.zeros(TILE, np.int64)
    for first in range(0, rows.size, TILE):
        if size + TILE * cols.size > found.size:
            return first, size
        height, width = min(TILE, rows.size - first), widths[rows[first]]
        for t in range(height):
            row, length = rows[first + t], 0.0
            for k in range(rank):
                value = left[row, k] * weights[k]
                own[t, k] = value
                length += abs(value)
            safe = 1 - (rank + 8) * _SINGLE_ERROR * (length + 1)
            # No number is between limits of 1 and -1.
            limits[t, 0] = least / tau * safe if safe > 0 else 1
            limits[t, 1] = most / tau * safe if safe > 0 else -1
            counts[t] = 0
        for panel in range(-(-width // SINGLES)):
            tile_times(own, 0, panels, panel * rank * SINGLES, tile)
            for t in range(height):
                low, high = repeated(limits, 2 * t), repeated(limits, 2 * t + 1)
                bits = not_between(load(tile, t * SINGLES), low, high)
                marks[t, np.uint64(counts[t])] = panel << SINGLES | bits
                counts[t] += bits != 0
        for t in range(height):
            spans[rows[first + t], 0] = offset + size
            for index in range(counts[t]):
                start, rest = (marks[t, index] >> SINGLES) * SINGLES, marks[t, index] & 0xFFFF
                while rest:
                    place = start + lowest_bit(rest)
                    if place < width:
                        found[size] = cols[place]
                        size += 1
                    rest &= rest - 1
            spans[rows[first + t], 1] = offset + size
    return rows.size, size


@inlined
def _entry(own: np.ndarray, right: np.ndarray, col: Any) -> float:
    sums, start = zeros(own), col * own.size
    for k in range(0, own.size, DOUBLES):
        sums = multiply_add(load(own, k), load(right, start + k), sums)
    return total(sums)


@strict_kernel
def _clip(
    data_pointers: np.ndarray,
    data_cols: np.ndarray,
    data: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    least: float,
    most: float,
    spans: np.ndarray,
    found: np.ndarray,
    in_rows: np.ndarray,
    in_cols: np.ndarray,
    block: np.ndarray,
    pointers: np.ndarray,
    cols: np.ndarray,
    values: np.ndarray,
) -> None:
    """`block` has the block's columns if its entries are stored, and is empty if they are not."""
    own, last_row, size = np.zeros(right.shape[1]), np.full(len(right), -1, np.int32), np.uint64(0)
    for row in range(len(left)):
        for k in range(left.shape[1]):
            own[k] = left[row, k]
        pinned = in_rows[row]
        for entry in range(np.uint64(data_pointers[row]), np.uint64(data_pointers[row + 1])):
            col = np.uint32(data_cols[entry])
            last_row[col] = row
            value = data[entry] - _entry(own, right, col)
            if pinned and in_cols[col]:
                value = value if block.size else data[entry]
            else:
                value -= min(max(value, -most), -least)
            cols[size], values[size] = col, value
            size += np.uint64(value != 0)
        for place in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
            col = np.uint32(found[place])
            if last_row[col] != row:
                value = _entry(own, right, col)
                value = min(max(value, least), most) - value
                cols[size], values[size] = col, value
                size += np.uint64(value != 0)
        for place in range(block.size if pinned else 0):
            if last_row[block[place]] != row:
                cols[size], values[size] = block[place], -_entry(own, right, block[place])
                size += np.uint64(1)
        pointers[row + 1] = size
