"""Builds the witness as an operator with a known error, without making sparse data dense."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from ..data import with_entries
from ..errors import require
from ..norms import Operator
from ..rounding import HUGE, UNIT, above, below, gamma, norm_above, norms_above, product_size
from .evidence import Solution, Witness
from .residual import Residual

_TILE_ENTRIES = 2**17
_RUN_ENTRIES = 2**19


def max_clipped_zeros(nonzeros: int) -> int:
    """How many of a sparse matrix's zeros a witness may clip, since each takes memory."""
    return 8 * nonzeros + 2**22


def _max_searched_entries(nonzeros: int) -> int:
    """How many entries may be computed to find the clipped zeros, since each takes time."""
    return 2**12 * nonzeros + 2**33


def witness_operator(residual: Residual, solution: Solution, witness: Witness) -> Operator:
    """Y - (tau / theta) u vᵀ for a pinned witness, and otherwise Y."""
    # With R = A - w hᵀ, clipping L to R ± tau is clipping L + w hᵀ to A ± tau, less w hᵀ.
    left = np.hstack([witness.left, residual.left])
    right = np.hstack([witness.right, residual.right])
    tau = witness.tau
    row_signs = np.sign(solution.u[:, :1]) * witness.pinned
    col_signs = np.sign(solution.v[:, :1]) * witness.pinned
    terms = [(-(tau / solution.theta) * solution.u, solution.v)] if witness.pinned else []
    error = 4 * UNIT * product_size(*terms[0]) if terms else 0.0

    if isinstance(residual.stored, np.ndarray):
        terms.append((-residual.left, residual.right))
        added = tuple(map(np.hstack, zip(*terms, strict=True)))
        stored = _clip_dense(residual.stored, left, right, tau, row_signs, col_signs, *added)
        values, rounded = stored, stored.size
        # The terms were rounded in being added, and before that, clipped values were larger by them.
        error += gamma(added[0].shape[1] + 6) * product_size(*added)
        terms = [(left[:, :0], right[:, :0])]
    else:
        stored = _clip_sparse(residual.stored, left, right, tau, row_signs != 0, col_signs != 0)
        terms.append((witness.left, witness.right))
        if witness.pinned:
            terms.append((-left * (row_signs != 0), right * (col_signs != 0)))
            terms.append((-tau * row_signs, col_signs))
        # A correction that rounds to zero is not stored, but it has an error all the same.
        values, rounded = stored.data, stored.nnz + residual.stored.nnz

    # Clipping never enlarges an error, and what follows it rounds numbers no larger than these.
    clipped_size = above(tau * np.sqrt(rounded) + norm_above(values))
    error += gamma(left.shape[1]) * product_size(left, right) + 4 * UNIT * clipped_size
    lefts, rights = zip(*terms, strict=True)
    return Operator(stored, np.hstack(lefts), np.hstack(rights), above(error))


