"""Builds the witness as a matrix with a known error, without making sparse data dense."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..chunks import ByRow
from ..errors import require
from ..lanczos_step import LanczosStep
from ..norms import MatrixBall, norm_and_count
from ..rounding import HUGE, UNIT, above, gamma, norm_above, product_size
from .evidence import Solution, Witness
from .residual import Residual
from .sparse_clip import TOO_MANY_ZEROS, Allowance, Box, SparseClip, staircase

_TILE_ENTRIES = 2**15
_SPARSE_COST = 4  # A product's time for a sparse entry, over that for an entry of a factor.


class Kernels(NamedTuple):
    """The two loops that take most of the time. docs/audit.md says what faster ones must keep."""

    step: type[LanczosStep] = LanczosStep
    clip: type[SparseClip] = SparseClip


PLAIN = Kernels()


def max_clipped_zeros(nonzeros: int) -> int:
    """How many of a sparse matrix's zeros a witness may clip, since each takes memory."""
    return 8 * nonzeros + 2**22


def _max_searched_entries(nonzeros: int) -> int:
    """How many entries may be computed to find the clipped zeros, since each takes time."""
    return 2**14 * nonzeros + 2**33


def witness_operator(
    residual: Residual, solution: Solution, witness: Witness, kernels: Kernels = PLAIN
) -> MatrixBall:
    """Y - (tau / theta) u vᵀ for a pinned witness, and otherwise Y."""
    # With R = A - w hᵀ, clipping L to R ± tau is clipping L + w hᵀ to A ± tau, less w hᵀ.
    clipped = [(witness.left, witness.right), (residual.left, residual.right)]
    lefts, right = [witness.left, residual.left], np.hstack([witness.right, residual.right])
    rank = right.shape[1]
    data, size, tau = residual.stored.split(), residual.stored_entries, witness.tau
    # The least and the greatest that Y - R may be.
    box = -math.inf if solution.sign < 0 else -tau, math.inf if solution.sign > 0 else tau
    room = size + (max_clipped_zeros(size) if data.sparse else 0)
    row_signs = np.sign(solution.u[:, :1]) * witness.pinned
    col_signs = np.sign(solution.v[:, :1]) * witness.pinned
    terms = [(-(tau / solution.theta) * solution.u, solution.v)] if witness.pinned else []
    error = 4 * UNIT * product_size(*terms[0]) if terms else 0.0
    error += gamma(rank) * sum(product_size(*term) for term in clipped)

    if not data.sparse:
        added_left, added_right = _joined([*terms, (-residual.left, residual.right)])
        # This term is exactly zero off the block, and on it outweighs everything else.
        left, right = _joined([*clipped, (-(HUGE**3) * row_signs, col_signs)])
        stored = data.derived(_clip_dense, ByRow(left), right, box, ByRow(added_left), added_right)
        left, right = left[:, :0], right[:, :0]
        # Adding the terms rounds. Before it, the clipped values were larger by at most their size.
        error += gamma(added_left.shape[1] + 6) * product_size(added_left, added_right)
    else:
        in_rows, in_cols = row_signs != 0, col_signs != 0
        widths, orders = staircase(lefts, right, tau, in_rows.ravel(), in_cols.ravel())
        require(
            widths.sum() <= _max_searched_entries(size),
            "the witness may clip too many zeros to search for them",
        )
        # Cancelling left rightᵀ on the block by more terms doubles the rank, so a small block's
        # entries are stored instead.
        area = int(in_rows.sum()) * int(in_cols.sum())
        stores_block = _SPARSE_COST * area <= sum(data.shape) * rank
        clip = kernels.clip(right, box, in_cols.ravel(), orders, Allowance(room), stores_block)
        room += area * stores_block
        by_row = *lefts, in_rows.ravel(), widths, range(data.shape[0])
        stored = data.derived(_clip_sparse, clip, *map(ByRow, by_row))
        terms.append((witness.left, witness.right))
        if witness.pinned:
            terms.append((-tau * row_signs, col_signs))
        left, right = _joined(terms if stores_block else terms + clipped)
        if not stores_block:
            cancelling = slice(left.shape[1] - rank, None)
            left[:, cancelling] *= -1.0 * in_rows
            right[:, cancelling] *= in_cols

    norms, counts = zip(*stored.each(norm_and_count), strict=True)
    require(sum(counts) <= room, TOO_MANY_ZEROS)
    # Clipping never enlarges an error. What follows it rounds the result, and at each of the data's
    # entries also numbers of size tau, even where the result is zero and is not stored.
    error += 4 * UNIT * tau * math.sqrt(size)
    # Another pass may round otherwise. Its chunks and these are each within their error of exact.
    norm = above(norm_above(np.array(norms)) + 2 * error)
    error += 4 * UNIT * norm
    return MatrixBall(stored, left, right, above(error), norm, kernels.step)


def _joined(terms: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    lefts, rights = zip(*terms, strict=True)
    return np.concatenate(lefts, axis=1), np.concatenate(rights, axis=1)


def _clip_sparse(
    data: Any, clip: SparseClip, of_witness: np.ndarray, of_residual: np.ndarray, *by_row: Any
) -> Any:
    return clip(data, np.hstack([of_witness, of_residual]), *by_row)


def _clip_dense(
    data: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    box: Box,
    added_left: np.ndarray,
    added_right: np.ndarray,
) -> np.ndarray:
    """left rightᵀ clipped to data + box, plus a low-rank term, in tiles that stay in the cache."""
    result, step = np.empty(data.shape), max(8, _TILE_ENTRIES // data.shape[1])
    for start in range(0, len(data), step):
        part = slice(start, start + step)
        tile = np.dot(left[part], right.T, out=result[part])
        np.maximum(tile, data[part] + box[0], out=tile)
        np.minimum(tile, data[part] + box[1], out=tile)
        tile += np.dot(added_left[part], added_right.T)
    return result
