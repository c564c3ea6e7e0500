"""Builds the witness as an operator with a known error, without making sparse data dense."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from ..errors import require
from ..norms import Operator
from ..rounding import HUGE, UNIT, above, below, gamma, norm_above, norms_above, product_size
from .evidence import Solution, Witness
from .residual import Residual

_TILE_ENTRIES = 2**17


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

    if isinstance(residual.stored, np.ndarray):
        stored = _clip_dense(residual.stored, left, right, tau, row_signs, col_signs)
        terms.append((-residual.left, residual.right))
        values, rounded = stored, stored.size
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
    error = gamma(left.shape[1]) * product_size(left, right) + 4 * UNIT * clipped_size
    if witness.pinned:
        error += 4 * UNIT * product_size(*terms[0])
    lefts, rights = zip(*terms, strict=True)
    return Operator(stored, np.hstack(lefts), np.hstack(rights), above(error))


def _clip_dense(
    data: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    tau: float,
    row_signs: np.ndarray,
    col_signs: np.ndarray,
) -> np.ndarray:
    # This term is exactly zero off the block, and on it outweighs everything else.
    left = np.hstack([left, -(HUGE**3) * row_signs])
    result = left @ np.hstack([right, col_signs]).T
    result -= data
    np.clip(result, -tau, tau, out=result)
    result += data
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
    rows = np.repeat(np.arange(data.shape[0]), np.diff(data.indptr))
    offsets = data.data - _sampled_product(left, right, rows, data.indices)
    on_block = in_rows[rows] & in_cols[data.indices]
    changes = np.where(on_block, data.data, offsets - np.clip(offsets, -tau, tau))
    at_entries = sp.csr_array((changes, data.indices, data.indptr), shape=data.shape)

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
    pattern = sp.csr_array((np.ones(data.nnz), data.indices, data.indptr), shape=data.shape)
    # Both sums are exact: the first cancels entries, and the second has disjoint terms.
    return (at_zeros - at_zeros.multiply(pattern)) + at_entries


def _sampled_product(
    left: np.ndarray, right: np.ndarray, rows: np.ndarray, cols: np.ndarray
) -> np.ndarray:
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