def _clip_dense(
    data: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    tau: float,
    row_signs: np.ndarray,
    col_signs: np.ndarray,
    added_left: np.ndarray,
    added_right: np.ndarray,
) -> np.ndarray:
    """The clipped and pinned left rightᵀ, plus a low-rank term, in tiles that stay in the cache."""
    # This term is exactly zero off the block, and on it outweighs everything else.
    left, right = np.hstack([left, -(HUGE**3) * row_signs]), np.hstack([right, col_signs])
    result, step = np.empty(data.shape), max(8, _TILE_ENTRIES // 4 // data.shape[1])
    for start in range(0, len(data), step):
        part = slice(start, start + step)
        tile = np.dot(left[part], right.T, out=result[part])
        tile -= data[part]
        np.clip(tile, -tau, tau, out=tile)
        tile += data[part]
        tile += np.dot(added_left[part], added_right.T)
    return result


def _clip_sparse(
    data: sp.csr_array,
    left: np.ndarray,
    right: np.ndarray,
    tau: float,
    in_rows: np.ndarray,
    in_cols: np.ndarray,
) -> sp.csr_array:
    """What clipping adds to left rightᵀ off the block, and the data itself on the block."""
    in_rows, in_cols = in_rows.ravel(), in_cols.ravel()
    found = [(np.empty(0), np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64))]
    room, effort = max_clipped_zeros(data.nnz) + data.nnz, _max_searched_entries(data.nnz)
    for band in ((~in_rows, np.ones_like(in_cols)), (in_rows, ~in_cols)):
        band_rows, band_cols = map(np.flatnonzero, band)
        for part in _large_entries(left, right, tau, band_rows, band_cols, effort):
            found.append(part)
            room -= part[0].size
            require(room >= 0, "the witness clips too many zeros of a sparse matrix")
    values, large_rows, large_cols = map(np.concatenate, zip(*found, strict=True))
    changes = np.clip(values, -tau, tau) - values
    at_zeros = sp.csr_array((changes, (large_rows, large_cols)), shape=data.shape)

    # The result is filled in runs of rows, so that nothing else is as large as the data.
    room = data.nnz + at_zeros.nnz
    index_type = np.int32 if room < 2**31 else np.int64
    values, cols, pointers = (
        np.empty(room),
        np.empty(room, index_type),
        np.zeros(len(left) + 1, index_type),
    )
    cuts = np.searchsorted(data.indptr, np.arange(_RUN_ENTRIES, data.nnz, _RUN_ENTRIES))
    for start, stop in pairwise(np.unique([0, *cuts, len(left)])):
        part, zeros = data[start:stop], at_zeros[start:stop]
        counts = np.diff(part.indptr)
        offsets = part.data - _sampled_product(left[start:stop], right, part)
        on_block = np.repeat(in_rows[start:stop], counts) & in_cols[part.indices]
        changes = np.where(on_block, part.data, offsets - np.clip(offsets, -tau, tau))
        # Both sums are exact: the first cancels entries, and the second has disjoint terms.
        zeros = zeros - zeros.multiply(with_entries(part, np.ones(part.nnz)))
        part = zeros + with_entries(part, changes)
        pointers[start + 1 : stop + 1] = pointers[start] + part.indptr[1:]
        used = slice(pointers[start], pointers[stop])
        values[used], cols[used] = part.data, part.indices
    return sp.csr_array((values[: pointers[-1]], cols[: pointers[-1]], pointers), shape=data.shape)


def _sampled_product(left: np.ndarray, right: np.ndarray, pattern: sp.csr_array) -> np.ndarray:
    """left rightᵀ at the pattern's entries."""
    rows, cols = np.repeat(np.arange(len(left)), np.diff(pattern.indptr)), pattern.indices
    values = np.empty(rows.size)
    step = max(1, _TILE_ENTRIES // 4 // max(1, left.shape[1]))
    for start in range(0, rows.size, step):
        part = slice(start, start + step)
        factors = left.take(rows[part], axis=0), right.take(cols[part], axis=0)
        values[part] = np.einsum("ij,ij->i", *factors)
    return values


def _large_entries(
    left: np.ndarray, right: np.ndarray, tau: float, rows: np.ndarray, cols: np.ndarray, effort: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The values and positions of the entries of left rightᵀ, in rows x cols, above tau in size.

    An entry is at most its row's norm in `left` times its column's in `right`, so with both sorted,
    only a staircase needs computing. One of more than `effort` entries is rejected.
    """
    used = left[rows].any(axis=0) & right[cols].any(axis=0)
    if not used.any():
        return
    left, right = left[rows][:, used], right[cols][:, used]
    # Any positive scales are sound; these make the staircase small.
    scales = np.sqrt(norms_above(right, 0) / norms_above(left, 0)).clip(1 / HUGE, HUGE)
    row_norms, col_norms = norms_above(left * scales, 1), norms_above(right / scales, 1)
    by_row, by_col = np.argsort(-row_norms), np.argsort(-col_norms)
    left, right, rows, cols = left[by_row], right[by_col], rows[by_row], cols[by_col]
    widths = np.searchsorted(-col_norms[by_col], -below(tau) / row_norms[by_row])
    require(widths.sum() <= effort, "the witness may clip too many zeros to search for them")
    start = 0
    while start < rows.size and (width := int(widths[start])):
        stop = start + max(8, _TILE_ENTRIES // width)
        tile = (left[start:stop] @ right[:width].T).ravel()
        large = np.flatnonzero((tile > tau) | (tile < -tau))
        yield tile[large], rows[start + large // width], cols[large % width]
        start = stop
