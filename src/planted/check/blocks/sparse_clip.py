"""Clips left rightᵀ to a box around a sparse matrix, without multiplying all of it out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from ..data import with_entries
from ..errors import require
from ..products import TILE_PRODUCTS
from ..rounding import HUGE, TINY, below, gamma

Box = tuple[float, float]

TOO_MANY_ZEROS = "the witness clips too many zeros of a sparse matrix"

_TILE_ENTRIES = 2**17
_LONG_ROW_PRODUCTS = 2**13


class Allowance:
    """The clipped zeros that the chunks in one process share, or each could fill its memory."""

    def __init__(self, room: int) -> None:
        self.room, self.taken = room, dict[int, int]()

    def reserve(self, chunk: int, count: int) -> None:
        """Note how many this chunk has so far. It may have been worked out before."""
        self.taken[chunk] = max(count, self.taken.get(chunk, 0))
        total = sum(self.taken.copy().values())
        require(total <= self.room, TOO_MANY_ZEROS)


@dataclass(frozen=True)
class SparseClip:
    """A task on a chunk, done plainly. A subclass may add up each entry's products otherwise.

    `orders` are the staircase's, for rows off the block and on it.
    """

    right: np.ndarray
    box: Box
    in_cols: np.ndarray
    orders: list[np.ndarray]
    allowance: Allowance
    stores_block: bool

    def __call__(
        self,
        data: sp.csr_array,
        left: np.ndarray,
        in_rows: np.ndarray,
        widths: np.ndarray,
        run: range,
    ) -> sp.csr_array:
        """What clipping adds to left rightᵀ off the block, and the data itself on the block.

        If the clip `stores_block`, left rightᵀ is subtracted there too.
        """
        right, box, counts = self.right, self.box, np.diff(data.indptr)
        at_entries = data.data - _sampled_product(left, right, data)
        on_block = np.flatnonzero(np.repeat(in_rows, counts))
        on_block = on_block[self.in_cols[data.indices[on_block]]]
        pinned = (at_entries if self.stores_block else data.data)[on_block]
        at_entries -= at_entries.clip(-box[1], -box[0])
        at_entries[on_block] = pinned

        found = [(np.empty(0), np.empty(0, dtype=np.int32), np.empty(0, dtype=np.int32))]
        count = 0
        for band, cols in zip((~in_rows, in_rows), self.orders, strict=True):
            for part in _large_entries(left, right, box, widths * band, cols):
                count += part[0].size
                self.allowance.reserve(run.start, count)
                found.append((np.clip(part[0], *box) - part[0], *part[1:]))
        if self.stores_block:
            rows, cols = (np.flatnonzero(side).astype(np.int32) for side in (in_rows, self.in_cols))
            block = -left[rows] @ right[cols].T
            found.append((block.ravel(), np.repeat(rows, cols.size), np.tile(cols, rows.size)))
        changes, changed_rows, changed_cols = map(np.concatenate, zip(*found, strict=True))
        at_zeros = sp.csr_array((changes, (changed_rows, changed_cols)), shape=data.shape)
        # Both sums are exact: the first cancels entries, and the second has disjoint terms.
        if at_zeros.nnz:
            at_zeros = at_zeros - at_zeros.multiply(with_entries(data, np.ones(data.nnz)))
        return at_zeros + with_entries(data, at_entries)


def _sampled_product(left: np.ndarray, right: np.ndarray, pattern: sp.csr_array) -> np.ndarray:
    """left rightᵀ at the pattern's stored entries."""
    values, cols = np.empty(pattern.indices.size), pattern.indices
    step = max(1, _TILE_ENTRIES // 2 // max(1, left.shape[1]))
    if values.size * left.shape[1] >= _LONG_ROW_PRODUCTS * len(left):
        # Long rows repay a call each, which need not repeat the row's own factor.
        for own, (first, last) in zip(left, pairwise(pattern.indptr.tolist()), strict=True):
            for start in range(first, last, step):
                part = slice(start, min(start + step, last))
                np.dot(right.take(cols[part], axis=0), own, out=values[part])
        return values
    rows = np.repeat(np.arange(len(left)), np.diff(pattern.indptr))
    for start in range(0, rows.size, step):
        part = slice(start, start + step)
        factors = left.take(rows[part], axis=0), right.take(cols[part], axis=0)
        values[part] = np.einsum("ij,ij->i", *factors)
    return values


def staircase(
    lefts: list[np.ndarray], right: np.ndarray, tau: float, in_rows: np.ndarray, in_cols: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Where left rightᵀ can be above tau in size, off the block: in a row's first `width` columns.

    `left` is the `lefts` side by side. The rows off the block have one order of the columns, and
    those on it another. An entry is at most its row's norm in `left` times its column's in `right`,
    so the orders are by those norms.
    """
    row_bands, col_bands = np.array([~in_rows, in_rows]), np.array([in_cols | True, ~in_cols])
    of_left, of_right = (
        sum(bands[:, run].astype(float) @ tile for run, tile in _squares(parts)) + TINY
        for bands, parts in ((row_bands, lefts), (col_bands, [right]))
    )
    # Any positive weights of the factors' columns are sound; these make the staircase small.
    weights = np.sqrt(of_right / of_left).clip(HUGE**-2, HUGE**2).T
    by_band = _weighted_norms(lefts, weights), _weighted_norms([right], 1 / weights)
    widths, orders = np.zeros(in_rows.size, np.int64), []
    for rows, cols, row_norms, col_norms in zip(row_bands, col_bands, *by_band, strict=True):
        order = np.flatnonzero(cols).astype(np.int32)[np.argsort(-col_norms[cols])]
        widths[rows] = np.searchsorted(-col_norms[order], -below(tau) / row_norms[rows])
        orders.append(order[: widths[rows].max(initial=0)])
    return widths, orders


def _squares(parts: list[np.ndarray]) -> Iterator[tuple[slice, np.ndarray]]:
    """The squared entries of these matrices side by side, in tiles: a copy could fill memory."""
    step = max(1, _TILE_ENTRIES // 4 // max(1, sum(part.shape[1] for part in parts)))
    for start in range(0, len(parts[0]), step):
        run = slice(start, start + step)
        tile = np.concatenate([part[run] for part in parts], axis=1)
        yield run, np.square(tile, out=tile)


def _weighted_norms(parts: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Upper bounds on the rows' norms, for each column of weights on the squares."""
    squares = np.concatenate([tile @ weights for _, tile in _squares(parts)])
    return np.sqrt(squares.T + TINY) * (1 + gamma(len(weights) + 8))


def _large_entries(
    left: np.ndarray, right: np.ndarray, box: Box, widths: np.ndarray, cols: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The values and positions of the entries of left rightᵀ outside the box, in a staircase."""
    rows = np.argsort(-widths)[: np.count_nonzero(widths)].astype(np.int32)
    left, right = left.take(rows, axis=0), right.take(cols[: widths.max(initial=0)], axis=0)
    start = 0
    while start < rows.size:
        width = int(widths[rows[start]])
        # Too few rows would spend their time in reading `right`.
        least = min(max(8, 4 * _TILE_ENTRIES // width), 64)
        stop = start + max(least, TILE_PRODUCTS // max(1, width * left.shape[1]))
        tile = (left[start:stop] @ right[:width].T).ravel()
        large = np.flatnonzero((tile < box[0]) | (tile > box[1]))
        in_tile = large // width
        yield tile[large], rows[start + in_tile], cols[large - in_tile * width]
        start = stop
