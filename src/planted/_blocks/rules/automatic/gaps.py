"""The test of a block in a matrix whose gaps were filled. It looks at the observed entries alone.

A fill repeats the patterns that it was fitted to, with their errors, so it is no evidence of one.
"""

from collections.abc import Callable

import numpy as np

from ...matrix.dense import DenseMatrix
from ...matrix.interface import Matrix
from ...matrix.shuffle import RowTraits


def observed_share(gaps: np.ndarray | None, matrix: Matrix, u: np.ndarray, v: np.ndarray) -> float:
    """How much of uᵀAv the observed entries give, from nearly 0 to 1."""
    if gaps is None:
        return 1.0
    rows, cols = np.flatnonzero(u), np.flatnonzero(v)
    block = matrix.restrict(rows, cols).to_dense()
    whole, observed = (
        u[rows] @ part @ v[cols] for part in (block, block * ~gaps[np.ix_(rows, cols)])
    )
    return float(np.clip(observed / whole, 1e-9, 1))


def observed_part(gaps: np.ndarray, matrix: Matrix) -> Matrix:
    return DenseMatrix(np.where(gaps, 0, matrix.to_dense()))


def shuffler_around(gaps: np.ndarray, matrix: Matrix) -> Callable[[np.random.Generator], Matrix]:
    """As `Matrix.shuffler`, but a column's observed entries move only among themselves.

    Were the gaps scattered, a part that has few would stand out by chance.
    """
    columns, known = np.ascontiguousarray(matrix.to_dense().T, np.float32), ~gaps.T
    traits = _row_traits(columns, known & (columns != 0))
    scales = traits.scales.astype(np.float32)
    columns, places = columns / scales, np.argsort(known, axis=1, kind="stable")

    def draw(rng: np.random.Generator) -> Matrix:
        order = np.argsort(known + rng.random(known.shape, np.float32) / 2, axis=1)
        copy = np.empty_like(columns)
        np.put_along_axis(copy, places, np.take_along_axis(columns, order, axis=1), axis=1)
        copy *= scales
        damping = traits.damping(lambda: _energies(copy))
        return DenseMatrix(copy if damping is None else copy * damping.astype(np.float32))

    return draw


def _energies(columns: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", columns, columns, dtype=np.float64)


def _row_traits(columns: np.ndarray, used: np.ndarray) -> RowTraits:
    logs = np.log(np.abs(np.where(used, columns, 1)), dtype=np.float64)
    logs = used * (logs - (logs.sum(axis=1) / np.maximum(used.sum(axis=1), 1))[:, None])
    traits = RowTraits(used.sum(axis=0), len(columns), keep_scales=True)
    if used.any():
        traits.fit_scales(logs.sum(axis=0), float(np.vdot(logs, logs)), _energies(columns))
    return traits
